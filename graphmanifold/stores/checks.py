"""Kernels trust every row that they are given, so what a store gives back is checked first."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core.difference import positions_in
from graphmanifold._state import Delta, Snapshot, Version
from graphmanifold._state.pairs import pairs_within
from graphmanifold.errors import FormatError


def checked_snapshot(snapshot: Snapshot) -> Snapshot:
    """Return what `GraphStore.load` gave, unless it is no graph."""
    if not isinstance(snapshot, Snapshot):
        raise FormatError(f"The store's load must return a Snapshot, not {type(snapshot).__name__}.")
    with _as_damage():
        _check_shapes(snapshot)
    return snapshot


def checked_step(version: Version, delta: Delta) -> Version:
    """Return the version that a delta of `GraphStore.deltas_since` leads to. The check costs as much as the change."""
    with _as_damage():
        _check_are_among(version.ids, delta.removed, must_rise=True)
        if delta.added is not None:
            _check_points(delta.added.points, len(delta.added), version.base)
            if np.any(np.diff([version.next_id - 1, *delta.added.ids, delta.next_id]) <= 0):
                raise ValueError("a change gives out ids that are out of order")
        later = version.after(delta)
        _check_are_among(later.ids, delta.rewired, must_rise=True)
        _check_are_among(later.ids, delta.targets)
        has_lists = len(delta.sizes) == len(delta.rewired) and np.all(delta.sizes >= 0)
        if not has_lists or {len(delta.targets), len(delta.lengths)} != {delta.sizes.sum()}:
            raise ValueError("the arrays of a change differ in length")
        if delta.added is not None:
            _check_are_among(delta.rewired, delta.added.ids)
        if delta.moved is not None:
            _check_points(delta.moved.points, len(delta.moved.ids), version.base)
            _check_are_among(later.ids, delta.moved.ids)
    return later


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError) as error:
        raise FormatError(f"The stored graph is damaged: {error}. Restore it from a copy.") from error


def _check_shapes(snapshot: Snapshot) -> None:
    arcs = snapshot.arcs
    points: Any = snapshot.vertices.points
    n = len(snapshot.ids)
    if sparse.issparse(points):
        points.check_format()
    if {arcs.n_rows, len(snapshot.labels), n if points is None else points.shape[0]} != {n}:
        raise ValueError("its arrays differ in length")
    if len(arcs) and arcs.targets.view(np.uint32).max() >= n:
        raise ValueError("an arc leads to no vertex")
    if n and (np.any(np.diff(snapshot.ids) <= 0) or int(snapshot.ids[-1]) >= snapshot.next_id):
        raise ValueError("its ids are out of order")
    if snapshot.edge_properties is not None and not pairs_within(snapshot.edge_properties.pairs, snapshot.ids).all():
        raise ValueError("an edge with properties ends at no vertex")


def _check_are_among(ids: np.ndarray, named: np.ndarray, must_rise: bool = False) -> None:
    if np.any(positions_in(named, ids) < 0):
        raise ValueError("a change names a vertex that is not there")
    if must_rise and np.any(np.diff(named) <= 0):
        raise ValueError("the ids of a change are out of order")


def _check_points(points: Any, count: int, base: Snapshot) -> None:
    if sparse.issparse(points):
        points.check_format()
    old: Any = base.vertices.points
    if old is None or points is None or points.shape != (count, old.shape[1]):
        raise ValueError("the points of a change are of another shape than the graph's")
