"""Shortest paths from one source at a time, by the near-far method (Davidson, Baxter, Garland and Owens).

It needs no heap. Each round splits the waiting vertices at a threshold, and scans the near ones in any order. A vertex
that improves waits again, which few do. The published threshold grows by a fixed step. Ours is the smaller of two
sampled distances, which takes about the nearest third, and so suits the graph's own scale wherever the front is. Where
many edges are longer than their detours, improvements could take quadratic time, so Dijkstra's algorithm finishes.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import Layers, view
from graphmanifold._algorithms.shortest_paths.dijkstra import NO_TARGET, dijkstra
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._runtime.threads import run_each

_MOST_SCANS = 8
"""For each vertex, before the heap takes over."""
_MULTIPLIER = 48271
_MODULUS = 2**31 - 1
"""Park and Miller's generator picks the samples. They change only the time, never a distance."""


def fill_table(edges: sparse.csr_array, search: Layers, sources: np.ndarray, table: np.ndarray) -> None:
    """Write the distances from each source into its row of the table."""
    places, graph = view(edges).renumbered(search.order)  # so that a front is near itself in memory

    def solve(row: int) -> None:
        table[row, : graph.n_rows] = distances_from(graph, int(places[sources[row]])).take(places)

    run_each(solve, range(len(sources)), "Shortest paths")


def distances_from(graph: CSR, source: int) -> np.ndarray:
    """The distance from a source to each vertex."""
    distances = np.full(graph.n_rows, np.inf)
    near_far(graph, source, distances)
    return distances


@kernel(allocates=True)
def near_far(graph: CSR, source: int, distances: np.ndarray) -> int:
    """Lower `distances`, which are infinite or from other sources, from a source outwards. Return the number of scans.

    Between rounds, `waiting` holds once each vertex that has improved since its last scan. Only their arcs can improve
    another, so all distances are final when none waits. No step of a round branches on a distance: a vertex is always
    written to the end of a list, and the list grows only if it belongs there.
    """
    starts, stops, targets, lengths = graph
    n = len(distances)
    waiting = np.empty(n + 1, np.int32)
    near = np.empty(n + 1, np.int32)
    improved = np.empty(2 * n + 1, np.int32)  # it is emptied at n, and one scan adds fewer than n
    is_waiting = np.zeros(n, np.bool_)
    distances[source] = 0.0
    waiting[0] = source
    n_waiting = 1
    n_scans = 0
    random = 1
    while n_waiting and n_scans < _MOST_SCANS * n:
        threshold = np.inf
        for _ in range(2):
            random = random * _MULTIPLIER % _MODULUS
            threshold = min(threshold, distances[waiting[random % n_waiting]])

        n_near = n_far = 0
        for v in waiting[:n_waiting]:
            is_far = distances[index(v)] > threshold
            is_waiting[index(v)] = is_far
            near[index(n_near)] = v
            n_near += not is_far
            waiting[index(n_far)] = v
            n_far += is_far
        n_waiting = n_far
        n_scans += n_near

        n_improved = 0
        for i in range(n_near):
            ahead = starts[index(near[min(i + 4, n_near - 1)])]
            prefetch(targets, ahead)
            prefetch(lengths, ahead)
            prefetch(lengths, ahead + 8)
            v = index(near[i])
            distance = distances[v]
            for arc in range(starts[v], stops[v]):
                u = index(targets[index(arc)])
                through = distance + lengths[index(arc)]
                known = distances[u]
                improved[index(n_improved)] = u
                n_improved += through < known
                distances[u] = min(known, through)
            if n_improved >= n or i == n_near - 1:
                for u in improved[:n_improved]:
                    waiting[index(n_waiting)] = u
                    n_waiting += not is_waiting[index(u)]
                    is_waiting[index(u)] = True
                n_improved = 0
    if n_waiting:
        dijkstra(graph, waiting[:n_waiting], int64(NO_TARGET), distances, np.empty(n, np.int32))
    return n_scans
