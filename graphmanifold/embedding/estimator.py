"""scikit-learn's contract, for a transformer that builds a graph of its input or is given one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from graphmanifold._core.inputs.distances import align_queries, label_rows_by_columns
from graphmanifold._core.inputs.tables import Table, match_columns, read_table
from graphmanifold._search import Points
from graphmanifold._search.metric_names import allows_missing
from graphmanifold._state import Snapshot
from graphmanifold.builders.default import TakesBuilder
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph


class GraphEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TakesBuilder):
    """What the embedders and `GraphTransformer` share: how they get their graph, and how they read new points."""

    metric: Any
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = is_precomputed
        tags.input_tags.positive_only = is_precomputed
        tags.input_tags.sparse = not is_precomputed and not allows_missing(self.metric)
        tags.input_tags.allow_nan = allows_missing(self.metric)
        return tags

    def _graph_of(self, X: Any) -> NeighborhoodGraph:
        """The graph to fit: a new one of some points, or the given one, which a builder rebuilds in a copy."""
        if isinstance(X, NeighborhoodGraph):
            self._check_metric(X)
            return X if self.builder is None else X.with_builder(self.builder)
        if self.metric == "precomputed":
            X = label_rows_by_columns(read_table(X))
        return NeighborhoodGraph(
            X, self.builder, metric=self.metric, metric_params=self.metric_params, n_jobs=self.n_jobs
        )

    def _check_metric(self, graph: NeighborhoodGraph) -> None:
        """Refuse a metric or parameters that the graph does not have. The defaults stand for the graph's own."""
        if self.metric == "precomputed" and graph.frozen().vertices.points is None:
            return  # the lengths of edges alone are precomputed
        if self.metric != "euclidean" and self.metric != graph.metric:
            raise InputError(f"metric={self.metric!r} is not the graph's, {graph.metric!r}. A graph brings its own.")
        if not self.metric_params:
            return
        in_use = graph.frozen().metric_params
        if graph.metric == "minkowski":
            in_use = {"p": 2, **in_use}  # its default
        if not _are_equal(self.metric_params, in_use):
            raise InputError(
                f"metric_params={self.metric_params!r} are not the graph's, {in_use!r}. A graph brings its own."
            )

    def _remember_columns(self, snapshot: Snapshot) -> None:
        """Set `n_features_in_` and `feature_names_in_`, or remove those of an earlier fit."""
        points = snapshot.vertices.points
        if points is not None:
            validate_data(self, _header(points.shape[1], snapshot.columns), skip_check_array=True)
        else:
            for name in "n_features_in_", "feature_names_in_":
                self.__dict__.pop(name, None)

    def _queries(self, X: Any, fitted: Snapshot) -> Points:
        """New points, with their columns in the order of the fitted graph's."""
        points = fitted.points_for("transform")
        table = _table_of(X, fitted.metric)
        if fitted.is_precomputed:
            table = align_queries(table, fitted.labels)
            names = None  # the columns are points, and no features
        else:
            table = match_columns(table, fitted.columns)
            names = table.columns
        validate_data(self, _header(table.values.shape[1], names), reset=False, skip_check_array=True)
        return points.as_queries(table)


def _table_of(X: Any, metric: Any) -> Table:
    if not isinstance(X, NeighborhoodGraph):
        return read_table(X, allows_missing(metric))
    snapshot = X.frozen()
    snapshot.points_for("transform")  # refuses a graph of edges alone
    columns = snapshot.labels if snapshot.is_precomputed else snapshot.columns
    return Table(snapshot.vertices.points, columns=columns)


def _are_equal(params: Any, others: Mapping[str, Any]) -> bool:
    """Whether two sets of a metric's parameters, which may hold arrays, are the same."""
    if not isinstance(params, Mapping) or params.keys() != others.keys():
        return False
    return all(params[name] is others[name] or np.array_equal(params[name], others[name]) for name in params)


def _header(width: int, columns: pd.Index | None) -> Any:
    """One blank row with a table's width and names, which is all that scikit-learn's check of features reads."""
    row = np.broadcast_to(0.0, (1, width))
    is_named = columns is not None and columns.inferred_type == "string" and columns.is_unique
    return pd.DataFrame(row, columns=columns) if is_named else row
