"""The graph Voronoi partition (Erwig, 2000), by hops: one breadth-first search from all seeds at once."""

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch

_AHEAD = 8
"""A vertex's arcs are fetched this many places ahead in the queue, and its offset twice as many, to hide the wait."""


@kernel(allocates=True)
def nearest_seeds(graph: CSR, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each vertex of a connected graph, the number of its nearest seed, and the hops from there.

    The seeds are distinct. The queue is in the order of hops, so the first seed to reach a vertex is a nearest one.
    """
    n = len(graph.starts)
    regions = np.full(n, -1, np.int32)
    hops = np.zeros(n, np.int32)
    queue = np.empty(n, np.int32)
    for number, seed in enumerate(seeds):
        regions[seed] = number
        queue[number] = seed
    tail = len(seeds)
    for head in range(n):
        v = queue[head]
        prefetch(graph.starts, queue[min(head + 2 * _AHEAD, tail - 1)])
        prefetch(graph.targets, graph.starts[queue[min(head + _AHEAD, tail - 1)]])
        for arc in range(graph.starts[v], graph.stops[v]):
            u = graph.targets[index(arc)]
            if regions[index(u)] < 0:
                regions[u] = regions[v]
                hops[u] = hops[v] + 1
                queue[tail] = u
                tail += 1
    return regions, hops
