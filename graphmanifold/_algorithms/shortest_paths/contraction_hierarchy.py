"""Shortest paths on thin graphs, by a customizable contraction hierarchy (Dibbelt, Strasser and Wagner).

Vertices are ranked by a nested dissection and eliminated in that order, each leaving shortcuts between its higher
neighbours. Every shortest path then has a twin that only climbs in rank and then only descends. So one sweep up and one
down finds them all, as in PHAST (Delling, Goldberg, Nowatzyk and Werneck). Ours sweeps for a batch of sources at once.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import Layers, view
from graphmanifold._algorithms.dissection import dissect
from graphmanifold._algorithms.flow_separators import bisect_by_flow
from graphmanifold._algorithms.shortest_paths import near_far
from graphmanifold._algorithms.shortest_paths.multi_source import relax, run_batches, write_rows
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.threads import run_interruptibly

_BYTES_PER_ARC = 40.0
"""A target, two lengths, and the place and the copy of an arc that is kept."""


def fill_table(edges: sparse.csr_array, search: Layers, sources: np.ndarray, table: np.ndarray) -> None:
    """Write the distances from each source into its row of the table. Without room for shortcuts, `near_far` does."""
    ranks, graph = view(edges).renumbered(dissect(edges, bisect_by_flow).order)
    degrees = upward_degrees(graph)
    if not fits(_BYTES_PER_ARC * degrees.sum() + table.nbytes):  # the table takes its memory only as it is written
        near_far.fill_table(edges, search, sources, table)
        return
    upward = run_interruptibly(lambda: contract(graph, degrees), "Contracting")

    def solve(rows: np.ndarray, distances: np.ndarray) -> None:
        _sweep(upward, ranks[sources[rows]], distances)
        write_rows(distances, ranks, rows, table)

    run_batches(solve, np.arange(len(sources)), edges)


def upward_degrees(graph: CSR) -> np.ndarray:
    """For each vertex of a graph between ranks, the number of its arcs and shortcuts to higher ones."""
    degrees = np.zeros(graph.n_rows, np.int64)
    _fill_in(graph, degrees, np.empty(0, np.int32), np.empty(0))
    return degrees


def contract(graph: CSR, degrees: np.ndarray) -> CSR:
    """The upward arcs and shortcuts that shortest paths need."""
    offsets = np.cumsum(np.r_[0, degrees])
    upward = CSR.packed(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1]))
    _fill_in(graph, upward.starts.copy(), upward.targets, upward.lengths)
    _customize(upward)
    distances = upward.lengths.copy()
    _perfect(upward._replace(lengths=distances))
    needed = np.flatnonzero((upward.lengths == distances) & (distances < np.inf))
    return CSR.packed(np.searchsorted(needed, offsets), upward.targets[needed], distances[needed])


@kernel(allocates=True)
def _fill_in(graph: CSR, ends: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> None:
    """Append v to the list of each lower vertex that will have an arc up to it. Given no room, only move the `ends`.

    Those vertices lie on the paths from v's lower neighbours up the elimination tree, in which a vertex's parent is its
    lowest target. The lists come out sorted, and a shortcut is infinitely long.
    """
    n = len(ends)
    is_writing = len(targets) > 0
    parents = np.empty(n, np.int32)
    last_added = np.empty(n, np.int32)
    for v in range(n):
        parents[v] = -1
        last_added[v] = v
        for arc in range(graph.starts[v], graph.stops[v]):
            neighbor = graph.targets[arc]
            u = neighbor
            while u < v and last_added[u] != v:
                if is_writing:
                    targets[ends[u]] = v
                    lengths[ends[u]] = np.inf
                ends[u] += 1
                last_added[u] = v
                if parents[u] < 0:
                    parents[u] = v
                u = parents[u]
            if is_writing and neighbor < v:
                lengths[ends[neighbor] - 1] = graph.lengths[arc]


@kernel
def _customize(upward: CSR) -> None:
    """From the bottom: give each arc the length of its shortest path through lower vertices.

    The targets of v are a clique. So two arcs `first` and `second` out of v make a triangle with an arc `across`, which
    a merge of two sorted lists finds. The arcs out of v are final when its turn comes.
    """
    starts, stops, targets, lengths = upward
    for v in range(len(starts)):
        stop = stops[v]
        for first in range(starts[v], stop):
            length = lengths[first]
            across = starts[targets[first]]
            for second in range(first + 1, stop):
                while targets[index(across)] != targets[index(second)]:
                    across += 1
                lengths[index(across)] = min(lengths[index(across)], length + lengths[index(second)])
                across += 1


@kernel
def _perfect(upward: CSR) -> None:
    """From the top: give each arc the distance between its ends. One that gets shorter lies on no shortest path.

    These are the triangles of `_customize`. Now the arc `across` is final, and may shorten the two out of v.
    """
    starts, stops, targets, lengths = upward
    for v in range(len(starts) - 1, -1, -1):
        stop = stops[v]
        for first in range(starts[v], stop):
            length = best = lengths[first]
            across = starts[targets[first]]
            for second in range(first + 1, stop):
                while targets[index(across)] != targets[index(second)]:
                    across += 1
                best = min(best, lengths[index(second)] + lengths[index(across)])
                lengths[index(second)] = min(lengths[index(second)], length + lengths[index(across)])
                across += 1
            lengths[first] = best


@kernel(allocates=True)
def _sweep(upward: CSR, sources: np.ndarray, distances: np.ndarray) -> None:
    """The distances from a batch of sources to all vertices, both given by rank.

    The sweep up finds the paths that only climb. In the sweep down, all that is above a vertex is final at its turn.
    """
    starts, stops, targets, lengths = upward
    n = len(distances)
    is_reached = np.zeros(n, np.bool_)
    distances.fill(np.inf)
    for lane, source in enumerate(sources):
        distances[source, lane] = 0.0
        is_reached[source] = True
    for v in range(n):
        if is_reached[v]:
            for arc in range(starts[v], stops[v]):
                relax(distances[index(targets[arc])], distances[v], lengths[arc])
                is_reached[targets[arc]] = True
    for v in range(n - 1, -1, -1):
        for arc in range(starts[v], stops[v]):
            relax(distances[index(v)], distances[index(targets[arc])], lengths[arc])
