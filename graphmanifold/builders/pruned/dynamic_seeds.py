"""The seeds under change: the trusted edges, and the bridges that join their components at the least total length.

The bridges are those edges of the minimum spanning tree that Kruskal's method takes after all trusted edges. They lie
on no cycle, so every path between two points holds the same bridges. A new edge therefore evicts the heaviest bridge of
any path between its ends, and a lost one is replaced by the lightest edge of the tree across the cut, if it leaves one.
One search answers both questions. As in Even and Shiloach's method (1981) it runs from both ends in turn, so it costs
only as much as the nearest detour, or the smaller side.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import pair_precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold.builders._updating import DynamicGraph

_TRUSTED = 0
_BRIDGE = 1
"""The tags of the seeds."""

_NONE = -1
"""In the place of a vertex, or of the side that has reached one."""


class _Scratch(NamedTuple):
    """Working space of the search, with one entry for each vertex."""

    sides: np.ndarray
    """The end, 0 or 1, from which each vertex was reached. Between searches it is `_NONE` everywhere."""
    queues: np.ndarray
    """One for each side."""
    parents: np.ndarray
    lengths: np.ndarray
    """The edge by which each vertex was reached."""
    heaviest: np.ndarray
    """The vertex that was reached by the heaviest bridge on the path to each vertex, or `_NONE`."""

    @classmethod
    def for_size(cls, n: int) -> "_Scratch":
        sides = np.full(n, _NONE, np.int8)
        return cls(sides, np.empty((2, n), np.int32), np.empty(n, np.int32), np.empty(n), np.empty(n, np.int32))


def undirected_union(arcs: Arcs, edges: Edges) -> Arcs:
    """Both arcs of every pair among some arcs and some edges, with each row in the order of its lengths."""
    is_other = ~arcs.has(edges.u, edges.v)
    both = arcs.adding(*(column[is_other] for column in edges)).undirected.tocoo(copy=False)
    return Arcs.from_pairs(arcs.n_rows, both.row, both.col, both.data)


class DynamicSeeds:
    """`adjacency` holds the seeds, each tagged as trusted or as a bridge."""

    def __init__(self, trusted: Arcs, bridges: Edges, tree: DynamicGraph) -> None:
        """`tree` is the minimum spanning tree, which its owner keeps up to date."""
        self.adjacency = DynamicGraph(undirected_union(trusted, bridges))
        self.adjacency.tags[self.adjacency.find(bridges.u, bridges.v)] = _BRIDGE
        self.adjacency.tags[self.adjacency.find(bridges.v, bridges.u)] = _BRIDGE
        self._tree = tree
        self._scratch = _Scratch.for_size(trusted.n_rows)

    def admit(self, n: int) -> None:
        """Make room for n slots."""
        self.adjacency.admit(n)
        if n > len(self._scratch.sides):
            self._scratch = _Scratch.for_size(len(self.adjacency.csr.starts))

    def is_trusted(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Whether each pair is a trusted edge."""
        return self._has_tag(u, v, _TRUSTED)

    def is_bridge(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Whether each pair is a bridge."""
        return self._has_tag(u, v, _BRIDGE)

    def trusted_around(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the trusted edges of some slots."""
        u, v, places = self.adjacency.around(slots)
        is_trusted = self.adjacency.tags[places, 0] == _TRUSTED
        return u[is_trusted], v[is_trusted]

    def update(self, gained: Edges, lost_u: np.ndarray, lost_v: np.ndarray) -> np.ndarray:
        """Follow a change of the trusted edges and of the tree. Return the ends of the seeds that came or went.

        Edges come before any go. So the points are joined at all times, and a cut has just two sides.
        """
        in_tree = np.unique(self._tree.take_touched())
        for u, v, length in zip(*(column.tolist() for column in gained), strict=True):
            self._offer(u, v, length, _TRUSTED)
        for u, v, length in zip(*(column.tolist() for column in self._unused_tree_edges(in_tree)), strict=True):
            self._offer(u, v, length, _BRIDGE)
        old_u, old_v = self._bridges_outside_tree(in_tree)
        for u, v in zip([*lost_u.tolist(), *old_u.tolist()], [*lost_v.tolist(), *old_v.tolist()], strict=True):
            self._withdraw(u, v)
        return self.adjacency.take_touched()

    def _has_tag(self, u: np.ndarray, v: np.ndarray, tag: int) -> np.ndarray:
        places = self.adjacency.find(u, v)
        return (places >= 0) & (self.adjacency.tags[places, 0] == tag)

    def _unused_tree_edges(self, ends: np.ndarray) -> Edges:
        """The edges of the tree between some sorted slots that are no seeds, each once."""
        u, v, places = self._tree.around(ends)
        inner = np.flatnonzero((u < v) & np.isin(v, ends))
        unused = inner[self.adjacency.find(u[inner], v[inner]) < 0]
        return Edges(u[unused], v[unused], self._tree.csr.lengths[places[unused]])

    def _bridges_outside_tree(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bridges between some sorted slots that the tree no longer holds, each once."""
        u, v, places = self.adjacency.around(ends)
        inner = np.flatnonzero((u < v) & np.isin(v, ends) & (self.adjacency.tags[places, 0] == _BRIDGE))
        outside = inner[self._tree.find(u[inner], v[inner]) < 0]
        return u[outside], v[outside]

    def _offer(self, u: int, v: int, length: float, tag: int) -> None:
        """Add an edge in the place of the heaviest bridge between its ends. A bridge must be lighter than that."""
        side, bridge_u, bridge_v, bridge_length = _search(self.adjacency.csr, self.adjacency.tags, u, v, self._scratch)
        is_lighter = (length, min(u, v), max(u, v)) < (bridge_length, min(bridge_u, bridge_v), max(bridge_u, bridge_v))
        evicts = bridge_u != _NONE and (tag == _TRUSTED or is_lighter)
        if evicts:
            self.adjacency.remove(bridge_u, bridge_v)
        if evicts or tag == _TRUSTED or len(side):
            self.adjacency.add(u, v, length, tag)

    def _withdraw(self, u: int, v: int) -> None:
        """Remove an edge. If that leaves a cut, the lightest edge of the tree across it becomes a bridge."""
        self.adjacency.remove(u, v)
        side = _search(self.adjacency.csr, self.adjacency.tags, u, v, self._scratch)[0]
        if not len(side):
            return
        inner, outer, places = self._tree.around(side)
        leaves = ~np.isin(outer, side)
        if not leaves.any():  # one side holds only deleted points
            return
        inner = inner[leaves]
        outer = outer[leaves]
        lengths = self._tree.csr.lengths[places[leaves]]
        lightest = np.lexsort((np.maximum(inner, outer), np.minimum(inner, outer), lengths))[0]
        self.adjacency.add(inner[lightest], outer[lightest], lengths[lightest], _BRIDGE)


@kernel(allocates=True)
def _search(seeds: CSR, tags: np.ndarray, u: int, v: int, scratch: _Scratch) -> tuple[np.ndarray, int, int, float]:
    """Search breadth first from u and from v, a vertex at a time, until the two meet or one has nothing left.

    Return the vertices of the side that ran out, or none if they met. Then follow the ends and the length of the
    heaviest bridge between u and v, with `_NONE` for its ends if there is none. The sides share no vertex, so the path
    through the edge at which they meet repeats none, and holds just the bridges that part u from v.
    """
    sides, queues, parents, lengths, heaviest = scratch
    heads = np.zeros(2, np.int64)
    tails = np.ones(2, np.int64)
    for side, end in enumerate((u, v)):
        sides[end] = side
        queues[side, 0] = end
        heaviest[end] = _NONE
    side = 0
    has_met = False
    bridge_u, bridge_v = _NONE, _NONE
    bridge_length = -1.0  # lighter than every edge
    while not has_met and heads[side] < tails[side]:
        i = queues[side, heads[side]]
        heads[side] += 1
        for place in range(seeds.starts[i], seeds.stops[i]):
            j = seeds.targets[place]
            is_bridge = tags[place, 0] == _BRIDGE
            if sides[j] == _NONE:
                sides[j] = side
                queues[side, tails[side]] = j
                tails[side] += 1
                parents[j] = i
                lengths[j] = seeds.lengths[place]
                heaviest[j] = _heavier(scratch, j, heaviest[i]) if is_bridge else heaviest[i]
            elif sides[j] != side:
                has_met = True
                last = _heavier(scratch, heaviest[i], heaviest[j])
                if last != _NONE:
                    bridge_u, bridge_v = parents[last], last
                    bridge_length = lengths[last]
                if is_bridge and pair_precedes(bridge_length, bridge_u, bridge_v, seeds.lengths[place], i, j):
                    bridge_u, bridge_v = i, j
                    bridge_length = seeds.lengths[place]
                break
        side = 1 - side
    for each in range(2):
        for number in range(tails[each]):
            sides[queues[each, number]] = _NONE
    size = 0 if has_met else tails[side]
    return queues[side, :size].copy(), bridge_u, bridge_v, bridge_length


@kernel(inline=True)
def _heavier(scratch: _Scratch, a: int, b: int) -> int:
    """Of two vertices, the one that was reached by the heavier edge. Either may be `_NONE`."""
    if a == _NONE or b == _NONE:
        return max(a, b)
    is_lighter = pair_precedes(scratch.lengths[a], a, scratch.parents[a], scratch.lengths[b], b, scratch.parents[b])
    return b if is_lighter else a
