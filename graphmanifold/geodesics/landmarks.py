"""Landmarks that are spread over a graph."""

import numpy as np
from scipy import sparse

from graphmanifold.geodesics.dijkstra import dijkstra
from graphmanifold.geodesics.lanes import adjacency
from graphmanifold.runtime.progress import progress


def spread_landmarks(edges: sparse.csr_array, count: int) -> np.ndarray:
    """Start from row 0, and take each next landmark where the nearest one is farthest.

    Each search visits only the vertices that its landmark wins, so all together cost about log(count) full ones.
    """
    graph, n = adjacency(edges), edges.shape[0]
    landmarks, distances, parents = np.zeros(count, np.int32), np.full(n, np.inf), np.empty(n, np.int32)
    with progress("Choosing landmarks", count) as advance:
        for i in range(1, count):
            dijkstra(graph, int(landmarks[i - 1]), -1, distances, parents)
            distances[landmarks[i - 1]] = -1  # never again, even if all that are left are at distance zero
            landmarks[i] = distances.argmax()
            advance(1)
    return np.sort(landmarks)
