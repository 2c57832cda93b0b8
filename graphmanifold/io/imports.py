"""What all imports share: another library's arcs, with the user's options, as the arguments of `from_sparse`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.edges import Ends, read_lengths
from graphmanifold._core.inputs.frames import persist_together, read_frame
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import Table, read_table
from graphmanifold._search import Points, make_metric
from graphmanifold._search.metric_names import allows_missing
from graphmanifold._state import EdgeValues
from graphmanifold.errors import InputError


class Imported(NamedTuple):
    """The arguments of `from_sparse`, and what the edges of that graph are to carry."""

    arguments: dict[str, Any]
    edge_properties: EdgeValues | None
    weight_property: str | None


def from_sparse_arguments(
    ends: Ends, lengths: Any, properties: pd.DataFrame, options: dict[str, Any]
) -> dict[str, Any]:
    """The arguments for the arcs from `ends.u` to `ends.v`. Without lengths, the points are measured, or each has 1.

    `properties` are those of the other library's vertices. The user's own, in `options`, are added to them.
    """
    n = len(ends.labels)
    points, own_properties = persist_together(options.get("points"), options.get("properties"))
    properties = with_own_properties(properties, own_properties)
    table = None if points is None else _read_points(points, ends.labels, allows_missing(options.get("metric")))
    if lengths is None:
        lengths = np.ones(len(ends.u)) if table is None else _measure(ends, table, options)
    matrix = sparse.coo_array((read_lengths(lengths, ends), (ends.u, ends.v)), shape=(n, n))
    return options | {"matrix": matrix, "points": table, "properties": properties}


def with_own_properties(properties: pd.DataFrame, own: Any) -> pd.DataFrame:
    """The other library's properties with those that the user gives, which replace any of the same name."""
    if own is None:
        return properties
    added = read_properties(own, properties.index, np.arange(len(properties)))
    return pd.concat([properties.drop(columns=added.columns, errors="ignore"), added], axis=1)


def _read_points(points: Any, labels: pd.Index, allow_missing: bool) -> Table:
    """The points in the order of the vertices, to which they are matched by label if they have labels."""
    frame = read_frame(points)
    if frame is None:
        return read_table(points, allow_missing)
    if frame.labels is None:
        table = read_table(frame.data, allow_missing)
        return Table(table.values, None, table.columns)
    try:
        in_order = read_properties(frame.data, labels, np.arange(len(labels)))
    except InputError as error:
        raise InputError(f"points must have the vertices' labels, or be an array in their order: {error}") from None
    return read_table(in_order, allow_missing)


def _measure(ends: Ends, table: Table, options: dict[str, Any]) -> np.ndarray:
    metric = make_metric(options.get("metric", "euclidean"), dict(options.get("metric_params") or {}))
    points = Points.from_table(metric.admit(table), metric)
    if len(points) != len(ends.labels):
        raise InputError(f"points has {len(points):,} rows, but the graph has {len(ends.labels):,} vertices.")
    return points.lengths(ends.u, ends.v)
