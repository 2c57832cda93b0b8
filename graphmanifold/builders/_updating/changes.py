"""An insert or a delete becomes a delta: by the builder's updater where that is cheaper, and otherwise by a rebuild."""

import contextlib

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded, with_capacity
from graphmanifold._state import Delta, Snapshot, Version, Vertices
from graphmanifold.builders._updating.rebuild import rebuild
from graphmanifold.builders._updating.updater import Updater
from graphmanifold.builders.base import updater_of

_FEWEST_POINTS = 8
"""With fewer points that stay, a rebuild is used."""

_MOST_SLOTS_PER_POINT = 1.5
_SPARE_SLOTS = 64
"""Slots are never reused. Starting afresh when a third are deleted, and a few more, keeps memory and time flat."""


class ChangePlanner:
    """Keeps the updater between changes.

    An updater changes in place, so it is trusted only for the very version that `confirm` has named. After an error,
    an interrupt or a rollback the graph is at another one, and the next change makes a new updater.
    """

    def __init__(self) -> None:
        self._updater: _UpdaterInIds | None = None
        self._version: Version | None = None

    def plan(self, version: Version, added: Vertices | None, removed: np.ndarray, next_id: int) -> Delta:
        """The delta after which the graph is that of a fresh build."""
        updater = self._updater if self._version is version else None
        self._updater = None
        self._version = None
        kind = updater_of(version.builder)
        if kind is not None and _is_small(len(version.ids), len(added or ()), len(removed), kind):
            with contextlib.suppress(RebuildNeeded):
                if updater is None or updater.is_worn:
                    updater = _UpdaterInIds(version.snapshot, kind)
                delta = updater.plan(added, removed, next_id)
                self._updater = updater
                return delta
        return rebuild(version.snapshot, added, removed, next_id)

    def confirm(self, version: Version) -> None:
        """The delta that was planned last has been applied, and has led to this version."""
        self._version = version

    def skip(self, before: Version, after: Version) -> None:
        """Pass over a change that left the points and the arcs alone."""
        if self._version is before:
            self._version = after


def _is_small(n: int, n_added: int, n_removed: int, kind: type[Updater]) -> bool:
    """Whether a change of a graph of n points goes to the updater."""
    return n - n_removed >= _FEWEST_POINTS and n_added + n_removed <= max(kind.largest_batch_share * n, 1)


class _UpdaterInIds:
    """An updater names each point by its slot. This translates between slots and ids."""

    def __init__(self, snapshot: Snapshot, kind: type[Updater]) -> None:
        self._builder = snapshot.builder
        self._points = DynamicPoints(snapshot.points_for("A change"))
        self._updater = kind(snapshot.builder, self._points, snapshot.arcs)
        self._ids = snapshot.ids

    @property
    def is_worn(self) -> bool:
        """Whether so many slots are those of deleted points that a new updater should be made."""
        return len(self._points) > _MOST_SLOTS_PER_POINT * self._points.n_active + _SPARE_SLOTS

    def plan(self, added: Vertices | None, removed: np.ndarray, next_id: int) -> Delta:
        """Update, and read the neighbourhoods that may have changed."""
        removed_slots = np.searchsorted(self._ids[: len(self._points)], removed).astype(np.int32)
        added_slots = np.empty(0, np.int32) if added is None else self._give_slots(added)
        touched = self._updater.update(added_slots, removed_slots)
        slots = np.unique(np.concatenate([touched, added_slots]))
        slots = slots[self._points.is_active(slots)]
        arcs = self._updater.arcs_of(slots)
        return Delta(
            added=added,
            removed=removed,
            rewired=self._ids[slots],
            sizes=arcs.sizes,
            targets=self._ids[arcs.targets],
            lengths=arcs.lengths,
            builder=self._builder,
            next_id=next_id,
        )

    def _give_slots(self, added: Vertices) -> np.ndarray:
        slots = self._points.add(self._points.points.as_queries(Table(added.points)))
        self._ids = with_capacity(self._ids, len(self._points))
        self._ids[slots] = added.ids
        return slots
