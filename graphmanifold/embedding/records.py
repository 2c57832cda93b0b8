"""A fit as plain values, and back. docs/format.md lists the fields.

The points are not among them, since the file holds those with the graph. Neither is a solution's cache.
"""

import dataclasses
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core import Arcs
from graphmanifold._core.arc_checks import check_range
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._state import Snapshot, Vertices
from graphmanifold.builders import Builder
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.embedding.solution import Solution, check_solution
from graphmanifold.embedding.window import span_of
from graphmanifold.embedding.working_graph import WorkingGraph
from graphmanifold.errors import InputError
from graphmanifold.stores.framing import can_be_stored
from graphmanifold.stores.names import Named, from_field, restore, to_field
from graphmanifold.stores.records import read_snapshot, snapshot_fields

Fields = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Given:
    """The code that a file cannot hold, as the user passed it to `open`."""

    snapshot: Snapshot
    """The file's graph, which has its metric already."""
    builder: Builder | None
    parameters: dict[str, Any]

    def restore_builder(self, field: Any) -> Builder | None:
        """The builder that a field names."""
        named = from_field(field)
        given = self.builder if named is not None and not is_built_in(named) else None
        return restore(replace(self.snapshot, builder=named), given, None).builder


def is_built_in(builder: Named) -> bool:
    """Whether a builder, with all that is inside it, can be made from its name."""
    return builder.is_builtin and all(is_built_in(Named(*inner)) for inner in builder.inner.values())


def parameter_fields(embedder: Any) -> Fields:
    """The parameters of an embedder. Of those that have no stored form, only the names are kept."""
    values = embedder.get_params(deep=False)
    fields = {"builder": to_field(values.pop("builder"))} if "builder" in values else {}
    if isinstance(values.get("window"), pd.offsets.BaseOffset):
        values["window"] = span_of(values["window"])
    fields["values"] = {name: value for name, value in values.items() if can_be_stored(value)}
    fields["omitted"] = [name for name in values if name not in fields["values"]]
    return fields


def read_parameters(fields: Fields, given: Given) -> dict[str, Any]:
    """The inverse of `parameter_fields`."""
    known = {"metric": given.snapshot.metric, **given.parameters}
    missing = [f"{name}=..." for name in fields["omitted"] if name not in known]
    if missing:
        raise InputError(f"The file cannot hold all of the embedder's parameters. Pass to open: {', '.join(missing)}.")
    parameters = fields["values"] | {name: known[name] for name in fields["omitted"]}
    if "builder" in fields:
        parameters["builder"] = given.restore_builder(fields["builder"])
    return parameters


def fit_fields(fitted: Fitted, saved: Snapshot) -> Fields:
    """A fit, for a file that holds the graph `saved`. If that has changed since, the fitted graph is kept too."""
    graph = fitted.graph
    fields = {
        "revision": int(saved.revision),
        "ids": fitted.snapshot.ids,
        "coordinates": fitted.coordinates,
        "arcs": (graph.arcs.offsets, graph.arcs.targets, graph.arcs.lengths),
        "builder": to_field(graph.builder),
        "working_graph": _fields_of(graph, but=("arcs", "points", "builder", "allowed_repairs", "cache")),
        "solution": _fields_of(fitted.solution, but=("cache",)),
        "placing": _fields_of(fitted, but=("method", "snapshot", "graph", "solution")),
    }
    if fitted.snapshot.ids is not saved.ids:
        fields["fitted_graph"] = snapshot_fields(fitted.snapshot)
    return fields


def has_its_points(fields: Fields, snapshot: Snapshot) -> bool:
    """Whether the points of a fit are known. They are not once the graph in the file has been changed."""
    return "fitted_graph" in fields or fields["revision"] == snapshot.revision


def read_fit(fields: Fields, method: Any, given: Given) -> Fitted:
    """The inverse of `fit_fields`. A fit that has lost its points can still start an update."""
    snapshot = _fitted_snapshot(fields, given)
    graph = WorkingGraph(
        arcs=Arcs(*fields["arcs"]),
        points=snapshot.points,
        builder=given.restore_builder(fields["builder"]),
        **fields["working_graph"],
    )
    rows = find_rows(snapshot.ids, graph.ids)
    if graph.points is not None and len(rows) < len(snapshot.ids):
        graph = replace(graph, points=graph.points.take(rows))
    fitted = Fitted(method, snapshot, graph, Solution(**fields["solution"]), **fields["placing"])
    vars(fitted)["coordinates"] = fields["coordinates"]  # so that outliers are not placed again
    _check_shapes(fitted, fields["ids"])
    return fitted


def _fields_of(instance: Any, but: tuple[str, ...]) -> Fields:
    names = [field.name for field in dataclasses.fields(instance) if field.init and field.name not in but]
    return {name: getattr(instance, name) for name in names}


def _fitted_snapshot(fields: Fields, given: Given) -> Snapshot:
    if "fitted_graph" in fields:
        stored = fields["fitted_graph"]
        builder = given.restore_builder(stored["builder"])
        return replace(read_snapshot(stored), builder=builder, metric=given.snapshot.metric)
    if has_its_points(fields, given.snapshot):
        return given.snapshot
    ids = fields["ids"]
    vertices = Vertices(ids, None, pd.DataFrame(index=ids))
    return Snapshot(vertices, Arcs.empty(len(ids)), None, "euclidean", {}, None, given.snapshot.next_id)


def _check_shapes(fitted: Fitted, ids: np.ndarray) -> None:
    """Kernels trust every row that they are given."""
    graph = fitted.graph
    n_axes = fitted.method.n_components
    check_solution(fitted.solution, graph.n_rows, n_axes, "The stored solution")
    check_range("targets", graph.arcs.targets, graph.n_rows)
    check_range("targets", fitted.snapshot.arcs.targets, len(ids))
    if not np.array_equal(fitted.snapshot.ids, ids) or graph.ids.shape != (graph.n_rows,):
        raise ValueError("the fit is not of this graph")
    if graph.rows.shape != ids.shape or graph.rows.max() >= graph.n_rows:
        raise ValueError("a point has no row in the fit")
    if fitted.coordinates.shape != (len(ids), n_axes) or not len(fitted.rotation) == fitted.rotation.shape[1] >= n_axes:
        raise ValueError("the fit's arrays differ in shape")
