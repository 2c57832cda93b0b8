"""k edge-disjoint minimum spanning forests of all pairs, kept up to date (after Zhao and Yang, 2009).

The forest of *level* 0 is the minimum spanning tree, and each further level is the minimum spanning forest of the pairs
that the lower ones left. Two facts keep a change local:

- A pair that no level holds stays out when points are added. So an insert only offers the new point's own pairs. By
  the cycle property, a pair evicts the heaviest edge of the cycle that it closes, which is offered to the next level.
- A delete keeps every other edge, though perhaps at a lower level. By the cut property, each tree that has come loose
  is joined again by its lightest pair that no lower level holds.

We never list all pairs of a point: those that can matter come from a search for neighbours.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded, with_capacity
from graphmanifold._search.lists import DELETED
from graphmanifold.builders._updating import rooted_forest
from graphmanifold.builders._updating.dynamic_graph import DynamicGraph
from graphmanifold.builders._updating.new_pairs import NewPairs
from graphmanifold.builders._updating.rooted_forest import NO_CYCLE, NO_PARENT, THE_PAIR, RootedForest, Scratch
from graphmanifold.builders._updating.updater import slots_of

_MOST_TREES = 64
"""A delete that leaves a level in more trees than this, as that of the first of many copies does, is a rebuild."""

_MOST_TIED = 4
"""For each level, the most pairs of equal length that are offered before the remaining ones are filtered again."""

_LARGE_TREE = 256
_SAMPLE = 64
"""A large tree with no bound on its lightest pair gets one from a sample of this many vertices, before all search."""

_MOST_OCCLUDER_EDGES = 64
"""With several levels, an occluder's own neighbours must be offered. So a hub is not taken as one."""

_OUTSIDE = 0
_INSIDE = 1


class _Replacement(NamedTuple):
    """A pair that joins a tree to another."""

    u: int
    v: int
    length: float
    level: int
    """The level that holds the pair now, or k if none does."""


def union_of(n: int, forests: list[Edges]) -> Arcs:
    """Both arcs of every edge of some edge-disjoint forests on n vertices."""
    u, v, lengths = (np.concatenate(column) for column in zip(*forests, strict=True))
    return Arcs.from_edges(n, u, v, lengths)


