"""Points that come and go, with a search that follows them.

A point keeps its *slot* for good, and slots rise as ids do, so ties fall as in a fresh build. A deleted point stays
in the index under the label `DELETED`. New points wait in a *tail* that is scanned, and join the index once scanning
the tail has cost as much as indexing would. That is the usual amortisation by global rebuilding (Overmars, 1983).
"""

from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core.order import insert, precedes
from graphmanifold._costs.search import TAIL_PAIRS_PER_POINT
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.kdtree.reverse import ReverseSearch
from graphmanifold._search.lists import DELETED, Exclusions, NeighborLists, Pairs, empty_lists, excluding, is_allowed
from graphmanifold._search.points import Points

_MOST_PAIRS_PER_POINT = 64
"""The pairs that one call of `near` may find, for each point. Among many copies it would find a square number."""
_FEW_QUERIES = 256
"""For so few queries, it does not pay to label the nodes of a tree."""
_NO_REACH = -1.0
"""The reach of a point that sees nothing, not even its copies."""


class RebuildNeeded(Exception):
    """This change is better made by a rebuild. The updater that met it is spent."""


def with_capacity(array: np.ndarray, size: int, fill: Any = 0) -> np.ndarray:
    """The array itself if it has `size` rows, or else a longer copy with some to spare."""
    if size <= len(array):
        return array
    longer = np.full((size + size // 4 + 16, *array.shape[1:]), fill, array.dtype)
    longer[: len(array)] = array
    return longer


class DynamicPoints:
    """Points in slots, of which some are alive. Its length is the number of slots."""

    def __init__(self, points: Points) -> None:
        self.points = points
        """Every slot that was ever used, for measuring."""
        self.n_active = len(points)
        """The number of slots that are alive."""
        self.own_labels = np.arange(len(points), dtype=np.int32)
        """Each living slot's own number, and `DELETED` for the others."""
        self.reach = np.full(len(points), _NO_REACH)
        """The radius that each point has in `near`."""
        self._buffer = points.coordinates
        self._index()

    def __len__(self) -> int:
        return len(self.points)

    def is_active(self, slots: Any) -> np.ndarray:
        """Whether each of some slots holds a point of the graph."""
        return self.own_labels[slots] != DELETED

    def add(self, new: Points) -> np.ndarray:
        """Give slots to some points. They stay dead until `activate`, so that an updater can take them one by one."""
        first = len(self)
        stop = first + len(new)
        if sparse.issparse(new.coordinates):
            self._buffer = sparse.vstack([self._buffer, new.coordinates], format="csr")
            coordinates = self._buffer
        else:
            dtype = np.result_type(self._buffer, new.coordinates)
            self._buffer = with_capacity(self._buffer.astype(dtype, copy=False), stop)
            self._buffer[first:stop] = new.coordinates
            coordinates = self._buffer[:stop]
        self.points = Points._from_coordinates(coordinates, new.metric)
        self.own_labels = with_capacity(self.own_labels, stop, DELETED)
        self.reach = with_capacity(self.reach, stop, _NO_REACH)
        return np.arange(first, stop, dtype=np.int32)

    def activate(self, slots: np.ndarray) -> None:
        """Let searches find some slots that are dead."""
        self.own_labels[slots] = slots
        self.n_active += len(slots)

    def remove(self, slots: np.ndarray) -> None:
        """Hide some living slots from all searches."""
        self.own_labels[slots] = DELETED
        self.reach[slots] = _NO_REACH
        self.n_active -= len(slots)

    def set_radii(self, slots: np.ndarray, lengths: np.ndarray) -> None:
        """Set the radius that each of some points has in `near`."""
        self.reach[slots] = lengths
        if self._reverse is not None:
            self._reverse.update(slots[slots < self._n_indexed], self.reach)

    def nearest(
        self, slots: np.ndarray, k: int, radius: float = np.inf, labels: np.ndarray | None = None
    ) -> NeighborLists:
        """The k nearest living points that have another label. Given labels must be `DELETED` at the dead slots."""
        lists = empty_lists(len(slots), k, radius)
        if not len(slots):
            return lists
        queries, tail_lengths = self._prepare(slots)
        is_grouped = labels is not None and len(slots) > _FEW_QUERIES
        if labels is None:
            labels = self.own_labels
        exclusions = excluding(labels, labels[slots])
        self._search.nearest(queries, exclusions, lists, np.arange(len(slots), dtype=np.int32), is_grouped)
        if tail_lengths is not None:
            _offer_block(tail_lengths, self._n_indexed, exclusions, lists)
        return lists

    def near(self, slots: np.ndarray, radius: float | None = None) -> Pairs:
        """(slot, living other, length) for the pairs within a radius; by default, within the other's own reach."""
        room = _MOST_PAIRS_PER_POINT * max(len(self), 1000)
        step = 2**22 // len(self) + 16
        pieces = [Pairs.empty(0)]
        for start in range(0, len(slots), step):
            batch = slots[start : start + step]
            radii = self.reach if radius is None else np.broadcast_to(radius, len(self))
            u, v, lengths = self._candidates(batch, radii, radius)
            room -= len(u)
            if room < 0:
                raise RebuildNeeded
            kept = np.flatnonzero((lengths <= radii[v]) & self.is_active(v) & (batch[u] != v))
            pieces.append(Pairs(batch[u[kept]], v[kept].astype(np.int32), lengths[kept]))
        return Pairs.joined(pieces)

    def _candidates(self, slots: np.ndarray, radii: np.ndarray, shared_radius: float | None) -> Pairs:
        """(place in `slots`, other, length) for at least the pairs within the other's radius."""
        queries, tail_lengths = self._prepare(slots)
        if self._reverse is not None:
            u, v = self._reverse.candidates(queries, self.reach, shared_radius)
        else:
            u, v = self._search.candidates(queries, radii[: self._n_indexed])
        lengths = self.points.metric.pairs(queries, u, self.points.coordinates, v) if len(u) else np.empty(0)
        indexed = Pairs(u, v, lengths)
        if tail_lengths is None:
            return indexed
        u, v = np.nonzero(tail_lengths <= radii[self._n_indexed : len(self)])
        return Pairs.joined([indexed, Pairs(u, v + self._n_indexed, tail_lengths[u, v])])

    def _prepare(self, slots: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """The coordinates of some slots, and their lengths to the tail if there is one. It may index anew first."""
        self._tail_pairs_scanned += len(slots) * (len(self) - self._n_indexed)
        if self._tail_pairs_scanned > TAIL_PAIRS_PER_POINT * len(self):
            self._index()
        queries = self.points.coordinates[slots]
        if self._n_indexed == len(self):
            return queries, None
        tail = self.points.coordinates[self._n_indexed :]
        return queries, self.points.metric.block(queries, tail)

    def _index(self) -> None:
        """Index all slots, which empties the tail."""
        self._search: Any = self.points._search
        self._n_indexed = len(self)
        self._tail_pairs_scanned = 0
        self._reverse = ReverseSearch(self._search, self.reach) if isinstance(self._search, TreeSearch) else None


@kernel
def _offer_block(block: np.ndarray, first: int, exclusions: Exclusions, lists: NeighborLists) -> None:
    """Merge into each list the slots from `first` on, whose lengths are a row of `block`."""
    for query, offered in enumerate(block):
        rows, lengths = lists.rows[query], lists.lengths[query]
        for j, length in enumerate(offered):
            if length > lengths[-1]:  # nearly always
                continue
            if precedes(length, first + j, lengths[-1], rows[-1]) and is_allowed(exclusions, query, first + j):
                insert(rows, lengths, first + j, length)
