"""Points that come, go and move, with a search that follows them.

A point keeps its *slot* for good, and slots rise as ids do, so ties fall as in a fresh build. A deleted point stays
in the index under the label `DELETED`. New and moved points wait in a *tail* that is scanned, and join the index once
the tail has cost as much as indexing would. That is the usual amortisation by global rebuilding (Overmars, 1983).
"""

from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core.order import NO_NEIGHBOR, insert, precedes
from graphmanifold._costs.search import TAIL_PAIRS_PER_POINT
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.kdtree.occlusion import Occluders, are_occluded, unoccluded_rows
from graphmanifold._search.kdtree.reverse import ReverseSearch
from graphmanifold._search.lists import (
    DELETED,
    OUTSIDE,
    Exclusions,
    NeighborLists,
    Pairs,
    empty_lists,
    excluding,
    is_allowed,
)
from graphmanifold._search.metrics import Coordinates, Minkowski
from graphmanifold._search.overlay import OverlaidRows
from graphmanifold._search.points import Points

_MOST_PAIRS_PER_POINT = 64
"""The pairs that one call of `near` may find, for each point. Among many copies it would find a square number."""
_FEW_QUERIES = 256
"""For so few queries, it does not pay to label the nodes of a tree."""
_NO_REACH = -1.0
"""The reach of a point that sees nothing, not even its copies."""

_MOST_COPIED_VALUES = 2**22
_MOST_COPIED_COLUMNS = 64
"""Coordinates that exceed both of these are overlaid, and not copied. Reading them then takes a little longer."""
_PAIRS_PER_OVERLAID_ROW = 4
"""Each change copies the overlay, and a row of it takes as long as this many lengths."""
_SCANNED_SHARE = 16
"""Chosen slots are searched by themselves if they are at most one in this many, and otherwise through the index."""

