"""Biconnected components, bridges and cut vertices, by one depth-first search (Hopcroft and Tarjan, 1973).

Ours keeps no stack of edges. It notes only the tree edges at which a component starts, and the rest follows from those.
"""

from typing import NamedTuple, Self

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel

_NONE = -1


class BiconnectedComponents(NamedTuple):
    """The components in a depth-first forest.

    Each has a *top*, its vertex nearest to the root. The top has one child in it, the *head*, which names it.
    """

    parents: np.ndarray
    """For each row, its parent in the forest; −1 for a root."""
    heads: np.ndarray
    """For each row, the head of the component that holds the edge to its parent; −1 for a root."""

    @classmethod
    def of(cls, arcs: Arcs) -> Self:
        """The components of the undirected graph of some arcs."""
        return cls(*_depth_first_search(CSR.from_scipy(arcs.undirected)))

    @classmethod
    def of_edges(cls, edges: Arcs) -> Self:
        """The same for arcs that hold both directions of every edge already."""
        return cls(*_depth_first_search(CSR.packed(edges.offsets, edges.targets, edges.lengths)))

    def bridges(self) -> tuple[np.ndarray, np.ndarray]:
        """The components of one edge: the rows u < v, sorted by (u, v)."""
        heads = np.flatnonzero(self._sizes_without_top() == 1)
        u, v = np.sort([heads, self.parents[heads]], axis=0)
        order = np.lexsort((v, u))
        return u[order], v[order]

    def cut_vertices(self) -> np.ndarray:
        """The rows, rising, that are in more than one component."""
        tops = self.parents[self._sizes_without_top() > 0]
        times_top = np.bincount(tops, minlength=len(self.heads))
        has_parent = self.heads != _NONE
        return np.flatnonzero(times_top + has_parent > 1)

    def members(self) -> list[np.ndarray]:
        """The rows, rising, of each component; the largest first."""
        sizes = self._sizes_without_top()
        heads = np.flatnonzero(sizes)
        children = np.flatnonzero(self.heads != _NONE)
        rows = np.concatenate([children, self.parents[heads]])
        components = np.concatenate([self.heads[children], heads])
        grouped = rows[np.lexsort((rows, components))]
        members = np.split(grouped, np.cumsum(sizes[heads] + 1))[:-1]
        return sorted(members, key=lambda rows: (-len(rows), rows[0], rows[1]))

    def _sizes_without_top(self) -> np.ndarray:
        """At each head, the size of its component less one; elsewhere 0."""
        return np.bincount(self.heads[self.heads != _NONE], minlength=len(self.heads))


@kernel(allocates=True)
def _depth_first_search(graph: CSR) -> tuple[np.ndarray, np.ndarray]:
    """The parents and the heads.

    The *lowpoint* of a vertex is the least preorder number that an edge from its subtree reaches. A child is a head
    exactly if its lowpoint is not below its parent's number, for then nothing leads from its subtree past the parent.
    """
    n = len(graph.starts)
    parents = np.full(n, _NONE, np.int32)
    heads = np.full(n, _NONE, np.int32)
    numbers = np.full(n, _NONE, np.int32)
    preorder = np.empty(n, np.int32)
    n_visited = 0
    # These three are stacks, indexed by depth, so that a return to a parent reads nothing scattered.
    path = np.empty(n, np.int32)
    lowpoints = np.empty(n, np.int32)
    next_arcs = np.empty(n, np.int64)

    for root in range(n):
        if numbers[root] != _NONE:
            continue
        depth = -1
        child = root
        while child != _NONE or depth >= 0:
            if child != _NONE:  # go down to it
                depth += 1
                path[depth] = child
                lowpoints[depth] = n_visited
                next_arcs[depth] = graph.starts[child]
                numbers[child] = n_visited
                preorder[n_visited] = child
                n_visited += 1
            v = path[depth]
            child = _NONE
            for arc in range(next_arcs[depth], graph.stops[v]):
                u = graph.targets[index(arc)]
                if numbers[index(u)] < 0:
                    child = u
                    parents[u] = v
                    next_arcs[depth] = arc + 1
                    break
                lowpoints[depth] = min(lowpoints[depth], numbers[index(u)])
            if child == _NONE:  # v is finished: go up
                depth -= 1
                if depth >= 0:
                    lowpoints[depth] = min(lowpoints[depth], lowpoints[depth + 1])
                    if lowpoints[depth + 1] >= numbers[path[depth]]:
                        heads[v] = v

    for v in preorder:  # any other tree edge is in the component of the one above it
        if heads[v] == _NONE and parents[v] != _NONE:
            heads[v] = heads[parents[v]]
    return parents, heads
