"""scipy's LAPACK and BLAS, for kernels. They are linked by name, so that the kernels can be cached."""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from graphmanifold._runtime.jit import kernel


def _routine(library: str, name: str, arguments: int) -> Any:
    binding.add_symbol(f"graphmanifold_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"graphmanifold_{name}", types.void(*[types.uintp] * arguments))


_potrf, _trsm = _routine("lapack", "dpotrf", 5), _routine("blas", "dtrsm", 11)
_syrk, _gemm = _routine("blas", "dsyrk", 10), _routine("blas", "dgemm", 13)
BLOCK = 2048
"""The most columns in one call. OpenBLAS's threaded syrk overruns its buffer on some 17,000."""
_LETTERS = np.frombuffer(b"LRTN", np.uint8).copy()
_SIGNS = np.array([1.0, -1.0])


@kernel
def eliminate(panel: np.ndarray, update: np.ndarray, block: int, sizes: np.ndarray) -> bool:
    """One step of a block Cholesky factorisation, in place. Return whether the pivots were positive.

    Seen in Fortran's order, `panel` is [A; B] and `update` is C, of which the lower triangles count. They become
    [L; B L⁻ᵀ] with A = LLᵀ, and C − B A⁻¹ Bᵀ. `sizes` is room for six int32, since Fortran takes addresses.
    """
    p, m = panel.shape
    depth, height, info = sizes.ctypes.data, sizes[1:].ctypes.data, sizes[2:].ctypes.data
    rows, width, stride = sizes[3:].ctypes.data, sizes[4:].ctypes.data, sizes[5:].ctypes.data
    lower, right = _LETTERS.ctypes.data, _LETTERS[1:].ctypes.data
    turned, plain = _LETTERS[2:].ctypes.data, _LETTERS[3:].ctypes.data
    one, minus_one = _SIGNS.ctypes.data, _SIGNS[1:].ctypes.data
    for first in range(0, p, block):
        column, pivots = min(first + block, p), panel[first, first:].ctypes.data
        sizes[0], sizes[1], sizes[2], sizes[3] = column - first, m, 0, m - column
        _potrf(lower, depth, pivots, height, info)
        if sizes[2]:
            return False
        _trsm(right, lower, turned, plain, rows, depth, one, pivots, height, panel[first, column:].ctypes.data, height)
        while column < m:
            stop = min(column + block, p if column < p else m)
            target = panel[column, column:] if column < p else update[column - p, column - p :]
            sizes[3], sizes[4], sizes[5] = m - stop, stop - column, m if column < p else m - p
            beside, below = panel[first, column:].ctypes.data, panel[first, stop:].ctypes.data
            _syrk(lower, plain, width, depth, minus_one, beside, height, one, target.ctypes.data, stride)
            if stop < m:
                under = target[stop - column :].ctypes.data
                _gemm(plain, turned, rows, width, depth, minus_one, below, height, beside, height, one, under, stride)
            column = stop
    return True
