"""The greedy k-vertex-connected graph of points with many copies, from that of the first k copies of each.

The pairs among equal points come first, by row. So each of the first k is joined to all the others, and no further
pair among them lacks paths. A later, *surplus* copy has k paths to any other point, through the first k, and gets no
other edge. Nor does it add a path between others, since its neighbours are joined to each other.
"""

from collections.abc import Callable

import numpy as np

from graphmanifold._core.difference import Edges
from graphmanifold._search import Points
from graphmanifold._search.copies import first_equal_rows
from graphmanifold._search.metrics import Minkowski
from graphmanifold._search.precomputed import Distances


def edges_with_copies(points: Points, k: int, greedy_edges: Callable[[Points, int], Edges]) -> Edges:
    """What `greedy_edges` gives for all the points. It is called without the surplus copies, if that is the same."""
    groups = _equal_groups(points)
    sizes = np.bincount(groups)
    if sizes.max() <= k:
        return greedy_edges(points, k)
    order = np.argsort(groups, kind="stable").astype(np.int32)
    starts = (np.cumsum(sizes) - sizes)[groups[order]]
    is_surplus = np.arange(len(points)) - starts >= k
    surplus = order[is_surplus]
    firsts = order[starts[is_surplus, None] + np.arange(k)]

    kept = np.sort(order[~is_surplus])
    u, v, lengths = greedy_edges(points.take(kept), k)
    u, v = kept[u], kept[v]
    # Under some metrics unequal rows can be at length zero, or equal ones not. Then the pairs have another order.
    touches_surplus = (sizes[groups[u]] > k) | (sizes[groups[v]] > k)
    if (touches_surplus & ((lengths == 0) != (groups[u] == groups[v]))).any() or points.lengths(surplus, surplus).any():
        return greedy_edges(points, k)
    return Edges(
        np.concatenate([u, firsts.ravel()]),
        np.concatenate([v, surplus.repeat(k)]),
        np.concatenate([lengths, np.zeros(firsts.size)]),
    )


def _equal_groups(points: Points) -> np.ndarray:
    """One number for the points whose rows are equal, and which so have the same length to every point."""
    coordinates = points.coordinates
    if isinstance(points.metric, Minkowski):
        return points.originals()
    if isinstance(coordinates, Distances):
        return first_equal_rows(coordinates.matrix)[coordinates.rows]
    return first_equal_rows(coordinates)
