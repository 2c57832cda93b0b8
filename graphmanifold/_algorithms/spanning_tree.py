"""The minimum spanning forest of all pairs of some points, by Borůvka's method.

In each round, every component but the largest takes its lightest pair to another component. The textbook method scans
all edges for that. Here each point *offers* the first entry of its list of nearest points that lies in another
component. When that list is spent, its last length still bounds from below what the point could offer, and the point
searches again only if that could beat its component's best offer. On most data few points ever do.

Pairs are ordered by (length, smaller row, larger row), so the forest is unique, and the offers close no cycle. The
points remember their tree. It holds every edge that joins given components, so those need no search either.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmanifold._algorithms.union_find import find_root, number_roots
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR, pair_precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import NeighborLists, Points
from graphmanifold._search.lists import Exclusions, excluding, is_allowed

_NO_POINT = -1

_FIRST_NEIGHBORS = 8
"""The nearest points from which the search starts if none are known. They change only its speed."""

_SPARE_ON_TREE = 2
_SPARE_ON_SCAN = 8
"""The neighbours that a further search finds. A scan of all points costs the same for more, but a kd-tree does not."""

_MANY_SEARCHES = 2048
_STRIDES = 256, 16, 1
"""On a kd-tree, many searches run in stages of every 256th point, every 16th, and all. Each bounds the next."""

_INEXACT_SEARCHES = 32
"""Where the forest need not be minimal, this many points search for a component that has no offer."""

_CHUNK_ROWS = 2**17


class _Offers(NamedTuple):
    """For each point, its lightest pair to another component."""

    targets: np.ndarray
    """The other end; or `NO_NEIGHBOR`, if the point's list is spent. A point's own row asks for the next entry."""
    lengths: np.ndarray
    """The length of the pair; or, if the list is spent, a length that no pair of the point can undercut."""
    cursors: np.ndarray
    """The next entry to read. Up to k it is one of the k nearest, and from k + 1 on it counts in the spare list."""


class _Best(NamedTuple):
    """For each component, its best offer so far."""

    points: np.ndarray
    """The point that makes it, or `_NO_POINT`."""
    lengths: np.ndarray


def spanning_forest(
    points: Points,
    nearest: NeighborLists | None = None,
    labels: np.ndarray | None = None,
    without: sparse.csr_array | None = None,
) -> Edges:
    """The edges that join the points at the least total length.

    Parameters
    ----------
    points
        If their search is approximate, the forest still spans them, but need not be minimal.
    nearest
        The points' nearest neighbours, if more are at hand than the points remember.
    labels
        The component of each point, if some are joined already. They are numbered from 0 without gaps.
    without
        The pairs that may not be used, as a symmetric matrix with sorted indices.
    """
    found = points._found
    may_use_tree = points.is_exact and without is None
    if may_use_tree and found.tree is not None:
        return _copy_of(found.tree) if labels is None else _joining(found.tree, labels)
    if nearest is None:
        known = found.width if points.is_exact else 0
        nearest = points._shared_nearest(known or (_FIRST_NEIGHBORS if labels is None else 0))
    if labels is not None:
        return _lightest_first(_boruvka(points, nearest, labels.astype(np.int32), without))
    forest = _boruvka(points, nearest, np.arange(len(points), dtype=np.int32), without)
    if may_use_tree:
        found.tree = _copy_of(forest)
    return forest


def _copy_of(edges: Edges) -> Edges:
    return Edges(*(column.copy() for column in edges))


def _lightest_first(edges: Edges) -> Edges:
    """Some edges in the order of pairs, each with its smaller end first."""
    u, v = np.minimum(edges.u, edges.v), np.maximum(edges.u, edges.v)
    order = np.lexsort((v, u, edges.lengths))
    return Edges(u[order], v[order], edges.lengths[order])


def _joining(tree: Edges, labels: np.ndarray) -> Edges:
    """The edges of the minimum spanning tree that Kruskal's method takes when it starts from some components."""
    is_crossing = labels[tree.u] != labels[tree.v]
    crossing = _lightest_first(Edges(*(column[is_crossing] for column in tree)))
    count = int(labels.max(initial=0)) + 1
    a, b = labels[crossing.u].astype(np.int64), labels[crossing.v].astype(np.int64)
    _, lightest = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_index=True)
    ends = a[lightest].astype(np.int32), b[lightest].astype(np.int32)
    ranks = sparse.csr_array((lightest + 1.0, ends), shape=(count, count))  # from 1, since scipy drops zeros
    taken = np.sort(minimum_spanning_tree(ranks).data).astype(np.int64) - 1
    return Edges(*(column[taken] for column in crossing))


