"""What a search fills in, and which points it must pass over."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.jit import kernel

# A search passes over the points that have the query's own label. Labels of groups are never negative.
OUTSIDE = -1
"""The label of a query that is none of the points, and so passes over none."""
MIXED = -2
"""The label of a tree's node whose points have several."""
DELETED = -3
"""The label of a deleted point, which every query passes over."""


class NeighborLists(NamedTuple):
    """For each query, the rows and lengths of its neighbours, nearest first.

    An empty place holds `NO_NEIGHBOR` at the radius of the search, so every point that is not listed comes after the
    last entry.
    """

    rows: np.ndarray
    lengths: np.ndarray


def empty_lists(n: int, k: int, radius: float | np.ndarray = np.inf) -> NeighborLists:
    """Lists of k empty places for n queries, which will take only neighbours within the radius."""
    lengths = np.empty((n, k))
    lengths[:] = np.reshape(radius, (-1, 1))
    return NeighborLists(np.full((n, k), NO_NEIGHBOR, np.int32), lengths)


def clear(lists: NeighborLists) -> None:
    """Empty some lists. The last length of each becomes its radius."""
    lists.rows[:] = NO_NEIGHBOR
    lists.lengths[:] = lists.lengths[:, -1:].copy()


class Pairs(NamedTuple):
    """Pairs of a query and a point with their lengths, in no order."""

    sources: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray

    @classmethod
    def empty(cls, size: int) -> "Pairs":
        """Room for `size` pairs."""
        return cls(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))

    @classmethod
    def joined(cls, pieces: Iterable["Pairs"]) -> "Pairs":
        """The pairs of one or more pieces, one after another."""
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def where(self, keep: np.ndarray | slice) -> "Pairs":
        """The pairs that a mask or a slice selects."""
        return Pairs(self.sources[keep], self.targets[keep], self.lengths[keep])

    def within(self, radii: np.ndarray) -> "Pairs":
        """The pairs that are no longer than the radius of their source."""
        is_within = self.lengths <= radii[self.sources]
        return self if is_within.all() else self.where(is_within)

    def reversed(self) -> "Pairs":
        """Each pair from its other end."""
        return Pairs(self.targets, self.sources, self.lengths)

    def arcs_within(self, radii: np.ndarray) -> "Pairs":
        """Of the two arcs of each pair, those that are no longer than the radius of their source."""
        return Pairs.joined([self.within(radii), self.reversed().within(radii)])


Keep: TypeAlias = Callable[[Pairs], None]
"""Takes the result of a range search piece by piece, on any thread. It raises to stop a search that finds too much."""


def entries(lists: NeighborLists) -> Pairs:
    """The query, the row and the length in each place that is not empty."""
    places = np.flatnonzero(lists.rows != NO_NEIGHBOR)
    queries = places // max(lists.rows.shape[1], 1)
    return Pairs(queries.astype(np.int32), lists.rows.take(places), lists.lengths.take(places))


class Exclusions(NamedTuple):
    """Query q passes over the points with the label `own[q]`, and over ``rows[start[q]:stop[q]]``, which are sorted."""

    labels: np.ndarray
    own: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    rows: np.ndarray

    def of(self, queries: np.ndarray) -> "Exclusions":
        """The exclusions of some of the queries."""
        return self._replace(own=self.own[queries], start=self.start[queries], stop=self.stop[queries])


def excluding(
    labels: np.ndarray, own: np.ndarray, pairs: sparse.csr_array | None = None, rows: Any = None
) -> Exclusions:
    """Exclusions by label and, if given, by the stored pairs in some rows of a matrix with sorted indices."""
    labels = np.asarray(labels, np.int32)
    own = np.asarray(own, np.int32)
    if pairs is None:
        zeros = np.zeros(len(own), np.int64)
        return Exclusions(labels, own, zeros, zeros, np.empty(0, np.int32))
    start = pairs.indptr[:-1][rows].astype(np.int64)
    stop = pairs.indptr[1:][rows].astype(np.int64)
    return Exclusions(labels, own, start, stop, np.asarray(pairs.indices, np.int32))


@kernel(inline=True)
def is_allowed(exclusions: Exclusions, query: int, row: int) -> bool:
    """Whether a query may have this row as a neighbour. Its excluded rows are searched by bisection."""
    label = exclusions.labels[row]
    if label == exclusions.own[query] or label == DELETED:
        return False
    low, high = exclusions.start[query], exclusions.stop[query]
    while low < high:
        middle = (low + high) // 2
        if exclusions.rows[middle] == row:
            return False
        if exclusions.rows[middle] < row:
            low = middle + 1
        else:
            high = middle
    return True
