"""Fit and place points by a sparse matrix of their distances, as scikit-learn's `KNeighborsTransformer` gives it."""

from typing import Any, cast

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.tables import listing
from graphmanifold._search import Points
from graphmanifold.builders import KNN, Builder
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.embedding.solution import check_coordinates
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph


def selects_stored_entries(builder: Builder | None) -> bool:
    """Whether a builder can do without the distances that are not stored."""
    return builder is None or (type(builder) is KNN and not builder.mutual)


def graph_of_distances(X: Any, builder: Builder | None, n_jobs: int | None) -> NeighborhoodGraph:
    """A graph of edges alone: of all stored entries or, under `KNN`, of the shortest in each row."""
    if not selects_stored_entries(builder):
        raise InputError(f"Sparse distances are a graph already, so builder must be None or a KNN, not {builder!r}.")
    graph = NeighborhoodGraph.from_sparse(X, n_jobs=n_jobs)
    if not isinstance(builder, KNN):
        return graph
    k = check_integer("k", builder.k)
    arcs = _shortest(graph.frozen().arcs, min(k, len(graph) - 1))
    return NeighborhoodGraph.from_sparse(arcs.matrix(arcs.lengths), n_jobs=n_jobs)


def place_by_distances(fitted: Fitted, X: Any) -> np.ndarray:
    """The coordinates that the user sees. The fit has edges alone, so its working graph has the user's rows."""
    arcs = _read_arcs(X, fitted.graph.n_rows)
    if isinstance(fitted.method.builder, KNN):
        arcs = _shortest(arcs, int(fitted.graph.arcs.sizes.max()))
    shortest = arcs.offsets[:-1]
    placed = fitted.solution.coordinates[arcs.targets[shortest]]
    new = np.flatnonzero(arcs.lengths[shortest] > 0)
    if len(new):
        coordinates = fitted.method.place(fitted.graph, fitted.solution, cast(Points, None), arcs.take(new))
        check_coordinates(coordinates, len(new), placed.shape[1], f"{type(fitted.method).__name__}.place")
        placed[new] = coordinates
    return fitted._rotate(placed)


def _shortest(arcs: Arcs, k: int) -> Arcs:
    """The k shortest arcs of each row."""
    short_rows = np.flatnonzero(arcs.sizes < k)
    if len(short_rows):
        raise InputError(f"X stores fewer than {k} neighbours in {listing('row', short_rows)}. Lower the builder's k.")
    return arcs.where(arcs.ranks < k)


def _read_arcs(X: Any, n_fitted: int) -> Arcs:
    """Each stored entry is an arc, even a zero."""
    if X.ndim != 2 or X.shape[1] != n_fitted:
        raise InputError(f"X must hold distances to the {n_fitted:,} fitted points, but its shape is {X.shape}.")
    if X.dtype.kind == "c":
        raise InputError("X must hold real distances, not complex numbers.")
    entries = sparse.coo_array(X)
    lengths = entries.data.astype(np.float64)
    is_bad = ~(np.isfinite(lengths) & (lengths >= 0))
    if is_bad.any():
        raise InputError(
            f"X has a negative, NaN or infinite distance in {listing('row', np.unique(entries.row[is_bad]))}."
        )
    arcs = Arcs.empty(X.shape[0]).adding(entries.row, entries.col, lengths)
    isolated = np.flatnonzero(arcs.sizes == 0)
    if len(isolated):
        raise InputError(f"X has no distance in {listing('row', isolated)}. Give each point at least one neighbour.")
    return arcs
