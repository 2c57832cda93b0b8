"""Landmarks that are spread over a graph."""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import layers
from graphmanifold._algorithms.shortest_paths.lanes import in_order
from graphmanifold._algorithms.shortest_paths.piles import lower_from
from graphmanifold._runtime.progress import progress


def spread_landmarks(edges: sparse.csr_array, count: int) -> np.ndarray:
    """Start from row 0, and take each next landmark where the nearest one is farthest.

    Each search visits only the vertices that its landmark wins, so all together cost about log(count) full ones.
    """
    order = layers(edges).order
    places, graph = in_order(edges, order)
    landmarks, distances = np.full(count, places[0]), np.full(len(order), np.inf)
    with progress("Choosing landmarks", count) as advance:
        for i in range(1, count):
            lower_from(graph, int(landmarks[i - 1]), distances)
            distances[landmarks[i - 1]] = -1  # never again, even if all that are left are at distance zero
            landmarks[i] = places[order[distances == distances.max()].min()]
            advance(1)
    return np.sort(order[landmarks])
