"""What all imports share: the user's own points and properties, and arcs, as the arguments of `from_sparse`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.edges import read_lengths
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._search import Points, make_metric
from graphmanifold.errors import InputError


def arguments(
    u: np.ndarray, v: np.ndarray, lengths: Any, properties: pd.DataFrame, options: dict[str, Any]
) -> dict[str, Any]:
    """For the arcs from the rows u to the rows v. Without lengths, the points are measured, or each arc has 1."""
    labels, options = properties.index, dict(options)
    if (more := options.pop("properties", None)) is not None:
        more = read_properties(more, labels, np.arange(len(labels)))
        properties = pd.concat([properties.drop(columns=more.columns, errors="ignore"), more], axis=1)
    if isinstance(options.get("points"), pd.DataFrame):
        try:
            options["points"] = read_properties(options["points"], labels, np.arange(len(labels)))
        except InputError as error:
            raise InputError(f"points must have the vertices' labels, or be an array in their order: {error}") from None
    if lengths is None:
        lengths = np.ones(len(u)) if options.get("points") is None else _measured(u, v, len(labels), options)
    matrix = sparse.coo_array((read_lengths(lengths, u, v, labels), (u, v)), shape=(len(labels),) * 2)
    return {"matrix": matrix, "properties": properties, **options}


def _measured(u: np.ndarray, v: np.ndarray, n: int, options: dict[str, Any]) -> np.ndarray:
    metric = make_metric(options.get("metric", "euclidean"), dict(options.get("metric_params") or {}))
    points = Points.from_table(metric.admit(read_table(options["points"])), metric)
    if len(points) != n:
        raise InputError(f"points has {len(points):,} rows, but the graph has {n:,} vertices.")
    return points.lengths(u, v)
