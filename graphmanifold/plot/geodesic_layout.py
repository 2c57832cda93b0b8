"""Lays out a graph in the plane by its edges alone.

Each component is placed by landmark MDS (de Silva and Tenenbaum, 2004) on the geodesics to a few pivots. In a small
graph, the springs of Kamada and Kawai (1989) then refine it. The components are packed on shelves, the largest first.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs

_PIVOTS = 16
"""Enough landmarks for two axes. Each costs one search of the graph."""

_MOST_FOR_SPRINGS = 500
"""Springs join all pairs of vertices, so larger graphs go without."""

_SHORTEST_EDGE = 0.1
"""No edge counts as shorter than this share of the median edge, so that copies are drawn apart."""

_FLAT_AXIS = 1e-9
"""An eigenvalue below this share of the largest is rounding error: the component lies on a line."""


def geodesic_layout(arcs: Arcs) -> np.ndarray:
    """Two coordinates for each row, whose distances within a component are near the geodesics."""
    edges = _with_relative_lengths(arcs.undirected)
    component_of = component_labels(arcs)
    by_component = np.argsort(component_of, kind="stable")
    components = np.split(by_component, np.cumsum(np.bincount(component_of))[:-1])
    components.sort(key=len, reverse=True)

    to_pivots = _distances_to_pivots(edges, component_of)
    drawings = []
    for rows in components:
        drawing = _landmark_mds(to_pivots[rows])
        if arcs.n_rows <= _MOST_FOR_SPRINGS and len(rows) > 2:
            drawing = _relax_springs(edges[rows][:, rows], drawing)
        drawings.append(drawing)

    coordinates = np.empty((arcs.n_rows, 2))
    coordinates[np.concatenate(components)] = np.concatenate(_pack_on_shelves(drawings))
    return coordinates


def _with_relative_lengths(edges: sparse.csr_array) -> sparse.csr_array:
    """A copy in which the median edge has length 1, and none has length 0."""
    edges = edges.copy()
    positive = edges.data[edges.data > 0]
    if len(positive):
        edges.data = np.maximum(edges.data / np.median(positive), _SHORTEST_EDGE)
    else:
        edges.data = np.ones(edges.nnz)
    return edges


def _distances_to_pivots(edges: sparse.csr_array, component_of: np.ndarray) -> np.ndarray:
    """Column j holds each vertex's geodesic to the j-th pivot of its component.

    Each search starts in all components at once, at the vertex of each that is farthest from its earlier pivots.
    """
    to_nearest_pivot = pd.Series(np.full(len(component_of), np.inf))
    columns = []
    for _ in range(_PIVOTS):
        pivots = to_nearest_pivot.groupby(component_of).idxmax().to_numpy()
        distances = csgraph.dijkstra(edges, indices=pivots, min_only=True)
        to_nearest_pivot = to_nearest_pivot.clip(upper=distances)
        columns.append(distances)
    return np.column_stack(columns)


def _landmark_mds(to_pivots: np.ndarray) -> np.ndarray:
    """Classical scaling of one component's pivots, with the other vertices placed by their distances to those."""
    n = len(to_pivots)
    if n == 1:
        return np.zeros((1, 2))
    squares = to_pivots[:, :n] ** 2  # beyond the n-th, pivots repeat
    pivots = squares.argmin(axis=0)
    between_pivots = squares[pivots]
    means = between_pivots.mean(axis=0)
    centered = between_pivots - means - means[:, None] + means.mean()
    values, vectors = np.linalg.eigh(centered / 2)  # minus the Gram matrix, so the leading axes come first
    variances = -values[:2]
    is_flat = variances <= _FLAT_AXIS * variances[0]
    scales = np.sqrt(np.where(is_flat, np.inf, variances))
    return (means - squares) @ vectors[:, :2] / (2 * scales)


def _relax_springs(edges: sparse.csr_array, start: np.ndarray) -> np.ndarray:
    """Springs part the vertices that scaling puts in one place, such as the leaves of a star."""
    import igraph

    n = len(start)
    upper = sparse.triu(edges, format="coo")
    network = igraph.Graph(n, np.column_stack(upper.coords).tolist())
    jitter = np.random.default_rng(0).normal(0, 0.01, start.shape)
    seed = start / np.ptp(start) * np.sqrt(n) + jitter  # igraph's springs work at a width of about √n
    relaxed = np.array(network.layout_kamada_kawai(seed=seed.tolist(), weights=upper.data.tolist()).coords)
    drawn_lengths = np.linalg.norm(relaxed[upper.row] - relaxed[upper.col], axis=1)
    return relaxed * upper.data.sum() / drawn_lengths.sum()


def _pack_on_shelves(drawings: list[np.ndarray]) -> list[np.ndarray]:
    """Shift the drawings so that they lie side by side, on shelves that run from the top down."""
    boxes = np.array([np.ptp(drawing, axis=0) for drawing in drawings])
    relative_margin = min(0.04, 0.4 / np.sqrt(len(drawings)))  # less for many, or margins would fill the picture
    boxes += max(1.0, boxes.max() * relative_margin)  # at least one median edge
    total_area = boxes.prod(axis=1).sum()
    shelf_width = max(1.2 * np.sqrt(total_area), boxes[:, 0].max())  # the whole is a little wider than high

    left = 0.0
    top = 0.0
    shelf_height = 0.0
    shifted = []
    for drawing, (width, height) in zip(drawings, boxes, strict=True):
        if left + width > shelf_width:
            left = 0.0
            top -= shelf_height
            shelf_height = 0.0
        shift = np.array([left - drawing[:, 0].min(), top - drawing[:, 1].max()])
        shifted.append(drawing + shift)
        left += width
        shelf_height = max(shelf_height, height)
    return shifted
