"""`PrunedKNN` under change: the candidates and the seeds are kept up to date, and the rule is redone only locally.

The rule closes triangles twice, before and after the gaps are crossed. So each edge has two depths, in the sense of
`dynamic_closure.py`. The seeds of the first closure are those of `dynamic_seeds.py`. Those of the second are all that
the first accepts, and the edges that cross a gap.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._costs import updates
from graphmanifold._search import NeighborLists
from graphmanifold._search.dynamic import DynamicPoints, with_capacity
from graphmanifold.builders._updating import DynamicGraph, NearestTable, RebuildNeeded, SpanningForests, Updater
from graphmanifold.builders.pruned.dynamic_closure import REJECTED, SEED, Scratch, accept_supported, reject_unsupported
from graphmanifold.builders.pruned.dynamic_seeds import DynamicSeeds, undirected_union
from graphmanifold.builders.pruned.rule import STORED_NAME, crosses_gap_in_sheet, trusted_entries
from graphmanifold.builders.pruned.surroundings import Surroundings, list_width

_FIRST = 0
_SECOND = 1
"""The columns of the tags that hold the depths of the two closures."""

_CHUNK_SLOTS = 2**14
"""The edges of this many points are tested for seeds at a time, which bounds the memory."""

_SeedTest = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Takes the sources, targets and places of some arcs, and tells which are seeds."""


