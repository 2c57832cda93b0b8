"""A blocked Cholesky step through scipy's LAPACK and BLAS, for kernels.

A kernel that holds the address of a routine cannot be cached, so the routines are linked by name. That takes numba's
`ExternalFunction` and llvmlite's table of symbols, which neither promises to keep. Only `_link` uses them.
"""

import ctypes
import re
from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.extending import get_cython_function_address
from scipy.linalg import cython_blas, cython_lapack

from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.simd import IS_COMPILED

BLOCK = 2048
"""The most columns in one call. OpenBLAS's threaded syrk overruns its buffer on some 17,000."""


def parameter_types(library: ModuleType, name: str) -> list[str]:
    """The C types that a routine's parameters point to. Cython names a routine's capsule by its signature."""
    return re.findall(r"(?:\(|, )([\w ]+) \*", repr(library.__pyx_capi__[name]))


def integer_dtype(c_type: str) -> type:
    """The dtype for BLAS's integers, which are C's int or else have 64 bits.

    Should another name stand for 32 bits, a little-endian machine still finds the same small numbers at the address.
    """
    return np.intc if c_type == "int" else np.int64


def _link(library: ModuleType, name: str) -> Any:
    """A routine as kernels can call it, with an address for each parameter."""
    address = get_cython_function_address(library.__name__, name)
    n_parameters = len(parameter_types(library, name))
    if not IS_COMPILED:
        return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_parameters)(address)
    symbol = f"graphmanifold_{name}"
    binding.add_symbol(symbol, address)
    return numba.types.ExternalFunction(symbol, numba.types.void(*[numba.types.uintp] * n_parameters))


_potrf = _link(cython_lapack, "dpotrf")
_trsm = _link(cython_blas, "dtrsm")
_syrk = _link(cython_blas, "dsyrk")
_gemm = _link(cython_blas, "dgemm")
_INTEGER = integer_dtype(parameter_types(cython_lapack, "dpotrf")[-1])

# Fortran takes every argument by its address, so constants are arrays.
_LOWER = np.array([ord("L")], np.uint8)
_RIGHT = np.array([ord("R")], np.uint8)
_TRANSPOSED = np.array([ord("T")], np.uint8)
_PLAIN = np.array([ord("N")], np.uint8)
_ONE = np.array([1.0])
_MINUS_ONE = np.array([-1.0])

# The places of the integer arguments in their room.
_N_PIVOTS, _N_BELOW, _N_COLUMNS, _PANEL_STRIDE, _TARGET_STRIDE, _INFO = range(6)


def integer_room() -> np.ndarray:
    """Room for the integer arguments of `eliminate`. It is passed in, so that no cached kernel fixes their width."""
    return np.empty(_INFO + 1, _INTEGER)


@kernel
def eliminate(panel: np.ndarray, update: np.ndarray, block: int, integers: np.ndarray) -> bool:
    """One step of a block Cholesky factorisation, in place. Return whether the pivots were positive.

    Seen in Fortran's order, `panel` is [A; B] and `update` is C, of which the lower triangles count. They become
    [L; B L⁻ᵀ] with A = LLᵀ, and C − B A⁻¹ Bᵀ. Each block of pivots is factorised, and then subtracted from all later
    columns, a block of them at a time.
    """
    lower, right = _LOWER.ctypes.data, _RIGHT.ctypes.data
    transposed, plain = _TRANSPOSED.ctypes.data, _PLAIN.ctypes.data
    one, minus_one = _ONE.ctypes.data, _MINUS_ONE.ctypes.data
    k = integers[_N_PIVOTS:].ctypes.data  # the letters are those of BLAS's manual
    m = integers[_N_BELOW:].ctypes.data
    n = integers[_N_COLUMNS:].ctypes.data
    lda = integers[_PANEL_STRIDE:].ctypes.data
    ldc = integers[_TARGET_STRIDE:].ctypes.data
    info = integers[_INFO:].ctypes.data

    n_pivots, size = panel.shape
    integers[_PANEL_STRIDE] = size
    integers[_INFO] = 0
    for first in range(0, n_pivots, block):
        column = min(first + block, n_pivots)
        integers[_N_PIVOTS] = column - first
        integers[_N_BELOW] = size - column
        pivots = panel[first, first:].ctypes.data
        _potrf(lower, k, pivots, lda, info)
        if integers[_INFO]:
            return False
        _trsm(right, lower, transposed, plain, m, k, one, pivots, lda, panel[first, column:].ctypes.data, lda)
        while column < size:
            if column < n_pivots:
                stop = min(column + block, n_pivots)
                target = panel[column, column:]
                integers[_TARGET_STRIDE] = size
            else:
                stop = min(column + block, size)
                target = update[column - n_pivots, column - n_pivots :]
                integers[_TARGET_STRIDE] = size - n_pivots
            integers[_N_COLUMNS] = stop - column
            integers[_N_BELOW] = size - stop
            beside = panel[first, column:].ctypes.data
            _syrk(lower, plain, n, k, minus_one, beside, lda, one, target.ctypes.data, ldc)
            if stop < size:
                below = panel[first, stop:].ctypes.data
                target_below = target[stop - column :].ctypes.data
                _gemm(plain, transposed, m, n, k, minus_one, below, lda, beside, lda, one, target_below, ldc)
            column = stop
    return True
