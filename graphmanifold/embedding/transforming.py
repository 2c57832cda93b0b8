"""The calls that give results for the rows of X: `transform` and its kin, and the scores of novelty."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from graphmanifold._core.inputs.tables import is_dask_array
from graphmanifold.embedding.dask_arrays import transform_lazily
from graphmanifold.embedding.estimator import GraphEstimator
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.embedding.locking import locked, share_lock
from graphmanifold.embedding.preimage import preimages
from graphmanifold.embedding.sparse_distances import place_by_distances
from graphmanifold.graph import NeighborhoodGraph


class _WrappedMethods(GraphEstimator):
    """scikit-learn wraps `fit_transform` and `transform` of this class, to follow `set_output`."""

    _fitted: Fitted

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        with locked(self):
            return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Any:
        return self._transform(X)

    def _transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with locked(self):
            if sparse.issparse(X) and self._fitted.snapshot.vertices.points is None:
                return place_by_distances(self._fitted, X)
            return self._fitted.transform(self._queries(X, self._fitted.snapshot))


class TransformingMixin(_WrappedMethods, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Stands outside scikit-learn's wrapper, which knows neither the labels of a graph nor lazy arrays."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the coordinates.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features), or NeighborhoodGraph
            The points or their graph, as for `fit`.
        y : None, default=None
            Ignored.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            A copy of `embedding_`. After ``set_output(transform="pandas")`` it is a DataFrame with the labels of X.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Isomap(1).fit_transform([[0], [1], [5]]).ravel().round(6)
        array([-2., -1.,  3.])
        """
        return _with_labels(super().fit_transform(X, y), X)

    def transform(self, X: Any) -> Any:
        """Place new points in the fitted embedding, each by itself. A fitted point gets its own coordinates.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), or NeighborhoodGraph
            The new points. For precomputed distances, each row holds the distances to the fitted points. After a fit on
            sparse distances or on edges alone, X is sparse, and each stored entry is the length of an arc.

        Returns
        -------
        ndarray of shape (n_queries, n_components)
            Their coordinates. A Dask array gives a lazy Dask array, which uses the fit as it is now.

        Raises
        ------
        ValueError
            If X does not have the fitted columns, or has missing or infinite values.
        UnsupportedError
            If the fitted graph has edges alone, and X is not sparse.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Isomap(1).fit([[0], [1], [5]]).transform([[4]]).round(6)
        array([[2.]])
        """
        if is_dask_array(X):
            check_is_fitted(self)
            as_fitted_now = copy.copy(self)
            share_lock(self, as_fitted_now)
            return transform_lazily(as_fitted_now._transform, X, self._n_features_out)
        return _with_labels(super().transform(X), X)

    def novelty(self, X: Any) -> np.ndarray:
        """Tell how far each new point is from the fitted manifold, which `transform` does not show.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), or NeighborhoodGraph
            The new points, as for `transform`.

        Returns
        -------
        ndarray of shape (n_queries,)
            The mean length to the point's 5 nearest fitted points, repeated readings included, over the median of
            the same among the distinct ones. On the manifold it is about 1, and above 2.5 for fewer than 1% of a
            surface's points and 3% of a curve's.

        Raises
        ------
        ValueError
            If X does not have the fitted columns, or has missing or infinite values.
        UnsupportedError
            If the fitted graph has edges alone.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> line = gm.Isomap(1).fit([[x, 0] for x in range(20)])
        >>> line.novelty([[9.5, 0], [9.5, 30]]).round(1)
        array([ 0.7, 16.7])
        """
        check_is_fitted(self)
        with locked(self):
            queries = self._queries(X, self._fitted.snapshot)
            return self._fitted.novelty.of(queries)

    def score_samples(self, X: Any) -> np.ndarray:
        """Give the negative of `novelty`, so that lower is more abnormal, as with scikit-learn's outlier detectors.

        A `Pipeline` passes this call on to its last step.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_queries, n_features), or NeighborhoodGraph
            The new points, as for `transform`.

        Returns
        -------
        ndarray of shape (n_queries,)
            About −1 on the manifold, and lower away from it.

        Raises
        ------
        ValueError
            If X does not have the fitted columns, or has missing or infinite values.
        UnsupportedError
            If the fitted graph has edges alone.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Isomap(1).fit([[x, 0] for x in range(20)]).score_samples([[9.5, 30]]).round(1)
        array([-16.7])
        """
        return -self.novelty(X)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Map coordinates back to the space of the data, by local linear interpolation between the fitted points.

        The coordinates of a fitted point give that point, unless it was set aside by a repair or shares them with
        another. A line through the embedding gives a continuous walk along the manifold. Far from all fitted points,
        the result means little.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_components)
            Coordinates on the axes of `embedding_`.

        Returns
        -------
        ndarray of shape (n_queries, n_features_in)
            The points, dense and in float64. They may leave the range of the data a little.

        Raises
        ------
        InputError
            If X has another number of columns, or has missing or infinite values.
        UnsupportedError
            If the fit has only edges or distances.
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> line = gm.Isomap(1).fit([[x, 2 * x] for x in range(20)])
        >>> halfway = line.embedding_[[4, 9]].mean(axis=0)
        >>> line.inverse_transform([halfway]).round(2)
        array([[ 6.5, 13. ]])
        """
        check_is_fitted(self)
        with locked(self):
            return preimages(self._fitted, X)


def _with_labels(result: Any, X: Any) -> Any:
    """Give a DataFrame the labels of the graph that it was made from."""
    if isinstance(X, NeighborhoodGraph) and isinstance(result, pd.DataFrame):
        return result.set_axis(X.labels)
    return result
