"""What all embedders share: the scikit-learn contract, the working graph, signs, and the frame of `transform`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from graphmanifold.builders import Builder, default_builder
from graphmanifold.embedding.warn import warn
from graphmanifold.embedding.working import Needs, Working, prepare
from graphmanifold.errors import GraphWarning, InputError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.inputs.parameters import check_choice, check_integer, check_n_jobs
from graphmanifold.inputs.tables import Table, listing, read_table
from graphmanifold.linalg import Eigenpairs
from graphmanifold.runtime.threads import use_threads
from graphmanifold.search import Points
from graphmanifold.values import Arcs

Placer = Callable[[np.ndarray, Points, Arcs], np.ndarray]
"""From the working graph's coordinates, some queries and their arcs into it, the queries' coordinates.

It must be linear in the coordinates, and must pickle.
"""


class Solution(NamedTuple):
    """What a method makes of the working graph."""

    coordinates: np.ndarray
    eigenpairs: Eigenpairs
    place: Placer


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """scikit-learn wraps the methods of this class for `set_output`."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Any:
        return self._transform(X)


class _GraphLabels:
    """scikit-learn gives a DataFrame the index of its input. This stands outside its wrapper, to do so for a graph."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the coordinates: one row for each row of X."""
        return _labelled(super().fit_transform(X, y), X)  # type: ignore[misc]

    def transform(self, X: Any) -> Any:
        """Place new points in the fitted embedding, each by itself. A fitted point gets its own coordinates.

        For precomputed distances, each row holds the distances from a new point to the fitted ones.
        """
        return _labelled(super().transform(X), X)  # type: ignore[misc]


def _labelled(result: Any, X: Any) -> Any:
    is_labelled = isinstance(X, NeighborhoodGraph) and isinstance(result, pd.DataFrame)
    return result.set_axis(X.labels) if is_labelled else result


