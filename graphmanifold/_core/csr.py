"""The one form in which kernels read a graph, and the choice of some of its rows and arcs."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import WIDTH, prefetch
from graphmanifold._runtime.threads import run_chunks

_NO_RENUMBERING = np.empty(0, np.int32)

_ROWS_PER_TASK = 2**15
"""Enough rows to repay the start of a thread, where each is only copied."""

_PREFETCH_DISTANCE = 8
"""Rows are taken in any order, so the memory of a row is asked for this many rows before it is read."""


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

    @classmethod
    def view(cls, matrix: sparse.csr_array) -> Self:
        """A scipy matrix as a graph that is only read. Unlike `from_scipy`, it does not copy read-only arcs."""
        offsets = matrix.indptr.astype(np.int64, copy=False)
        return cls(offsets[:-1], offsets[1:], matrix.indices.astype(np.int32, copy=False), matrix.data)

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

    @property
    def offsets(self) -> np.ndarray:
        """The usual n + 1 offsets of a packed graph, as a new array."""
        return np.concatenate([[0], self.stops])

    def to_scipy(self) -> sparse.csr_array:
        """A packed graph as a square scipy matrix, which shares its targets and lengths."""
        offsets = self.offsets.astype(index_dtype(len(self.targets)), copy=False)
        return sparse.csr_array((self.lengths, self.targets, offsets), shape=(self.n_rows, self.n_rows))

    def take(self, rows: np.ndarray, new_numbers: np.ndarray = _NO_RENUMBERING) -> "CSR":
        """A packed copy of some rows, in that order. If `new_numbers` are given, target j becomes `new_numbers[j]`."""
        old_starts = self.starts[rows]
        offsets = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(self.stops[rows] - old_starts, out=offsets[1:])
        new = _allocate(offsets)
        old = self._frozen()

        def copy(start: int, stop: int) -> None:
            _copy_rows(old, old_starts, new_numbers, new, start, stop)

        run_chunks(copy, len(rows), _ROWS_PER_TASK)
        return new

    def renumbered(self, order: np.ndarray) -> tuple[np.ndarray, "CSR"]:
        """The position of each vertex in an order, and the graph between those positions. Its rows are not sorted."""
        positions = positions_among(order, len(order))
        return positions, self.take(order, positions)

    def where(self, keep: np.ndarray, spare: np.ndarray) -> "CSR":
        """A packed copy of the arcs for which `keep` is true. Row i ends in `spare[i]` more, for the caller to fill."""
        old = self._frozen()
        offsets = np.zeros(self.n_rows + 1, np.int64)
        _count_kept(old, keep, spare, offsets)
        new = _allocate(offsets)

        def copy(start: int, stop: int) -> None:
            _copy_kept(old, keep, spare, new, start, stop)

        run_chunks(copy, self.n_rows, 2 * _ROWS_PER_TASK)  # rows that are read in order cost less
        return new

    def _frozen(self) -> "CSR":
        """Read-only views. numba compiles a kernel anew for each mix of writable and read-only arrays."""
        return CSR(*(read_only(array) if array.flags.writeable else array for array in self))


def read_only(array: np.ndarray) -> np.ndarray:
    """A view through which the array cannot be changed, even after ``setflags(write=True)``."""
    if array.dtype.kind in "biuf" and array.dtype.isnative and array.size:
        return np.asarray(array.data.toreadonly())  # several times as fast, which counts in a single change
    return np.lib.stride_tricks.as_strided(array, writeable=False)


def index_dtype(n_arcs: int) -> type[np.signedinteger]:
    """The dtype for the offsets of a scipy matrix. With wider offsets than it needs, scipy widens the targets too."""
    return np.int32 if n_arcs <= np.iinfo(np.int32).max else np.int64


def positions_among(rows: np.ndarray, n: int) -> np.ndarray:
    """For each of n rows, its position among some of them, or −1."""
    positions = np.full(n, -1, np.int32)
    positions[rows] = np.arange(len(rows), dtype=np.int32)
    return positions


def _allocate(offsets: np.ndarray) -> CSR:
    """A packed graph whose targets and lengths are still to be written."""
    n_arcs = offsets[-1]
    return CSR(offsets[:-1], offsets[1:], np.empty(n_arcs, np.int32), np.empty(n_arcs))


@kernel
def _copy_rows(old: CSR, old_starts: np.ndarray, new_numbers: np.ndarray, new: CSR, start: int, stop: int) -> None:
    """Fill the rows `start:stop` of `new`. Row i comes from the arcs of `old` that begin at `old_starts[i]`."""
    for row in range(start, stop):
        ahead = old_starts[min(row + _PREFETCH_DISTANCE, stop - 1)]
        prefetch(old.targets, ahead)
        prefetch(old.lengths, ahead)
        prefetch(old.lengths, ahead + WIDTH)  # the next cache line
        old_start = old_starts[row]
        new_start = new.starts[row]
        for rank in range(new.stops[row] - new_start):
            new.targets[index(new_start + rank)] = old.targets[index(old_start + rank)]
            new.lengths[index(new_start + rank)] = old.lengths[index(old_start + rank)]
    if len(new_numbers):
        for arc in range(new.starts[start], new.stops[stop - 1]):
            new.targets[index(arc)] = new_numbers[index(new.targets[index(arc)])]


@kernel
def _count_kept(old: CSR, keep: np.ndarray, spare: np.ndarray, offsets: np.ndarray) -> None:
    """Write the offsets of rows that hold the kept arcs and the spare ones."""
    for row in range(len(spare)):
        is_kept = keep[old.starts[row] : old.stops[row]]
        size = spare[row]
        for rank in range(len(is_kept)):
            size += is_kept[rank]
        offsets[row + 1] = offsets[row] + size


@kernel
def _copy_kept(old: CSR, keep: np.ndarray, spare: np.ndarray, new: CSR, start: int, stop: int) -> None:
    """Fill the rows `start:stop` of `new` with the kept arcs.

    To save a branch, every arc is written, and one that is not kept is overwritten by the next.
    """
    for row in range(start, stop):
        old_arc = old.starts[row]
        new_arc = new.starts[row]
        end = new.stops[row] - spare[row]
        while new_arc < end:
            new.targets[index(new_arc)] = old.targets[index(old_arc)]
            new.lengths[index(new_arc)] = old.lengths[index(old_arc)]
            new_arc += keep[index(old_arc)]
            old_arc += 1
