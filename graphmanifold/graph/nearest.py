"""The part of `NeighborhoodGraph` that finds the vertices nearest to new points."""

from typing import Any

import numpy as np

from graphmanifold._core.inputs.ids import find_rows, read_ids
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.tables import read_rows
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search.metric_names import allows_missing
from graphmanifold._search.metrics import Coordinates
from graphmanifold._state.vertex_index import VertexIndex
from graphmanifold.graph.base import GraphBase

_BYTES_PER_RESULT = 20
"""A slot, an id and a length."""
_FEW_RESULTS = 2**8
"""On a kd-tree, so few are found on one thread, and need no check of the free memory."""


class GraphNearest(GraphBase):
    """The index is made at the first query, and catches up with the history at each later one."""

    _vertex_index: VertexIndex | None = None

    def nearest(self, Q: Any, k: int = 5, among: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Find the vertices that are nearest to some new points, under the graph's metric.

        The search is exact whatever the builder is, and sees every change so far. The graph does not change.

        Parameters
        ----------
        Q : array-like, sparse matrix, DataFrame or Series
            One row for each query, as for `insert`. With precomputed distances, each row holds the distances to all
            vertices, in the order of their ids.
        k : int, default=5
            The number of vertices for each query. If there are fewer to choose from, all are given.
        among : int or array-like of int, optional
            The ids to choose from, such as those of `select`. By default all.

        Returns
        -------
        ids : ndarray of int64, of shape (n_queries, k)
            The vertices, nearest first. Of those that are equally near, the smaller id comes first.
        lengths : ndarray of float64, of shape (n_queries, k)
            The length from the query to each.

        Raises
        ------
        InputError
            If Q is not valid or does not have the graph's columns, or k is not a positive integer.
        UnknownIdError
            If an id in `among` names no living vertex.
        UnsupportedError
            If the graph has no points.
        TooLargeError
            If the result cannot fit in memory.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1), properties={"kind": ["a", "b", "a"]})
        >>> graph.nearest([[2]], k=2)
        (array([[1, 0]]), array([[1., 2.]]))
        >>> graph.nearest([[2]], k=2, among=graph.select({"kind": "a"}))
        (array([[0, 2]]), array([[2., 3.]]))
        """
        if type(k) is not int or k < 1:  # a single query has no time for the general check
            k = check_integer("k", k)
        with self._history.lock:
            version = self._history.version
            index = self._vertex_index
            if index is None or index.version is not version:
                self._vertex_index = None  # an error or an interrupt may leave it half changed
                with use_threads(self._n_jobs):
                    index = VertexIndex(version) if index is None else index.following(version)
                self._vertex_index = index

            queries = _read_queries(Q, index)
            if among is not None:
                among = read_ids(among, "among").ravel()
                if not (among[1:] > among[:-1]).all():
                    among = np.unique(among)
                find_rows(version.ids, among)
            k = min(k, len(version.ids if among is None else among))
            n_results = queries.shape[0] * k
            dynamic = index.dynamic
            if n_results <= _FEW_RESULTS and dynamic.has_tree and not dynamic.is_index_due(queries.shape[0]):
                return index.nearest(queries, k, among)
            what = f"{k:,} neighbours for each of {queries.shape[0]:,} queries"
            require_memory(_BYTES_PER_RESULT * n_results, what, "Use a smaller k, or fewer queries at a time.")
            with use_threads(self._n_jobs):
                return index.nearest(queries, k, among)


def _read_queries(Q: Any, index: VertexIndex) -> Coordinates:
    """The coordinates of the queries. A plain array that needs no conversion is taken as it is."""
    if index.takes_as_it_is(Q):
        return Q
    base = index.version.base
    table = read_rows(Q, index.width, base.labels if base.is_precomputed else base.columns, allows_missing(base.metric))
    if not table.values.shape[0]:
        return table.values
    return index.dynamic.points.as_queries(table).coordinates[:]
