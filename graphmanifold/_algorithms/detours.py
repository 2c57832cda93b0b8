"""Local searches around an edge: how many short paths join its ends, and how far apart are they without it?

A detour, or replacement path, is found by Dijkstra's method. This one stands apart from `shortest_paths`, because it
is run for very many pairs that each touch a few dozen vertices. It clears only what it touched, where a search for a
whole row of distances costs n to set up. It also leaves out one arc, and stops on a budget with two bounds.
"""

import threading
from typing import NamedTuple

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._runtime.threads import run_chunks

_ROWS_PER_CHUNK = 2**15
_SETTLED_PER_CHUNK = 2**18


class Bounds(NamedTuple):
    """A lower and an upper bound on each of some lengths."""

    lower: np.ndarray
    upper: np.ndarray


def count_short_paths(
    graph: Arcs, pairs: Arcs, enough: int, most_hops: int = 2, order: np.ndarray | None = None
) -> np.ndarray:
    """For each arc of `pairs`, the number of disjoint paths of 2 to `most_hops` hops between its ends, up to `enough`.

    A path of two hops is a target that both ends have in `graph`. Those of three hops are taken greedily, and need both
    arcs of every edge. The rows are visited in `order`, which spares cache misses if it keeps near points together.
    """
    counts = np.zeros(len(pairs), np.int32)
    rows = np.arange(pairs.n_rows, dtype=np.int32) if order is None else order

    def work(start: int, stop: int) -> None:
        _count_short_paths(graph._csr, pairs._csr, rows[start:stop], enough, most_hops > 2, counts)

    run_chunks(work, len(rows), _ROWS_PER_CHUNK)
    return counts


def bound_detours(graph: Arcs, a: np.ndarray, b: np.ndarray, budget: int, limits: np.ndarray | None = None) -> Bounds:
    """Bounds on the shortest path from each a to its b, other than the arc between them.

    A search stops when it has settled `budget` vertices, or when both bounds are on one side of the pair's limit. With
    no limits, it goes on until they meet.
    """
    sources = a.astype(np.int32)
    targets = b.astype(np.int32)
    short_enough = np.zeros(len(a)) if limits is None else limits
    long_enough = np.full(len(a), np.inf) if limits is None else limits
    lower = np.empty(len(a))
    upper = np.empty(len(a))
    most_pushes = min(len(graph), budget * int(graph.sizes.max(initial=0))) + 1  # an arc is pushed at most once
    per_thread = _ScratchPerThread(graph.n_rows, most_pushes)

    def work(start: int, stop: int) -> None:
        span = slice(start, stop)
        queries = _Queries(sources[span], targets[span], short_enough[span], long_enough[span])
        _bound_detours(graph._csr, queries, budget, per_thread.scratch, lower[span], upper[span])

    run_chunks(work, len(a), _SETTLED_PER_CHUNK / max(min(budget, graph.n_rows), 1))
    return Bounds(lower, upper)


class _Queries(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    short_enough: np.ndarray
    """A search may stop once its upper bound is at most this."""
    long_enough: np.ndarray
    """And once its lower bound is above this."""


class _Scratch(NamedTuple):
    distances: np.ndarray
    """Infinite between searches."""
    touched: np.ndarray
    """The vertices whose distance is finite."""
    heap_keys: np.ndarray
    heap_items: np.ndarray


class _ScratchPerThread(threading.local):
    def __init__(self, n: int, heap_room: int) -> None:
        self.n = n
        self.heap_room = heap_room

    @cached_property
    def scratch(self) -> _Scratch:
        return _Scratch(
            distances=np.full(self.n, np.inf),
            touched=np.empty(self.n, np.int32),
            heap_keys=np.empty(self.heap_room),
            heap_items=np.empty(self.heap_room, np.int64),
        )


@kernel(allocates=True)
def _count_short_paths(
    graph: CSR, pairs: CSR, rows: np.ndarray, enough: int, has_three_hops: bool, counts: np.ndarray
) -> None:
    """`is_free` marks the targets of the row at hand that no path has taken. It is restored after each pair."""
    is_free = np.zeros(len(graph.starts), np.uint8)
    taken = np.empty(enough, np.int32)
    for a in rows:
        if pairs.starts[a] == pairs.stops[a]:
            continue
        for arc in range(graph.starts[a], graph.stops[a]):
            is_free[index(graph.targets[index(arc)])] = 1
        for pair in range(pairs.starts[a], pairs.stops[a]):
            b = pairs.targets[pair]
            n_paths = 0
            for arc in range(graph.starts[b], graph.stops[b]):
                n_paths += is_free[index(graph.targets[index(arc)])]
                if n_paths == enough:
                    break
            if has_three_hops and n_paths < enough:
                n_paths = _take_paths(graph, a, b, is_free, taken)
                for path in range(n_paths):
                    is_free[taken[path]] = 1
            counts[pair] = n_paths
        for arc in range(graph.starts[a], graph.stops[a]):
            is_free[index(graph.targets[index(arc)])] = 0


@kernel(inline=True)
def _take_paths(graph: CSR, a: int, b: int, is_free: np.ndarray, taken: np.ndarray) -> int:
    """Take a free target of a for each path from b, first for those of two hops, until `taken` is full."""
    n_common = 0
    for arc in range(graph.starts[b], graph.stops[b]):
        middle = graph.targets[index(arc)]
        if is_free[middle]:
            taken[n_common] = middle
            n_common += 1
            is_free[middle] = 0
    n_paths = n_common
    for arc in range(graph.starts[b], graph.stops[b]):
        middle = graph.targets[index(arc)]
        is_used = middle == a
        for path in range(n_common):
            is_used |= middle == taken[path]
        if is_used or n_paths == len(taken):
            continue
        for onward in range(graph.starts[middle], graph.stops[middle]):
            last = graph.targets[index(onward)]
            if is_free[index(last)] and last != b:
                taken[n_paths] = last
                n_paths += 1
                is_free[last] = 0
                break
    return n_paths


@kernel
def _bound_detours(
    graph: CSR, queries: _Queries, budget: int, scratch: _Scratch, lower: np.ndarray, upper: np.ndarray
) -> None:
    """The target's distance so far is that of a real path, and no path yet to be found is below the least key."""
    distances, touched, keys, items = scratch
    for i in range(len(queries.sources)):
        source = queries.sources[i]
        target = queries.targets[i]
        short_enough = queries.short_enough[i]
        long_enough = queries.long_enough[i]
        distances[source] = 0.0
        touched[0] = source
        n_touched = 1
        n_settled = 0
        heap_size = push(keys, items, 0, 0.0, int64(source))
        while heap_size and n_settled < budget:
            distance = keys[0]
            v = items[0]
            if distance > long_enough or distances[target] <= max(short_enough, distance):
                break
            heap_size = pop(keys, items, heap_size)
            if distance != distances[v]:  # an outdated entry
                continue
            n_settled += 1
            for arc in range(graph.starts[v], graph.stops[v]):
                u = graph.targets[arc]
                through_v = distance + graph.lengths[arc]
                if through_v < distances[u] and not (v == source and u == target):
                    if distances[u] == np.inf:
                        touched[n_touched] = u
                        n_touched += 1
                    distances[u] = through_v
                    heap_size = push(keys, items, heap_size, through_v, int64(u))
        least_key = keys[0] if heap_size else np.inf
        lower[i] = min(distances[target], least_key)
        upper[i] = distances[target]
        for v in touched[:n_touched]:
            distances[v] = np.inf
