"""Graphs whose arcs the user gives, as an edge list or a sparse matrix, so that they have no builder."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.edges import (
    Ends,
    are_integers,
    match_ends,
    number_by_appearance,
    number_by_rank,
    read_ends,
    read_lengths,
    shortest_of_repeats,
)
from graphmanifold._core.inputs.frames import persist_together
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.properties import collect_properties, read_properties, rows_of_properties
from graphmanifold._core.inputs.tables import Table, read_table
from graphmanifold._runtime.memory import require_memory
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Snapshot, Vertices
from graphmanifold.errors import InputError, InputTypeError

_BYTES_PER_VERTEX = 64.0
"""About what a vertex without arcs takes while a graph is made: its id, label, offset, and their temporaries."""


@dataclass(frozen=True)
class _VertexData:
    """What the user gives along with the arcs."""

    table: Table | None
    points: Points | None
    metric: Any
    metric_params: dict[str, Any]
    properties: Any

    @classmethod
    def read(cls, X: Any, properties: Any, *, metric: Any, metric_params: dict[str, Any]) -> Self:
        """Check the points under the metric, and compute whatever is lazy."""
        measure = make_metric(metric, metric_params)
        table = None if X is None else measure.admit(read_table(X, measure.allows_missing))
        points = None if table is None else Points.from_table(table, measure)
        return cls(table, points, metric, metric_params, collect_properties(properties))


def snapshot_of_edges(
    u: Any, v: Any, lengths: Any, n: int | None, X: Any, metric: Any, params: dict[str, Any], properties: Any
) -> Snapshot:
    """The graph of an undirected edge list. The arguments are those of `NeighborhoodGraph.from_edges`."""
    u, v, lengths, X, properties = persist_together(u, v, lengths, X, properties)
    given = _VertexData.read(X, properties, metric=metric, metric_params=params)
    n_vertices = None if n is None else check_integer("n_vertices", n)
    ends, ids = _find_vertices(read_ends(u, v), given, n_vertices)
    if n_vertices not in (None, len(ids)):
        raise InputError(f"n_vertices is {n_vertices:,}, but the points or properties have {len(ids):,} rows.")

    if lengths is None and given.points is not None:
        lengths = given.points.lengths(ends.u, ends.v)
    elif lengths is None:
        lengths = np.ones(len(ends.u))
    lengths = shortest_of_repeats(read_lengths(lengths, ends), ends)
    both_directions = Ends(np.r_[ends.u, ends.v], np.r_[ends.v, ends.u], ends.labels)
    return _snapshot(ids, both_directions, np.tile(lengths, 2), given)


def snapshot_of_matrix(matrix: Any, X: Any, metric: Any, params: dict[str, Any], properties: Any) -> Snapshot:
    """The graph with an arc for each stored entry. The arguments are those of `NeighborhoodGraph.from_sparse`."""
    if not sparse.issparse(matrix):
        raise InputTypeError('matrix must be a scipy sparse matrix. For dense distances use metric="precomputed".')
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"matrix must be square, but its shape is {matrix.shape}.")
    X, properties = persist_together(X, properties)
    given = _VertexData.read(X, properties, metric=metric, metric_params=params)
    entries = sparse.coo_array(matrix)  # repeated entries stay apart; a conversion to CSR would add them up
    if matrix.format == "bsr":  # its zeros only pad its blocks
        entries.eliminate_zeros()
    ends = Ends(entries.row, entries.col, _row_numbers(matrix.shape[0]))
    lengths = shortest_of_repeats(read_lengths(entries.data, ends), ends)
    return _snapshot(np.arange(matrix.shape[0]), ends, lengths, given)


def _find_vertices(names: pd.Index, given: _VertexData, n_vertices: int | None) -> tuple[Ends, np.ndarray]:
    """The rows of the ends that an edge list names, and the id of each row."""
    labels = _known_labels(given, n_vertices, are_integers(names))
    if labels is not None:
        ends = match_ends(names, labels)
    elif are_integers(names):
        ends = number_by_rank(names)
        return ends, ends.labels.to_numpy(copy=True)
    else:
        ends = number_by_appearance(names)
    return ends, np.arange(len(ends.labels))


def _known_labels(given: _VertexData, n_vertices: int | None, has_integer_ends: bool) -> pd.Index | None:
    """The labels among which the ends must be, if points, properties or `n_vertices` say what the rows are."""
    if given.table is not None and given.table.index is not None:
        return given.table.index
    if isinstance(given.properties, pd.DataFrame):
        return given.properties.index
    if given.points is not None:
        return pd.RangeIndex(len(given.points))
    if n_vertices is not None:
        return _row_numbers(n_vertices)
    rows = rows_of_properties(given.properties) if has_integer_ends else None
    if rows is None or are_integers(rows):
        return rows
    return pd.RangeIndex(len(rows))


def _row_numbers(n: int) -> pd.Index:
    cure = "Give the edges to from_edges without n_vertices, so that only their ends become vertices."
    require_memory(_BYTES_PER_VERTEX * n, f"{n:,} vertices", cure)
    return pd.RangeIndex(n)


def _snapshot(ids: np.ndarray, ends: Ends, lengths: np.ndarray, given: _VertexData) -> Snapshot:
    """The graph of some arcs, less loops and repeats."""
    n = len(ids)
    if not n:
        raise InputError("The graph is empty: it needs at least one vertex.")
    if given.points is not None and len(given.points) != n:
        raise InputError(f"points has {len(given.points):,} rows, but the graph has {n:,} vertices.")
    table = given.table or Table(None)
    labels = table.index
    if labels is None and not ends.labels.equals(pd.RangeIndex(n)):  # row numbers give way to the properties' labels
        labels = ends.labels
    vertices = Vertices(ids, table.values, read_properties(given.properties, labels, ids))
    kept = ends.u != ends.v
    return Snapshot(
        vertices=vertices,
        arcs=Arcs.empty(n).adding(ends.u[kept], ends.v[kept], lengths[kept]),
        columns=table.columns,
        metric=given.metric,
        metric_params=given.metric_params,
        builder=None,
        next_id=int(ids[-1]) + 1,
    )
