"""Shortest paths on thick graphs, by label correction with a queue (Bellman, Ford and Moore).

Ours corrects the distances from a batch of nearby sources together, as Yanagisawa's does, and a vertex pulls them from
its neighbours. Where many edges are longer than their detours, corrections could take quadratic time, so a batch that
takes too long is left to `near_far`.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import Layers
from graphmanifold._algorithms.shortest_paths.multi_source import BATCH_SIZE, relax, run_batches, write_rows
from graphmanifold._algorithms.shortest_paths.near_far import distances_from
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._runtime.threads import run_each

_MOST_SCANS = 2 * BATCH_SIZE
"""For each vertex, before a batch is given up: twice as many as separate searches would need."""


def fill_table(edges: sparse.csr_array, search: Layers, sources: np.ndarray, table: np.ndarray) -> None:
    """Write the distances from each source into its row of the table."""
    graph = CSR.from_scipy(edges)
    places = np.arange(graph.n_rows, dtype=np.int32)
    ranks = np.argsort(_order_in_balls(graph, search.order))

    def solve_alone(row: int) -> None:
        table[row, : graph.n_rows] = distances_from(graph, int(sources[row]))

    def solve(rows: np.ndarray, distances: np.ndarray) -> None:
        if search_batch(graph, sources[rows], distances):
            write_rows(distances, places, rows, table)
        else:
            run_each(solve_alone, rows.tolist())

    run_batches(solve, np.argsort(ranks[sources]), edges)


@kernel(allocates=True)
def _order_in_balls(graph: CSR, seeds: np.ndarray) -> np.ndarray:
    """The vertices in breadth-first balls that each end with a batch.

    The fronts from the sources of one ball arrive together, so few distances change twice.
    """
    order = np.empty_like(seeds)
    is_taken = np.zeros(len(seeds), np.bool_)
    tail = 0
    for seed in seeds:
        if is_taken[seed]:
            continue
        head = tail
        batch_end = (tail // BATCH_SIZE + 1) * BATCH_SIZE
        is_taken[seed] = True
        order[tail] = seed
        tail += 1
        while head < tail:
            v = order[head]
            head += 1
            for u in graph.targets[graph.starts[v] : graph.stops[v]]:
                if tail < batch_end and not is_taken[u]:
                    is_taken[u] = True
                    order[tail] = u
                    tail += 1
    return order


@kernel(allocates=True)
def search_batch(graph: CSR, sources: np.ndarray, distances: np.ndarray) -> bool:
    """Find the distances from a batch of sources. Return False if that was given up."""
    n = len(distances)
    queue = np.empty(n + 1, np.int32)
    is_waiting = np.zeros(n, np.bool_)
    tail = int64(0)
    distances.fill(np.inf)
    for lane, source in enumerate(sources):
        distances[source, lane] = 0.0
        for u in graph.targets[graph.starts[source] : graph.stops[source]]:
            queue[tail] = u
            tail += not is_waiting[u]
            is_waiting[u] = True
    return correct(graph, distances, queue, tail, is_waiting, _MOST_SCANS * n)


@kernel(allocates=True)
def correct(
    graph: CSR, distances: np.ndarray, queue: np.ndarray, tail: int, is_waiting: np.ndarray, most_scans: int
) -> bool:
    """Lower the distances of a batch until none changes. Return whether `most_scans` were enough.

    A vertex waits in the queue whenever a neighbour has improved since its last scan, so all distances are final when
    the queue is empty. That is a ring with one place more than there are vertices, and starts as ``queue[:tail]``. A
    vertex that is marked as waiting, but is not in the queue, keeps its distances.
    """
    best = np.empty(distances.shape[1])
    head = 0
    while head != tail and most_scans:
        most_scans -= 1
        v = queue[head]
        head = head + 1 if head + 1 < len(queue) else 0
        is_waiting[v] = False
        own = distances[index(v)]
        for lane in range(BATCH_SIZE):
            best[lane] = own[lane]
        for arc in range(graph.starts[v], graph.stops[v]):
            relax(best, distances[index(graph.targets[index(arc)])], graph.lengths[index(arc)])
        has_improved = False
        for lane in range(len(best)):
            has_improved |= best[lane] < own[lane]
        if has_improved:
            relax(own, best, 0.0)
            for u in graph.targets[graph.starts[v] : graph.stops[v]]:
                queue[index(tail)] = u  # without a branch: only a vertex that did not wait moves the tail on
                tail += not is_waiting[index(u)]
                is_waiting[index(u)] = True
                tail = 0 if tail == len(queue) else tail
    return head == tail
