"""A snapshot that is made only when somebody reads it.

A change would cost a pass over the whole graph if it made a new snapshot. So it only adds its delta to an *overlay* on
the last snapshot, and the overlay is folded in when the whole graph is read, or when it has grown long.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from graphmanifold._state.delta import Delta
from graphmanifold._state.labels import LabelIndex, LabelTable, plain_index
from graphmanifold._state.overlay import Overlay
from graphmanifold._state.snapshot import Snapshot

MOST_PENDING = 1024
"""The most deltas in an overlay, whose lists of ids a look-up in it scans."""

_FREE_ARCS = 2**14
"""An overlay may hold half as many arcs as its snapshot, and this many more."""


class Version:
    """A snapshot under an overlay of deltas. The graph that it stands for never changes.

    `ids`, `builder`, `next_id` and `revision` are at hand without folding the overlay.
    """

    def __init__(self, base: Snapshot, pending: tuple[Delta, ...] = (), ids: np.ndarray | None = None) -> None:
        latest = pending[-1] if pending else base
        self.ids = base.ids if ids is None else ids
        self.builder: Any = latest.builder
        self.next_id = latest.next_id
        self.revision = base.revision + len(pending)
        self.overlay = Overlay(base, pending)  # one value, so that threads see a whole one
        self.has_edge_properties = base.edge_properties is not None
        """It may stay true for a while after the last one is dropped."""
        self._recent = pending  # unlike the overlay's, these outlive the folding
        self._labels: LabelIndex | None = None  # made by the first look-up, and handed on
        self._pending_arcs = 0
        self._room = self.ids[:0]  # the free end of the buffer that holds `ids`, which one successor may take

    @property
    def base(self) -> Snapshot:
        """This or an earlier snapshot: for what no change alters, such as the metric and the columns."""
        return self.overlay.base

    @property
    def snapshot(self) -> Snapshot:
        """The whole graph. The first read folds the overlay."""
        base, pending = self.overlay
        if pending:
            self.overlay = Overlay(base.after(pending), ())
        return self.overlay.base

    def after(self, delta: Delta) -> Self:
        """The version that one more delta leads to."""
        base, pending = self.overlay
        is_long = len(pending) >= MOST_PENDING or self._pending_arcs > len(base.arcs) / 2 + _FREE_ARCS
        if pending and is_long:
            base, pending = self.snapshot, ()
        ids, room = self._ids_after(delta)
        later = type(self)(base, (*pending, delta), ids)
        later._room = room
        later._pending_arcs = len(delta.targets) + (self._pending_arcs if pending else 0)
        if delta.edge_edit is not None or (pending and self.has_edge_properties):
            later.has_edge_properties = True
        if self._labels is not None:
            later._labels = _labels_after(self._labels, delta)
        return later

    def deltas_since(self, earlier: Self) -> tuple[Delta, ...] | None:
        """The deltas that have led here from an earlier version, or None if some were folded in between."""
        n_older = len(self._recent) - (self.revision - earlier.revision)
        is_known = earlier is self or 0 <= n_older < len(self._recent)
        return self._recent[n_older:] if is_known else None

    def look_up(self, labels: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """For each label, the number of vertices that have it, and the id of one of them or else −1."""
        index = self._labels
        if index is None:
            base, pending = self.overlay
            batches = [delta.added for delta in pending if delta.added is not None]
            unmerged = tuple(LabelTable(batch.ids, batch.properties.index) for batch in batches)
            index = LabelIndex((LabelTable(base.ids, base.labels),), unmerged)
        self._labels = index = index.merged(self.ids)
        return index.look_up(plain_index(labels), self.ids)

    def _ids_after(self, delta: Delta) -> tuple[np.ndarray, np.ndarray]:
        """The living ids, and the room behind them. A sliding window copies none: it moves along the buffer."""
        ids = self.ids
        room = self._room
        self._room = ids[:0]
        if len(delta.removed):
            rows = np.searchsorted(ids, delta.removed)
            are_the_oldest = rows[-1] == len(rows) - 1
            if are_the_oldest:
                ids = ids[len(rows) :]
            else:
                ids, room = np.delete(ids, rows), room[:0]
        if delta.added is not None:
            ids, room = _extended(ids, room, delta.added.ids)
        return ids, room


def _labels_after(index: LabelIndex, delta: Delta) -> LabelIndex | None:
    """An index that nobody has read for a long time is given up, so that it does not grow with a stream."""
    if delta.added is None:
        return index
    if len(index.unmerged) >= MOST_PENDING:
        return None
    return LabelIndex(index.tables, (*index.unmerged, LabelTable(delta.added.ids, delta.added.properties.index)))


def _extended(ids: np.ndarray, room: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ids` and then `new`, and the room that is left behind them. They are copied only when room runs out."""
    size = len(ids) + len(new)
    if len(new) < len(room) and room.base is not None:
        room[: len(new)] = new
        buffer = room.base[-len(ids) - len(room) :]
    else:
        buffer = np.concatenate([ids, new, np.empty(MOST_PENDING, np.int64)])
    return buffer[:size], buffer[size:]
