"""Shortest paths on thin graphs: a contraction hierarchy (Dibbelt, Strasser and Wagner), swept as in PHAST.

Vertices are eliminated in the order of a nested dissection, each leaving shortcuts between its later neighbours.
Every shortest path then has a twin that climbs in rank and descends, so one sweep up and one down finds them all.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.shortest_paths.lanes import Adjacency, in_order, relax
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_interruptibly


def build_hierarchy(edges: sparse.csr_array) -> tuple[np.ndarray, Adjacency]:
    """The rank of each vertex, and the upward arcs between ranks."""
    return run_interruptibly(lambda: _build(edges), "Contracting")


def _build(edges: sparse.csr_array) -> tuple[np.ndarray, Adjacency]:
    import pymetis

    order = np.asarray(pymetis.nested_dissection(pymetis.CSRAdjacency(edges.indptr, edges.indices))[0])
    ranks, graph = in_order(edges, order)
    offsets = np.zeros(len(order) + 1, np.int64)
    _fill_in(graph, offsets[1:], np.empty(0, np.int32), np.empty(0))
    offsets = np.cumsum(offsets)
    up = Adjacency(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1]))
    _fill_in(graph, offsets[:-1].copy(), up.targets, up.lengths)
    _contract(up)
    exact = up.lengths.copy()
    _tighten(up._replace(lengths=exact))
    needed = np.flatnonzero((up.lengths == exact) & (exact < np.inf))
    return ranks, Adjacency(np.searchsorted(needed, offsets), up.targets[needed], exact[needed])


@kernel(allocates=True)
def _fill_in(graph: Adjacency, ends: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> None:
    """Append v to the list of each lower vertex that will have an arc up to it; given no room, only count.

    Those lie on the paths from v's lower neighbours up the elimination tree. The lists come out sorted.
    """
    n = len(ends)
    parents, marks = np.empty(n, np.int32), np.empty(n, np.int32)
    for v in range(n):
        parents[v], marks[v] = -1, v
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            u = neighbour = graph.targets[arc]
            while u < v and marks[u] != v:
                if len(targets):
                    targets[ends[u]], lengths[ends[u]] = v, np.inf
                ends[u] += 1
                marks[u], parents[u] = v, v if parents[u] < 0 else parents[u]
                u = parents[u]
            if neighbour < v and len(targets):
                lengths[ends[neighbour] - 1] = graph.lengths[arc]


@kernel
def _contract(up: Adjacency) -> None:
    """From the bottom: give each arc (a, b) its shortest way through lower vertices. v's targets are a clique."""
    offsets, targets, lengths = up
    for v in range(len(offsets) - 1):
        for first in range(offsets[v], offsets[v + 1]):
            across, length = offsets[targets[first]], lengths[first]
            for second in range(first + 1, offsets[v + 1]):
                while targets[index(across)] != targets[index(second)]:
                    across += 1
                lengths[index(across)] = min(lengths[index(across)], length + lengths[index(second)])
                across += 1


@kernel
def _tighten(up: Adjacency) -> None:
    """From the top: give each arc its true distance. An arc that gets shorter here lies on no shortest path."""
    offsets, targets, lengths = up
    for v in range(len(offsets) - 2, -1, -1):
        for first in range(offsets[v], offsets[v + 1]):
            across, length = offsets[targets[first]], lengths[first]
            best = length
            for second in range(first + 1, offsets[v + 1]):
                while targets[index(across)] != targets[index(second)]:
                    across += 1
                best = min(best, lengths[index(second)] + lengths[index(across)])
                lengths[index(second)] = min(lengths[index(second)], length + lengths[index(across)])
                across += 1
            lengths[first] = best


@kernel(allocates=True)
def run_sweeps(up: Adjacency, sources: np.ndarray, lanes: np.ndarray) -> None:
    """The distances from the sources to all vertices, both given by rank."""
    reached = np.zeros(len(lanes), np.bool_)
    lanes.fill(np.inf)
    for lane, source in enumerate(sources):
        lanes[source, lane], reached[source] = 0.0, True
    for v in range(len(lanes)):
        if reached[v]:
            for arc in range(up.offsets[v], up.offsets[v + 1]):
                relax(lanes[index(up.targets[arc])], lanes[v], up.lengths[arc])
                reached[up.targets[arc]] = True
    for v in range(len(lanes) - 1, -1, -1):
        for arc in range(up.offsets[v], up.offsets[v + 1]):
            relax(lanes[index(v)], lanes[index(up.targets[arc])], up.lengths[arc])
