"""A search among the vertices of a graph, which follows its versions.

While a version only has more deltas over the same snapshot, those are replayed. After a fold, a rollback or a refresh
the points are compared with the snapshot's, which takes one pass as the fold did, and far less than indexing them.
"""

from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix, Table
from graphmanifold._search import Points
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded, with_capacity
from graphmanifold._search.metrics import Coordinates, Minkowski
from graphmanifold._state.delta import Delta
from graphmanifold._state.difference import rows_differ
from graphmanifold._state.snapshot import Snapshot
from graphmanifold._state.version import Version

_MOST_SLOTS_PER_POINT = 1.5
_SPARE_SLOTS = 64
"""Slots are never reused. Starting afresh when a third are deleted, and a few more, keeps memory and time flat."""

_VALUES_PER_COMPARISON = 2**20
_FLOATS = np.dtype(np.float32), np.dtype(np.float64)


class VertexIndex:
    """The points of one version, as `DynamicPoints`, and the id in each slot."""

    def __init__(self, version: Version) -> None:
        base, pending = version.overlay
        n_slots = len(base.ids) + sum(len(delta.added or ()) for delta in pending)
        if is_worn(n_slots, len(version.ids)) or base.is_precomputed or not len(base.ids):
            base, pending = version.snapshot, ()
        points = base.points_for("nearest")
        self.dynamic = DynamicPoints(points)
        self.width = int(cast(Matrix, base.vertices.points).shape[1])
        self._ids = base.ids
        self._base_ids = base.ids
        """A snapshot that has this very array has the points from which `_replayed` leads on."""
        self._replayed: tuple[Delta, ...] = ()
        metric = points.metric
        is_plain = isinstance(metric, Minkowski) and metric.project is None and not sparse.issparse(points.coordinates)
        self._highest_plain_value = metric._highest_value if isinstance(metric, Minkowski) and is_plain else None
        self._replay(version, pending)

    def following(self, version: Version) -> Self:
        """The index of another version of the graph: this one, changed in place, or a new one."""
        base, pending = version.overlay
        if base.is_precomputed or not len(self.dynamic):
            is_same = base.ids is self._base_ids and not any(delta.changes_points for delta in pending)
            if not is_same:
                return type(self)(version)
        try:
            n_replayed = len(self._replayed)
            goes_on = n_replayed <= len(pending) and (not n_replayed or pending[n_replayed - 1] is self._replayed[-1])
            if base.ids is not self._base_ids or not goes_on:
                self._compare(base)
            self._replay(version, pending)
        except RebuildNeeded:
            return type(self)(version)
        return type(self)(version) if is_worn(len(self.dynamic), self.dynamic.n_active) else self

    def takes_as_it_is(self, queries: Any) -> bool:
        """Whether some input is valid, and is already the coordinates that the kernels read."""
        if self._highest_plain_value is None or type(queries) is not np.ndarray or queries.dtype not in _FLOATS:
            return False
        if queries.shape != (1, self.width) or not queries.flags.carray:
            return False
        return float(np.abs(queries).max()) <= self._highest_plain_value

    def nearest(self, queries: Coordinates, k: int, among: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The ids and the lengths of the k nearest. `among` holds at least k rising ids of living vertices."""
        slots, lengths = self.dynamic.nearest_to(queries, k, None if among is None else self._slots(among))
        return self._ids[slots], lengths

    def _slots(self, ids: np.ndarray) -> np.ndarray:
        return self._ids[: len(self.dynamic)].searchsorted(ids).astype(np.int32)

    def _replay(self, version: Version, pending: tuple[Delta, ...]) -> None:
        """Apply those of the deltas that have not been applied."""
        for delta in pending[len(self._replayed) :]:
            if delta.added is not None:
                self._add(delta.added.ids, self._prepared(delta.added.points))
            if delta.moved is not None:
                self.dynamic.relocate(self._slots(delta.moved.ids), self._prepared(delta.moved.points))
            if len(delta.removed):
                self.dynamic.remove(self._slots(delta.removed))
        self._replayed = pending
        self.version = version

    def _prepared(self, values: Matrix | None) -> Points:
        return self.dynamic.points.as_queries(Table(values))

    def _add(self, ids: np.ndarray, new: Points) -> None:
        """Add some rising ids. Those that have a slot from before a comparison get it back."""
        dynamic = self.dynamic
        n_known = int(ids.searchsorted(self._ids[len(dynamic) - 1], "right"))
        if n_known:
            slots = self._slots(ids[:n_known])
            if not np.array_equal(self._ids[slots], ids[:n_known]):
                raise RebuildNeeded
            dynamic.relocate(slots, new.take(slice(n_known)))
            dynamic.activate(slots)
            new = new.take(slice(n_known, None))
        if len(new):
            slots = dynamic.add(new)
            dynamic.activate(slots)
            self._ids = with_capacity(self._ids, len(dynamic))
            self._ids[slots] = ids[n_known:]

    def _compare(self, base: Snapshot) -> None:
        """Come to hold the points of a snapshot, whichever changes lie between."""
        dynamic = self.dynamic
        points = base.points_for("nearest")
        n_known = int(base.ids.searchsorted(self._ids[len(dynamic) - 1], "right"))
        slots = self._slots(base.ids[:n_known])
        if 2 * n_known <= len(base.ids) or not np.array_equal(self._ids[slots], base.ids[:n_known]):
            raise RebuildNeeded
        dynamic.remove(np.flatnonzero(dynamic.is_active(slice(len(dynamic)))))
        moved = _differing_rows(points.coordinates, dynamic.points.coordinates, slots)
        if len(moved):
            dynamic.relocate(slots[moved], points.take(moved))
        dynamic.activate(slots)
        if n_known < len(base.ids):
            self._add(base.ids[n_known:], points.take(slice(n_known, None)))
        self._base_ids = base.ids
        self._replayed = ()


def is_worn(n_slots: int, n_points: int) -> bool:
    """Whether so many slots are those of deleted points that it is time to start afresh."""
    return n_slots > _MOST_SLOTS_PER_POINT * n_points + _SPARE_SLOTS


def _differing_rows(new: Coordinates, old: Coordinates, slots: np.ndarray) -> np.ndarray:
    """Which of the first rows of `new` are not the rows `slots` of `old`."""
    step = len(slots) if sparse.issparse(new) else _VALUES_PER_COMPARISON // new.shape[1] + 1
    differs = np.empty(len(slots), bool)
    for start in range(0, len(slots), step):
        span = slice(start, min(start + step, len(slots)))
        differs[span] = rows_differ(new[span], old[slots[span]])
    return np.flatnonzero(differs)
