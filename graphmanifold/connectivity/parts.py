"""Components, and the single edges and vertices that hold one together (Hopcroft and Tarjan, 1973)."""

from typing import NamedTuple, Self

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._runtime.jit import index, kernel
from graphmanifold.connectivity.reading import Pattern, reading
from graphmanifold.graph import NeighborhoodGraph


def components(graph: NeighborhoodGraph) -> np.ndarray:
    """The component of each row. The largest is 0; those of one size are numbered by their first row.

    >>> components(NeighborhoodGraph.from_edges([0, 2, 3], [1, 3, 4]))
    array([1, 1, 0, 0, 0])
    """
    with reading(graph) as frozen:
        return by_size(component_labels(frozen.arcs))


def bridges(graph: NeighborhoodGraph) -> tuple[np.ndarray, np.ndarray]:
    """The edges whose removal splits a component: ids u < v, sorted by (u, v). The time is linear.

    >>> bridges(NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3]))
    (array([2]), array([3]))
    """
    with reading(graph) as frozen:
        u, v = Blocks.of(frozen.arcs).bridges()
        return frozen.ids[u], frozen.ids[v]


def cut_vertices(graph: NeighborhoodGraph) -> np.ndarray:
    """The ids, rising, of the vertices whose removal splits a component. The time is linear.

    >>> cut_vertices(NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3]))
    array([2])
    """
    with reading(graph) as frozen:
        return frozen.ids[Blocks.of(frozen.arcs).cut_vertices()]


def biconnected_parts(graph: NeighborhoodGraph) -> list[np.ndarray]:
    """The ids, rising, of each maximal part that no single vertex splits; the largest part first.

    Parts overlap in the cut vertices. A bridge is a part of two, and a vertex with no edge is in none.

    >>> biconnected_parts(NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3]))
    [array([0, 1, 2]), array([2, 3])]
    """
    with reading(graph) as frozen:
        return [frozen.ids[rows] for rows in Blocks.of(frozen.arcs).members()]


def by_size(labels: np.ndarray) -> np.ndarray:
    """Components numbered anew from 0, by falling size and then in their old order."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


class Blocks(NamedTuple):
    """The biconnected parts of a depth-first forest. Each has a top vertex, with one child in it, its *head*."""

    parents: np.ndarray
    heads: np.ndarray
    """For each row, the head of the part that holds the edge to its parent; −1 for a root."""

    @classmethod
    def of(cls, arcs: Arcs) -> Self:
        return cls(*_walk(Pattern.of(arcs.undirected)))

    def _sizes(self) -> np.ndarray:
        """At each head, the size of its part without the top; elsewhere 0."""
        return np.bincount(self.heads[self.heads >= 0], minlength=len(self.heads))

    def bridges(self) -> tuple[np.ndarray, np.ndarray]:
        heads = np.flatnonzero(self._sizes() == 1)
        u, v = np.sort([heads, self.parents[heads]], axis=0)
        order = np.lexsort((v, u))
        return u[order], v[order]

    def cut_vertices(self) -> np.ndarray:
        topped = np.bincount(self.parents[self._sizes() > 0], minlength=len(self.heads))
        return np.flatnonzero(topped + (self.heads >= 0) > 1)

    def members(self) -> list[np.ndarray]:
        sizes, below = self._sizes(), np.flatnonzero(self.heads >= 0)
        heads = np.flatnonzero(sizes)
        rows, parts = np.r_[below, self.parents[heads]], np.r_[self.heads[below], heads]
        pieces = np.split(rows[np.lexsort((rows, parts))], np.cumsum(sizes[heads] + 1))[:-1]
        return sorted(pieces, key=lambda piece: (-len(piece), piece[0], piece[1]))


@kernel(allocates=True)
def _walk(graph: Pattern) -> tuple[np.ndarray, np.ndarray]:
    """`low` is the earliest time that a subtree touches. A child heads a part if that is not before its parent's."""
    n, clock = len(graph.offsets) - 1, 0
    parents, heads, times = np.full(n, -1, np.int32), np.full(n, -1, np.int32), np.full(n, -1, np.int32)
    order, lows, places = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n, np.int64)
    path = np.empty(n, np.int32)  # this, `lows` and `places` are stacks, so that a return reads nothing scattered
    for root in range(n):
        depth, fresh = -1, root if times[root] < 0 else -1
        while fresh >= 0 or depth >= 0:
            if fresh >= 0:
                depth += 1
                path[depth], lows[depth], places[depth] = fresh, clock, graph.offsets[fresh]
                times[fresh], order[clock], clock = clock, fresh, clock + 1
            v, fresh = path[depth], -1
            for arc in range(places[depth], graph.offsets[v + 1]):
                u = graph.targets[index(arc)]
                if times[index(u)] < 0:
                    fresh, parents[u], places[depth] = u, v, arc + 1
                    break
                lows[depth] = min(lows[depth], times[index(u)])
            if fresh < 0:
                depth -= 1
                if depth >= 0:
                    lows[depth] = min(lows[depth], lows[depth + 1])
                    if lows[depth + 1] >= times[path[depth]]:
                        heads[v] = v
    for v in order:
        if heads[v] < 0 and parents[v] >= 0:
            heads[v] = heads[parents[v]]
    return parents, heads
