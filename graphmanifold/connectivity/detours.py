"""Searches around an edge: do its ends share neighbours, and how far apart are they without it?"""

import threading
from typing import NamedTuple

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._runtime.threads import run_chunks

NeighborLists = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The offsets, targets and lengths of some `Arcs`."""


def share_neighbors(graph: Arcs, pairs: Arcs, least: int, order: np.ndarray | None = None) -> np.ndarray:
    """For each arc of `pairs`, whether the lists of its ends in `graph` have `least` targets in common."""
    shared, rows = np.zeros(len(pairs), bool), np.arange(pairs.n_rows, dtype=np.int32) if order is None else order

    def work(start: int, stop: int) -> None:
        _share(_lists(graph), _lists(pairs), rows[start:stop], least, np.zeros(graph.n_rows, np.uint8), shared)

    run_chunks(work, len(rows), 2**15)
    return shared


def bound_detours(
    graph: Arcs, a: np.ndarray, b: np.ndarray, most: int, limits: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A lower and an upper bound on the shortest path from each a to its b, other than the arc between them.

    A search stops when it has settled `most` vertices, or when both bounds are on one side of the pair's limit. With
    no limits, it goes on until they meet.
    """
    lower, upper, own = np.empty(len(a)), np.empty(len(a)), threading.local()
    columns = a.astype(np.int32), b.astype(np.int32), np.full(len(a), -1.0) if limits is None else limits, lower, upper

    n, room = graph.n_rows, min(len(graph), most * int(graph.sizes.max(initial=0))) + 1  # an arc is pushed at most once

    def work(start: int, stop: int) -> None:
        if not hasattr(own, "scratch"):
            own.scratch = _Scratch(np.full(n, np.inf), np.empty(n, np.int32), np.empty(room), np.empty(room, np.int64))
        _bound(_lists(graph), own.scratch, most, *(column[start:stop] for column in columns))

    run_chunks(work, len(a), 2**18 / max(min(most, graph.n_rows), 1))
    return lower, upper


def _lists(arcs: Arcs) -> NeighborLists:
    return arcs.offsets, arcs.targets, arcs.lengths


@kernel
def _share(
    graph: NeighborLists, pairs: NeighborLists, rows: np.ndarray, least: int, marks: np.ndarray, shared: np.ndarray
) -> None:
    offsets, targets, _ = graph
    for a in rows:
        for arc in range(offsets[a], offsets[a + 1]):
            marks[index(targets[index(arc)])] = 1
        for pair in range(pairs[0][a], pairs[0][a + 1]):
            b, count = pairs[1][pair], 0
            for arc in range(offsets[b], offsets[b + 1]):
                count += marks[index(targets[index(arc)])]
                if count >= least:
                    shared[pair] = True
                    break
        for arc in range(offsets[a], offsets[a + 1]):
            marks[index(targets[index(arc)])] = 0


class _Scratch(NamedTuple):
    distances: np.ndarray
    """Infinite between searches."""
    touched: np.ndarray
    keys: np.ndarray
    items: np.ndarray


@kernel
def _bound(
    graph: NeighborLists,
    scratch: _Scratch,
    most: int,
    a: np.ndarray,
    b: np.ndarray,
    limits: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> None:
    """Dijkstra's method, at the cost of only what it touches."""
    (offsets, targets, lengths), (distances, touched, keys, items) = graph, scratch
    for i in range(len(a)):
        distances[a[i]], touched[0], count, settled = 0.0, a[i], 1, 0
        size, radius = push(keys, items, 0, 0.0, int64(a[i])), limits[i] if limits[i] >= 0 else np.inf
        while size and settled < most and keys[0] <= radius and distances[b[i]] > max(limits[i], keys[0]):
            distance, v, size = keys[0], items[0], pop(keys, items, size)
            if distance == distances[v]:
                settled += 1
                for arc in range(offsets[v], offsets[v + 1]):
                    u, through = targets[arc], distance + lengths[arc]
                    if through < distances[u] and (v != a[i] or u != b[i]):
                        if distances[u] == np.inf:
                            touched[count], count = u, count + 1
                        distances[u], size = through, push(keys, items, size, through, int64(u))
        lower[i], upper[i] = min(distances[b[i]], keys[0] if size else np.inf), distances[b[i]]
        for v in touched[:count]:
            distances[v] = np.inf
