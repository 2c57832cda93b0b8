"""scipy's LAPACK and BLAS, for kernels. They are linked by name, so that the kernels can be cached."""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from graphmanifold.runtime.jit import kernel


def _routine(library: str, name: str, arguments: int) -> Any:
    binding.add_symbol(f"graphmanifold_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"graphmanifold_{name}", types.void(*[types.uintp] * arguments))


_potrf, _trsm, _syrk = _routine("lapack", "dpotrf", 5), _routine("blas", "dtrsm", 11), _routine("blas", "dsyrk", 10)
_LETTERS = np.frombuffer(b"LRTN", np.uint8).copy()
_SIGNS = np.array([1.0, -1.0])


@kernel
def eliminate(panel: np.ndarray, update: np.ndarray, sizes: np.ndarray) -> bool:
    """One step of a block Cholesky factorisation, in place. Return whether the pivots were positive.

    Seen in Fortran's order, `panel` is [A; B] and `update` is C, of which the lower triangles count. They become
    [L; B L⁻ᵀ] with A = LLᵀ, and C − B A⁻¹ Bᵀ. `sizes` is room for four int32, since Fortran takes addresses.
    """
    sizes[0], sizes[1], sizes[2], sizes[3] = len(panel), len(update), panel.shape[1], 0
    p, q, m, info = sizes.ctypes.data, sizes[1:].ctypes.data, sizes[2:].ctypes.data, sizes[3:].ctypes.data
    lower, right = _LETTERS.ctypes.data, _LETTERS[1:].ctypes.data
    transposed, plain = _LETTERS[2:].ctypes.data, _LETTERS[3:].ctypes.data
    one, minus_one = _SIGNS.ctypes.data, _SIGNS[1:].ctypes.data
    if len(panel):
        _potrf(lower, p, panel.ctypes.data, m, info)
    if len(panel) and len(update) and sizes[3] == 0:
        below = panel[0, len(panel) :].ctypes.data
        _trsm(right, lower, transposed, plain, q, p, one, panel.ctypes.data, m, below, m)
        _syrk(lower, plain, q, p, minus_one, below, m, one, update.ctypes.data, q)
    return sizes[3] == 0
