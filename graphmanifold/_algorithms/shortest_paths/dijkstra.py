"""Dijkstra's algorithm with a binary heap. Ours can start from many vertices, at the distances that they have."""

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import int64, kernel

NO_TARGET = -1


def search_between(graph: CSR, source: int, target: int) -> tuple[float, np.ndarray]:
    """The distance between two rows, and the parents that lead back from the target if that is finite."""
    distances = np.full(graph.n_rows, np.inf)
    distances[source] = 0.0
    parents = np.empty(graph.n_rows, np.int32)
    dijkstra(graph, np.array([source], np.int32), target, distances, parents)
    return float(distances[target]), parents


@kernel(allocates=True)
def dijkstra(graph: CSR, starts: np.ndarray, target: int, distances: np.ndarray, parents: np.ndarray) -> None:
    """Lower `distances` from some vertices outwards, until the target is settled or nothing gains.

    Each distance must be the length of some path, or infinite, and only arcs out of `starts` may offer a shorter one.
    The search then goes only where it gains. A vertex that improves is pushed again, and its older entry is skipped.
    """
    capacity = len(graph.targets) + len(starts)
    keys = np.empty(capacity)
    items = np.empty(capacity, np.int64)
    size = 0
    for v in starts:
        size = push(keys, items, size, distances[v], int64(v))
    while size:
        distance, v = keys[0], items[0]
        size = pop(keys, items, size)
        if v == target:
            return
        if distance != distances[v]:
            continue
        for arc in range(graph.starts[v], graph.stops[v]):
            u = graph.targets[arc]
            through = distance + graph.lengths[arc]
            if through < distances[u]:
                distances[u] = through
                parents[u] = v
                size = push(keys, items, size, through, int64(u))