class Embedder(_GraphLabels, _Transformer):
    """The base of the embedders. Each is a scikit-learn transformer that takes points or a `NeighborhoodGraph`.

    Parameters
    ----------
    n_components : int
        The number of coordinates.
    builder : Builder, optional
        Builds the graph of an array. Given a graph, None uses it as it is, and a builder rebuilds a copy of it.
    metric, metric_params
        As for `NeighborhoodGraph`. A graph brings its own.
    on_disconnected : {"bridge", "raise"}
        Join the components by their shortest bridges, with a warning; or refuse.
    n_jobs : int, optional
        The number of threads. By default all cores, within threadpoolctl's limit.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, n_components)
        Copies of a point coincide. The entry of largest magnitude on each axis is positive.
    eigenvalues_ : ndarray of shape (n_components,)
    graph_ : NeighborhoodGraph
        As it was built, with no bridge or other repair.
    ids_ : ndarray
        The id of each row of `embedding_`.
    n_bridges_ : int
        The number of bridges that were needed to connect the graph.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        builder: Builder | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        on_disconnected: str = "bridge",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.builder = builder
        self.metric = metric
        self.metric_params = metric_params
        self.on_disconnected = on_disconnected
        self.n_jobs = n_jobs

    @abstractmethod
    def _solve(self, working: Working) -> Solution:
        """The method itself."""

    def _needs(self) -> Needs:
        """Check the method's own parameters, and say what it needs of the graph."""
        return Needs()

    def _least_attached(self) -> int:
        """The fewest arcs from which the method can place a new point."""
        return self._needs().neighbors

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed an array, a sparse matrix, a DataFrame or a `NeighborhoodGraph`. An error leaves the last fit."""
        n_components, needs = check_integer("n_components", self.n_components), self._needs()
        refuse = check_choice("on_disconnected", self.on_disconnected, ("bridge", "raise")) == "raise"
        with use_threads(check_n_jobs(self.n_jobs)):
            graph = self._graph_of(X)
            frozen = graph.frozen()
            if needs.neighbors:
                frozen.points_for(type(self).__name__)
            working = prepare(frozen, needs, n_components, refuse)
            solution = self._solve(working)
            coordinates = np.ascontiguousarray(solution.coordinates * _signs(solution.coordinates))
            solution, least = solution._replace(coordinates=coordinates), self._least_attached()
            embedding = coordinates[working.rows]
            if len(strays := np.flatnonzero(working.rows < 0)):
                embedding[strays] = _place(working, solution, least, frozen.points_for("fit").take(strays))
        if not solution.eigenpairs.is_determined and not working.bridges:
            warn(
                "The neighbourhoods overlap too little to fix the embedding: more eigenvalues are zero than "
                "n_components. Use a builder with larger neighbourhoods.",
                GraphWarning,
            )
        self._remember_columns(frozen.snapshot.vertices.points, frozen.snapshot.columns)
        self._frozen, self._working, self._solution, self._least = frozen, working, solution, least
        self.embedding_, self.eigenvalues_, self.n_bridges_ = (
            embedding,
            solution.eigenpairs.values.copy(),
            working.bridges,
        )
        self.graph_, self.ids_, self._n_features_out = graph, frozen.ids.copy(), n_components
        return self

    def _transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with use_threads(check_n_jobs(self.n_jobs)):
            return _place(self._working, self._solution, self._least, self._queries(X))

    def _queries(self, X: Any) -> Points:
        points = self._frozen.points_for("transform")
        if isinstance(X, NeighborhoodGraph):
            snapshot = X.frozen().snapshot
            X.frozen().points_for("transform")
            table = Table(snapshot.vertices.points, columns=snapshot.columns)
        else:
            table = read_table(X)
        validate_data(self, _header(table.values, table.columns), reset=False, skip_check_array=True)
        fitted = self._frozen.snapshot.columns  # scikit-learn compares only names that are all text
        if fitted is not None and table.columns is not None and not table.columns.equals(fitted):
            theirs = listing("column", table.columns)
            raise InputError(f"X must have the fitted {listing('column', fitted)} in the same order, not {theirs}.")
        return points.as_queries(table)

    def _graph_of(self, X: Any) -> NeighborhoodGraph:
        if not isinstance(X, NeighborhoodGraph):
            return NeighborhoodGraph(
                X, self.builder, metric=self.metric, metric_params=self.metric_params, n_jobs=self.n_jobs
            )
        if self.metric not in ("euclidean", X.metric):
            raise InputError(f"metric={self.metric!r} is not the graph's, {X.metric!r}. A graph brings its own.")
        return X if self.builder is None else X.with_builder(self.builder)

    def _remember_columns(self, points: Any, columns: pd.Index | None) -> None:
        if points is not None:
            validate_data(self, _header(points, columns), skip_check_array=True)
        else:
            for name in "n_features_in_", "feature_names_in_":
                self.__dict__.pop(name, None)

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. ``builder__k`` also works where the builder is None, and so the default."""
        if any(name.startswith("builder__") for name in params) and params.get("builder", self.builder) is None:
            params = {**params, "builder": default_builder()}
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags


def _header(values: Any, columns: pd.Index | None) -> Any:
    """One blank row with the table's width and names, which is all that scikit-learn's check of features reads."""
    row = np.broadcast_to(0.0, (1, values.shape[1]))
    is_named = columns is not None and columns.inferred_type == "string" and columns.is_unique
    return pd.DataFrame(row, columns=columns) if is_named else row


def _signs(coordinates: np.ndarray) -> np.ndarray:
    """Make the largest entry of each axis positive. Of entries equal to rounding, the first decides."""
    sizes = np.abs(coordinates.T)
    largest = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True), axis=1)
    return np.where(coordinates[largest, np.arange(len(largest))] < 0, -1.0, 1.0)


def _place(working: Working, solution: Solution, least: int, queries: Points) -> np.ndarray:
    arcs = working.attach(queries, least)
    firsts = arcs.offsets[:-1]
    placed = solution.coordinates[arcs.targets[firsts]]
    if len(new := np.flatnonzero(arcs.lengths[firsts] > working.blur)):
        placed[new] = solution.place(solution.coordinates, queries.take(new), arcs.take(new))
    return placed