_NO_SLOTS = np.empty(0, np.int32)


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

    _indexed: Points
    """The points as they were when `_search`, the index, was made."""
    _search: Any
    _reverse: ReverseSearch | None
    _tail: np.ndarray
    """The rising slots that the index lacks, or has in their old place."""
    _moved: np.ndarray
    """Those of the tail that the index has."""
    _tail_coordinates: Coordinates | None
    _tail_cost: int
    """The work that the tail has caused, in lengths."""

    def __init__(self, points: Points) -> None:
        n = len(points)
        self.points = points
        """Every slot that was ever used, for measuring."""
        self.n_active = n
        """The number of slots that are alive."""
        self.own_labels = np.arange(n, dtype=np.int32)
        """Each living slot's own number, and `DELETED` for the others."""
        self.reach = np.full(n, _NO_REACH)
        """The radius that each point has in `near`."""
        self._last_slots = np.full(n, NO_NEIGHBOR, np.int32)
        """The highest slot that each point sees at just its reach."""
        self._n_slots = n
        self._buffer: np.ndarray | None = None
        """Our own copy of the coordinates, with room to spare. Those of the first `points` are not ours to change."""
        self._index()

    def __len__(self) -> int:
        return self._n_slots

    @property
    def has_tree(self) -> bool:
        """Whether the index is a kd-tree of the coordinates, which `unoccluded` needs."""
        return isinstance(self._search, TreeSearch)

    def is_index_due(self, n_queries: int) -> bool:
        """Whether a search of so many queries would make the index anew first."""
        return self._tail_cost + n_queries * len(self._tail) > TAIL_PAIRS_PER_POINT * self._n_slots

    def is_active(self, slots: Any) -> np.ndarray:
        """Whether each of some slots holds a point of the graph."""
        return self.own_labels[slots] != DELETED

    # Changes

    def add(self, new: Points) -> np.ndarray:
        """Give slots to some points. They stay dead until `activate`, so that an updater can take them one by one."""
        first = self._n_slots
        stop = first + len(new)
        slots = np.arange(first, stop, dtype=np.int32)
        self._write(slots, new.coordinates, stop)
        self._n_slots = stop
        self._tail = np.concatenate([self._tail, slots])
        if stop > len(self.own_labels):
            self.own_labels = with_capacity(self.own_labels, stop, DELETED)
            self.reach = with_capacity(self.reach, stop, _NO_REACH)
            self._last_slots = with_capacity(self._last_slots, stop)
        return slots

    def relocate(self, slots: np.ndarray, new: Points) -> None:
        """Give other coordinates to some distinct slots. That neither revives nor removes them."""
        self._write(slots, new.coordinates, self._n_slots)
        self._tail = np.union1d(self._tail, slots).astype(np.int32)
        self._moved = self._tail[self._tail < len(self._indexed)]

    def activate(self, slots: np.ndarray) -> None:
        """Let searches find some slots that are dead."""
        self.own_labels[slots] = slots
        self.n_active += len(slots)

    def remove(self, slots: np.ndarray) -> None:
        """Hide some living slots from all searches."""
        self.own_labels[slots] = DELETED
        self.reach[slots] = _NO_REACH
        self.n_active -= len(slots)

    def set_radii(self, slots: np.ndarray, lengths: np.ndarray, last_slots: Any = NO_NEIGHBOR) -> None:
        """Set the radius that each of some points has in `near`, and the highest slot that it must see just there."""
        self.reach[slots] = lengths
        self._last_slots[slots] = last_slots
        if self._reverse is not None:
            self._reverse.update(slots[slots < len(self._indexed)], self.reach, self._last_slots)

    def _write(self, slots: np.ndarray, values: Coordinates, size: int) -> None:
        """Put values into some slots, of which there are then `size`."""
        if not len(slots):
            return
        old = self.points.coordinates
        coordinates: Coordinates
        if self._buffer is None and sparse.issparse(old):
            coordinates = _with_sparse_rows(old, slots, values, size)
        elif self._buffer is None and old.size > _MOST_COPIED_VALUES and old.shape[1] > _MOST_COPIED_COLUMNS:
            coordinates = OverlaidRows.over(old, slots, values[:])
            self._tail_cost += _PAIRS_PER_OVERLAID_ROW * len(coordinates.rows)
        else:
            if self._buffer is None:
                self._buffer = with_capacity(old[:], size + 1)
            if values.dtype != self._buffer.dtype:
                self._buffer = self._buffer.astype(np.result_type(self._buffer.dtype, values.dtype), copy=False)
            self._buffer = with_capacity(self._buffer, size)
            self._buffer[slots] = values[:]
            coordinates = self._buffer[:size]
        self.points = Points._from_coordinates(coordinates, self.points.metric)
        self._tail_coordinates = None

    # Searches

    def lengths(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """As those of `points`, for two int32 vectors of slots that need no check."""
        return self.points._measure(self.points, u, v)

    def nearest(
        self, slots: np.ndarray, k: int, radius: float = np.inf, labels: np.ndarray | None = None
    ) -> NeighborLists:
        """The k nearest living points that have another label. Given labels must be `DELETED` at the dead slots."""
        lists = empty_lists(len(slots), k, radius)
        if len(slots):
            is_grouped = labels is not None and len(slots) > _FEW_QUERIES
            if labels is None:
                labels = self.own_labels
            self._fill(lists, self.points.coordinates[slots], excluding(labels, labels[slots]), is_grouped)
        return lists

    def nearest_to(self, queries: Coordinates, k: int, among: np.ndarray | None = None) -> NeighborLists:
        """The k nearest living points to each of some other rows; if `among` is given, of those rising slots only."""
        n_queries = queries.shape[0]
        lists = NeighborLists(np.empty((n_queries, k), np.int32), np.empty((n_queries, k)))
        if not lists.rows.size:
            return lists
        own = np.empty(n_queries, np.int32)
        own.fill(OUTSIDE)  # quicker than `np.full`, which counts for a single query
        lists.rows.fill(NO_NEIGHBOR)
        lists.lengths.fill(np.inf)
        if among is None:
            self._fill(lists, queries, excluding(self.own_labels, own), is_grouped=False)
        elif len(among) > self._n_slots / _SCANNED_SHARE:
            labels = np.full(self._n_slots, DELETED, np.int32)
            labels[among] = 0
            self._fill(lists, queries, excluding(labels, own), is_grouped=n_queries > _FEW_QUERIES)
        elif n_queries > TAIL_PAIRS_PER_POINT:
            found = self.points.take(among).nearest_to(Points._from_coordinates(queries, self.points.metric), k)
            return NeighborLists(among[found.rows], found.lengths)
        else:
            block = self.points.metric.block(queries, self.points.coordinates[among])
            _offer_block(block, among, excluding(self.own_labels, own), lists)
        return lists

    def near(self, slots: np.ndarray, radius: float | None = None) -> Pairs:
        """(slot, living other, length) for the pairs within a radius; by default, within the other's own reach."""
        room = _MOST_PAIRS_PER_POINT * max(self._n_slots, 1000)
        step = 2**22 // self._n_slots + 16
        pieces = []
        for start in range(0, len(slots), step):
            pairs = self._near(slots[start : start + step], self.reach if radius is None else radius, room)
            if pairs is None:
                raise RebuildNeeded
            room -= len(pairs.sources)
            pieces.append(pairs)
        return pieces[0] if len(pieces) == 1 else Pairs.joined([Pairs.empty(0), *pieces])

    def few_near(self, slot: int, radius: float, most: int) -> Pairs | None:
        """As `near` for one slot, but None if the index offers more than `most` pairs. That is known early."""
        return self._near(np.array([slot], np.int32), radius, most)

    def reaching(self, slot: int, radii: np.ndarray) -> Pairs:
        """As `near` for one slot, with a radius for each other slot. It is for an index that is no tree."""
        pairs = self._near(np.array([slot], np.int32), radii, self._n_slots)
        assert pairs is not None
        return pairs

    def unoccluded(self, slot: int, occluders: np.ndarray, needed: int, radius: float, most: int) -> Pairs | None:
        """At least the pairs of a slot within a radius, but for those whose end is nearer to `needed` occluders.

        Nearer means that the pair with the occluder comes first in the order of pairs. The pairs with the occluders
        themselves may be left out. The result is None if the index offers more than `most` pairs.
        """
        search = self._search
        assert isinstance(search, TreeSearch)
        coordinates = self.points.coordinates
        query = coordinates[np.array([slot])]
        around = Occluders.of(search.norm, query, coordinates[occluders], needed)
        # A copy is just as near to every point, and wins the tie if it has the lower slot.
        is_earlier_copy = (around.points == around.query).all(axis=1) & (occluders < slot)
        around = around._replace(needed=needed - int(is_earlier_copy.sum()))
        if around.needed <= 0:
            return Pairs.empty(0)
        exclusions = self._hiding_moved(excluding(self.own_labels, np.array([slot])))
        indexed = unoccluded_rows(search, around, exclusions, radius, most)
        if len(indexed) > most:
            return None
        tail = self._tail[self.is_active(self._tail) & (self._tail != slot)]
        self._tail_cost += len(self._tail)
        others = np.concatenate([indexed, tail[~are_occluded(search.norm, around, coordinates[tail])]])
        u = np.zeros(len(others), np.int32)
        return Pairs(u + np.int32(slot), others, self.points.metric.pairs(query, u, coordinates, others))

    def _fill(self, lists: NeighborLists, queries: Coordinates, exclusions: Exclusions, is_grouped: bool) -> None:
        n_queries = len(lists.rows)
        tail_lengths = self._lengths_to_tail(queries, n_queries)
        order = np.arange(n_queries, dtype=np.int32)
        self._search.nearest(queries, self._hiding_moved(exclusions), lists, order, is_grouped)
        if tail_lengths is not None:
            _offer_block(tail_lengths, self._tail, exclusions, lists)

    def _near(self, slots: np.ndarray, radii: Any, most: int) -> Pairs | None:
        """The pairs within one radius, or within that of the other slot. None if the index offers more than `most`."""
        queries = self.points.coordinates[slots]
        tail_lengths = self._lengths_to_tail(queries, len(slots))
        is_shared = not isinstance(radii, np.ndarray)
        if isinstance(self._search, TreeSearch) and (is_shared or radii is self.reach):
            if self._reverse is None:
                self._reverse = ReverseSearch(self._search, self.reach, self._last_slots)
            u, v = self._reverse.candidates(queries, slots, self.reach, radii if is_shared else None, most)
        elif isinstance(self._search, TreeSearch):  # it has just taken the place of another index
            u, v = np.indices((len(slots), len(self._indexed)), np.int32).reshape(2, -1)
        else:
            n_indexed = len(self._indexed)
            u, v = self._search.candidates(queries, np.full(n_indexed, radii) if is_shared else radii[:n_indexed])
        if len(u) > most:
            return None
        lengths = self.points.metric.pairs(queries, u, self._indexed.coordinates, v) if len(u) else np.empty(0)
        if len(self._moved):
            lengths[np.isin(v, self._moved)] = np.nan
        if tail_lengths is not None:
            rows, columns = (tail_lengths <= (radii if is_shared else radii[self._tail])).nonzero()
            u = np.concatenate([u, rows])
            v = np.concatenate([v, self._tail[columns]])
            lengths = np.concatenate([lengths, tail_lengths[rows, columns]])
        sources = slots[u]
        is_kept = (lengths <= (radii if is_shared else radii[v])) & (self.own_labels[v] != DELETED) & (sources != v)
        return Pairs(sources[is_kept], v[is_kept], lengths[is_kept])

    # The index and the tail

    def _hiding_moved(self, exclusions: Exclusions) -> Exclusions:
        """The index has the moved points where they were, so it must pass over them."""
        if not len(self._moved):
            return exclusions
        return exclusions._replace(stop=exclusions.start + len(self._moved), rows=self._moved)

    def _lengths_to_tail(self, queries: Coordinates, n_queries: int) -> np.ndarray | None:
        """The lengths from some queries to the tail, if there is one. It may index anew first."""
        if len(self._tail) and self.is_index_due(n_queries):
            self._index()
        if not len(self._tail):
            return None
        self._tail_cost += n_queries * len(self._tail)
        if self._tail_coordinates is None:
            tail = self.points.coordinates[self._tail]
            is_read_by_column = isinstance(self.points.metric, Minkowski) and isinstance(tail, np.ndarray)
            self._tail_coordinates = np.asfortranarray(tail) if is_read_by_column else tail
        return self.points.metric.block(queries, self._tail_coordinates)

    def _index(self) -> None:
        """Index all slots, which empties the tail."""
        if isinstance(self.points.coordinates, OverlaidRows):
            self.points = Points._from_coordinates(self.points.coordinates[:], self.points.metric)
        self._search = self.points._search if self._n_slots else None
        self._indexed = self.points
        self._reverse = None
        self._tail = _NO_SLOTS
        self._moved = _NO_SLOTS
        self._tail_coordinates = None
        self._tail_cost = 0


def _with_sparse_rows(old: sparse.csr_array, rows: np.ndarray, values: sparse.csr_array, size: int) -> sparse.csr_array:
    """A sparse matrix of `size` rows, with new values in some."""
    stacked = sparse.vstack([old, values], format="csr")
    if stacked.shape[0] == size:
        return stacked
    sources = np.arange(size)
    sources[rows] = np.arange(old.shape[0], stacked.shape[0])
    return stacked[sources]


@kernel
def _offer_block(block: np.ndarray, slots: np.ndarray, exclusions: Exclusions, lists: NeighborLists) -> None:
    """Merge into each list some slots, whose lengths are a row of `block`."""
    for query, offered in enumerate(block):
        rows, lengths = lists.rows[query], lists.lengths[query]
        for j, length in enumerate(offered):
            if length > lengths[-1]:  # nearly always
                continue
            if precedes(length, slots[j], lengths[-1], rows[-1]) and is_allowed(exclusions, query, slots[j]):
                insert(rows, lengths, slots[j], length)
