"""Distances from one source on a large graph, with two piles in place of a heap (Davidson and others' near–far method).

Each round scans about the nearest third of the vertices that wait, so it suits the graph's own scale wherever the front
is. A vertex that improves waits again, which few do. No step of a round has a branch that depends on a distance.
Where many edges are longer than their detours, improvements could take quadratic time, and a heap finishes the search.
"""

import numpy as np

from graphmanifold._algorithms.shortest_paths.dijkstra import spread
from graphmanifold._algorithms.shortest_paths.lanes import Adjacency
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch

_MOST_SCANS = 8
"""For each vertex, before the heap takes over."""


@kernel(allocates=True)
def lower_from(graph: Adjacency, source: int, distances: np.ndarray) -> int:
    """Lower `distances`, which are infinite or from other sources, from a source outwards. Count the piles' scans."""
    (offsets, targets, lengths), n = graph, len(distances)
    near, far, improved = np.empty(n + 1, np.int32), np.empty(n + 1, np.int32), np.empty(2 * n + 1, np.int32)
    is_waiting = np.zeros(n, np.bool_)
    distances[source], far[0], size, seed, scans = 0.0, source, 1, 1, 0
    while size and scans < _MOST_SCANS * n:
        threshold, count, left, found = np.inf, 0, 0, 0
        for _ in range(2):
            seed = seed * 48271 % 2147483647
            threshold = min(threshold, distances[far[seed % size]])
        for v in far[:size]:
            is_far = is_waiting[index(v)] = distances[index(v)] > threshold
            near[index(count)] = far[index(left)] = v
            count, left = count + (not is_far), left + is_far
        size, scans = left, scans + count
        for i in range(count):
            v, ahead = index(near[i]), offsets[index(near[min(i + 4, count - 1)])]
            prefetch(targets, ahead), prefetch(lengths, ahead), prefetch(lengths, ahead + 8)
            distance = distances[v]
            for arc in range(offsets[v], offsets[v + 1]):
                u, through = index(targets[index(arc)]), distance + lengths[index(arc)]
                improved[index(found)], found = u, found + (through < distances[u])
                distances[u] = min(distances[u], through)
            if found >= n or i == count - 1:
                for u in improved[:found]:
                    far[index(size)], size = u, size + (not is_waiting[index(u)])
                    is_waiting[index(u)] = True
                found = 0
    if size:
        spread(graph, far[:size], -1, distances, np.empty(n, np.int32))
    return scans
