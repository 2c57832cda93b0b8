"""The change that needs nothing of a builder but `build`: build anew, and see which neighbourhoods differ."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import Table
from graphmanifold._search import Points, make_metric
from graphmanifold._search.missing import refuse_undefined
from graphmanifold._state import Delta, Moved, Snapshot, Vertices
from graphmanifold._state.pairs import cut_pairs
from graphmanifold._state.properties import Part
from graphmanifold._state.snapshot import vertices_after
from graphmanifold.builders.base import Builder, choose_parameters, run_builder

SETTLES_AT = 500
"""The number of points at which parameters left as None are fixed for good. Fewer are too few to choose them by."""


def build(builder: Builder, points: Points) -> tuple[Builder, Arcs]:
    """The builder that the graph is to keep, and its arcs."""
    chosen = choose_parameters(builder, points)
    arcs = run_builder(chosen, points)
    if points.metric.allows_missing:
        refuse_undefined(arcs.lengths)
    return (chosen if len(points) >= SETTLES_AT else builder), arcs


def rebuild(old: Snapshot, added: Vertices | None, removed: np.ndarray, next_id: int, moved: Moved | None) -> Delta:
    """The delta from a graph to a fresh build of its vertices, after some have come, gone and moved."""
    batches = [] if added is None else [added]
    parts = [Part(batch.ids, batch.properties, "new") for batch in batches]
    vertices = vertices_after(old, batches, removed, parts, [] if moved is None else [moved])
    points = Points.from_table(Table(vertices.points), make_metric(old.metric, old.metric_params))
    builder, arcs = build(old.builder, points)
    arcs = cut_pairs(arcs, vertices.ids, old.removed_pairs)
    rows = _rewired_rows(old, vertices.ids, arcs)
    new = arcs.take(rows)
    return Delta(
        added=added,
        removed=removed,
        rewired=vertices.ids[rows],
        sizes=new.sizes,
        targets=vertices.ids[new.targets],
        lengths=new.lengths,
        builder=builder,
        next_id=next_id,
        moved=moved,
    )


def _rewired_rows(old: Snapshot, ids: np.ndarray, arcs: Arcs) -> np.ndarray:
    """The rows of a new graph that are new, or whose arcs are not the ones that they had."""
    kept = np.flatnonzero(np.isin(old.ids, ids))  # these are the first rows of the new graph
    same_size = np.flatnonzero(old.arcs.sizes[kept] == arcs.sizes[: len(kept)])
    before = old.arcs.take(kept[same_size])
    after = arcs.take(same_size)
    differs = (old.ids[before.targets] != ids[after.targets]) | (before.lengths != after.lengths)
    is_rewired = np.ones(len(ids), bool)
    is_rewired[same_size] = False
    is_rewired[same_size[after.sources[differs]]] = True
    return np.flatnonzero(is_rewired)
