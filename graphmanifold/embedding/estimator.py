"""scikit-learn's contract, for a transformer that builds a graph of its input or is given one."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from graphmanifold._core.inputs.tables import Table, listing, read_table
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.builders.default import TakesBuilder
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph


class GraphEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TakesBuilder):
    metric: Any
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _graph_of(self, X: Any) -> NeighborhoodGraph:
        if not isinstance(X, NeighborhoodGraph):
            options = {"metric": self.metric, "metric_params": self.metric_params, "n_jobs": self.n_jobs}
            return NeighborhoodGraph(X, self.builder, **options)
        self._check_metric(X)
        return X if self.builder is None else X.with_builder(self.builder)

    def _check_metric(self, graph: NeighborhoodGraph) -> None:
        if self.metric != "euclidean" and self.metric != graph.metric:
            raise InputError(f"metric={self.metric!r} is not the graph's, {graph.metric!r}. A graph brings its own.")

    def _remember_columns(self, snapshot: Snapshot) -> None:
        if snapshot.vertices.points is not None:
            validate_data(self, _header(snapshot.vertices.points, snapshot.columns), skip_check_array=True)
        else:
            for name in "n_features_in_", "feature_names_in_":
                self.__dict__.pop(name, None)

    def _queries(self, X: Any, fitted: Snapshot) -> Points:
        """New points, checked against the fitted graph's."""
        points, columns = fitted.points_for("transform"), fitted.columns
        if isinstance(X, NeighborhoodGraph):
            (frozen := X.frozen()).points_for("transform")
            table = Table(frozen.vertices.points, columns=frozen.columns)
        else:
            table = read_table(X)
        validate_data(self, _header(table.values, table.columns), reset=False, skip_check_array=True)
        # scikit-learn compares only names that are all text.
        if columns is not None and table.columns is not None and not table.columns.equals(columns):
            theirs = listing("column", table.columns)
            raise InputError(f"X must have the fitted {listing('column', columns)} in the same order, not {theirs}.")
        return points.as_queries(table)


def _header(values: Any, columns: pd.Index | None) -> Any:
    """One blank row with the table's width and names, which is all that scikit-learn's check of features reads."""
    row = np.broadcast_to(0.0, (1, values.shape[1]))
    is_named = columns is not None and columns.inferred_type == "string" and columns.is_unique
    return pd.DataFrame(row, columns=columns) if is_named else row
