"""Where to draw each vertex: at given coordinates, at its point, or by the edges alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.tables import listing, read_table
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError
from graphmanifold.plot.canvas import matched

_PIVOTS = 16
_MOST_RELAXED = 500


class Layout(NamedTuple):
    coordinates: np.ndarray
    names: list[str]
    """Of the axes, if they have any."""
    has_units: bool = True


def read_layout(graph: Snapshot, layout: Any) -> Layout:
    if layout is not None:
        return _given(graph, _of_embedder(graph, layout) if isinstance(layout, BaseEstimator) else layout)
    points, columns = graph.vertices.points, graph.columns
    if points is None or graph.is_precomputed or (sparse.issparse(points) and points.shape[1] > 3):
        return Layout(by_edges(graph.arcs), [], has_units=False)
    if points.shape[1] <= 3:
        return Layout(_floats(points), [] if columns is None else [str(name) for name in columns])
    if len(points) < 2:
        return Layout(np.zeros((len(points), 2)), [], has_units=False)
    with np.errstate(invalid="ignore"):  # copies of one point have no variance to share out
        flat = PCA(2, copy=False, random_state=0).fit_transform(points - points.mean(axis=0, dtype=float))
    return Layout(np.asarray(flat), ["principal axis 1", "principal axis 2"])


def _floats(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, float)


def _of_embedder(graph: Snapshot, embedder: Any) -> Any:
    if not hasattr(embedder, "embedding_"):
        raise InputError(f"layout is a {type(embedder).__name__} with no embedding_. Fit it, or pass coordinates.")
    if not hasattr(embedder, "ids_"):
        return embedder.embedding_
    if np.any((rows := positions_in(graph.ids, embedder.ids_)) < 0):
        raise InputError(f"layout was fitted without {listing('id', graph.ids[rows < 0])}. Call its update(graph).")
    return embedder.embedding_[rows]


def _given(graph: Snapshot, layout: Any) -> Layout:
    frame = matched("layout", _floats(layout) if sparse.issparse(layout) else layout, graph)
    try:
        values = read_table(frame).values
    except InputError as error:
        raise type(error)(str(error).replace("X", "layout", 1)) from None
    return Layout(_floats(values), [] if isinstance(frame.columns, pd.RangeIndex) else list(map(str, frame.columns)))


def by_edges(arcs: Arcs) -> np.ndarray:
    """Two coordinates whose distances are near the geodesics. Components lie side by side, the largest first."""
    edges, labels = arcs.undirected.copy(), component_labels(arcs)
    edges.data = (
        np.maximum(edges.data / np.median(edges.data[edges.data > 0]), 0.1) if edges.data.any() else 1 + edges.data
    )
    parts = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    parts.sort(key=len, reverse=True)
    distances = _to_pivots(edges, labels)
    shapes = [_scaled(distances[rows]) if len(rows) > 1 else np.zeros((1, 2)) for rows in parts]
    if arcs.n_rows <= _MOST_RELAXED:
        shapes = [_relaxed(edges[rows][:, rows], shape) for rows, shape in zip(parts, shapes, strict=True)]
    coordinates = np.empty((arcs.n_rows, 2))
    coordinates[np.concatenate(parts)] = np.concatenate(_shelved(shapes))
    return coordinates


def _to_pivots(edges: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Each search starts in all components at once, at the vertex of each that is farthest from its earlier pivots."""
    nearest, columns = pd.Series(np.full(len(labels), np.inf)), []
    for _ in range(_PIVOTS):
        pivots = nearest.groupby(labels).idxmax().to_numpy()
        columns.append(csgraph.dijkstra(edges, indices=pivots, min_only=True))
        nearest = nearest.clip(upper=columns[-1])
    return np.column_stack(columns)


def _scaled(distances: np.ndarray) -> np.ndarray:
    """Classical scaling of the pivots, and the other vertices placed from their distances to those."""
    squares = distances[:, : len(distances)] ** 2
    among = squares[squares.argmin(axis=0)]
    means = among.mean(axis=0)
    values, vectors = np.linalg.eigh((among - means - means[:, None] + means.mean()) / 2)
    sizes = np.sqrt(np.where(-values[:2] > -1e-9 * values[0], -values[:2], np.inf))
    return (means - squares) @ vectors[:, :2] / (2 * sizes)


def _relaxed(edges: sparse.csr_array, start: np.ndarray) -> np.ndarray:
    """Kamada and Kawai's springs part the vertices that scaling puts in one place, such as the leaves of a star."""
    import igraph

    if len(start) < 3:
        return start
    upper = sparse.triu(edges, format="coo")
    network = igraph.Graph(len(start), np.column_stack(upper.coords).tolist())
    seed = start / np.ptp(start) * np.sqrt(len(start)) + np.random.default_rng(0).normal(0, 0.01, start.shape)
    found = np.array(network.layout_kamada_kawai(seed=seed.tolist(), weights=upper.data.tolist()).coords)
    return found * upper.data.sum() / np.linalg.norm(found[upper.row] - found[upper.col], axis=1).sum()


def _shelved(shapes: list[np.ndarray]) -> list[np.ndarray]:
    """Side by side, on shelves that run from the top down."""
    sizes = np.array([np.ptp(shape, axis=0) for shape in shapes])
    sizes += max(1.0, sizes.max() * min(0.04, 0.4 / np.sqrt(len(shapes))))
    room, x, y, tallest, placed = max(1.2 * np.sqrt(sizes.prod(axis=1).sum()), sizes[:, 0].max()), 0.0, 0.0, 0.0, []
    for shape, (width, height) in zip(shapes, sizes, strict=True):
        if x + width > room:
            x, y, tallest = 0.0, y - tallest, 0.0
        placed.append(shape - [shape[:, 0].min() - x, shape[:, 1].max() - y])
        x, tallest = x + width, max(tallest, height)
    return placed