class SpanningForests:
    """`adjacency` holds every edge, tagged with its level. Each level is also kept rooted, for its paths."""

    def __init__(self, dynamic: DynamicPoints, forests: list[Edges], k: int) -> None:
        """`forests` are those of a fresh build. They may be fewer than k, if the pairs ran out."""
        n = len(dynamic)
        self.dynamic = dynamic
        self.k = k
        self.adjacency = DynamicGraph(union_of(n, forests))
        for level, (u, v, _) in enumerate(forests):
            self.adjacency.tags[self.adjacency.find(np.r_[u, v], np.r_[v, u])] = level
        self.levels = [rooted_forest.root_forest(self.adjacency.csr, self.adjacency.tags, level) for level in range(k)]
        self._roots = [set(np.flatnonzero(forest.parents == NO_PARENT).tolist()) for forest in self.levels]
        self._new_pairs = NewPairs(dynamic, self.adjacency)
        self._sides = np.full(n, _OUTSIDE, np.int32)
        """For each slot: `_INSIDE` the tree that is being joined, `_OUTSIDE` it, or `DELETED`."""
        self._scratch = Scratch.for_size(n)
        self._stamp = 0

    def update(self, added: np.ndarray, removed: np.ndarray) -> None:
        """Make a change here and in the `DynamicPoints`, one point at a time."""
        self._admit(len(self.dynamic))
        self._sides[added] = DELETED
        for slot in removed.tolist():
            self._delete(slot)
        for slot in added.tolist():
            self._insert(slot)

    def _admit(self, n: int) -> None:
        """Make room for n slots."""
        self.adjacency.admit(n)
        if n > len(self._sides):
            self.levels = [
                RootedForest(with_capacity(parents, n, NO_PARENT), with_capacity(lengths, n))
                for parents, lengths in self.levels
            ]
            self._sides = with_capacity(self._sides, n, _OUTSIDE)
            self._scratch = Scratch.for_size(len(self._sides))

    # Inserts

    def _insert(self, new: int) -> None:
        """Offer a new point's pairs, nearest first, until none of the remaining ones can enter.

        They cannot once they are heavier than every edge *and* the last level is one tree: then each would be the
        heaviest of a cycle at every level. Having k pairs does not ensure that, since one level may take several.
        """
        radius = self._new_pairs.longest if self._last_level_is_connected() else np.inf
        slots = slots_of(new)
        self.dynamic.activate(slots)
        self._sides[new] = _OUTSIDE
        for roots in self._roots:
            roots.add(new)
        pairs = self._new_pairs.within(new, radius)
        offered = 0
        if pairs is not None:
            self._offer_pairs(new, pairs.targets, pairs.lengths)
            offered = len(pairs.targets)
        elif self.dynamic.has_tree:
            self._offer_unoccluded(new, radius)
        else:
            self._offer_below_path_maxima(new)
        while radius < np.inf and not self._last_level_is_connected() and offered < self.dynamic.n_active - 1:
            nearest = Arcs.from_lists(*self.dynamic.nearest(slots, 2 * offered + self.k))
            self._offer_again(new, nearest.targets[offered:], nearest.lengths[offered:])
            offered = len(nearest)

    def _offer_unoccluded(self, new: int, radius: float) -> None:
        """Offer the pairs within a radius, but for those that a near point x occludes.

        If the last level joins the new point to x by earlier pairs, it so joins it to each point that x occludes. The
        exceptions are those whose pair with x is in a lower level.
        """
        occluders = slots_of()

        def choose(others: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            nonlocal occluders
            self._offer_again(new, others, lengths)
            self._reroot(self.k - 1, new)
            # Each of these, with its own other end, comes before all pairs that are not listed.
            bounds = np.maximum(lengths, np.nextafter(lengths[-1], 0))
            is_apart = rooted_forest.would_enter(self.levels[-1], new, others, bounds, self._scratch, self._new_stamp())
            degrees = self.adjacency.csr.stops[others] - self.adjacency.csr.starts[others]
            occluders = others[~is_apart & (degrees <= _MOST_OCCLUDER_EDGES)]
            return occluders

        _, others, lengths = self._new_pairs.unoccluded(new, radius, 1, choose if self.k > 1 else None)
        if len(occluders):
            held = np.setdiff1d(self.adjacency.around(occluders)[1], np.append(others, np.int32(new)))
            others = np.concatenate([others, held])
            lengths = np.concatenate([lengths, self.dynamic.points.lengths(new, held)])
        self._offer_again(new, others, lengths)

    def _offer_below_path_maxima(self, new: int) -> None:
        """Offer the nearest few, and then the pairs that are no longer than an edge on the path between their ends.

        The paths take one pass over the points, which is little beside a search without a tree.
        """
        nearest = Arcs.from_lists(*self.dynamic.nearest(slots_of(new), 2 * self.k))
        self._offer_again(new, nearest.targets, nearest.lengths)
        self._reroot(self.k - 1, new)
        n = len(self.dynamic)
        everyone = np.arange(n, dtype=np.int32)
        below_all = np.full(n, -np.inf)  # only the maxima are wanted, so no tie needs to be settled
        rooted_forest.would_enter(self.levels[-1], new, everyone, below_all, self._scratch, self._new_stamp())
        radii = np.where(self.dynamic.is_active(slice(n)), self._scratch.path_maxima[:n], -1.0)
        _, others, lengths = self.dynamic.reaching(new, radii)
        self._offer_again(new, others, lengths)

    def _offer_again(self, new: int, others: np.ndarray, lengths: np.ndarray) -> None:
        """Offer pairs of which some may have been offered already. Those that were refused are refused again."""
        is_no_edge = self.adjacency.find(np.full(len(others), new), others) < 0
        self._offer_pairs(new, others[is_no_edge], lengths[is_no_edge])

    def _last_level_is_connected(self) -> bool:
        """If it is, so is every lower level."""
        return len(self._roots[-1]) <= 1

    def _offer_pairs(self, new: int, others: np.ndarray, lengths: np.ndarray) -> None:
        """Offer the lightest few of some pairs of a new point, drop those that can no longer enter, and repeat.

        A pair that would not enter the last level would enter no other, and offers never undo that.
        """
        while len(others):
            lightest = self._lightest_few(others, lengths)
            for other, length in zip(others[lightest].tolist(), lengths[lightest].tolist(), strict=True):
                self._offer(new, other, length)
            self._reroot(self.k - 1, new)
            keep = rooted_forest.would_enter(self.levels[-1], new, others, lengths, self._scratch, self._new_stamp())
            keep[lightest] = False
            others = others[keep]
            lengths = lengths[keep]

    def _lightest_few(self, others: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The indices of the k lightest pairs of one point, and of some that tie with them, lightest first."""
        last = min(self.k, len(others)) - 1
        chosen = np.flatnonzero(lengths <= np.partition(lengths, last)[last])
        order = np.lexsort((others[chosen], lengths[chosen]))
        return chosen[order][: _MOST_TIED * self.k]

    def _offer(self, u: int, v: int, length: float) -> None:
        """Pass a pair up through the levels. Where it closes a cycle, the heaviest edge of the cycle goes on."""
        for level, forest in enumerate(self.levels):
            child = rooted_forest.heaviest_in_cycle(forest, u, v, length, self._scratch, self._new_stamp())
            if child == NO_CYCLE:
                self._link(level, u, v, length)
                return
            if child != THE_PAIR:
                parent = int(forest.parents[child])
                evicted_length = float(forest.lengths[child])
                self._cut(level, child, parent)
                self._link(level, u, v, length)
                u, v = child, parent
                length = evicted_length

    # Deletes

    def _delete(self, old: int) -> None:
        """Cut a point's edges, and join the trees of each level again, from level 0 up."""
        slots = slots_of(old)
        self.dynamic.remove(slots)
        self._sides[old] = DELETED
        _, others, places = self.adjacency.around(slots)
        if len(others) > self.k * _MOST_TREES:
            raise RebuildNeeded
        for other, level in zip(others.tolist(), self.adjacency.tags[places, 0].tolist(), strict=True):
            self._cut(level, old, other)
        for level, roots in enumerate(self._roots):
            roots.remove(old)
            if len(roots) > _MOST_TREES:
                raise RebuildNeeded
            self._reconnect(level)

    def _reconnect(self, level: int) -> None:
        """Join the trees of a level, small ones first. An edge may come from a higher level, whose turn is later."""
        finished: set[int] = set()  # the roots of trees whose every pair is held by a lower level
        while True:
            roots = slots_of(*sorted(self._roots[level] - finished))
            if len(roots) <= 1:
                return
            adjacency = self.adjacency
            tree = rooted_forest.small_tree(
                adjacency.csr, adjacency.tags, level, roots, self._scratch, self._new_stamp()
            )
            self._sides[tree] = _INSIDE
            pair = self._replacement(level, tree)
            self._sides[tree] = _OUTSIDE
            if pair is None:
                finished.add(int(tree[0]))
                continue
            if pair.level < self.k:
                self._cut(pair.level, pair.u, pair.v)
            self._link(level, pair.u, pair.v, pair.length)

    def _replacement(self, level: int, tree: np.ndarray) -> _Replacement | None:
        """The lightest pair out of a tree that no lower level holds. The tree must be marked in `_sides`."""
        u, v, places = self.adjacency.around(tree)
        leaves_tree = self._sides[v] == _OUTSIDE
        levels = self.adjacency.tags[places, 0]
        # Each vertex must see past those of its pairs that lower levels hold.
        _, held = np.unique(u[leaves_tree & (levels < level)], return_counts=True)
        width = 1 + int(held.max(initial=0))
        # An edge of a higher level would do, so nothing longer matters.
        radius = float(self.adjacency.csr.lengths[places[leaves_tree & (levels > level)]].min(initial=np.inf))
        if radius == np.inf and len(tree) > _LARGE_TREE:
            sampled = self._lightest_free_pair(level, tree[:: len(tree) // _SAMPLE], width, radius)
            if sampled is not None:
                radius = sampled.length
        return self._lightest_free_pair(level, tree, width, radius)

    def _lightest_free_pair(self, level: int, slots: np.ndarray, width: int, radius: float) -> _Replacement | None:
        """Among the `width` nearest that some slots have on the other side, the lightest pair of no lower level."""
        found = self.dynamic.nearest(slots, width, radius, self._sides)
        listed = np.nonzero(found.rows != NO_NEIGHBOR)
        u = slots[listed[0]]
        v = found.rows[listed]
        lengths = found.lengths[listed]
        places = self.adjacency.find(u, v)
        is_edge = places >= 0
        levels = np.full(len(u), self.k)
        levels[is_edge] = self.adjacency.tags[places[is_edge], 0]
        order = np.lexsort((np.maximum(u, v), np.minimum(u, v), lengths, levels < level))
        if not len(order) or levels[order[0]] < level:
            return None
        best = order[0]
        return _Replacement(int(u[best]), int(v[best]), float(lengths[best]), int(levels[best]))

    # The steps that keep `adjacency`, `levels` and `_roots` in agreement

    def _reroot(self, level: int, v: int) -> None:
        old_root = rooted_forest.reroot(self.levels[level], v)
        self._roots[level].remove(old_root)
        self._roots[level].add(v)

    def _link(self, level: int, u: int, v: int, length: float) -> None:
        """Add an edge between two trees, by hanging that of u below v."""
        self._reroot(level, u)
        self._roots[level].remove(u)
        self.levels[level].parents[u] = v
        self.levels[level].lengths[u] = length
        self.adjacency.add(u, v, length, level)
        self._new_pairs.longest = max(self._new_pairs.longest, length)

    def _cut(self, level: int, u: int, v: int) -> None:
        """Remove an edge. Its child end becomes a root."""
        parents = self.levels[level].parents
        child = u if parents[u] == v else v
        parents[child] = NO_PARENT
        self._roots[level].add(child)
        self.adjacency.remove(u, v)

    def _new_stamp(self) -> int:
        self._stamp += 1
        return self._stamp
