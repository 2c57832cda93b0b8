"""`PrunedKNN` under change: the candidates and the tree are kept up to date, and the rule is redone only locally.

Each accepted edge has a *depth*: 0 for a seed, and otherwise more than the depths of two edges with which it forms a
triangle. Such support cannot run in a circle, so an edge is lost only when it has none left, and losses spread only as
far as they must. There are two closures, before and after the gaps are crossed, and so two depths.
"""

from typing import Any

import numpy as np

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges
from graphmanifold._costs import updates
from graphmanifold._runtime.jit import index, int32, kernel
from graphmanifold._search import NeighborLists
from graphmanifold._search.dynamic import DynamicPoints, with_capacity
from graphmanifold.builders._updating import Forests, Links, NearestTable, RebuildNeeded, Updater
from graphmanifold.builders._updating.links import find
from graphmanifold.builders.pruned.rule import TRUSTED, spans_gap

_REJECTED = 2**30


class PrunedUpdater(Updater):
    worthwhile = updates.PRUNED_KNN_BATCH

    @classmethod
    def can_follow(cls, builder: Any) -> bool:
        return builder.k is not None

    def __init__(self, builder: Any, live: DynamicPoints, arcs: Arcs) -> None:
        self.live, (self.k, self.mutual), n = live, builder.settings(live.points), len(live)
        self._require_full_lists()
        self.table = NearestTable(live, max(self.k, TRUSTED))
        tree = spanning_forest(live.points, NeighborLists(self.table.rows, self.table.lengths))
        self.forest, self.accepted = Forests(live, [tree], 1), np.zeros((n, self.k), bool)
        """Which candidates the first closure accepts."""
        self.scratch = np.zeros((3, n), np.int32)
        self._start(tree)

    def _start(self, tree: Edges) -> None:
        """As `_settle` of all points, but from the list of seeds, and with the second closure only where it matters."""
        table, order = self.table, self.live.points.order
        trusted = Arcs.from_lists(table.rows[:, :TRUSTED], table.lengths[:, :TRUSTED])
        trusted = trusted.where(trusted.has(trusted.targets, trusted.sources)) if self.mutual else trusted
        u, v, lengths = map(np.concatenate, zip(tree, (trusted.sources, trusted.targets, trusted.lengths), strict=True))
        candidates = Arcs.from_lists(table.rows[:, : self.k], table.lengths[:, : self.k])
        is_extra = ~candidates.has(u, v)
        edges = candidates.adding(u[is_extra], v[is_extra], lengths[is_extra]).undirected.tocoo(copy=False)
        links = self.links = Links(Arcs.from_pairs(len(order), edges.row, edges.col, edges.data), tags=2)
        depths = links.tags[:, 0]
        depths[:] = _REJECTED
        depths[links.find(u, v)] = depths[links.find(v, u)] = 0
        _spread(links.network, depths, order[::-1].copy(), False, self.scratch)
        is_open = depths == _REJECTED
        links.tags[:, 1], self.accepted[:] = is_open * _REJECTED, True
        self._close_second(self._living(links.network.targets[is_open]))

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        table, n = self.table, len(self.live)
        self.forest.update(added, removed)
        self._require_full_lists()
        table.renew(stale := table.stale(added, removed))
        self.links.admit(n)
        if n > len(self.accepted):
            self.accepted = with_capacity(self.accepted, n)
            self.scratch = np.zeros((3, len(self.accepted)), np.int32)
        self.links.remove(*self.links.around(removed)[:2])
        dirty = self._living(stale, self.forest.links.take_touched())
        # At the dirty points, drop the edges that are no longer listed, and add those that now are.
        u, v, _ = self.links.around(dirty)
        is_gone = ~self._is_edge(u, v)
        self.links.remove(u[is_gone], v[is_gone])
        a, b, _ = self.forest.links.around(dirty)
        u, v = np.concatenate([np.repeat(dirty, table.k), a]), np.concatenate([table.rows[dirty].ravel(), b])
        is_new = self.links.find(u, v) < 0
        pairs = np.unique(np.minimum(u, v)[is_new].astype(np.int64) << 32 | np.maximum(u, v)[is_new])
        u, v = pairs >> 32, pairs & 0xFFFFFFFF
        is_edge = self._is_edge(u, v)
        self.links.add(u[is_edge], v[is_edge], self.live.points.lengths(u[is_edge], v[is_edge]), _REJECTED)
        return self._settle(self._living(dirty, self.links.take_touched()))

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        arcs, (u, v, places) = self.links.arcs_of(slots), self.links.around(slots)
        is_candidate = self.table.lists(u, v, self.k) & (self.links.tags[places, 1] < _REJECTED)
        return arcs.where(is_candidate | self._in_tree(u, v) | self._is_trusted(u, v))

    def _settle(self, dirty: np.ndarray) -> np.ndarray:
        """Redo both closures from the points whose lists or edges changed. Return all whose rows may have changed."""
        dirty = self._close(
            0, dirty, lambda u, v, _: self._in_tree(u, v) | self._is_trusted(u, v) | self._is_trusted(v, u)
        )
        return self._close_second(dirty)

    def _close_second(self, dirty: np.ndarray) -> np.ndarray:
        places = self.links.find(np.repeat(dirty, self.k), self.table.rows[dirty, : self.k].ravel())
        self.accepted[dirty] = (self.links.tags[places, 0] < _REJECTED).reshape(-1, self.k)
        return self._close(1, dirty, self._starts_second)

    def _starts_second(self, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> np.ndarray:
        is_seed = self.links.tags[places, 0] < _REJECTED
        left, candidates = (
            np.flatnonzero(~is_seed),
            NeighborLists(self.table.rows[:, : self.k], self.table.lengths[:, : self.k]),
        )
        lengths = self.links.network.lengths[places[left]]
        is_seed[left[spans_gap(self.live.points, candidates, self.accepted, u[left], v[left], lengths)]] = True
        return is_seed

    def _close(self, column: int, dirty: np.ndarray, are_seeds: Any) -> np.ndarray:
        network, depths, ends = self.links.network, self.links.tags[:, column], [dirty]
        for some in np.array_split(dirty, len(dirty) // 2**14 + 1):
            u, v, places = self.links.around(some)
            is_seed = are_seeds(u, v, places)
            flips = np.flatnonzero(is_seed != (depths[places] == 0))
            depths[places[flips]] = depths[self.links.find(v[flips], u[flips])] = np.where(is_seed[flips], 0, _REJECTED)
            ends.append(v[flips])
        dirty = self._living(*ends)
        for is_losing in True, False:
            dirty = self._living(dirty, _spread(network, depths, dirty, is_losing, self.scratch))
        return dirty

    def _is_trusted(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.table.lists(u, v, TRUSTED) & (self.table.lists(v, u, TRUSTED) if self.mutual else True)

    def _in_tree(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        parents = self.forest.trees[0].parents
        return (parents[u] == v) | (parents[v] == u)

    def _is_edge(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        is_candidate = self.table.lists(u, v, self.k) | self.table.lists(v, u, self.k)
        return is_candidate | self._in_tree(u, v) | self._is_trusted(u, v) | self._is_trusted(v, u)

    def _living(self, *slots: np.ndarray) -> np.ndarray:
        distinct = np.unique(np.concatenate(slots))
        return distinct[self.live.is_alive(distinct)]

    def _require_full_lists(self) -> None:
        if self.live.living <= max(self.k, TRUSTED):
            raise RebuildNeeded


@kernel(allocates=True)
def _spread(network: CSR, depths: np.ndarray, first: np.ndarray, is_losing: bool, scratch: np.ndarray) -> np.ndarray:
    """Reject the edges that have lost their support, or accept those that have some. Return the ends of those edges.

    A triangle that holds an edge has its other edges at that edge's ends, so only they need another look.
    """
    places, waiting, stack, top, ends = scratch[0], scratch[1], scratch[2], 0, [int32(0)][:0]
    support, queue = np.empty(64, np.int32), np.empty(64, np.int32)
    for v in first:
        stack[top], waiting[v], top = v, True, top + 1
    while top:
        top -= 1
        i = stack[top]
        start, size, waiting[i] = network.starts[i], network.stops[i] - network.starts[i], False
        if size >= len(support):
            support, queue = np.empty(2 * size, np.int32), np.empty(2 * size, np.int32)
        support[: size + 1].fill(_REJECTED)
        if is_losing:
            _find_least_support(network, depths, i, places, support)
        else:
            _find_new_support(network, depths, i, places, support, queue)
        for own in range(size):
            depth, least, j = depths[start + own], support[own + 1], network.targets[start + own]
            if (0 < depth < _REJECTED and least >= depth) if is_losing else (depth == _REJECTED > least):
                depths[start + own] = depths[find(network, j, i)] = _REJECTED if is_losing else least + 1
                for v in i, j:
                    if not waiting[v]:
                        stack[top], waiting[v], top = v, True, top + 1
                        ends.append(v)
    return np.array(ends)


@kernel(inline=True)
def _find_least_support(network: CSR, depths: np.ndarray, i: int, places: np.ndarray, support: np.ndarray) -> None:
    """For each edge of i, from place 1 on: over its triangles, the least of the larger depth of the other two edges."""
    start, stop, is_open = network.starts[i], network.stops[i], False
    for place in range(start, stop):
        places[network.targets[place]] = place - start + 1
        is_open |= 0 < depths[place] < _REJECTED
    for place in range(start, stop if is_open else start):
        a, depth = network.targets[place], depths[place]
        if depth < _REJECTED:
            for other in range(network.starts[a], network.stops[a]):
                own = index(places[index(network.targets[index(other)])])
                support[own] = min(support[own], max(depth, depths[index(other)]))
    for place in range(start, stop):
        places[network.targets[place]] = 0


@kernel(inline=True)
def _find_new_support(
    network: CSR, depths: np.ndarray, i: int, places: np.ndarray, support: np.ndarray, queue: np.ndarray
) -> None:
    """For each rejected edge of i, the first triangle that is found. It then supports others, until none is left."""
    start, stop, head, tail = network.starts[i], network.stops[i], 0, 0
    for place in range(start, stop):
        is_open = depths[place] == _REJECTED
        places[network.targets[place]], queue[tail] = (place - start + 1) * is_open, place - start
        tail += not is_open
    while head < tail < stop - start:
        via, head = queue[head], head + 1
        a, depth = network.targets[start + via], min(depths[start + via], support[via + 1] + 1)
        for other in range(network.starts[a], network.stops[a]):
            j = index(network.targets[index(other)])
            own = places[j]
            if own and depths[index(other)] < _REJECTED:
                support[own], places[j], queue[tail], tail = max(depth, depths[index(other)]), 0, own - 1, tail + 1
    for place in range(start, stop):
        places[network.targets[place]] = 0