def _boruvka(points: Points, nearest: NeighborLists, components: np.ndarray, without: sparse.csr_array | None) -> Edges:
    """Merge the components, in place, until one is left or no pair is."""
    n = len(points)
    search = _OfferSearch(points, nearest, components, without)
    forest = Edges(np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n))
    n_edges = 0
    sizes = np.bincount(components)
    while len(sizes) > 1:
        best = search.best_offers(sizes)
        n_before = n_edges
        n_edges = _merge_components(best.points, search.offers, components, forest, n_edges)
        if n_edges == n_before:  # `without` forbids every pair that is left
            break
        sizes = np.bincount(components)
    return Edges(forest.u[:n_edges], forest.v[:n_edges], forest.lengths[:n_edges])


class _OfferSearch:
    """Keeps each point's offer from round to round. It shares `components`, which the rounds change in place."""

    def __init__(
        self, points: Points, nearest: NeighborLists, components: np.ndarray, without: sparse.csr_array | None
    ) -> None:
        n = len(points)
        width = _SPARE_ON_TREE if n and points.has_tree else _SPARE_ON_SCAN
        self.points = points
        self.components = components
        self.without = without
        self.exclusions = excluding(components, components, without, slice(None))
        self.rows = np.arange(n, dtype=np.int32)
        self.nearest = nearest
        self.spare = NeighborLists(np.empty((n, width), np.int32), np.empty((n, width)))
        """For each point that has searched again, what it found the last time."""
        self.offers = _Offers(self.rows.copy(), np.zeros(n), np.zeros(n, np.int32))

    def best_offers(self, sizes: np.ndarray) -> _Best:
        """The lightest pair out of each component but the largest, given the sizes of the components."""
        best = _Best(np.full(len(sizes), _NO_POINT, np.int32), np.full(len(sizes), np.inf))
        undecided = self._collect_offers(self.rows[self.components != sizes.argmax()], best)
        if not self.points.is_exact:
            undecided = self._few_for_each_without_offer(undecided, best)
        is_staged = self.points.has_tree and len(undecided) > _MANY_SEARCHES
        for stride in _STRIDES if is_staged else (1,):
            if not len(undecided):
                break
            self._search_again(undecided[::stride].copy(), best)
            undecided = self._collect_offers(undecided, best)
        return best

    def _collect_offers(self, rows: np.ndarray, best: _Best) -> np.ndarray:
        """Enter the offers of some points in `best`. Return those of the points that must search again."""

        def work(start: int, stop: int) -> None:
            _advance_offers(rows[start:stop], self.nearest, self.spare, self.exclusions, self.offers)

        run_chunks(work, len(rows), _CHUNK_ROWS)
        undecided = np.empty_like(rows)
        count = _compare_offers(rows, self.components, self.offers, best, undecided)
        return undecided[:count]

    def _few_for_each_without_offer(self, rows: np.ndarray, best: _Best) -> np.ndarray:
        """Of some points, the first few of each component that has no offer at all."""
        rows = rows[best.lengths[self.components[rows]] == np.inf]
        components = self.components[rows]
        ranks = pd.Series(components).groupby(components).cumcount().to_numpy()
        return rows[ranks < _INEXACT_SEARCHES]

    def _search_again(self, rows: np.ndarray, best: _Best) -> None:
        """Fill the spare lists of some points with their nearest in other components, and start to read those."""
        radius = best.lengths[self.components[rows]] if self.points.has_tree else np.inf
        found = self.points.nearest_other(rows, self.spare.rows.shape[1], self.components, radius, self.without)
        self.spare.rows[rows] = found.rows
        self.spare.lengths[rows] = found.lengths
        self.offers.targets[rows] = rows
        self.offers.cursors[rows] = self.nearest.rows.shape[1] + 1


