"""The graph of the distinct points of a stream, which the builder's updater carries from one fit to the next."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.difference import positions_in
from graphmanifold._search import Points
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded
from graphmanifold.builders import Builder
from graphmanifold.builders._updating.updater import Updater
from graphmanifold.builders.base import run_builder, updater_of

_MOST_SLOTS_PER_POINT = 1.5
"""Slots are never reused, so the updater is made anew when a third are those of deleted points."""
_FEWEST_POINTS = 64
"""Fewer are built anew, which is cheaper than to keep an updater."""


class DistinctGraph:
    """The arcs that a builder draws on the distinct points. `rows` gives the distinct point of each of the `ids`.

    A distinct point keeps its slot for as long as one of its copies lives. When its first copy goes, its row may pass
    others. Rows decide between equal lengths, so a graph that has any is then built anew.
    """

    def __init__(self, builder: Builder, ids: np.ndarray, rows: np.ndarray, points: Points) -> None:
        self.arcs = run_builder(builder, points)
        self._description = type(builder), repr(builder)
        self._ids = ids
        self._rows = rows
        self._points = points
        self._slots = np.arange(len(points), dtype=np.int32)
        self._updating: tuple[Updater, DynamicPoints] | None = None

    def follow(self, builder: Builder, ids: np.ndarray, rows: np.ndarray, kept: np.ndarray, points: Points) -> bool:
        """Change to the graph of other points, whose first copies are `kept`. After False, this graph is of no use."""
        kind = updater_of(builder)
        if kind is None or (type(builder), repr(builder)) != self._description:
            return False
        last_positions = positions_in(ids[kept], self._ids)
        stayed = np.flatnonzero(last_positions >= 0)
        added = np.flatnonzero(last_positions < 0)
        last_rows = self._rows[last_positions[stayed]]
        n_changes = len(added) + len(self._points) - len(stayed)
        if len(stayed) < _FEWEST_POINTS or n_changes > max(kind.largest_batch_share * len(points), 1):
            return False
        if not self._are_the_same(last_rows, points, stayed):
            return False
        is_reordered = bool(np.any(np.diff(self._slots[last_rows]) < 0)) or np.any(added < stayed[-1])
        if is_reordered and _has_ties(self.arcs):
            return False

        try:
            if self._updating is None or len(self._updating[1]) > _MOST_SLOTS_PER_POINT * len(points):
                dynamic = DynamicPoints(self._points)
                self._updating = kind(builder, dynamic, self.arcs), dynamic
                self._slots = np.arange(len(self._points), dtype=np.int32)
            updater, dynamic = self._updating
            slots = np.empty(len(points), np.int32)
            slots[stayed] = self._slots[last_rows]
            if len(added):
                slots[added] = dynamic.add(points.take(added))
            updater.update(slots[added], np.sort(np.delete(self._slots, last_rows)))
        except RebuildNeeded:
            return False
        in_slots = updater.arcs_of(slots)
        row_of_slot = np.empty(len(dynamic), np.int32)
        row_of_slot[slots] = np.arange(len(slots))
        self.arcs = Arcs._unchecked(in_slots.offsets, row_of_slot[in_slots.targets], in_slots.lengths)
        self._ids = ids
        self._rows = rows
        self._points = points
        self._slots = slots
        return not (is_reordered and _has_ties(self.arcs))

    def _are_the_same(self, last_rows: np.ndarray, points: Points, rows: np.ndarray) -> bool:
        """Whether the same ids still name the same points. They may have moved, or be those of another graph."""
        last = self._points
        if type(points.coordinates) is not type(last.coordinates) or "precomputed" in last.metric.names:
            return False
        if points.coordinates.shape[1] != last.coordinates.shape[1] or points.metric.names != last.metric.names:
            return False
        if last.lengths(rows, last_rows, points).any():
            return False
        # The metric's parameters may differ as well.
        return np.array_equal(last.lengths(last_rows[0], last_rows[:8]), points.lengths(rows[0], rows[:8]))


def _has_ties(arcs: Arcs) -> bool:
    """Whether two arcs out of one row are equally long, as they often are in data on a grid."""
    is_equal = arcs.lengths[1:] == arcs.lengths[:-1]
    equal = np.flatnonzero(is_equal)
    return bool(np.any(np.isin(equal + 1, arcs.offsets, invert=True)))
