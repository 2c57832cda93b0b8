"""A vector of 8 float64 lanes, for kernels whose loops are too short for the compiler to vectorise well.

A vector has +, −, * and /, and each lane is rounded exactly as a scalar would be. LLVM splits it to suit the processor.
A position counts items from the start of a C-contiguous array of any shape, and is not checked.

Each operation is defined here in numpy, which is what runs under ``NUMBA_DISABLE_JIT=1``. Compiled kernels get the
instructions of `simd_intrinsics` instead, with the same results.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from graphmanifold._runtime import simd_intrinsics
from graphmanifold._runtime.simd_intrinsics import WIDTH

IS_COMPILED = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]  # numba sets its options at run time

Vector = Any
"""A SIMD value in a compiled kernel, and an array of `WIDTH` numbers otherwise."""


def aligned_empty(*shape: int) -> np.ndarray:
    """A float64 array in which no vector at a multiple of `WIDTH` straddles two cache lines."""
    size = math.prod(shape)
    padded = np.empty(size + WIDTH)
    start = -padded.ctypes.data // padded.itemsize % WIDTH
    return padded[start : start + size].reshape(shape)


def _compiled_as(definition: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Replace the decorated function by an intrinsic, unless kernels run as Python."""
    return lambda plain: intrinsic(definition) if IS_COMPILED else plain


@_compiled_as(simd_intrinsics.load)
def load(array: np.ndarray, position: int) -> Vector:
    """The `WIDTH` items of a float64 array that start at a position."""
    return array.reshape(-1)[position : position + WIDTH].copy()


@_compiled_as(simd_intrinsics.store)
def store(array: np.ndarray, position: int, vector: Vector) -> None:
    """Write a vector to the `WIDTH` items of a float64 array that start at a position."""
    array.reshape(-1)[position : position + WIDTH] = vector


@_compiled_as(simd_intrinsics.prefetch)
def prefetch(array: np.ndarray, position: int) -> None:
    """Start to bring an item of any type into the processor's cache. A position out of range is harmless."""


@_compiled_as(simd_intrinsics.splat)
def splat(number: float) -> Vector:
    """The same number in every lane."""
    return np.full(WIDTH, number, np.float64)


@_compiled_as(simd_intrinsics.if_less)
def if_less(a: Vector, b: Vector, x: Vector, y: Vector) -> Vector:
    """x in the lanes where a < b, and y in the others."""
    return np.where(a < b, x, y)


@_compiled_as(simd_intrinsics.lower)
def lower(a: Vector, b: Vector) -> Vector:
    """The minimum in each lane, or b where either is NaN."""
    return np.where(a < b, a, b)


@_compiled_as(simd_intrinsics.higher)
def higher(a: Vector, b: Vector) -> Vector:
    """The maximum in each lane, or b where either is NaN."""
    return np.where(b < a, a, b)


@_compiled_as(simd_intrinsics.total)
def total(vector: Vector) -> float:
    """The sum of the lanes, always in the same order: the upper half is added to the lower, until one lane is left."""
    while len(vector) > 1:
        half = len(vector) // 2
        vector = vector[:half] + vector[half:]
    return vector[0]
