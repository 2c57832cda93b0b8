"""Landmarks that are spread over a graph, by farthest-point sampling (Gonzalez) along its edges."""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import layers, view
from graphmanifold._algorithms.shortest_paths.near_far import near_far
from graphmanifold._runtime.progress import progress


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
            newest = int(places[landmarks[-1]])
            near_far(graph, newest, to_nearest)
            to_nearest[newest] = -1  # never again, even if all that are left are at distance zero
            farthest = order[to_nearest == to_nearest.max()]
            landmarks.append(farthest.min())
            advance(1)
    return np.sort(np.array(landmarks, order.dtype))
