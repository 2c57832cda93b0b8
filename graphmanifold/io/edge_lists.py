"""Graphs whose arcs the user gives, so that they have no builder."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.edges import read_ends, read_lengths
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import Table, read_table
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Snapshot, Vertices
from graphmanifold.errors import InputError, InputTypeError


def snapshot_of_edges(
    u: Any, v: Any, lengths: Any, n: int | None, X: Any, metric: Any, params: dict[str, Any], properties: Any
) -> Snapshot:
    table, points = _read_points(X, metric, params)
    n = None if n is None else check_integer("n_vertices", n)
    labels = next((frame.index for frame in (X, properties) if isinstance(frame, pd.DataFrame)), None)
    u, v, labels = read_ends(u, v, labels, n if points is None else len(points))
    if n not in (None, len(labels)):
        raise InputError(f"n_vertices is {n:,}, but the points or properties have {len(labels):,} rows.")
    if lengths is None:
        lengths = np.ones(len(u)) if points is None else points.lengths(u, v)
    lengths = np.tile(read_lengths(lengths, u, v, labels), 2)
    return _snapshot(np.r_[u, v], np.r_[v, u], lengths, labels, table, metric, params, properties)


def snapshot_of_matrix(matrix: Any, X: Any, metric: Any, params: dict[str, Any], properties: Any) -> Snapshot:
    if not sparse.issparse(matrix):
        raise InputTypeError('matrix must be a scipy sparse matrix. For dense distances use metric="precomputed".')
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"matrix must be square, but its shape is {matrix.shape}.")
    table, entries = _read_points(X, metric, params)[0], sparse.coo_array(matrix)
    if matrix.format == "bsr":  # its zeros only pad its blocks
        entries.eliminate_zeros()
    labels = pd.RangeIndex(matrix.shape[0])
    lengths = read_lengths(entries.data, entries.row, entries.col, labels)
    return _snapshot(entries.row, entries.col, lengths, labels, table, metric, params, properties)


def without_edges(arcs: Arcs, ids: np.ndarray, u: Any, v: Any) -> Arcs:
    """The arcs that are left when the edges between some ids are removed."""
    a, b = find_rows(ids, u).ravel(), find_rows(ids, v).ravel()
    if len(a) != len(b):
        raise InputError(f"u and v must have the same length, not {len(a):,} and {len(b):,}.")
    if not (is_edge := arcs.has(a, b) | arcs.has(b, a)).all():
        raise InputError(f"The graph has no edge between the ids {ids[a[~is_edge][0]]} and {ids[b[~is_edge][0]]}.")
    return arcs.where(~Arcs.from_edges(arcs.n_rows, a, b, np.zeros(len(a))).has(arcs.sources, arcs.targets))


def _read_points(X: Any, metric: Any, params: dict[str, Any]) -> tuple[Table, Points | None]:
    measure = make_metric(metric, params)
    if X is None:
        return Table(None), None
    table = measure.admit(read_table(X))
    return table, Points.from_table(table, measure)


def _snapshot(
    u: np.ndarray,
    v: np.ndarray,
    lengths: np.ndarray,
    labels: pd.Index,
    table: Table,
    metric: Any,
    params: dict[str, Any],
    properties: Any,
) -> Snapshot:
    n = len(labels)
    if not n:
        raise InputError("The graph is empty: it needs at least one vertex.")
    if table.values is not None and table.values.shape[0] != n:
        raise InputError(f"points has {table.values.shape[0]:,} rows, but the graph has {n:,} vertices.")
    own = table.index if table.index is not None or labels.equals(pd.RangeIndex(n)) else labels
    vertices = Vertices(np.arange(n), table.values, read_properties(properties, own, np.arange(n)))
    arcs = Arcs.empty(n).adding(u[u != v], v[u != v], lengths[u != v])
    return Snapshot(vertices, arcs, table.columns, metric, params, None, n)
