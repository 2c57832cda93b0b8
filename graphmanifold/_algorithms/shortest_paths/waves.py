"""Shortest paths on thick graphs: correct the labels of many nearby sources together, until none changes."""

import numpy as np

from graphmanifold._algorithms.shortest_paths.lanes import LANES, Adjacency, relax
from graphmanifold._runtime.jit import index, int64, kernel


@kernel(allocates=True)
def nearby_order(graph: Adjacency, walk: np.ndarray) -> np.ndarray:
    """The vertices in small breadth-first balls. Waves from one ball arrive together, so few labels change twice."""
    order, taken, tail = np.empty_like(walk), np.zeros(len(walk), np.bool_), 0
    for seed in walk:
        if not taken[seed]:
            head, stop = tail, (tail // LANES + 1) * LANES
            order[tail], taken[seed], tail = seed, True, tail + 1
            while head < tail:
                for u in graph.targets[graph.offsets[order[head]] : graph.offsets[order[head] + 1]]:
                    if tail < stop and not taken[u]:
                        order[tail], taken[u], tail = u, True, tail + 1
                head += 1
    return order


@kernel(allocates=True)
def run_waves(graph: Adjacency, sources: np.ndarray, lanes: np.ndarray) -> bool:
    """Return False if it gave up: where edges are longer than their detours, corrections could take quadratic time."""
    queue, waiting, tail = np.empty(len(lanes) + 1, np.int32), np.zeros(len(lanes), np.bool_), int64(0)
    lanes.fill(np.inf)
    for lane, source in enumerate(sources):
        lanes[source, lane] = 0.0
        for u in graph.targets[graph.offsets[source] : graph.offsets[source + 1]]:
            queue[tail] = u
            tail, waiting[u] = tail + (not waiting[u]), True
    return settle(graph, lanes, queue, tail, waiting, 2 * LANES * len(lanes))


@kernel(allocates=True)
def settle(graph: Adjacency, lanes: np.ndarray, queue: np.ndarray, tail: int, waiting: np.ndarray, most: int) -> bool:
    """A vertex waits in the queue whenever a neighbour has improved since it last looked at them all.

    A vertex that is marked as waiting, but is not in the queue, keeps its distances. Return whether `most` looks
    were enough.
    """
    head, best = 0, np.empty(lanes.shape[1])
    while head != tail and most:
        v, head, most = queue[head], head + 1 if head + 1 < len(queue) else 0, most - 1
        mine, waiting[v], improved = lanes[index(v)], False, False
        for lane in range(LANES):
            best[lane] = mine[lane]
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            relax(best, lanes[index(graph.targets[index(arc)])], graph.lengths[index(arc)])
        for lane in range(len(best)):
            improved |= best[lane] < mine[lane]
        if improved:
            relax(mine, best, 0.0)
            for u in graph.targets[graph.offsets[v] : graph.offsets[v + 1]]:
                queue[index(tail)] = u
                tail, waiting[index(u)] = tail + (not waiting[index(u)]), True
                tail = 0 if tail == len(queue) else tail
    return head == tail
