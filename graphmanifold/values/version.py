"""A graph at one moment, as a snapshot under an overlay of deltas."""

from typing import Any, Self

import numpy as np

from graphmanifold.values.state import Delta, Snapshot

MOST_PENDING = 1024


class Version:
    """What it stands for never changes. The overlay is folded in when the whole graph is read, or has grown long.

    `ids` and `builder` are at hand without that, so a run of changes never pays for the arcs that it leaves alone.
    """

    def __init__(self, base: Snapshot, pending: tuple[Delta, ...] = (), ids: np.ndarray | None = None) -> None:
        self._layers = base, pending
        self.ids = base.vertices.ids if ids is None else ids
        self.builder: Any = (pending[-1] if pending else base).builder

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
        if len(pending) >= MOST_PENDING or (pending and len(pending[-1].targets) > len(base.arcs) / 16):
            base, pending = self.snapshot, ()
        ids = self.ids
        if len(delta.removed):
            rows = np.searchsorted(ids, delta.removed)
            ids = ids[len(rows) :] if rows[-1] == len(rows) - 1 else np.delete(ids, rows)
        if delta.added is not None:
            ids = np.concatenate([ids, delta.added.ids])
        return type(self)(base, (*pending, delta), ids)
