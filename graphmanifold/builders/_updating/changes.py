"""A change of the points becomes a delta: by the builder's updater where that is cheaper, or else by a rebuild."""

import contextlib
from dataclasses import replace

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import Table
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded, with_capacity
from graphmanifold._search.metric_names import allows_missing
from graphmanifold._search.missing import refuse_undefined
from graphmanifold._state import Delta, Moved, Snapshot, Version, Vertices
from graphmanifold._state.difference import ended_pairs
from graphmanifold._state.vertex_index import is_worn
from graphmanifold.builders._updating.rebuild import rebuild
from graphmanifold.builders._updating.updater import Updater
from graphmanifold.builders.base import run_builder, updater_of

_FEWEST_POINTS = 8
"""With fewer points that stay, a rebuild is used."""


class ChangePlanner:
    """Keeps the updater between changes.

    An updater changes in place, so it is trusted only for the very version that `confirm` has named. After an error,
    an interrupt or a rollback the graph is at another one, and the next change makes a new updater.
    """

    def __init__(self) -> None:
        self._updater: _UpdaterInIds | None = None
        self._version: Version | None = None

    def plan(
        self, version: Version, added: Vertices | None, removed: np.ndarray, next_id: int, moved: Moved | None
    ) -> Delta:
        """The delta after which the graph is that of a fresh build, less its removed pairs."""
        updater = self._updater if self._version is version else None
        self._updater = None
        self._version = None
        kind = updater_of(version.builder)
        delta = None
        if kind is not None and _is_small(len(version.ids), added, removed, moved, kind):
            with contextlib.suppress(RebuildNeeded):
                if updater is None or updater.is_worn:
                    updater = _UpdaterInIds(version.snapshot, kind)
                delta = updater.plan(added, removed, next_id, moved)
                self._updater = updater
        if delta is None:
            delta = rebuild(version.snapshot, added, removed, next_id, moved)
        if allows_missing(version.base.metric):
            refuse_undefined(delta.lengths)
        if version.has_edge_properties:
            delta = replace(delta, ended=ended_pairs(version, delta))
        return delta

    def confirm(self, version: Version) -> None:
        """The delta that was planned last leads to this version."""
        self._version = version

    def skip(self, before: Version, after: Version) -> None:
        """Pass over a change that left the points and the arcs alone."""
        if self._version is before:
            self._version = after


def _is_small(n: int, added: Vertices | None, removed: np.ndarray, moved: Moved | None, kind: type[Updater]) -> bool:
    """Whether a change of a graph of n points goes to the updater. A move is a delete and an insert."""
    n_moved = 0 if moved is None else moved.ids.size
    n_changed = (0 if added is None else added.ids.size) + removed.size + n_moved
    if n - removed.size - n_moved < _FEWEST_POINTS:
        return False
    return n_changed == 1 or n_changed + n_moved <= kind.largest_batch_share * n


class _UpdaterInIds:
    """An updater names each point by its slot. This translates between slots and ids.

    The updater follows all of the builder's arcs. Those that join a removed pair are cut from what it gives.
    """

    def __init__(self, snapshot: Snapshot, kind: type[Updater]) -> None:
        self._builder = snapshot.builder
        points = snapshot.points_for("A change")
        arcs = snapshot.arcs
        self._removed_pairs: Arcs | None = None  # in slots
        if snapshot.removed_pairs.size:
            u, v = np.searchsorted(snapshot.ids, snapshot.removed_pairs).T
            self._removed_pairs = Arcs.from_edges(len(points), u, v, np.zeros(len(u)))
            arcs = run_builder(snapshot.builder, points)
        self._points = DynamicPoints(points)
        self._updater = kind(snapshot.builder, self._points, arcs)
        self._ids = snapshot.ids

    @property
    def is_worn(self) -> bool:
        """Whether so many slots are those of deleted points that a new updater should be made."""
        return is_worn(len(self._points), self._points.n_active)

    def plan(self, added: Vertices | None, removed: np.ndarray, next_id: int, moved: Moved | None) -> Delta:
        """Update, and read the neighbourhoods that may have changed."""
        touched = [] if moved is None else self._move(moved)
        removed_slots = np.searchsorted(self._ids[: len(self._points)], removed).astype(np.int32)
        added_slots = np.empty(0, np.int32) if added is None else self._give_slots(added)
        if added_slots.size or removed_slots.size:
            touched += [self._updater.update(added_slots, removed_slots), added_slots]
        slots = np.unique(np.concatenate(touched))
        slots = slots[self._points.is_active(slots)]
        arcs = self._updater.arcs_of(slots)
        if self._removed_pairs is not None:
            arcs = _without(self._removed_pairs, slots, arcs)
        return Delta(
            added=added,
            removed=removed,
            rewired=self._ids[slots],
            sizes=arcs.sizes,
            targets=self._ids[arcs.targets],
            lengths=arcs.lengths,
            builder=self._builder,
            next_id=next_id,
            moved=moved,
        )

    def _move(self, moved: Moved) -> list[np.ndarray]:
        """Move points within their slots, so that ties still fall by id. Return the slots whose arcs may differ."""
        slots = np.searchsorted(self._ids[: len(self._points)], moved.ids).astype(np.int32)
        none = slots[:0]
        around_old = self._updater.update(none, slots)
        self._points.relocate(slots, self._points.points.as_queries(Table(moved.points)))
        around_new = self._updater.update(slots, none)
        return [around_old, around_new, slots]

    def _give_slots(self, added: Vertices) -> np.ndarray:
        slots = self._points.add(self._points.points.as_queries(Table(added.points)))
        self._ids = with_capacity(self._ids, len(self._points))
        self._ids[slots] = added.ids
        return slots


def _without(removed_pairs: Arcs, slots: np.ndarray, arcs: Arcs) -> Arcs:
    """The arcs out of some slots, less the removed ones. A slot that came later than those has none."""
    sources = slots[arcs.sources]
    old = np.flatnonzero(sources < removed_pairs.n_rows)
    is_kept = np.ones(len(arcs), bool)
    is_kept[old] = ~removed_pairs.has(sources[old], arcs.targets[old])
    return arcs.where(is_kept)
