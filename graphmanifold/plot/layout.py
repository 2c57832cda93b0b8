"""Where to draw each vertex: at given coordinates, at its point, or by the edges alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.tables import listing, read_table
from graphmanifold._state import Snapshot
from graphmanifold.comparison.evaluation import align_rows
from graphmanifold.errors import InputError
from graphmanifold.plot.geodesic_layout import geodesic_layout

_MOST_AXES = 3


class Layout(NamedTuple):
    """The coordinates of the vertices in a picture."""

    coordinates: np.ndarray
    axis_names: list[str]
    """Empty if the axes have none."""
    has_units: bool = True
    """Whether ticks on the axes would mean anything."""


def read_layout(graph: Snapshot, layout: Any) -> Layout:
    """The layout that the user's argument asks for."""
    if layout is None:
        return _default_layout(graph)
    if isinstance(layout, BaseEstimator):
        layout = _embedding_of(layout, graph)
    if sparse.issparse(layout):
        layout = _dense_floats(layout)
    frame = align_with_vertices("layout", layout, graph)
    try:
        values = read_table(frame).values
    except InputError as error:
        raise type(error)(str(error).replace("X", "layout", 1)) from None
    axis_names = [] if isinstance(frame.columns, pd.RangeIndex) else [str(name) for name in frame.columns]
    return Layout(_dense_floats(values), axis_names)


def align_with_vertices(name: str, values: Any, graph: Snapshot) -> pd.DataFrame:
    """The argument `name`, with a row for each vertex: by label if it has the graph's labels, and else in row order.

    Where both have labels of their own, and they differ, it is an error.
    """
    labels = None
    if isinstance(values, pd.Series | pd.DataFrame):
        has_all_labels = graph.labels.isin(values.index).all()
        values_have_labels = not values.index.equals(pd.RangeIndex(len(values)))
        graph_has_labels = not np.array_equal(graph.labels, graph.ids)
        if has_all_labels or (values_have_labels and graph_has_labels):
            labels = graph.labels
    return align_rows(name, values, labels, len(graph.ids))


def _default_layout(graph: Snapshot) -> Layout:
    """The points themselves, their two principal axes, or a layout by geodesics."""
    points = graph.vertices.points
    if points is None or graph.is_precomputed or (sparse.issparse(points) and points.shape[1] > _MOST_AXES):
        return Layout(geodesic_layout(graph.arcs), [], has_units=False)
    if points.shape[1] <= _MOST_AXES:
        axis_names = [] if graph.columns is None else [str(name) for name in graph.columns]
        return Layout(_dense_floats(points), axis_names)
    if len(points) < 2:
        return Layout(np.zeros((len(points), 2)), [], has_units=False)
    centered = points - points.mean(axis=0, dtype=float)
    with np.errstate(invalid="ignore"):  # copies of one point have no variance to share out
        projected = PCA(2, copy=False, random_state=0).fit_transform(centered)
    return Layout(np.asarray(projected), ["principal axis 1", "principal axis 2"])


def _embedding_of(embedder: Any, graph: Snapshot) -> Any:
    """The coordinates of the graph's vertices. Our embedders are matched by id, and others by row."""
    if not hasattr(embedder, "embedding_"):
        raise InputError(f"layout is a {type(embedder).__name__} with no embedding_. Fit it, or pass coordinates.")
    if not hasattr(embedder, "ids_"):
        return embedder.embedding_
    rows = positions_in(graph.ids, embedder.ids_)
    if np.any(rows < 0):
        raise InputError(f"layout was fitted without {listing('id', graph.ids[rows < 0])}. Call its update(graph).")
    return embedder.embedding_[rows]


def _dense_floats(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, float)
