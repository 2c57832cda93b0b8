"""Landmarks that are spread over a graph, by farthest-point sampling (Gonzalez) along its edges.

Such landmarks are at least as far from each other as any vertex is from its nearest one. On a graph that changes, ours
stay for as long as that holds within a factor, as the centres do in the doubling algorithm of Charikar and others.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import layers, view
from graphmanifold._algorithms.shortest_paths.dijkstra import NO_TARGET, dijkstra
from graphmanifold._algorithms.shortest_paths.near_far import near_far
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.progress import progress

_CROWDED = 3
"""A landmark moves if some vertex is this many times as far from all landmarks as it is from another.

In a steady stream the ratio stays below this, so landmarks move only when the data spreads.
"""


def spread_landmarks(edges: sparse.csr_array, count: int) -> np.ndarray:
    """Start from row 0, and take each next landmark where the nearest one is farthest. Return their rising rows.

    Each search visits only the vertices that its landmark wins, so all together cost about log(count) full ones.
    """
    order = layers(edges).order  # so that a front is near itself in memory
    places, graph = view(edges).renumbered(order)
    to_nearest = np.full(graph.n_rows, np.inf)
    landmarks = [0]
    with progress("Choosing landmarks", count) as advance:
        while len(landmarks) < count:
            _cover_from(graph, int(places[landmarks[-1]]), to_nearest)
            farthest = order[to_nearest == to_nearest.max()]
            landmarks.append(farthest.min())
            advance(1)
    return np.sort(np.array(landmarks, order.dtype))


def renew_landmarks(edges: sparse.csr_array, last: np.ndarray) -> np.ndarray:
    """The landmarks of a connected graph that has changed. `last` has their rows in it, and −1 for the deleted ones.

    Each keeps its place in the array. A deleted or crowded one is replaced by the vertex that is farthest from all.
    """
    has_stayed = last >= 0
    if not has_stayed.any():
        return spread_landmarks(edges, len(last))
    graph = CSR.from_scipy(edges)
    landmarks = last.astype(np.int32)
    to_nearest, nearest = _nearest_landmarks(graph, landmarks[has_stayed])
    gaps = np.where(has_stayed, _gaps(graph, to_nearest, nearest)[landmarks], -np.inf)
    to_nearest[landmarks[has_stayed]] = -1
    for place in np.argsort(gaps, kind="stable"):
        farthest = int(to_nearest.argmax())
        if to_nearest[farthest] <= max(_CROWDED * gaps[place], -1):
            break
        landmarks[place] = farthest
        _cover_from(graph, farthest, to_nearest)
    return landmarks


def _cover_from(graph: CSR, landmark: int, to_nearest: np.ndarray) -> None:
    """Lower the distances to the nearest landmark, for one more."""
    near_far(graph, landmark, to_nearest)
    to_nearest[landmark] = -1  # never again, even if all that are left are at distance zero


def _nearest_landmarks(graph: CSR, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each vertex, the distance to its nearest landmark, and the row of that."""
    distances = np.full(graph.n_rows, np.inf)
    distances[landmarks] = 0
    ancestors = np.arange(graph.n_rows, dtype=np.int32)
    dijkstra(graph, landmarks, NO_TARGET, distances, ancestors)
    while True:  # pointer jumping, up to the roots of the search
        higher = ancestors[ancestors]
        if np.array_equal(higher, ancestors):
            return distances, ancestors
        ancestors = higher


def _gaps(graph: CSR, to_nearest: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """At each landmark's row, its shortest path straight into the region of a landmark of a higher row.

    So of two landmarks that crowd each other, only the older has a small gap.
    """
    arcs = np.flatnonzero(np.repeat(nearest, graph.degrees) < nearest[graph.targets])
    u = np.searchsorted(graph.stops, arcs, "right")
    gaps = np.full(graph.n_rows, np.inf)
    np.minimum.at(gaps, nearest[u], to_nearest[u] + graph.lengths[arcs] + to_nearest[graph.targets[arcs]])
    return gaps
