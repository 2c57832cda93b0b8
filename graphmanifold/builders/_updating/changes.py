"""One change becomes a delta: by the builder's updater where that is cheaper, and otherwise by a rebuild."""

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._search.dynamic import DynamicPoints, with_capacity
from graphmanifold._state import Delta, Version, Vertices
from graphmanifold.builders._updating import RebuildNeeded, Updater
from graphmanifold.builders._updating.rebuild import rebuild

_FEWEST = 8
"""Below this many points, before or after the change, a rebuild is used."""


class Follower:
    """An updater, with the id of each of its slots."""

    def __init__(self, version: Version, kind: type[Updater]) -> None:
        snapshot = version.snapshot
        self.live = DynamicPoints(snapshot.points_for("A change"))
        self.updater, self.ids = kind(snapshot.builder, self.live, snapshot.arcs), snapshot.vertices.ids

    @property
    def is_worn(self) -> bool:
        """Slots are never reused. Starting afresh when a third are dead keeps memory and time flat."""
        return len(self.live) > 1.5 * self.live.living + 64

    def plan(self, version: Version, added: Vertices | None, removed: np.ndarray, next_id: int) -> Delta:
        gone, new = np.searchsorted(self.ids[: len(self.live)], removed).astype(np.int32), np.empty(0, np.int32)
        if added is not None:
            new = self.live.add(self.live.points.as_queries(Table(added.points)))
            self.ids = with_capacity(self.ids, len(self.live))
            self.ids[new] = added.ids
        slots = np.unique(np.concatenate([self.updater.update(new, gone), new]))
        slots = slots[self.live.is_alive(slots)]
        arcs = self.updater.arcs_of(slots)
        return Delta(
            added, removed, self.ids[slots], arcs.sizes, self.ids[arcs.targets], arcs.lengths, version.builder, next_id
        )


def plan(
    version: Version,
    follower: Follower | None,
    added: Vertices | None,
    removed: np.ndarray,
    next_id: int,
) -> tuple[Delta, Follower | None]:
    """The delta, and a follower of the version that it leads to. The given follower is of `version`."""
    n, size, kind = len(version.ids), len(added or ()) + len(removed), _updater_of(version.builder)
    if kind is not None and n - len(removed) >= _FEWEST and size <= max(kind.worthwhile * n, 1):
        try:
            follower = Follower(version, kind) if follower is None or follower.is_worn else follower
            return follower.plan(version, added, removed, next_id), follower
        except RebuildNeeded:
            pass
    return rebuild(version.snapshot, added, removed, next_id), None


def _updater_of(builder: object) -> type[Updater] | None:
    """An updater holds only for the rule beside which it was written, so a subclass that overrides that has none."""
    owner = next(kind for kind in type(builder).__mro__ if {"build", "choose"} & vars(kind).keys())
    return vars(owner)["updater"](builder) if "updater" in vars(owner) else None
