"""Points that come and go, with a search that follows them.

A point keeps its *slot* for good, and slots rise as ids do, so ties fall as in a fresh build. A deleted point stays
in the index, marked dead. New points wait in a tail that is scanned, and join the index once scanning the tail has
cost as much as indexing would.
"""

from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core.order import insert, precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.kdtree.reach import Reaches
from graphmanifold._search.lists import DELETED, Exclusions, NeighborLists, empty_lists, excluding, is_allowed
from graphmanifold._search.points import Points

_TAIL_PAIRS = 30
"""The pairs that can be scanned in the time that indexing takes for one point."""
_MOST_PAIRS = 64
"""The pairs that one call of `near` may find, for each point. Among many copies it would find a square number."""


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
    def __init__(self, points: Points) -> None:
        self.points = points
        """Every slot that was ever used, for measuring."""
        self.living = len(points)
        self.own_labels = np.arange(len(points), dtype=np.int32)
        """Each living slot's own number, and `DELETED` for the others."""
        self.reach = np.full(len(points), -1.0)
        self._room = points.coordinates
        self._index()

    def __len__(self) -> int:
        return len(self.points)

    def is_alive(self, slots: Any) -> np.ndarray:
        return self.own_labels[slots] != DELETED

    def add(self, new: Points) -> np.ndarray:
        """Give slots to some points. They stay dead until `revive`, so that an updater can take them one by one."""
        first, stop, rows = len(self), len(self) + len(new), new.coordinates
        if sparse.issparse(rows):
            coordinates = self._room = sparse.vstack([self._room, rows], format="csr")
        else:
            self._room = with_capacity(self._room.astype(np.result_type(self._room, rows), copy=False), stop)
            self._room[first:stop], coordinates = rows, self._room[:stop]
        self.points = Points(coordinates, new.metric)
        self.own_labels, self.reach = with_capacity(self.own_labels, stop, DELETED), with_capacity(self.reach, stop, -1)
        return np.arange(first, stop, dtype=np.int32)

    def revive(self, slots: np.ndarray) -> None:
        self.own_labels[slots], self.living = slots, self.living + len(slots)

    def remove(self, slots: np.ndarray) -> None:
        self.own_labels[slots], self.reach[slots], self.living = DELETED, -1, self.living - len(slots)

    def set_reach(self, slots: np.ndarray, lengths: np.ndarray) -> None:
        """How far each of some points looks, for `near`."""
        self.reach[slots] = lengths
        if self._reaches is not None:
            self._reaches.note(slots[slots < self._indexed], self.reach)

    def nearest(
        self, slots: np.ndarray, k: int, radius: float = np.inf, labels: np.ndarray | None = None
    ) -> NeighborLists:
        """The k nearest living points that have another label. Given labels must be `DELETED` at the dead slots."""
        lists = empty_lists(len(slots), k, radius)
        if len(slots):
            queries, tail = self._queries(slots)
            is_grouped, labels = labels is not None and len(slots) > 256, self.own_labels if labels is None else labels
            exclusions = excluding(labels, labels[slots])
            self._search.nearest(queries, exclusions, lists, np.arange(len(slots), dtype=np.int32), is_grouped)
            if tail is not None:
                _offer_block(tail, self._indexed, exclusions, lists)
        return lists

    def near(self, slots: np.ndarray, radius: float | None = None) -> tuple[np.ndarray, ...]:
        """(slot, living other, length) for the pairs within a radius; by default, within the other's own reach."""
        pieces, room, step = [], _MOST_PAIRS * max(len(self), 1000), 2**22 // len(self) + 16
        for start in range(0, len(slots), step):
            *piece, looked_at = self._near(slots[start : start + step], radius)
            if (room := room - looked_at) < 0:
                raise RebuildNeeded
            pieces.append(piece)
        return tuple(map(np.concatenate, zip(*pieces, strict=True)))

    def _near(self, slots: np.ndarray, radius: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        queries, tail = self._queries(slots)
        limits = self.reach if radius is None else np.broadcast_to(radius, len(self))
        if self._reaches is not None:
            u, v = self._reaches.candidates(queries, self.reach, radius)
        else:
            u, v = self._search.candidates(queries, limits[: self._indexed])
        lengths = self.points.metric.pairs(queries, u, self.points.coordinates, v) if len(u) else np.empty(0)
        if tail is not None:
            a, b = np.nonzero(tail <= limits[self._indexed : len(self)])
            u, v, lengths = (np.concatenate(pair) for pair in ((u, a), (v, b + self._indexed), (lengths, tail[a, b])))
        keep = np.flatnonzero((lengths <= limits[v]) & self.is_alive(v) & (slots[u] != v))
        return slots[u[keep]], v[keep].astype(np.int32), lengths[keep], len(u)

    def _queries(self, slots: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """The coordinates of some slots, and their lengths to the tail if there is one."""
        coordinates = self.points.coordinates
        self._scanned += len(slots) * (len(self) - self._indexed)
        if self._scanned > _TAIL_PAIRS * len(self):
            self._index()
        queries = coordinates[slots]
        has_tail = self._indexed < len(self)
        return queries, self.points.metric.block(queries, coordinates[self._indexed :]) if has_tail else None

    def _index(self) -> None:
        self._search: Any = self.points.search
        self._indexed, self._scanned = len(self), 0
        self._reaches = Reaches(self._search, self.reach) if isinstance(self._search, TreeSearch) else None


@kernel
def _offer_block(lengths: np.ndarray, first: int, exclusions: Exclusions, lists: NeighborLists) -> None:
    for query, row in enumerate(lengths):
        rows, best = lists.rows[query], lists.lengths[query]
        for j, length in enumerate(row):
            if length <= best[-1] and precedes(length, first + j, best[-1], rows[-1]):  # noqa: SIM102 (the hot test)
                if is_allowed(exclusions, query, first + j):
                    insert(rows, best, first + j, length)
