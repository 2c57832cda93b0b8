"""A snapshot that is made only when somebody reads it.

A change would cost a pass over the whole graph if it made a new snapshot. So it only adds its delta to an *overlay* on
the last snapshot, and the overlay is folded in when the whole graph is read, or when it has grown long.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from graphmanifold._state.delta import Delta
from graphmanifold._state.snapshot import Snapshot

MOST_PENDING = 1024
"""The most deltas in an overlay, which `edges_at` reads whole."""

_FREE_ARCS = 2**14
"""An overlay may hold half as many arcs as its snapshot, and this many more."""


class _Layers(NamedTuple):
    base: Snapshot
    pending: tuple[Delta, ...]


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
        self._layers = _Layers(base, pending)  # one value, so that threads see a whole one
        self._pending_arcs = 0
        self._room = self.ids[:0]  # the free end of the buffer that holds `ids`, which one successor may take

    @property
    def base(self) -> Snapshot:
        """This or an earlier snapshot: for what no change alters, such as the metric and the columns."""
        return self._layers.base

    @property
    def snapshot(self) -> Snapshot:
        """The whole graph. The first read folds the overlay."""
        base, pending = self._layers
        if pending:
            self._layers = _Layers(base.after(pending), ())
        return self._layers.base

    def after(self, delta: Delta) -> Self:
        """The version that one more delta leads to."""
        base, pending = self._layers
        is_long = len(pending) >= MOST_PENDING or self._pending_arcs > len(base.arcs) / 2 + _FREE_ARCS
        if pending and is_long:
            base, pending = self.snapshot, ()
        ids, room = self._ids_after(delta)
        later = type(self)(base, (*pending, delta), ids)
        later._room = room
        later._pending_arcs = len(delta.targets) + (self._pending_arcs if pending else 0)
        return later

    def edges_at(self, id: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising ids at the other end of a living vertex's edges, and their lengths. The overlay is not folded."""
        base, pending = self._layers
        edges = base.arcs.undirected
        row = int(np.searchsorted(base.ids, id))
        span = slice(*edges.indptr[row : row + 2]) if row < len(base.ids) else slice(0)
        rows = edges.indices[span]
        lengths = edges.data[span]
        if not pending:
            return base.ids[rows], lengths
        rewired = _joined(pending, "rewired")
        # An old arc stands unless its source was rewired.
        here = np.full(len(rows), row)
        stands = base.arcs.has(rows, here) & ~np.isin(base.ids[rows], rewired)
        if id not in rewired:
            stands |= base.arcs.has(here, rows)
        new_ends, new_lengths = _overlay_edges_at(id, pending, rewired)
        ends, first = np.unique(np.concatenate([base.ids[rows[stands]], new_ends]), return_index=True)
        lengths = np.concatenate([lengths[stands], new_lengths])[first]
        is_alive = ~np.isin(ends, _joined(pending, "removed"))
        return ends[is_alive], lengths[is_alive]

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


def _joined(deltas: tuple[Delta, ...], name: str) -> np.ndarray:
    return np.concatenate([getattr(delta, name) for delta in deltas])


def _overlay_edges_at(id: int, pending: tuple[Delta, ...], rewired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other end and the length of each arc of the overlay that touches `id` and is in its source's last list."""
    targets = _joined(pending, "targets")
    list_of_arc = np.repeat(np.arange(len(rewired)), _joined(pending, "sizes"))
    sources = rewired[list_of_arc]
    touching = np.flatnonzero((targets == id) | (sources == id))
    lists = np.flatnonzero(np.isin(rewired, sources[touching]))
    last_list = dict(zip(rewired[lists].tolist(), lists.tolist(), strict=True))
    touching = touching[np.isin(list_of_arc[touching], list(last_list.values()))]
    ends = np.where(sources[touching] == id, targets[touching], sources[touching])
    return ends, _joined(pending, "lengths")[touching]


def _extended(ids: np.ndarray, room: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ids` and then `new`, and the room that is left behind them. They are copied only when room runs out."""
    size = len(ids) + len(new)
    if len(new) < len(room) and room.base is not None:
        room[: len(new)] = new
        buffer = room.base[-len(ids) - len(room) :]
    else:
        buffer = np.concatenate([ids, new, np.empty(MOST_PENDING, np.int64)])
    return buffer[:size], buffer[size:]
