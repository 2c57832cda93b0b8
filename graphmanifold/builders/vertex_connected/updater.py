"""`KVertexConnected` under change.

A pair is an edge exactly if its ends have fewer than k disjoint paths among all earlier pairs. A new point gives the
other pairs more paths, and a deleted one fewer. So:

- An insert adds only edges of the new point. It may make other edges needless, and `witnesses` tells which.
- A delete removes only edges of the old point. It may call for other edges, and `deletion` tells where.

Each pair in doubt is then decided as in a build, by `lacks_paths`. The result always equals a fresh build, and
the updater asks for one where that is the cheaper.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from graphmanifold._algorithms.vertex_flow import VertexFlow, empty_flow, exhausted_side, lacks_paths
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._costs import updates
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import DynamicGraph, RebuildNeeded, Updater
from graphmanifold.builders._updating.new_pairs import NewPairs
from graphmanifold.builders._updating.updater import slots_of
from graphmanifold.builders.vertex_connected.deletion import DeletedPoint, find_affected
from graphmanifold.builders.vertex_connected.witnesses import Witnesses, edge_codes, edge_ends, find_witnesses

# Beyond each of these limits, building afresh is cheaper. None changes the graph.
_BUDGET = 25
"""The arcs that a delete may scan, for each point of the graph and each of k²."""
_MOST_DEGREE = 64
"""The edges of a deleted point. Each two of them are searched."""
_AFFECTED_SHARE = 8
_LEAST_AFFECTED = 500
"""A delete may affect one in `_AFFECTED_SHARE` of the points, or this many if that is more."""
_MOST_PAIRS = 8
"""The pairs that a delete may put in doubt, for each point of the graph and each of k."""
_MOST_ADOPTED = 1000
"""The new edges that are taken over from a build."""
_LEAST_POINTS = 1000
"""A smaller graph gets the budgets of this many points."""

_TESTED_AT_ONCE = 128
"""So few pairs of a new point are quicker to test than to prune."""
_SLOTS_PER_SEARCH = 64
_NO_LIMIT = 2**62


class ConnectedUpdater(Updater):
    """Keeps the greedy k-vertex-connected graph of some dynamic points."""

    largest_batch_share = updates.K_VERTEX_CONNECTED_BATCH

    def __init__(self, builder: Any, live: DynamicPoints, arcs: Arcs) -> None:
        self.builder = builder
        self.k = int(builder.k)
        self.dynamic = live
        self.adjacency = DynamicGraph(arcs)
        self.flow = empty_flow(len(live))
        self.new_pairs = NewPairs(live, self.adjacency)
        self.witnesses: Witnesses | None = None
        """Found at the first insert, since deletes do not need them."""

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """Remove and add some slots, one at a time. Return the slots whose arcs may differ."""
        degrees = self.adjacency.csr.stops[removed] - self.adjacency.csr.starts[removed]
        becomes_complete = self.dynamic.n_active - len(removed) <= self.k + 1
        if becomes_complete or degrees.max(initial=0) > _MOST_DEGREE:
            raise RebuildNeeded
        self.adjacency.admit(len(self.dynamic))
        if len(self.flow.next_used) < len(self.dynamic):
            self.flow = empty_flow(self.adjacency.csr.n_rows)
        try:
            for slot in removed.tolist():
                self._delete(slot)
        except RebuildNeeded:
            self._delete_by_building(removed[self.dynamic.is_active(removed)])
        for slot in added.tolist():
            self._insert(slot)
        return self.adjacency.take_touched()

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        """One row for each of some slots."""
        return self.adjacency.arcs_of(slots)

    def _insert(self, p: int) -> None:
        if self.witnesses is None:
            self.witnesses = self._all_witnesses()
        self.dynamic.activate(slots_of(p))
        self._add_edges_of(p)
        self._drop_needless_edges(p, self.witnesses)

    def _add_edges_of(self, p: int) -> None:
        """Test the pairs of a new point, nearest first.

        Past the longest edge the other points are k-connected, so there only its k nearest can be edges. And a pair
        (p, y) needs no test once k earlier pairs (p, x) have an earlier (x, y), for those are k disjoint paths.
        """
        k = self.k
        radius = self.new_pairs.longest
        pairs = self.new_pairs.within(p, radius)
        _, others, lengths = self.new_pairs.unoccluded(p, radius, k) if pairs is None else pairs
        if len(others) < k:
            nearest = self.dynamic.nearest(slots_of(p), k)
            others, lengths = (column.ravel() for column in nearest)
        n_paths = np.zeros(len(others), np.int32)
        while len(others):
            size = len(others) if len(others) <= _TESTED_AT_ONCE else 2 * k
            first = _earliest(others, lengths, size)
            tested = others[first]
            self._add_needed(np.full(size, p, np.int32), tested, lengths[first])
            if size == len(others):
                return
            others, lengths, n_paths = (np.delete(column, first) for column in (others, lengths, n_paths))
            for x in tested:
                from_x = self.dynamic.lengths(np.full(len(others), x), others)
                n_paths += (from_x < lengths) | ((from_x == lengths) & (x < p))
                is_open = n_paths < k
                others, lengths, n_paths = (column[is_open] for column in (others, lengths, n_paths))

    def _drop_needless_edges(self, p: int, witnesses: Witnesses) -> None:
        """Test again each edge whose witness p joins to the outside, by edges that are no longer than it."""
        graph = self.adjacency.csr
        _, neighbors, own_arcs = self.adjacency.around(slots_of(p))
        inside: defaultdict[int, int] = defaultdict(int)  # for an edge, a bit for each neighbour in its witness
        for rank, neighbor in enumerate(neighbors.tolist()):
            for edge in witnesses.holding(neighbor):
                inside[edge] |= 1 << rank

        codes = np.fromiter(inside, np.int64)
        u, v = edge_ends(codes)
        arcs = self.adjacency.find(u, v)
        lengths = graph.lengths[arcs]
        n_earlier = np.searchsorted(graph.lengths[own_arcs], lengths, "right")
        is_old_edge = (arcs >= 0) & (u != p) & (v != p)
        doubted = []
        for i in np.flatnonzero(is_old_edge).tolist():
            edge = int(codes[i])
            earlier = (1 << int(n_earlier[i])) - 1
            earlier_inside = inside[edge] & earlier
            if earlier_inside == 0:  # p is beyond the cut
                continue
            if earlier_inside == earlier:  # p is on the witness's side of it
                witnesses.extend(edge, p)
            else:
                doubted.append(i)

        if not doubted:
            return
        u, v, lengths, codes = (column[doubted] for column in (u, v, lengths, codes))
        members, edges, is_needed = find_witnesses(graph, u, v, lengths, self.k, self.flow, _NO_LIMIT)
        for i in np.flatnonzero(is_needed).tolist():
            witnesses.replace(int(codes[i]), members[edges == i])
        self.adjacency.remove(u[~is_needed], v[~is_needed])

    def _delete(self, q: int) -> None:
        """Remove a point, and add the edges that its loss calls for. Raise `RebuildNeeded` if that is too costly."""
        ends, neighbors, own_arcs = self.adjacency.around(slots_of(q))
        if len(neighbors) > _MOST_DEGREE:
            raise RebuildNeeded
        lengths = self.adjacency.csr.lengths[own_arcs]
        budget = _BUDGET * self.k**2 * max(self.dynamic.n_active, _LEAST_POINTS)
        self.dynamic.remove(slots_of(q))
        self.adjacency.remove(ends, neighbors)
        if self.witnesses is not None:
            self.witnesses.forget(q)

        degree = len(neighbors)
        u, v = np.divmod(np.arange(degree * degree), degree)
        between = self.dynamic.lengths(neighbors[u], neighbors[v]).reshape(degree, degree)
        deleted = DeletedPoint(q, neighbors, lengths, between)
        affected, radii, is_finished = find_affected(self.adjacency.csr, deleted, self.k, self.flow, budget)
        if not is_finished:
            raise RebuildNeeded
        if not len(affected):
            return
        slots, places = np.unique(affected, return_inverse=True)
        if len(slots) > max(self.dynamic.n_active // _AFFECTED_SHARE, _LEAST_AFFECTED):
            raise RebuildNeeded
        widest = np.zeros(len(slots))
        np.maximum.at(widest, places, radii)
        self._test_pairs_of(slots, widest, least=float(lengths[1]))  # a lost path used two edges of q

    def _test_pairs_of(self, slots: np.ndarray, radii: np.ndarray, least: float) -> None:
        """Test the pairs of some rising slots, from a least length up to each one's own radius."""
        room = _MOST_PAIRS * self.k * max(self.dynamic.n_active, _LEAST_POINTS)
        pieces = []
        for batch in np.array_split(np.argsort(radii), len(slots) // _SLOTS_PER_SEARCH + 1):
            u, v, lengths = self.dynamic.near(slots[batch], radii[batch[-1]])
            room -= len(u)
            if room < 0:
                raise RebuildNeeded
            is_in_range = (lengths >= least) & (lengths <= radii[np.searchsorted(slots, u)])
            pieces.append((u[is_in_range], v[is_in_range], lengths[is_in_range]))
        u, v, lengths = map(np.concatenate, zip(*pieces, strict=True))
        _, distinct = np.unique(edge_codes(u, v), return_index=True)
        new = distinct[self.adjacency.find(u[distinct], v[distinct]) < 0]
        new = new[np.argsort(lengths[new], kind="stable")]
        self._add_needed(u[new], v[new], lengths[new])

    def _delete_by_building(self, slots: np.ndarray) -> None:
        """Only the new edges of the build are taken over, which spares the next insert finding all witnesses again."""
        self.dynamic.remove(slots)
        self.adjacency.isolate(slots)
        present = self._present_slots()
        u, v, lengths = self.builder.build(self.dynamic.points.take(present)).edges()
        u, v = present[u], present[v]
        new = np.flatnonzero(self.adjacency.find(u, v) < 0)
        if len(new) > _MOST_ADOPTED:
            raise RebuildNeeded
        new = new[np.argsort(lengths[new], kind="stable")]
        self._add_needed(u[new], v[new], lengths[new])

    def _add_needed(self, u: np.ndarray, v: np.ndarray, lengths: np.ndarray) -> None:
        """Take some pairs in their order, and add each that lacks its paths."""
        i = _next_needed(self.adjacency.csr, u, v, lengths, 0, self.k, self.flow)
        while i < len(u):
            if self.witnesses is not None:
                self.witnesses.replace(int(edge_codes(u[i], v[i])), exhausted_side(self.flow))
            self.adjacency.add(u[i], v[i], lengths[i])
            self.new_pairs.longest = max(self.new_pairs.longest, float(lengths[i]))
            i = _next_needed(self.adjacency.csr, u, v, lengths, i + 1, self.k, self.flow)

    def _all_witnesses(self) -> Witnesses:
        graph = self.adjacency.csr
        u, v, arcs = self.adjacency.around(self._present_slots())
        is_upper = u < v
        return Witnesses(graph, len(self.dynamic), u[is_upper], v[is_upper], graph.lengths[arcs[is_upper]], self.k)

    def _present_slots(self) -> np.ndarray:
        return np.flatnonzero(self.dynamic.is_active(slice(len(self.dynamic)))).astype(np.int32)


def _earliest(others: np.ndarray, lengths: np.ndarray, size: int) -> np.ndarray:
    """The places of the first `size` pairs of one point, in their order, without sorting the rest."""
    threshold = np.partition(lengths, size - 1)[size - 1]
    shortest = np.flatnonzero(lengths <= threshold)
    return shortest[np.lexsort((others[shortest], lengths[shortest]))][:size]


@kernel
def _next_needed(
    graph: CSR, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, start: int, k: int, flow: VertexFlow
) -> int:
    """The first pair from `start` on that lacks k paths, or the number of pairs. Its search stays in `flow`."""
    for i in range(start, len(u)):
        if lacks_paths(graph, u[i], v[i], lengths[i], k, flow):
            return i
    return len(u)
