"""Chosen rows of a compressed sparse matrix, on threads."""

import numpy as np
from scipy import sparse

from graphmanifold.runtime.jit import index, kernel
from graphmanifold.runtime.threads import run_chunks

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Offsets, columns and float64 values."""

_SAME = np.empty(0, np.int32)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view through which the array cannot be changed, even after ``setflags(write=True)``."""
    return np.lib.stride_tricks.as_strided(array, writeable=False)


def take_rows(matrix: Rows, rows: np.ndarray, numbers: np.ndarray = _SAME) -> Rows:
    """Some rows, in that order. If `numbers` are given, column j becomes `numbers[j]`."""
    starts, offsets = matrix[0][:-1][rows].astype(np.int64, copy=False), np.zeros(len(rows) + 1, np.int64)
    np.cumsum(matrix[0][1:][rows] - starts, out=offsets[1:])
    old, new = matrix[1:], (np.empty(offsets[-1], np.int32), np.empty(offsets[-1]))
    run_chunks(lambda a, b: _copy(*old, starts[a:b], offsets[a : b + 1], numbers, *new), len(rows), 2**15)
    return offsets, *new


def numbers_of(rows: np.ndarray, n: int) -> np.ndarray:
    """For each of n rows, its place among some of them, or −1."""
    numbers = np.full(n, -1, np.int32)
    numbers[rows] = np.arange(len(rows), dtype=np.int32)
    return numbers


def renumbered(matrix: sparse.csr_array, order: np.ndarray) -> tuple[np.ndarray, Rows]:
    """The place of each vertex in an order, and the matrix between places. Its rows are not sorted."""
    places, columns = numbers_of(order, len(order)), np.asarray(matrix.indices, np.int32)
    return places, take_rows((matrix.indptr, read_only(columns), read_only(matrix.data)), order, places)


@kernel
def _copy(
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    numbers: np.ndarray,
    new_columns: np.ndarray,
    new_values: np.ndarray,
) -> None:
    for i in range(len(starts)):
        for j in range(offsets[i + 1] - offsets[i]):
            old, new = index(starts[i] + j), index(offsets[i] + j)
            new_columns[new], new_values[new] = columns[old], values[old]
    for place in range(offsets[0], offsets[-1] if len(numbers) else 0):
        new_columns[index(place)] = numbers[index(new_columns[index(place)])]
