"""The minimum spanning forest of all pairs, by Borůvka's method, without looking at all pairs.

In each round every component but the largest takes its first pair to another component. A point makes its offer from
its list of nearest points. When that list is spent, its last entry still bounds what the point could offer, and the
point searches again only if that could beat its component's best offer. On most data few points ever do.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._algorithms.union_find import find_root, number_roots
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR, pair_precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import NeighborLists, Points
from graphmanifold._search.lists import Exclusions, empty_lists, excluding, is_allowed


class _Offers(NamedTuple):
    """Each point's first pair to another component; or `NO_NEIGHBOR`, with a length that its pairs cannot undercut."""

    rows: np.ndarray
    lengths: np.ndarray
    read: np.ndarray
    """How far the point has read: through its first list, and on into its spare one."""


def spanning_forest(
    points: Points,
    nearest: NeighborLists | None = None,
    labels: np.ndarray | None = None,
    without: sparse.csr_array | None = None,
) -> Edges:
    """The edges that join the points at the least cost.

    Parameters
    ----------
    nearest
        The points' nearest neighbours, if they are at hand.
    labels
        Components that are joined already, numbered from 0 without gaps.
    without
        Pairs that may not be used.
    """
    n = len(points)
    labels = np.arange(n, dtype=np.int32) if labels is None else labels.astype(np.int32)
    forest, count = Edges(np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n)), 0
    search = _Search(points, empty_lists(n, 0) if nearest is None else nearest, labels, without)
    while n and len(sizes := np.bincount(labels)) > 1:
        before, count = count, _merge(search.best_offers(sizes), search.offers, labels, forest, count)
        if count == before:
            break
    return Edges(*(column[:count] for column in forest))


class _Search:
    def __init__(
        self, points: Points, nearest: NeighborLists, labels: np.ndarray, without: sparse.csr_array | None
    ) -> None:
        n = len(points)
        self.points, self.nearest, self.labels, self.without = points, nearest, labels, without
        self.rows = np.arange(n, dtype=np.int32)
        self.exclusions = excluding(labels, labels, without, slice(None))
        self.width = 2 if n and points.has_tree else 8
        self.spare = NeighborLists(np.empty((n, self.width), np.int32), np.empty((n, self.width)))
        self.offers = _Offers(self.rows.copy(), np.zeros(n), np.zeros(n, np.int32))

    def best_offers(self, sizes: np.ndarray) -> np.ndarray:
        """For each component, the point that makes its first pair to another, or −1."""
        best, bounds = np.full(len(sizes), -1, np.int32), np.full(len(sizes), np.inf)
        needy = self._offer(self.rows[self.labels != sizes.argmax()], best, bounds)
        if not self.points.is_exact:  # any offer will do, so only a few points of a component without one search
            needy = needy[bounds[self.labels[needy]] == np.inf]
            needy = needy[pd.Series(self.labels[needy]).groupby(self.labels[needy]).cumcount().to_numpy() < 32]
        # In a tree, a few searches first give a bound that makes the others short.
        for step in (256, 16, 1) if self.points.has_tree and len(needy) > 2048 else (1,):
            rows = needy[::step].copy()
            if not len(rows):
                break
            radius = bounds[self.labels[rows]] if self.points.has_tree else np.inf
            found = self.points.nearest_other(rows, self.width, self.labels, radius, self.without)
            self.spare.rows[rows], self.spare.lengths[rows] = found
            self.offers.rows[rows], self.offers.read[rows] = rows, self.nearest.rows.shape[1] + 1
            needy = self._offer(needy, best, bounds)
        return best

    def _offer(self, rows: np.ndarray, best: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Enter the offers of some points, and return those of them that must search again."""
        state = self.nearest, self.spare, self.exclusions, self.offers
        run_chunks(lambda start, stop: _renew(rows[start:stop], *state), len(rows), 2**17)
        needy = np.empty_like(rows)
        return needy[: _compare(rows, self.labels, self.offers, best, bounds, needy)]


@kernel(allocates=True)
def _renew(
    rows: np.ndarray, nearest: NeighborLists, spare: NeighborLists, exclusions: Exclusions, offers: _Offers
) -> None:
    """Replace each offer that has come to lie inside a component by the next in the point's list."""
    k = nearest.rows.shape[1]
    stale, count = np.empty_like(rows), 0
    for i in rows:  # without a branch, so that the scattered reads overlap
        stale[count], row = i, offers.rows[i]
        count += (exclusions.labels[index(i if row == NO_NEIGHBOR else row)] == exclusions.labels[i]) & (
            row != NO_NEIGHBOR
        )
    for i in stale[:count]:
        lists, first = (nearest, 0) if offers.read[i] <= k else (spare, k + 1)
        offers.rows[i] = NO_NEIGHBOR
        for place in range(offers.read[i] - first, lists.rows.shape[1]):
            row, offers.lengths[i], offers.read[i] = lists.rows[i, place], lists.lengths[i, place], first + place + 1
            if row == NO_NEIGHBOR or is_allowed(exclusions, i, row):
                offers.rows[i] = row
                break


@kernel
def _compare(
    rows: np.ndarray, labels: np.ndarray, offers: _Offers, best: np.ndarray, bounds: np.ndarray, needy: np.ndarray
) -> int:
    for i in rows:
        label, length, row = labels[i], offers.lengths[i], offers.rows[i]
        if length <= bounds[label] and row != NO_NEIGHBOR:
            rival = best[label]
            if length < bounds[label] or pair_precedes(length, i, row, length, rival, offers.rows[rival]):
                best[label], bounds[label] = i, length
    count = 0
    for i in rows:
        if offers.rows[i] == NO_NEIGHBOR and offers.lengths[i] <= bounds[labels[i]] and offers.lengths[i] < np.inf:
            needy[count] = i
            count += 1
    return count


@kernel(allocates=True)
def _merge(best: np.ndarray, offers: _Offers, labels: np.ndarray, forest: Edges, count: int) -> int:
    """Add each component's best offer to the forest, and number the new components from 0."""
    parents = np.empty_like(best)
    for label in range(len(best)):
        parents[label] = label
    for label, i in enumerate(best):
        if i >= 0:
            a, b = find_root(parents, label), find_root(parents, labels[offers.rows[i]])
            if a != b:
                parents[max(a, b)] = min(a, b)
                forest.u[count], forest.v[count], forest.lengths[count] = i, offers.rows[i], offers.lengths[i]
                count += 1
    number_roots(parents)
    for i in range(len(labels)):
        labels[i] = parents[labels[i]]
    return count
