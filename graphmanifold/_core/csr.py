"""The one form in which kernels read a graph, and the choice of some of its rows and entries."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._runtime.threads import run_chunks

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Offsets, columns and float64 values."""

_SAME = np.empty(0, np.int32)


class CSR(NamedTuple):
    """Compressed sparse rows, in the four-array form. The arcs out of row v are at ``starts[v]:stops[v]``.

    In a packed graph, `starts` and `stops` are views of one array of offsets. A graph that changes in place leaves
    room between its rows.
    """

    starts: np.ndarray  # int64
    stops: np.ndarray  # int64
    targets: np.ndarray  # int32
    lengths: np.ndarray  # float64

    @classmethod
    def packed(cls, offsets: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> Self:
        """Adopt the three usual arrays. Each is copied only if it has another dtype or is read-only."""
        offsets = np.require(offsets, np.int64, ["C", "W"])
        targets = np.require(targets, np.int32, ["C", "W"])
        lengths = np.require(lengths, np.float64, ["C", "W"])
        return cls(offsets[:-1], offsets[1:], targets, lengths)

    @classmethod
    def from_scipy(cls, matrix: sparse.csr_array) -> Self:
        """Adopt the arrays of a scipy matrix. An explicit zero is an arc."""
        return cls.packed(matrix.indptr, matrix.indices, matrix.data)

    @property
    def n_rows(self) -> int:
        """The number of vertices."""
        return len(self.starts)

    @property
    def degrees(self) -> np.ndarray:
        """The number of arcs out of each row."""
        return self.stops - self.starts

    def neighbors(self, row: int) -> np.ndarray:
        """The targets of one row."""
        return self.targets[self.starts[row] : self.stops[row]]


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


def keep_entries(matrix: Rows, keep: np.ndarray, spare: np.ndarray) -> Rows:
    """The entries for which `keep` is true, with some spare places at the end of each row."""
    if len(spare) != len(matrix[0]) - 1:
        raise ValueError(f"There are {len(matrix[0]) - 1:,} rows, not {len(spare):,}.")
    offsets = np.zeros(len(spare) + 1, np.int64)
    _count_kept(matrix[0], keep, spare, offsets)
    new = offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
    run_chunks(lambda start, stop: _copy_kept(matrix, keep, spare, new, start, stop), len(spare), 2**16)
    return new


def positions_among(rows: np.ndarray, n: int) -> np.ndarray:
    """For each of n rows, its place among some of them, or −1."""
    numbers = np.full(n, -1, np.int32)
    numbers[rows] = np.arange(len(rows), dtype=np.int32)
    return numbers


def renumbered(matrix: sparse.csr_array, order: np.ndarray) -> tuple[np.ndarray, Rows]:
    """The place of each vertex in an order, and the matrix between places. Its rows are not sorted."""
    places, columns = positions_among(order, len(order)), np.asarray(matrix.indices, np.int32)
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
        ahead = starts[min(i + 8, len(starts) - 1)]
        prefetch(columns, ahead), prefetch(values, ahead), prefetch(values, ahead + 8)
        for j in range(offsets[i + 1] - offsets[i]):
            old, new = index(starts[i] + j), index(offsets[i] + j)
            new_columns[new], new_values[new] = columns[old], values[old]
    for place in range(offsets[0], offsets[-1] if len(numbers) else 0):
        new_columns[index(place)] = numbers[index(new_columns[index(place)])]


@kernel
def _count_kept(offsets: np.ndarray, keep: np.ndarray, spare: np.ndarray, new_offsets: np.ndarray) -> None:
    for i in range(len(spare)):
        flags, count = keep[offsets[i] : offsets[i + 1]], spare[i]
        for j in range(len(flags)):
            count += flags[j]
        new_offsets[i + 1] = new_offsets[i] + count


@kernel
def _copy_kept(matrix: Rows, keep: np.ndarray, spare: np.ndarray, new: Rows, start: int, stop: int) -> None:
    for i in range(start, stop):
        old, place, end = matrix[0][i], new[0][i], new[0][i + 1] - spare[i]
        while place < end:  # every entry is written, and only one that is kept moves the place on
            new[1][index(place)], new[2][index(place)] = matrix[1][index(old)], matrix[2][index(old)]
            place, old = place + keep[index(old)], old + 1
