import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from llvmlite import binding
from scipy.linalg import cython_blas, cython_lapack

from graphmanifold._linalg.lapack import eliminate, integer_dtype, integer_room, parameter_types


@pytest.mark.parametrize("block", [1, 3, 7, 100])
@pytest.mark.parametrize(("p", "q"), [(7, 11), (8, 0), (0, 4), (1, 1)])
def test_any_block_size_gives_the_factor_and_the_schur_complement(p, q, block):
    root = np.random.default_rng(0).normal(size=(p + q, 30))
    matrix = root @ root.T
    panel, update, factor = matrix[:p].copy(), matrix[p:, p:].copy(), np.linalg.cholesky(matrix)
    assert eliminate(panel, update, block, integer_room())
    assert np.allclose(np.triu(panel), factor.T[:p])
    assert np.allclose(np.triu(update), np.triu(factor[p:, p:] @ factor[p:, p:].T))


@pytest.mark.parametrize(
    ("library", "name", "expected"),
    [
        (cython_lapack, "dpotrf", "cidii"),
        (cython_blas, "dtrsm", "cccciiddidi"),
        (cython_blas, "dsyrk", "cciiddiddi"),
        (cython_blas, "dgemm", "cciiiddididdi"),
    ],
)
def test_scipy_declares_the_routines_as_we_call_them_with_one_type_of_integer(library, name, expected):
    integer = parameter_types(cython_lapack, "dpotrf")[-1]
    letters = {"char": "c", integer: "i"}
    assert "".join(letters.get(kind, kind.rpartition("_")[2]) for kind in parameter_types(library, name)) == expected


def test_the_integers_are_as_wide_as_scipy_declares():
    assert [np.dtype(integer_dtype(name)).itemsize for name in ("int", "int64_t", "long long")] == [4, 8, 8]
    assert integer_room().dtype == integer_dtype(parameter_types(cython_blas, "dgemm")[2])


def test_numba_and_llvmlite_still_link_a_routine_by_its_name():
    """Neither promises to keep this. If it fails, mend `lapack._link`."""
    address = numba.extending.get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
    assert binding.address_of_symbol("graphmanifold_dpotrf") == address
    panel = np.array([[4.0]])
    assert eliminate(panel, np.empty((0, 0)), 1, integer_room()) and panel[0, 0] == 2
    assert not any(compiled.library.has_dynamic_globals for compiled in eliminate.overloads.values())  # so it is cached


def test_the_routines_work_without_the_compiler():
    script = """
import numpy as np
from graphmanifold._linalg.lapack import eliminate, integer_room
panel, update = np.array([[4.0, 2, 6]]), np.full((2, 2), 10.0)
print(eliminate(panel, update, 1, integer_room()), *panel[0], *update[np.triu_indices(2)])
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout == "True 2.0 1.0 3.0 9.0 7.0 1.0\n", result.stderr
