"""`GraphTransformer`: any builder's graph, in the form that scikit-learn's estimators take as precomputed."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_flag, check_n_jobs
from graphmanifold._runtime.threads import use_threads
from graphmanifold._views.weights import Kernel
from graphmanifold.builders import Builder
from graphmanifold.builders.base import attach_beside_nearest, check_arcs
from graphmanifold.embedding.estimator import GraphEstimator
from graphmanifold.io.neighbor_lists import with_loops


class GraphTransformer(GraphEstimator):
    """Stands in for scikit-learn's `KNeighborsTransformer`, with any builder.

    The result is a CSR matrix with a column for each fitted point. Each row is sorted by length, and that of a fitted
    point starts with the point itself. A length of zero is stored.

    Parameters
    ----------
    builder : Builder, optional
        Builds the graph of an array. Given a graph, None uses it as it is, and a builder rebuilds a copy of it.
    mode : {"distance", "connectivity", "weight"}
        The entries: lengths; ones; or the affinities of `NeighborhoodGraph.weights`, which are always symmetric.
    symmetric : bool
        A fitted point's row holds all its edges, and not only the points that it chose.
    metric, metric_params, n_jobs
        As for `NeighborhoodGraph`. A graph brings its own metric.

    Attributes
    ----------
    graph_ : NeighborhoodGraph
    n_samples_fit_ : int

    Examples
    --------
    >>> import graphmanifold as gm
    >>> transformer = gm.GraphTransformer(gm.KNN(1))
    >>> matrix = transformer.fit_transform([[0], [1], [5]])
    >>> matrix.indices.tolist(), matrix.data.tolist()
    ([0, 1, 1, 0, 2, 1], [0.0, 1.0, 0.0, 1.0, 0.0, 4.0])
    >>> transformer.transform([[7]]).toarray()
    array([[0., 0., 2.]])
    """

    def __init__(
        self,
        builder: Builder | None = None,
        *,
        mode: str = "distance",
        symmetric: bool = False,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.builder = builder
        self.mode = mode
        self.symmetric = symmetric
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph of an array, a sparse matrix or a DataFrame, or take a `NeighborhoodGraph` as it is now."""
        mode = check_choice("mode", self.mode, ("distance", "connectivity", "weight"))
        is_symmetric = check_flag("symmetric", self.symmetric) or mode == "weight"
        with use_threads(check_n_jobs(self.n_jobs)):
            graph = self._graph_of(X)
            frozen = graph.frozen()
            arcs, snapshot = frozen.arcs, frozen
            listed = with_loops(Arcs.from_edges(arcs.n_rows, *arcs.edges()) if is_symmetric else arcs)
        kernel = None if mode == "distance" else Kernel.fit(arcs, "heat" if mode == "weight" else "binary", None)
        self._remember_columns(snapshot)
        self._frozen, self._listed, self._kernel = frozen, listed, kernel
        self.graph_, self.n_samples_fit_, self._n_features_out = graph, arcs.n_rows, arcs.n_rows
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the square matrix of the graph."""
        return self.fit(X)._matrix(self._listed)

    def transform(self, X: Any) -> Any:
        """Join each new point, by itself, to the fitted ones by the builder's rule.

        A fitted point gets its own row; of several copies, that of the first. For precomputed distances, each row of
        X holds the distances from a new point to the fitted ones.
        """
        check_is_fitted(self)
        points, builder = self._frozen.points_for("transform"), self._frozen.builder
        with use_threads(check_n_jobs(self.n_jobs)):
            queries = self._queries(X, self._frozen)
            nearest, lengths = (part.ravel() for part in points.nearest_to(queries, 1))
            old, new = np.flatnonzero(lengths == 0), np.flatnonzero(lengths > 0)
            own, joined = self._listed.take(nearest[old]), Arcs.empty(0)
            if len(new):
                attach = attach_beside_nearest if builder is None else builder.attach
                joined = attach(points, self._frozen.arcs, queries.take(new))
                check_arcs(joined, len(new), len(points), f"{type(builder).__name__}.attach")
        offsets = np.r_[own.offsets, len(own) + joined.offsets[1:]]
        both = Arcs(offsets, np.r_[own.targets, joined.targets], np.r_[own.lengths, joined.lengths])
        return self._matrix(both.take(np.argsort(np.r_[old, new])))

    def _matrix(self, arcs: Arcs) -> Any:
        """A matrix or an array, as scikit-learn is set to return."""
        n = self.n_samples_fit_
        matrix = arcs.matrix(arcs.lengths.copy(), n) if self._kernel is None else self._kernel.of_attachments(arcs, n)
        return matrix if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix(matrix)
