"""`GraphTransformer`: any builder's graph, in the form that scikit-learn's estimators take as precomputed."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from graphmanifold._core import Arcs
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_choice, check_flag, check_n_jobs
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points
from graphmanifold._views.given_weights import given_weights
from graphmanifold._views.weights import WeightKernel
from graphmanifold.builders import Builder
from graphmanifold.builders.base import attach_beside_nearest, check_arcs
from graphmanifold.embedding.estimator import GraphEstimator
from graphmanifold.errors import UnsupportedError
from graphmanifold.io.neighbor_lists import with_loops

_KERNEL_OF_MODE = {"distance": None, "connectivity": "binary", "weight": "heat"}

_FIT_PARAMETERS = """
    X : array-like or sparse matrix of shape (n_samples, n_features), or NeighborhoodGraph
        The points, or their square matrix of distances if `metric` is "precomputed". A graph is taken as it is
        now, and its later changes do not reach the transformer.
    y : None, default=None
        Ignored.
    """
_FIT_ERRORS = """
    InputError
        If a parameter is not valid, `X` holds anything but finite numbers, or a graph has another metric.
    """


class GraphTransformer(GraphEstimator):
    """Transform points into the sparse matrix of their neighbours under any builder.

    It stands in for scikit-learn's `KNeighborsTransformer`. The result is a CSR matrix with a column for each fitted
    point. Each row is sorted by length, and that of a fitted point starts with the point itself. A length of zero is
    stored.

    Parameters
    ----------
    builder : Builder, default=None
        The rule that chooses the neighbours. For points, None means ``PrunedKNN()``. Given a graph, None uses it as
        it is, and a builder rebuilds a copy of it.
    mode : {"distance", "connectivity", "weight"}, default="distance"
        The entries: lengths; ones; or the affinities of `NeighborhoodGraph.weights`, which are always symmetric.
        Where those were given to `from_affinities`, a point's entry for itself is the largest of them.
    symmetric : bool, default=False
        Whether a fitted point's row holds all its edges, and not only the points that it chose.
    metric : str or callable, default="euclidean"
        A metric that `NeighborhoodGraph` takes, such as "cosine" or "precomputed". A graph brings its own.
    metric_params : dict, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski". A graph brings its own.
    n_jobs : int, default=None
        The number of threads. None means all cores.

    Attributes
    ----------
    graph_ : NeighborhoodGraph
        The graph of the fitted points.
    n_samples_fit_ : int
        The number of fitted points, and so of the result's columns.
    n_features_in_ : int
        The number of columns of the fitted points. A graph of edges alone does not set it.
    feature_names_in_ : ndarray of shape (n_features_in,)
        The names of those columns, if they are all text.

    See Also
    --------
    NeighborhoodGraph : The graph itself, which can also be changed and queried.
    sklearn.neighbors.KNeighborsTransformer : The same for the k nearest neighbours alone.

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

    @shared_docs(parameters=_FIT_PARAMETERS, errors=_FIT_ERRORS)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph of some points, or take a given graph.

        Parameters
        ----------
        $parameters

        Returns
        -------
        GraphTransformer
            This transformer, fitted.

        Raises
        ------
        $errors

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.KNN(1)).fit([[0], [1], [5]]).n_samples_fit_
        3
        """
        mode = check_choice("mode", self.mode, _KERNEL_OF_MODE)
        is_symmetric = check_flag("symmetric", self.symmetric) or mode == "weight"
        with use_threads(check_n_jobs(self.n_jobs)):
            graph = self._graph_of(X)
            snapshot = graph.frozen()
            arcs = snapshot.arcs
            neighbor_lists = with_loops(Arcs.from_edges(arcs.n_rows, *arcs.edges()) if is_symmetric else arcs)
        given = given_weights(snapshot) if mode == "weight" else None
        kernel_name = _KERNEL_OF_MODE[mode] if given is None else None
        kernel = None if kernel_name is None else WeightKernel.fit(arcs, kernel_name, None)

        self._remember_columns(snapshot)
        self._snapshot = snapshot
        self._neighbor_lists = neighbor_lists
        self._kernel = kernel
        self._given_weights = given
        self._n_features_out = arcs.n_rows
        self.graph_ = graph
        self.n_samples_fit_ = arcs.n_rows
        return self

    @shared_docs(parameters=_FIT_PARAMETERS, errors=_FIT_ERRORS)
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the square matrix of the graph.

        Parameters
        ----------
        $parameters

        Returns
        -------
        sparse matrix of shape (n_samples, n_samples)
            Row i holds point i and its neighbours, in CSR format.

        Raises
        ------
        $errors

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.KNN(1), mode="connectivity").fit_transform([[0], [1], [5]]).toarray()
        array([[1., 1., 0.],
               [1., 1., 0.],
               [0., 1., 1.]])
        """
        self.fit(X)
        return self._as_matrix(self._neighbor_lists)

    def transform(self, X: Any) -> Any:
        """Join each new point, by itself, to the fitted ones by the builder's rule.

        A fitted point gets its own row; of several copies, that of the first.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The new points. Named columns are matched to the fitted ones by name. For precomputed distances, each
            row holds the distances from a new point to the fitted ones, whose labels may name the columns.

        Returns
        -------
        sparse matrix of shape (n_queries, n_samples_fit)
            Row i holds the neighbours of new point i among the fitted points, in CSR format.

        Raises
        ------
        InputError
            If `X` holds anything but finite numbers, or its columns have other names than the fitted ones.
        UnsupportedError
            If the fitted graph has edges alone, or if a new point would need weights that were given.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.KNN(2)).fit([[0], [1], [5]]).transform([[2]]).toarray()
        array([[2., 1., 0.]])
        """
        check_is_fitted(self)
        points = self._snapshot.points_for("transform")
        with use_threads(check_n_jobs(self.n_jobs)):
            queries = self._queries(X, self._snapshot)
            nearest, lengths = points.nearest_to(queries, 1)
            copies = np.flatnonzero(lengths[:, 0] == 0)
            others = np.flatnonzero(lengths[:, 0] > 0)
            if len(others) and self._given_weights is not None:
                raise UnsupportedError(
                    f"The graph's weights were given, so there are none for row {others[0]:,} of X, which is a new "
                    'point. Use mode="distance", or give the transformer a builder.'
                )
            arcs_of_copies = self._neighbor_lists.take(nearest[copies, 0])
            arcs_of_others = self._attach(points, queries.take(others)) if len(others) else Arcs.empty(0)
        in_given_order = np.argsort(np.r_[copies, others])
        return self._as_matrix(_stack(arcs_of_copies, arcs_of_others).take(in_given_order))

    def _attach(self, points: Points, queries: Points) -> Arcs:
        """The arcs from each query to the fitted points."""
        builder = self._snapshot.builder
        attach = attach_beside_nearest if builder is None else builder.attach
        arcs = attach(points, self._snapshot.arcs, queries)
        check_arcs(arcs, len(queries), len(points), f"{type(builder).__name__}.attach")
        return arcs

    def _as_matrix(self, arcs: Arcs) -> Any:
        """A sparse matrix or a sparse array, as scikit-learn is set to return."""
        if self._given_weights is not None:
            matrix = arcs.matrix(_weights_at(self._given_weights, arcs), self.n_samples_fit_)
        elif self._kernel is None:
            matrix = arcs.matrix(arcs.lengths.copy(), self.n_samples_fit_)
        else:
            matrix = self._kernel.of_attachments(arcs, self.n_samples_fit_)
        return matrix if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix(matrix)


def _weights_at(weights: sparse.csr_array, lists: Arcs) -> np.ndarray:
    """The weight of each entry in the lists of some fitted points. Each list starts with its own point."""
    starts = lists.offsets[:-1]
    values = np.array(weights[np.repeat(lists.targets[starts], lists.sizes), lists.targets], np.float64)
    values[starts] = weights.data.max() if weights.nnz else 1.0
    return values


def _stack(upper: Arcs, lower: Arcs) -> Arcs:
    """The rows of `upper`, followed by those of `lower`."""
    offsets = np.r_[upper.offsets, len(upper) + lower.offsets[1:]]
    return Arcs(offsets, np.r_[upper.targets, lower.targets], np.r_[upper.lengths, lower.lengths])
