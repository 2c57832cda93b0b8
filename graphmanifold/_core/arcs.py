"""Directed arcs with their lengths, row by row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import Rows, keep_entries, positions_among, read_only, take_rows
from graphmanifold._core.order import NO_NEIGHBOR, sort_lists
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks, side_by_side


@dataclass(frozen=True, eq=False)
class Arcs:
    """The arcs out of each row, nearest first; ties go to the smaller target.

    Row i has the targets ``targets[offsets[i]:offsets[i + 1]]``. An arc of length zero is an arc like any other.

    Examples
    --------
    >>> arcs = Arcs.from_pairs(3, [0, 0, 2], [1, 2, 1], [5.0, 0.0, 1.0])
    >>> arcs.sources.tolist(), arcs.targets.tolist(), arcs.lengths.tolist()
    ([0, 0, 2], [2, 1, 1], [0.0, 5.0, 1.0])
    """

    offsets: np.ndarray  # int64
    targets: np.ndarray  # int32
    lengths: np.ndarray  # float64

    def __post_init__(self) -> None:
        for name, dtype in ("offsets", np.int64), ("targets", np.int32), ("lengths", np.float64):
            object.__setattr__(self, name, read_only(np.ascontiguousarray(getattr(self, name), dtype)))

    @classmethod
    def from_lists(cls, targets: np.ndarray, lengths: np.ndarray) -> Self:
        """Adopt sorted lists of one width, as `Points.nearest` gives them, without a copy."""
        n, width = targets.shape
        arcs = cls(np.arange(n + 1) * width, targets.ravel(), lengths.ravel())
        return arcs.where(arcs.targets != NO_NEIGHBOR) if width and (targets[:, -1] == NO_NEIGHBOR).any() else arcs

    @classmethod
    def from_pairs(cls, n: int, sources: Any, targets: Any, lengths: Any) -> Self:
        """Arcs among `n` rows, from distinct pairs in any order."""
        sources, targets = (read_only(np.ascontiguousarray(rows, np.int32)) for rows in (sources, targets))
        lengths = read_only(np.ascontiguousarray(lengths, np.float64))
        if not len(sources) == len(targets) == len(lengths) or not np.all((sources >= 0) & (sources < n)):
            raise ValueError(f"Each arc needs a target, a length, and a source from 0 to {n - 1}.")
        offsets, *lists = np.zeros(n + 1, np.int64), np.empty_like(targets), np.empty_like(lengths)
        _group(sources, targets, lengths, offsets, *lists)
        run_chunks(lambda start, stop: sort_lists(offsets[start : stop + 1], *lists), n, 2**15)
        return cls(offsets, *lists)

    @classmethod
    def from_edges(cls, n: int, u: Any, v: Any, lengths: Any) -> Self:
        """Both arcs of each of some distinct edges."""
        return cls.from_pairs(n, np.concatenate([u, v]), np.concatenate([v, u]), np.concatenate([lengths, lengths]))

    @classmethod
    def empty(cls, n: int) -> Self:
        return cls(np.zeros(n + 1), np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.targets)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arcs) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in ("offsets", "targets", "lengths")
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.offsets, self.targets, self.lengths)

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def _rows(self) -> Rows:
        return self.offsets, self.targets, self.lengths

    @property
    def sizes(self) -> np.ndarray:
        """The number of arcs out of each row."""
        return np.diff(self.offsets)

    @property
    def sources(self) -> np.ndarray:
        """The row of each arc."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.sizes)

    @property
    def ranks(self) -> np.ndarray:
        """The place of each arc in its row; the shortest has 0."""
        return np.arange(len(self)) - np.repeat(self.offsets[:-1], self.sizes)

    def where(self, keep: np.ndarray, then: Self | None = None) -> Self:
        """The arcs for which `keep` is true. Each row goes on with its row of `then`, whose arcs must come later."""
        keep = np.require(keep, bool, ["C", "W"])
        if keep.shape != self.targets.shape:
            raise ValueError(f"keep must have one entry for each of {len(self):,} arcs, not the shape {keep.shape}.")
        spare = np.zeros(self.n_rows, np.int64) if then is None else then.sizes
        offsets, targets, lengths = keep_entries(self._rows, keep, spare)
        if then is not None:
            places = np.arange(len(then)) + np.repeat(offsets[1:] - then.offsets[1:], spare)
            targets[places], lengths[places] = then.targets, then.lengths
        return type(self)(offsets, targets, lengths)

    def take(self, rows: np.ndarray) -> Self:
        """The lists of some rows, in that order. Targets keep their numbers."""
        return type(self)(*take_rows(self._rows, rows))

    def among(self, rows: np.ndarray) -> Self:
        """The arcs between some rows, given in rising order, which are numbered anew."""
        if len(self) and self.targets.view(np.uint32).max() >= self.n_rows:
            raise IndexError(f"A target is out of range for {self.n_rows:,} rows.")
        taken = type(self)(*take_rows(self._rows, rows, positions_among(rows, self.n_rows)))
        return taken if (kept := taken.targets >= 0).all() else taken.where(kept)

    def adding(self, sources: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> Self:
        """These arcs and some more, of which there may be repeats."""
        _, first = np.unique(sources.astype(np.int64) << 32 | targets, return_index=True)
        new = first[~self.has(sources[first], targets[first])]
        parts = (self.sources, sources[new]), (self.targets, targets[new]), (self.lengths, lengths[new])
        return self.from_pairs(self.n_rows, *map(np.concatenate, parts)) if len(new) else self

    def has(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Whether each of some pairs is an arc."""
        found = np.zeros(len(sources), bool)
        u, v = np.array(sources, np.int32), np.array(targets, np.int32)
        run_chunks(lambda a, b: _find(self.offsets, self.targets, u[a:b], v[a:b], found[a:b]), len(u), 2**17)
        return found

    def matrix(self, values: np.ndarray, width: int | None = None) -> sparse.csr_array:
        """A new CSR matrix with one value for each arc."""
        offsets = self.offsets.astype(np.int32 if len(self) < 2**31 else np.int64)
        shape = self.n_rows, self.n_rows if width is None else width
        return sparse.csr_array((values, self.targets.copy(), offsets), shape=shape)

    @cached_property
    def undirected(self) -> sparse.csr_array:
        """The symmetric matrix of edge lengths, with sorted indices and explicit zeros. Shared: do not change it."""
        # scipy drops zeros. The bits of a length, as an integer plus one, sort as it does and are never zero.
        forward = self.matrix(self.lengths.view(np.int64) + 1)
        if len(self) > 2**20:
            backward, forward = side_by_side(forward.T.tocsr, forward.sorted_indices)
        else:  # a second transposition is quicker than sorting, but must wait for the first
            forward = (backward := forward.T.tocsr()).T.tocsr()
        union = backward.maximum(forward)
        union.data = (union.data - 1).view(np.float64)
        return union

    def both_ways(self) -> Self:
        """Both arcs of every edge. Here each row is in the order of its targets, not of their lengths."""
        return type(self)(self.undirected.indptr, self.undirected.indices, self.undirected.data)

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows u < v and the length of each edge, sorted by (u, v)."""
        both = self.undirected.tocoo(copy=False)
        upper = np.flatnonzero(both.row < both.col)
        return both.row[upper], both.col[upper], both.data[upper]


@kernel
def _group(
    sources: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    grouped_targets: np.ndarray,
    grouped_lengths: np.ndarray,
) -> None:
    """A stable counting sort by source. Each row is filled from its end, which leaves `offsets` at its start."""
    for source in sources:
        offsets[source] += 1
    for i in range(1, len(offsets)):
        offsets[i] += offsets[i - 1]
    for arc in range(len(sources) - 1, -1, -1):
        place = offsets[sources[arc]] - 1
        offsets[sources[arc]], grouped_targets[place], grouped_lengths[place] = place, targets[arc], lengths[arc]


@kernel
def _find(offsets: np.ndarray, targets: np.ndarray, u: np.ndarray, v: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(u)):
        seen = False
        for target in targets[offsets[u[i]] : offsets[u[i] + 1]]:
            seen |= target == v[i]
        found[i] = seen
