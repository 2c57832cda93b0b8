"""What a search for the nearest points fills in, and whom it must pass over."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.jit import kernel

DELETED = -3
"""The label of a deleted point, which every query passes over."""


class NeighborLists(NamedTuple):
    """For each query, the rows and lengths of its neighbours, nearest first.

    An empty place holds `NO_NEIGHBOR` at the radius of the search, so every point that is not listed comes after the
    last entry.
    """

    rows: np.ndarray
    lengths: np.ndarray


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
        return self.where(self.lengths <= radii[self.sources])

    def reversed(self) -> "Pairs":
        """Each pair from its other end."""
        return Pairs(self.targets, self.sources, self.lengths)


Keep: TypeAlias = Callable[[Pairs], None]
"""Takes the result of a range search piece by piece, on any thread. It raises to stop a search that finds too much."""


def entries(lists: NeighborLists) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The query, the row and the length in each place that is not empty."""
    places = np.flatnonzero(lists.rows != NO_NEIGHBOR)
    return (places // max(lists.rows.shape[1], 1)).astype(np.int32), lists.rows.take(places), lists.lengths.take(places)


def empty_lists(n: int, k: int, radius: float | np.ndarray = np.inf) -> NeighborLists:
    lengths = np.empty((n, k))
    lengths[:] = np.reshape(radius, (-1, 1))
    return NeighborLists(np.full((n, k), NO_NEIGHBOR, np.int32), lengths)


class Exclusions(NamedTuple):
    """Query q passes over the points with the label `own[q]`, and over ``rows[start[q]:stop[q]]``, which are sorted."""

    labels: np.ndarray
    own: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    rows: np.ndarray

    def of(self, queries: np.ndarray) -> "Exclusions":
        return self._replace(own=self.own[queries], start=self.start[queries], stop=self.stop[queries])


def excluding(
    labels: np.ndarray, own: np.ndarray, pairs: sparse.csr_array | None = None, rows: Any = None
) -> Exclusions:
    """Exclusions by label and, if given, by the stored pairs in some rows of a matrix with sorted indices."""
    labels, own = np.asarray(labels, np.int32), np.asarray(own, np.int32)
    if pairs is None:
        none = np.zeros(len(own), np.int64)
        return Exclusions(labels, own, none, none, np.empty(0, np.int32))
    start, stop = pairs.indptr[:-1][rows].astype(np.int64), pairs.indptr[1:][rows].astype(np.int64)
    return Exclusions(labels, own, start, stop, np.asarray(pairs.indices, np.int32))


@kernel(inline=True)
def is_allowed(exclusions: Exclusions, query: int, row: int) -> bool:
    if exclusions.labels[row] == exclusions.own[query] or exclusions.labels[row] == DELETED:
        return False
    low, high = exclusions.start[query], exclusions.stop[query]
    while low < high:
        middle = (low + high) // 2
        if exclusions.rows[middle] == row:
            return False
        low, high = (middle + 1, high) if exclusions.rows[middle] < row else (low, middle)
    return True
