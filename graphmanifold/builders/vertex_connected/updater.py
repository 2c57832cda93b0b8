"""`KVertexConnected` under change.

A pair is an edge exactly if its ends have fewer than k disjoint paths among all earlier pairs. So an insert adds only
edges of the new point, and a delete removes only edges of the old one. Each edge keeps a *witness*: one side of a cut
that parts its ends. A new point can make the edge needless only by an earlier edge into that side.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.vertex_flow import SPENT_SIDE, SPENT_SIZE, Flow, empty_flow, lacks_paths
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import int32, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import Links, RebuildNeeded, Updater
from graphmanifold.builders._updating.updater import slots_of
from graphmanifold.builders.vertex_connected.repair import find_suspects

_WITNESSES = 200
"""The most witness entries for each edge, on average. Beyond that, as on a long curve, changes are rebuilt."""
_BUDGET = 25
"""The arcs that a delete may scan, for each point of the graph and each of k², before a rebuild is cheaper."""
_MOST_AROUND, _MOST_ADOPTED = 64, 1000
"""The edges that a deleted point may have, and that a build may add, before starting afresh is cheaper."""


class ConnectedUpdater(Updater):
    worthwhile = 1 / 1000

    def __init__(self, builder: Any, live: DynamicPoints, arcs: Arcs) -> None:
        self.builder, self.live, self.k, self.links = builder, live, int(builder.k), Links(arcs)
        self.longest, self.flow = float(arcs.lengths.max(initial=0)), empty_flow(len(live))
        self.witnesses: sparse.csr_array | None = None
        """For each point, the edges (as keys) whose witness held it at the first insert."""
        self.later_witnesses: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each point, edges with the serial number of the witness that holds it."""
        self.serials: dict[int, int] = {}

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        degrees = self.links.network.stops[removed] - self.links.network.starts[removed]
        if self.live.living - len(removed) <= self.k + 1 or degrees.max(initial=0) > _MOST_AROUND:
            raise RebuildNeeded
        self.links.admit(len(self.live))
        if len(self.flow.used) < len(self.live):
            self.flow = empty_flow(len(self.links.network.starts))
        try:
            for slot in removed.tolist():
                self._delete(slot)
        except RebuildNeeded:
            self._delete_by_building(removed[self.live.is_alive(removed)])
        for slot in added.tolist():
            self._insert(slot)
        return self.links.take_touched()

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        return self.links.arcs_of(slots)

    def _insert(self, p: int) -> None:
        own, k = slots_of(p), self.k
        witnesses = self.witnesses = self._all_witnesses() if self.witnesses is None else self.witnesses
        self.live.revive(own)
        _, others, lengths = self.live.near(own, self.longest)
        if len(others) < k:
            others, lengths = (column.ravel() for column in self.live.nearest(own, k))
        # A pair is needless once k earlier neighbours of p are nearer to its other end than p is.
        detours = np.zeros(len(others), np.int32)
        while len(others):
            size = len(others) if len(others) <= 128 else 2 * k
            first = np.flatnonzero(lengths <= np.partition(lengths, size - 1)[size - 1])
            first = first[np.lexsort((others[first], lengths[first]))][:size]
            self._add_needed(np.full(size, p, np.int32), others[first], lengths[first])
            tested, (others, lengths, detours) = (
                others[first],
                (np.delete(a, first) for a in (others, lengths, detours)),
            )
            for x in tested if len(others) else ():
                between = self.live.points.lengths(x, others)
                detours += (between < lengths) | ((between == lengths) & (x < p))
                others, lengths, detours = (a[detours < k] for a in (others, lengths, detours))
        self._drop_needless(p, witnesses)

    def _drop_needless(self, p: int, witnesses: sparse.csr_array) -> None:
        """Test again each edge whose witness p joins to the outside, by edges that are no later than it."""
        _, around, places = self.links.around(slots_of(p))
        holders: defaultdict[int, int] = defaultdict(int)  # for an edge, a bit for each neighbour in its witness
        for rank, x in enumerate(around.tolist()):
            first = witnesses.data[witnesses.indptr[x] : witnesses.indptr[x + 1]] if x < witnesses.shape[0] else ()
            for key, serial in (dict.fromkeys(map(int, first), 0) | self.later_witnesses.get(x, {})).items():
                if serial == self.serials.get(key, 0):
                    holders[key] |= 1 << rank
        keys, network = np.fromiter(holders, np.int64), self.links.network
        u, v = (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
        found = self.links.find(u, v)
        lengths, counts = (
            network.lengths[found],
            np.searchsorted(network.lengths[places], network.lengths[found], "right"),
        )
        doubted = []
        for i in np.flatnonzero((found >= 0) & (v != p)).tolist():
            key, earlier = int(keys[i]), (1 << int(counts[i])) - 1
            if holders[key] & earlier == earlier > 0:
                self.later_witnesses[p][key] = self.serials.get(key, 0)
            elif holders[key] & earlier:
                doubted.append(i)
        u, v, keys = u[doubted], v[doubted], keys[doubted]
        members, edges, is_needed = _witness(network, u, v, lengths[doubted], self.k, self.flow, 2**62)
        for i in np.flatnonzero(is_needed).tolist():
            self._remember(int(keys[i]), members[edges == i])
        self.links.remove(u[~is_needed], v[~is_needed])

    def _delete(self, q: int) -> None:
        own, k = slots_of(q), self.k
        ends, around, places = self.links.around(own)
        reach, budget = self.links.network.lengths[places], _BUDGET * k * k * max(self.live.living, 1000)
        if len(around) > _MOST_AROUND:
            raise RebuildNeeded
        self.live.remove(own)
        self.links.remove(ends, around)
        self.later_witnesses.pop(q, None)
        between = self.live.points.lengths(around[:, None], around)
        suspects, radii, is_whole = find_suspects(self.links.network, q, around, reach, between, k, self.flow, budget)
        if not is_whole:
            raise RebuildNeeded
        if len(suspects):
            slots, places = np.unique(suspects, return_inverse=True)
            if len(slots) > max(self.live.living // 8, 500):
                raise RebuildNeeded
            limits = np.zeros(len(slots))
            np.maximum.at(limits, places, radii)
            self._repair(slots, limits, float(reach[1]))

    def _delete_by_building(self, slots: np.ndarray) -> None:
        """Only the new edges of the build are taken over, which spares the next insert finding all witnesses again."""
        self.live.remove(slots)
        self.links.remove(*self.links.around(slots)[:2])
        living = np.flatnonzero(self.live.is_alive(slice(len(self.live)))).astype(np.int32)
        u, v, lengths = self.builder.build(self.live.points.take(living)).edges()
        new = np.flatnonzero(self.links.find(living[u], living[v]) < 0)
        if len(new) > _MOST_ADOPTED:
            raise RebuildNeeded
        new = new[np.argsort(lengths[new], kind="stable")]
        self._add_needed(living[u[new]], living[v[new]], lengths[new])

    def _repair(self, slots: np.ndarray, limits: np.ndarray, least: float) -> None:
        """Test the pairs of some points, from a least length up to each point's own limit."""
        pieces, room = [], 8 * self.k * max(self.live.living, 1000)
        for some in np.array_split(np.argsort(limits), len(slots) // 64 + 1):
            u, v, lengths = self.live.near(slots[some], limits[some[-1]])
            room -= len(u)
            if room < 0:
                raise RebuildNeeded
            keep = (lengths >= least) & (lengths <= limits[np.searchsorted(slots, u)])
            pieces.append((u[keep], v[keep], lengths[keep]))
        u, v, lengths = map(np.concatenate, zip(*pieces, strict=True))
        first = np.unique(_keys(u, v), return_index=True)[1]
        first = first[self.links.find(u[first], v[first]) < 0]
        first = first[np.argsort(lengths[first], kind="stable")]
        self._add_needed(u[first], v[first], lengths[first])

    def _add_needed(self, u: np.ndarray, v: np.ndarray, lengths: np.ndarray) -> None:
        """Take some pairs in their order, and add each that lacks its paths."""
        i = 0
        while (i := _next_needed(self.links.network, u, v, lengths, i, self.k, self.flow)) < len(u):
            side = self.flow.queues[self.flow.state[SPENT_SIDE], : self.flow.state[SPENT_SIZE]]
            self._remember(int(_keys(u[i], v[i])), side)
            self.links.add(u[i], v[i], lengths[i])
            self.longest, i = max(self.longest, float(lengths[i])), i + 1

    def _remember(self, key: int, members: np.ndarray) -> None:
        """A new serial number outdates the edge's earlier witness."""
        if self.witnesses is not None:
            serial = self.serials[key] = self.serials.get(key, 0) + 1
            for member in members.tolist():
                self.later_witnesses[member][key] = serial

    def _all_witnesses(self) -> sparse.csr_array:
        n, network = len(self.live), self.links.network
        u, v, places = self.links.around(np.flatnonzero(self.live.is_alive(slice(n))).astype(np.int32))
        u, v, lengths = u[u < v], v[u < v], network.lengths[places[u < v]]

        def work(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            span, room = slice(start, stop), _WITNESSES * max(stop - start, 1000)
            members, edges, _ = _witness(network, u[span], v[span], lengths[span], self.k, empty_flow(n), room)
            if len(members) > room:
                raise RebuildNeeded
            return members, _keys(u[span], v[span])[edges]

        members, keys = map(np.concatenate, zip(*run_chunks(work, len(u), 2**15, "Finding cuts"), strict=True))
        return sparse.csc_array((keys, members, np.arange(len(keys) + 1)), shape=(n, len(keys))).tocsr()


def _keys(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.minimum(u, v).astype(np.int64) << 32 | np.maximum(u, v)


@kernel
def _next_needed(
    network: CSR, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, first: int, k: int, flow: Flow
) -> int:
    for i in range(first, len(u)):
        if lacks_paths(network, u[i], v[i], lengths[i], k, flow):
            return i
    return len(u)


@kernel(allocates=True)
def _witness(
    network: CSR, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, k: int, flow: Flow, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The members of all witnesses with the number of the edge of each, and whether each edge is needed at all."""
    members, edges, is_needed = [int32(0)][:0], [0][:0], np.zeros(len(u), np.bool_)
    for i in range(len(u)):
        is_needed[i] = len(members) <= room and lacks_paths(network, u[i], v[i], lengths[i], k, flow)
        for member in flow.queues[flow.state[SPENT_SIDE], : flow.state[SPENT_SIZE] * is_needed[i]]:
            members.append(member)
            edges.append(i)
    return np.array(members), np.array(edges), is_needed