@kernel(allocates=True)
def _advance_offers(
    rows: np.ndarray, nearest: NeighborLists, spare: NeighborLists, exclusions: Exclusions, offers: _Offers
) -> None:
    """Replace each offer that has come to lie inside its component by the next allowed entry of the point's list.

    Components only grow, so an entry that was passed over is never allowed again, and each is read once.
    """
    components = exclusions.labels
    stale = np.empty_like(rows)
    count = 0
    for i in rows:  # without a branch, so that the scattered reads overlap
        target = offers.targets[i]
        has_offer = target != NO_NEIGHBOR
        is_inside = components[index(target if has_offer else i)] == components[i]
        stale[count] = i
        count += has_offer & is_inside
    k = nearest.rows.shape[1]
    for i in stale[:count]:
        if offers.cursors[i] <= k:
            lists = nearest
            first_cursor = 0
        else:
            lists = spare
            first_cursor = k + 1
        offers.targets[i] = NO_NEIGHBOR
        for place in range(offers.cursors[i] - first_cursor, lists.rows.shape[1]):
            target = lists.rows[i, place]
            offers.lengths[i] = lists.lengths[i, place]
            offers.cursors[i] = first_cursor + place + 1
            if target == NO_NEIGHBOR or is_allowed(exclusions, i, target):
                offers.targets[i] = target
                break


@kernel
def _compare_offers(
    rows: np.ndarray, components: np.ndarray, offers: _Offers, best: _Best, undecided: np.ndarray
) -> int:
    """Keep the best offer of each component. List the points that could still beat it, and return their number.

    Those are the points whose list is spent, and whose lower bound is finite and no greater than that offer.
    """
    for i in rows:
        component = components[i]
        length = offers.lengths[i]
        target = offers.targets[i]
        if length <= best.lengths[component] and target != NO_NEIGHBOR:
            rival = best.points[component]
            is_shorter = length < best.lengths[component]
            if is_shorter or pair_precedes(length, i, target, length, rival, offers.targets[rival]):
                best.points[component] = i
                best.lengths[component] = length
    count = 0
    for i in rows:
        if offers.targets[i] == NO_NEIGHBOR:
            bound = offers.lengths[i]
            if bound <= best.lengths[components[i]] and bound < np.inf:
                undecided[count] = i
                count += 1
    return count


@kernel(allocates=True)
def _merge_components(
    best_points: np.ndarray, offers: _Offers, components: np.ndarray, forest: Edges, n_edges: int
) -> int:
    """Add each component's best offer to the forest, and number the new components from 0. Return the forest's size.

    A union-find passes over an offer that two components made to each other. Its parents come before their children,
    as `number_roots` needs.
    """
    parents = np.empty_like(best_points)
    for component in range(len(parents)):
        parents[component] = component
    for component, i in enumerate(best_points):
        if i == _NO_POINT:
            continue
        a = find_root(parents, component)
        b = find_root(parents, components[offers.targets[i]])
        if a != b:
            parents[max(a, b)] = min(a, b)
            forest.u[n_edges] = i
            forest.v[n_edges] = offers.targets[i]
            forest.lengths[n_edges] = offers.lengths[i]
            n_edges += 1
    number_roots(parents)
    for i in range(len(components)):
        components[i] = parents[components[i]]
    return n_edges
