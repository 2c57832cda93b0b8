"""`PrunedKNN` under change: the candidates and the tree are kept up to date, and the rule is redone only locally.

The rule closes triangles twice, before and after the gaps are crossed. So each edge has two depths, in the sense of
`dynamic_closure.py`. The seeds of the first closure are those of step 2. The seeds of the second are all that the first
accepts, and the edges that cross a gap.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._costs import updates
from graphmanifold._search.dynamic import DynamicPoints, with_capacity
from graphmanifold.builders._updating import DynamicGraph, NearestTable, RebuildNeeded, SpanningForests, Updater
from graphmanifold.builders.knn import mutual_arcs
from graphmanifold.builders.pruned.dynamic_closure import REJECTED, SEED, Scratch, accept_supported, reject_unsupported
from graphmanifold.builders.pruned.rule import TRUSTED, crosses_gap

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
        self.dynamic = dynamic
        self.k, self.mutual = builder.settings(dynamic.points)
        self._require_full_lists()
        self.table = NearestTable(dynamic, max(self.k, TRUSTED))
        tree = spanning_forest(dynamic.points, self.table.first(self.table.k))
        self.tree = SpanningForests(dynamic, [tree], 1)
        self.first_accepted = np.ones((len(dynamic), self.k), bool)
        """Which candidates the first closure accepts. The test for gaps reads it."""
        self.scratch = Scratch.for_size(len(dynamic))
        seeds = self._all_seeds(tree)
        self.adjacency = DynamicGraph(self._all_pairs(seeds), tags=2)
        self._close_from_nothing(seeds)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.tree.update(added, removed)
        self._require_full_lists()
        stale = self.table.stale(added, removed)
        self.table.renew(stale)
        self._admit(len(self.dynamic))
        self.adjacency.isolate(removed)
        changed = self._present(stale, self.tree.adjacency.take_touched())
        self._remove_old_pairs(changed)
        self._add_new_pairs(changed)
        changed = self._present(changed, self.adjacency.take_touched())
        changed = self._close(_FIRST, changed, self._is_first_seed)
        return self._close_second(changed)

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        u, v, places = self.adjacency.around(slots)
        is_accepted_candidate = self.table.lists(u, v, self.k) & self._is_accepted(_SECOND, places)
        return self.adjacency.arcs_of(slots).where(
            is_accepted_candidate | self._is_in_tree(u, v) | self._is_trusted(u, v)
        )

    # The start

    def _all_seeds(self, tree: Edges) -> Edges:
        """The seeds of step 2, in either direction and with repeats."""
        trusted = Arcs.from_lists(*self.table.first(TRUSTED))
        if self.mutual:
            trusted = mutual_arcs(trusted)
        return Edges(
            np.concatenate([tree.u, trusted.sources]),
            np.concatenate([tree.v, trusted.targets]),
            np.concatenate([tree.lengths, trusted.lengths]),
        )

    def _all_pairs(self, seeds: Edges) -> Arcs:
        """Both arcs of every candidate and every seed."""
        candidates = Arcs.from_lists(*self.table.first(self.k))
        is_other = ~candidates.has(seeds.u, seeds.v)
        arcs = candidates.adding(seeds.u[is_other], seeds.v[is_other], seeds.lengths[is_other])
        both = arcs.undirected.tocoo(copy=False)
        return Arcs.from_pairs(arcs.n_rows, both.row, both.col, both.data)

    def _close_from_nothing(self, seeds: Edges) -> None:
        """The first closure of the whole graph, and the second only around the edges that the first rejects."""
        adjacency = self.adjacency
        depths = adjacency.tags[:, _FIRST]
        depths[:] = REJECTED
        depths[adjacency.find(seeds.u, seeds.v)] = SEED
        depths[adjacency.find(seeds.v, seeds.u)] = SEED
        accept_supported(adjacency.csr, depths, self.dynamic.points.order[::-1].copy(), self.scratch)
        is_rejected = depths == REJECTED
        adjacency.tags[:, _SECOND] = SEED
        adjacency.tags[is_rejected, _SECOND] = REJECTED
        self._close_second(self._present(adjacency.csr.targets[is_rejected]))

    # Which pairs `adjacency` holds

    def _admit(self, n: int) -> None:
        """Make room for n slots."""
        self.adjacency.admit(n)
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
        tree_u, tree_v, _ = self.tree.adjacency.around(slots)
        u = np.concatenate([np.repeat(slots, self.table.k), tree_u])
        v = np.concatenate([self.table.rows[slots].ravel(), tree_v])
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
        places = self.adjacency.find(np.repeat(changed, self.k), self.table.rows[changed, : self.k].ravel())
        self.first_accepted[changed] = self._is_accepted(_FIRST, places).reshape(-1, self.k)
        return self._close(_SECOND, changed, self._is_second_seed)

    # Tests of pairs

    def _is_first_seed(self, u: np.ndarray, v: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
        return self._is_in_tree(u, v) | self._is_trusted(u, v) | self._is_trusted(v, u)

    def _is_second_seed(self, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> np.ndarray:
        is_seed = self._is_accepted(_FIRST, places)
        left = np.flatnonzero(~is_seed)
        lengths = self.adjacency.csr.lengths[places[left]]
        candidates = self.table.first(self.k)
        crossing = crosses_gap(self.dynamic.points, candidates, self.first_accepted, u[left], v[left], lengths)
        is_seed[left[crossing]] = True
        return is_seed

    def _is_accepted(self, closure: int, places: np.ndarray) -> np.ndarray:
        return self.adjacency.tags[places, closure] < REJECTED

    def _is_candidate_or_seed(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.table.lists(u, v, self.k) | self.table.lists(v, u, self.k) | self._is_first_seed(u, v)

    def _is_trusted(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Whether each arc from u to v is trusted. Without `mutual`, its reverse need not be."""
        is_trusted = self.table.lists(u, v, TRUSTED)
        if self.mutual:
            is_trusted &= self.table.lists(v, u, TRUSTED)
        return is_trusted

    def _is_in_tree(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        parents = self.tree.levels[0].parents
        return (parents[u] == v) | (parents[v] == u)

    def _present(self, *slots: np.ndarray) -> np.ndarray:
        """The distinct ones of some slots that still hold a point."""
        distinct = np.unique(np.concatenate(slots))
        return distinct[self.dynamic.is_active(distinct)]

    def _require_full_lists(self) -> None:
        if self.dynamic.n_active <= max(self.k, TRUSTED):
            raise RebuildNeeded


def _distinct_edges(u: np.ndarray, v: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each of some pairs among n vertices once, with its smaller end first."""
    keys = np.minimum(u, v).astype(np.int64) * n + np.maximum(u, v)
    return np.divmod(np.unique(keys), n)
