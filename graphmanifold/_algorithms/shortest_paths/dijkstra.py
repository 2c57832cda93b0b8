"""Dijkstra's method, for one source at a time."""

import numpy as np

from graphmanifold._algorithms.shortest_paths.lanes import Adjacency
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import int64, kernel


@kernel(allocates=True)
def dijkstra(graph: Adjacency, source: int, target: int, distances: np.ndarray, parents: np.ndarray) -> None:
    """Lower `distances` from the source outwards, until the target is settled; −1 is no target.

    Distances start at infinity, or at those from other sources, and then the search goes only where it gains.
    """
    distances[source], parents[source] = 0.0, source
    spread(graph, np.full(1, source, np.int32), target, distances, parents)


@kernel(allocates=True)
def spread(graph: Adjacency, starts: np.ndarray, target: int, distances: np.ndarray, parents: np.ndarray) -> None:
    """The same, from the distances that some vertices have already."""
    room, size = len(graph.targets) + len(starts), 0
    keys, items = np.empty(room), np.empty(room, np.int64)
    for v in starts:
        size = push(keys, items, size, distances[v], int64(v))
    while size:
        distance, v, size = keys[0], items[0], pop(keys, items, size)
        if v == target:
            return
        if distance == distances[v]:
            for arc in range(graph.offsets[v], graph.offsets[v + 1]):
                u, through = graph.targets[arc], distance + graph.lengths[arc]
                if through < distances[u]:
                    distances[u], parents[u] = through, v
                    size = push(keys, items, size, through, int64(u))
