"""The change that needs nothing of a builder but `build`: build anew, and see which neighbourhoods differ."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import Table
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Delta, Snapshot, Vertices
from graphmanifold.builders.base import Builder, run_builder

SETTLES_AT = 500
"""The number of points at which parameters left as None are fixed for good."""


def build(builder: Builder, points: Points) -> tuple[Builder, Arcs]:
    """The builder to be stored, and its arcs."""
    chosen = builder.choose(points)
    return chosen if len(points) >= SETTLES_AT else builder, run_builder(chosen, points)


def rebuild(old: Snapshot, added: Vertices | None, removed: np.ndarray, next_id: int) -> Delta:
    vertices = old.vertices_after([] if added is None else [added], removed)
    points = Points.from_table(Table(vertices.points), make_metric(old.metric, old.metric_params))
    builder, arcs = build(old.builder, points)
    rows = _rewired_rows(old, vertices.ids, arcs)
    new = arcs.take(rows)
    return Delta(
        added, removed, vertices.ids[rows], new.sizes, vertices.ids[new.targets], new.lengths, builder, next_id
    )


def _rewired_rows(old: Snapshot, ids: np.ndarray, arcs: Arcs) -> np.ndarray:
    """The rows of a new graph that are new, or whose arcs are not the ones that they had."""
    kept = np.flatnonzero(np.isin(old.vertices.ids, ids))  # these are the first rows of the new graph
    rows = np.flatnonzero(old.arcs.sizes[kept] == arcs.sizes[: len(kept)])
    before, after = old.arcs.take(kept[rows]), arcs.take(rows)
    differs = (old.vertices.ids[before.targets] != ids[after.targets]) | (before.lengths != after.lengths)
    is_rewired = np.ones(len(ids), bool)
    is_rewired[rows] = False
    is_rewired[rows[after.sources[differs]]] = True
    return np.flatnonzero(is_rewired)
