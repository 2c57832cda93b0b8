"""Distances from one source on a large graph, with two piles in place of a heap (Davidson and others' near–far method).

Vertices below a threshold are scanned in any order, again if they improve. The threshold then moves to about the lowest
quarter of those that wait, so it suits the graph's own scale wherever the front is.
"""

import numpy as np

from graphmanifold.geodesics.lanes import Adjacency
from graphmanifold.runtime.jit import index, kernel

_IDLE, _FAR, _NEAR = range(3)


@kernel(allocates=True)
def lower_from(graph: Adjacency, source: int, distances: np.ndarray) -> None:
    """Lower `distances` from a source outwards. They start at infinity, or at those from other sources."""
    n = len(distances)
    near, far, piles = np.empty(n + 1, np.int32), np.empty(n + 1, np.int32), np.zeros(n, np.uint8)
    distances[source], far[0], piles[source], size, seed = 0.0, source, _FAR, 1, 1
    while size:
        threshold, head, tail, left = np.inf, 0, 0, 0
        for _ in range(4):
            seed = seed * 48271 % 2147483647
            v = far[seed % size]
            threshold = min(threshold, distances[v])
        for v in far[:size]:
            if piles[index(v)] == _FAR:
                is_near = distances[index(v)] <= threshold
                near[index(tail)] = far[index(left)] = v
                piles[index(v)], tail, left = _FAR + is_near, tail + is_near, left + (not is_near)
        size = left
        while head != tail:
            v, head = index(near[head]), head + 1 if head < n else 0
            distance, piles[v] = distances[v], _IDLE
            for arc in range(graph.offsets[v], graph.offsets[v + 1]):
                u, through = index(graph.targets[index(arc)]), distance + graph.lengths[index(arc)]
                if through < distances[u]:
                    distances[u] = through
                    if through <= threshold and piles[u] != _NEAR:
                        near[tail], piles[u], tail = u, _NEAR, tail + 1 if tail < n else 0
                    elif piles[u] == _IDLE:
                        far[size], piles[u], size = u, _FAR, size + 1