class PrunedUpdater(Updater):
    """`adjacency` holds every pair that is a candidate or a seed, whether it is accepted or not."""

    largest_batch_share = updates.PRUNED_KNN_BATCH

    @classmethod
    def can_follow(cls, builder: Any) -> bool:
        return builder.k is not None

    def __init__(self, builder: Any, dynamic: DynamicPoints, arcs: Arcs) -> None:
        points = dynamic.points
        self.dynamic = dynamic
        self.k, self.mutual = builder.settings(points)
        self._require_full_lists()
        if builder.stored_name != STORED_NAME and builder.build(points) != arcs:
            raise RebuildNeeded  # a subclass is stored under its own name, which does not tell which rule drew its arcs
        self.table = NearestTable(dynamic, list_width(self.k))
        nearest = self._nearest
        self.around = Surroundings(nearest, points.order, self.k, self.mutual, points.metric.is_squared)
        self.tree = SpanningForests(dynamic, [spanning_forest(points, nearest)], 1)
        listed = Arcs.from_lists(*nearest)
        trusted = listed.where(trusted_entries(nearest, self.around, self.mutual, points.order).reshape(-1))
        bridges = spanning_forest(points, nearest, component_labels(trusted))
        self.seeds = DynamicSeeds(trusted, bridges, self.tree.adjacency)
        self.first_accepted = self.around.is_candidate(slice(None), self.table.k)
        """Which entries of the lists are candidates that the first closure accepts. The test for gaps reads it."""
        self.scratch = Scratch.for_size(len(dynamic))
        u, v, places = self.seeds.adjacency.around(np.arange(len(dynamic), dtype=np.int32))
        seeds = Edges(u, v, self.seeds.adjacency.csr.lengths[places])
        self.adjacency = DynamicGraph(undirected_union(listed.where(self.first_accepted.reshape(-1)), seeds), tags=2)
        self._close_from_nothing(seeds)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.tree.update(added, removed)
        self._require_full_lists()
        stale = self.table.stale(added, removed)
        self.table.renew(stale)
        self._admit(len(self.dynamic))
        self.adjacency.isolate(removed)
        changed = self._present(stale, self._renew_surroundings(self._present(stale)))
        changed = self._present(changed, self._renew_seeds(changed, removed))
        self._remove_old_pairs(changed)
        self._add_new_pairs(changed)
        changed = self._present(changed, self.adjacency.take_touched())
        changed = self._close(_FIRST, changed, self._is_first_seed)
        return self._close_second(changed)

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        u, v, places = self.adjacency.around(slots)
        is_kept = self._is_candidate(u, v) & self._is_accepted(_SECOND, places)
        others = np.flatnonzero(~is_kept)
        u, v = u[others], v[others]
        is_kept[others] = self.seeds.is_bridge(u, v) | self._is_trusted(u, v)
        return self.adjacency.arcs_of(slots).where(is_kept)

    @property
    def _nearest(self) -> NeighborLists:
        return self.table.first(self.table.k)

    # The start

    def _close_from_nothing(self, seeds: Edges) -> None:
        """The first closure of the whole graph, and the second only around the edges that the first rejects."""
        adjacency = self.adjacency
        depths = adjacency.tags[:, _FIRST]
        depths[:] = REJECTED
        depths[adjacency.find(seeds.u, seeds.v)] = SEED
        accept_supported(adjacency.csr, depths, self.dynamic.points.order[::-1].copy(), self.scratch)
        is_rejected = depths == REJECTED
        adjacency.tags[:, _SECOND] = SEED
        adjacency.tags[is_rejected, _SECOND] = REJECTED
        self._close_second(self._present(adjacency.csr.targets[is_rejected]))

    # The seeds

    def _renew_surroundings(self, stale: np.ndarray) -> np.ndarray:
        """Read some new lists. Return the points whose flags have changed with them."""
        self.around.measure(self._nearest, stale)
        readers = self._present(stale, self.adjacency.around(stale)[1])  # among them, all that have a stale candidate
        values = self.around.values
        was_thick = values.is_thick[readers]
        was_outlier = values.is_outlier[readers]
        self.around.classify(self._nearest, readers)
        return readers[(values.is_thick[readers] != was_thick) | (values.is_outlier[readers] != was_outlier)]

    def _renew_seeds(self, changed: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """Follow the points whose lists or flags have changed. Return the ends of the seeds that came or went."""
        ends = np.concatenate([changed, removed])
        u, v = self.seeds.trusted_around(ends)
        is_lost = ~(self.dynamic.is_active(u) & self.dynamic.is_active(v))
        is_lost |= ~(self._is_trusted(u, v) | self._is_trusted(v, u))
        lost = _distinct_edges(u[is_lost], v[is_lost], len(self.dynamic))

        owners, ranks = np.nonzero(np.arange(self.table.k) < self.around.values.n_trusted[changed, None])
        u = changed[owners]
        v = self.table.rows[u, ranks]
        is_gained = self._is_trusted(u, v) & ~self.seeds.is_trusted(u, v)
        u, v = _distinct_edges(u[is_gained], v[is_gained], len(self.dynamic))
        return self.seeds.update(Edges(u, v, self.dynamic.points.lengths(u, v)), *lost)

    # Which pairs `adjacency` holds

    def _admit(self, n: int) -> None:
        """Make room for n slots."""
        self.adjacency.admit(n)
        self.around.admit(n)
        self.seeds.admit(n)
        if n > len(self.first_accepted):
            self.first_accepted = with_capacity(self.first_accepted, n)
            self.scratch = Scratch.for_size(len(self.first_accepted))

    def _remove_old_pairs(self, slots: np.ndarray) -> None:
        """Remove the pairs of some points that are no longer a candidate or a seed."""
        u, v, _ = self.adjacency.around(slots)
        is_gone = ~self._is_candidate_or_seed(u, v)
        self.adjacency.remove(u[is_gone], v[is_gone])

    def _add_new_pairs(self, slots: np.ndarray) -> None:
        """Add, as rejected, the pairs of some points that have become a candidate or a seed."""
        seed_u, seed_v, _ = self.seeds.adjacency.around(slots)
        u = np.concatenate([np.repeat(slots, self.k), seed_u])
        v = np.concatenate([self.table.rows[slots, : self.k].ravel(), seed_v])
        is_new = self.adjacency.find(u, v) < 0
        u, v = _distinct_edges(u[is_new], v[is_new], len(self.dynamic))
        is_wanted = self._is_candidate_or_seed(u, v)
        u, v = u[is_wanted], v[is_wanted]
        self.adjacency.add(u, v, self.dynamic.points.lengths(u, v), REJECTED)

    # The two closures

    def _close(self, closure: int, changed: np.ndarray, is_seed_of: _SeedTest) -> np.ndarray:
        """Redo a closure from the points whose pairs changed. Return them, with all whose edges changed state."""
        adjacency = self.adjacency
        depths = adjacency.tags[:, closure]
        ends = [changed]
        for some in np.array_split(changed, len(changed) // _CHUNK_SLOTS + 1):
            u, v, places = adjacency.around(some)
            is_seed = is_seed_of(u, v, places)
            flipped = np.flatnonzero(is_seed != (depths[places] == SEED))
            new_depths = np.where(is_seed[flipped], SEED, REJECTED)
            depths[places[flipped]] = new_depths
            depths[adjacency.find(v[flipped], u[flipped])] = new_depths
            ends.append(v[flipped])
        changed = self._present(*ends)
        changed = self._present(changed, reject_unsupported(adjacency.csr, depths, changed, self.scratch))
        return self._present(changed, accept_supported(adjacency.csr, depths, changed, self.scratch))

    def _close_second(self, changed: np.ndarray) -> np.ndarray:
        """As `_close`, from the points at which the first closure may have changed."""
        width = self.table.k
        places = self.adjacency.find(np.repeat(changed, width), self.table.rows[changed].ravel())
        is_accepted = self._is_accepted(_FIRST, places).reshape(-1, width)
        self.first_accepted[changed] = is_accepted & self.around.is_candidate(changed, width)
        return self._close(_SECOND, changed, self._is_second_seed)

    # Tests of pairs

    def _is_first_seed(self, u: np.ndarray, v: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
        return self.seeds.adjacency.find(u, v) >= 0

    def _is_second_seed(self, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> np.ndarray:
        is_seed = self._is_accepted(_FIRST, places)
        left = np.flatnonzero(~is_seed)
        lengths = self.adjacency.csr.lengths[places[left]]
        crossing = crosses_gap_in_sheet(
            self.dynamic.points, self._nearest, self.around, self.first_accepted, u[left], v[left], lengths
        )
        is_seed[left[crossing]] = True
        return is_seed

    def _is_accepted(self, closure: int, places: np.ndarray) -> np.ndarray:
        return self.adjacency.tags[places, closure] < REJECTED

    def _is_candidate_or_seed(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self._is_candidate(u, v) | self._is_candidate(v, u) | self._is_first_seed(u, v)

    def _is_candidate(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self._is_among_first(u, v, self.around.values.n_candidates)

    def _is_trusted(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Whether each arc from u to v is trusted. Its reverse need not be."""
        values = self.around.values
        is_trusted = self._is_among_first(u, v, values.n_trusted)
        if self.mutual:
            is_trusted &= self._is_among_first(v, u, values.n_trusted) & ~values.is_outlier[u] & ~values.is_outlier[v]
            is_trusted |= self._is_among_first(u, v, values.n_tied)
        return is_trusted

    def _is_among_first(self, u: np.ndarray, v: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Whether each v is among the nearest of its u. `counts` says how many that are for each slot."""
        is_match = self.table.rows[u] == v[:, None]
        ranks = is_match.argmax(axis=1)
        return is_match[np.arange(len(u)), ranks] & (ranks < counts[u])

    def _present(self, *slots: np.ndarray) -> np.ndarray:
        """The distinct ones of some slots that still hold a point."""
        distinct = np.unique(np.concatenate(slots))
        return distinct[self.dynamic.is_active(distinct)]

    def _require_full_lists(self) -> None:
        if self.dynamic.n_active <= list_width(self.k):
            raise RebuildNeeded


def _distinct_edges(u: np.ndarray, v: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each of some pairs among n vertices once, with its smaller end first."""
    keys = np.minimum(u, v).astype(np.int64) * n + np.maximum(u, v)
    return np.divmod(np.unique(keys), n)
