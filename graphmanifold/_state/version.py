"""A graph at one moment, as a snapshot under an overlay of deltas."""

from typing import Any, Self

import numpy as np

from graphmanifold._state.snapshot import Delta, Snapshot

MOST_PENDING = 1024


class Version:
    """What it stands for never changes. The overlay is folded in when the whole graph is read, or has grown long.

    `ids` and `builder` are at hand without that, so a run of changes never pays for the arcs that it leaves alone.
    """

    def __init__(self, base: Snapshot, pending: tuple[Delta, ...] = (), ids: np.ndarray | None = None) -> None:
        self._layers = base, pending
        self.ids = base.vertices.ids if ids is None else ids
        self.builder: Any = (pending[-1] if pending else base).builder
        self.next_id = (pending[-1] if pending else base).next_id
        self._pending_arcs = 0
        self._room = self.ids[:0]  # the free end of the buffer that holds `ids`, which one successor may take

    @property
    def base(self) -> Snapshot:
        """This or an earlier snapshot: for what no change alters, such as the metric and the columns."""
        return self._layers[0]

    @property
    def snapshot(self) -> Snapshot:
        base, pending = self._layers
        if pending:
            self._layers = base.after(pending), ()
        return self._layers[0]

    def after(self, delta: Delta) -> Self:
        base, pending = self._layers
        if len(pending) >= MOST_PENDING or (pending and self._pending_arcs > len(base.arcs) / 2 + 2**14):
            base, pending = self.snapshot, ()
        ids, room, self._room = self.ids, self._room, self.ids[:0]
        if len(delta.removed):
            rows = np.searchsorted(ids, delta.removed)
            ids, room = (ids[len(rows) :], room) if rows[-1] == len(rows) - 1 else (np.delete(ids, rows), room[:0])
        if delta.added is not None:
            ids, room = _extended(ids, room, delta.added.ids)
        version = type(self)(base, (*pending, delta), ids)
        version._room, version._pending_arcs = room, len(delta.targets) + (self._pending_arcs if pending else 0)
        return version

    def edges_at(self, id: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising ids at the other end of a living vertex's edges, and their lengths. The overlay is not folded."""
        base, pending = self._layers
        old, edges = base.vertices.ids, base.arcs.undirected
        row = np.searchsorted(old, id)
        span = slice(*edges.indptr[row : row + 2]) if row < len(old) else slice(0)
        rows, lengths = edges.indices[span], edges.data[span]
        if not pending:
            return old[rows], lengths
        rewired, sizes, targets, new_lengths, removed = (
            np.concatenate([getattr(delta, name) for delta in pending])
            for name in ("rewired", "sizes", "targets", "lengths", "removed")
        )
        # An old arc stands unless its source was rewired. A new one stands if it is in its source's last list.
        here = np.full(len(rows), row)
        stands = base.arcs.has(rows, here) & ~np.isin(old[rows], rewired)
        if id not in rewired:
            stands |= base.arcs.has(here, rows)
        lists = np.repeat(np.arange(len(rewired)), sizes)
        near = np.flatnonzero((targets == id) | (rewired[lists] == id))
        last = {rewired[place]: place for place in np.flatnonzero(np.isin(rewired, rewired[lists[near]]))}
        near = near[np.isin(lists[near], list(last.values()))]
        ends = np.concatenate([old[rows[stands]], rewired[lists[near]] + targets[near] - id])
        ends, first = np.unique(ends, return_index=True)
        is_alive = ~np.isin(ends, removed)
        return ends[is_alive], np.concatenate([lengths[stands], new_lengths[near]])[first[is_alive]]


def _extended(ids: np.ndarray, room: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ids` and then `new`, and the room that is left behind them. They are copied only when room runs out."""
    size = len(ids) + len(new)
    if len(new) < len(room) and room.base is not None:
        room[: len(new)] = new
        buffer = room.base[-len(ids) - len(room) :]
    else:
        buffer = np.concatenate([ids, new, np.empty(MOST_PENDING, np.int64)])
    return buffer[:size], buffer[size:]
