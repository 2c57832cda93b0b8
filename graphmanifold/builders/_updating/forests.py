"""The k minimum spanning forests of `KMST`, kept up to date.

A pair that was rejected stays rejected when points are added, so an insert needs only the new point's pairs. A delete
keeps every other edge, though perhaps in an earlier tree, and only has to join the pieces again.
"""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded, with_capacity
from graphmanifold._search.lists import DELETED
from graphmanifold.builders._updating import rooted
from graphmanifold.builders._updating.links import Links
from graphmanifold.builders._updating.updater import slots_of

_MOST_PIECES = 64


class Forests:
    """Each edge is tagged with its tree in `links`, and each tree is also kept rooted, for its paths."""

    def __init__(self, live: DynamicPoints, trees: list[Edges], k: int) -> None:
        n, self.live, self.k = len(live), live, k
        self.links = Links(Arcs.from_edges(n, *map(np.concatenate, zip(*trees, strict=True))))
        for number, tree in enumerate(trees):
            self.links.tags[self.links.find(np.r_[tree.u, tree.v], np.r_[tree.v, tree.u])] = number
        self.trees = [rooted.root(self.links.network, self.links.tags, number) for number in range(k)]
        self.roots = [set(np.flatnonzero(tree.parents < 0).tolist()) for tree in self.trees]
        self.longest = max(float(tree.lengths.max(initial=0)) for tree in trees)
        """No edge is longer. It may be too long."""
        self.marks, self.sides = rooted.empty_marks(n), np.zeros(n, np.int32)

    def update(self, added: np.ndarray, removed: np.ndarray) -> None:
        """Make the change in `live` and here."""
        n = len(self.live)
        self.links.admit(n)
        if n > len(self.sides):
            self.trees = [
                rooted.Rooted(with_capacity(t.parents, n, -1), with_capacity(t.lengths, n)) for t in self.trees
            ]
            self.sides = with_capacity(self.sides, n)
            self.marks = rooted.empty_marks(len(self.sides))
        self.sides[added] = DELETED
        for slot in removed.tolist():
            self._delete(slot)
        for slot in added.tolist():
            self._insert(slot)

    def _insert(self, p: int) -> None:
        """Offer p's k nearest, and then those of its pairs that beat the longest edge on their way in the last tree."""
        own, spans = slots_of(p), len(self.roots[-1]) <= 1
        self.live.revive(own)
        self.sides[p] = 0
        _, others, lengths = self.live.near(own, self.longest if spans else np.inf)
        if len(others) < self.k:
            nearest = Arcs.from_lists(*self.live.nearest(own, self.k))
            others, lengths = nearest.targets.copy(), nearest.lengths.copy()
        for roots in self.roots:
            roots.add(p)
        while len(others):
            is_first = lengths <= np.partition(lengths, place := min(self.k, len(others)) - 1)[place]
            first = np.flatnonzero(is_first)
            first = first[np.lexsort((others[first], lengths[first]))][: 4 * self.k]
            for other, length in zip(others[first].tolist(), lengths[first].tolist(), strict=True):
                self._offer(p, other, length)
            self._reroot(self.k - 1, p)
            keep = rooted.beats_way(self.trees[-1], p, others, lengths, self.marks)
            keep[first] = False
            others, lengths = others[keep], lengths[keep]

    def _offer(self, u: int, v: int, length: float) -> None:
        """An edge closes a cycle in the first tree. The cycle's last edge passes on to the next tree, and so on."""
        for number, tree in enumerate(self.trees):
            child = rooted.last_on_way(tree, u, v, length, self.marks)
            if child == rooted.APART:
                return self._link(number, u, v, length)
            if child != rooted.ITSELF:
                evicted = child, int(tree.parents[child]), float(tree.lengths[child])
                self._cut(number, *evicted[:2])
                self._link(number, u, v, length)
                u, v, length = evicted

    def _delete(self, q: int) -> None:
        own = slots_of(q)
        self.live.remove(own)
        self.sides[q] = DELETED
        _, others, places = self.links.around(own)
        if len(others) > self.k * _MOST_PIECES:
            raise RebuildNeeded
        for other, number in zip(others.tolist(), self.links.tags[places, 0].tolist(), strict=True):
            self._cut(number, q, other)
        for number, roots in enumerate(self.roots):
            roots.remove(q)
            if len(roots) > _MOST_PIECES:
                raise RebuildNeeded
            alone: set[int] = set()  # pieces that have no pair left
            while len(seeds := slots_of(*sorted(roots - alone))) > 1:
                piece = rooted.smallest_piece(self.links.network, self.links.tags, number, seeds, self.marks)
                if not self._join(number, piece):
                    alone.add(int(piece[0]))

    def _join(self, number: int, piece: np.ndarray) -> bool:
        """Link a piece by its first pair that no earlier tree holds. A later tree that holds it must give it up."""
        self.sides[piece] = 1
        u, v, places = self.links.around(piece)
        is_out, tags = self.sides[v] == 0, self.links.tags[places, 0]
        taken = u[is_out & (tags < number)]
        width = 1 + int(np.unique(taken, return_counts=True)[1].max(initial=0))
        radius = float(self.links.network.lengths[places[is_out & (tags > number)]].min(initial=np.inf))
        best = None
        for slots in [piece[:: len(piece) // 64], piece] if radius == np.inf and len(piece) > 256 else [piece]:
            found = self.live.nearest(slots, width, radius, self.sides)
            listed = np.nonzero(found.rows != NO_NEIGHBOR)
            u, v, lengths = slots[listed[0]], found.rows[listed], found.lengths[listed]
            places = self.links.find(u, v)
            tags = np.where(places < 0, self.k, self.links.tags[places, 0] if len(self.links.tags) else 0)
            order = np.lexsort((np.maximum(u, v), np.minimum(u, v), lengths, tags < number))
            if len(order) and tags[first := order[0]] > number:
                best, radius = (int(tags[first]), int(u[first]), int(v[first])), float(lengths[first])
        self.sides[piece] = 0
        if best is not None:
            if best[0] < self.k:
                self._cut(*best)
            self._link(number, *best[1:], radius)
        return best is not None

    def _reroot(self, number: int, v: int) -> None:
        self.roots[number].remove(rooted.reroot(self.trees[number], v))
        self.roots[number].add(v)

    def _link(self, number: int, u: int, v: int, length: float) -> None:
        self._reroot(number, u)
        self.roots[number].remove(u)
        self.trees[number].parents[u], self.trees[number].lengths[u] = v, length
        self.links.add(u, v, length, number)
        self.longest = max(self.longest, length)

    def _cut(self, number: int, u: int, v: int) -> None:
        child = u if self.trees[number].parents[u] == v else v
        self.trees[number].parents[child] = -1
        self.roots[number].add(child)
        self.links.remove(u, v)
