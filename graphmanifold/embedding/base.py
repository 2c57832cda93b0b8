"""What all embedders share: the way from points, a graph or a stream to a fit."""

import contextlib
import copy
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_integer, check_n_jobs
from graphmanifold._core.inputs.tables import is_dask_array
from graphmanifold._linalg import Eigenpairs
from graphmanifold._runtime.threads import use_threads
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.builders import Builder
from graphmanifold.embedding.blocks import map_rows
from graphmanifold.embedding.estimator import GraphEstimator
from graphmanifold.embedding.fitted import Fitted, Solution
from graphmanifold.embedding.working import Needs, Working, prepare
from graphmanifold.errors import GraphWarning, InputTypeError
from graphmanifold.graph import NeighborhoodGraph

_LOCKS: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
"""One for each embedder, kept outside it so that it can be pickled and cloned."""


class _Transformer(GraphEstimator, ABC):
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

        For precomputed distances, each row holds the distances from a new point to the fitted ones. A Dask array
        gives a lazy Dask array.
        """
        if is_dask_array(X):
            return cast(Embedder, self)._transform_lazily(X)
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
    window : int, optional
        The most points that `partial_fit` keeps. By default it keeps all.
    n_jobs : int, optional
        The number of threads. By default all cores, within threadpoolctl's limit.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, n_components)
        Copies of a point coincide. After `fit`, the entry of largest magnitude on each axis is positive.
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
        window: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.builder = builder
        self.metric = metric
        self.metric_params = metric_params
        self.on_disconnected = on_disconnected
        self.window = window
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
        self._check_parameters()
        with self._alone():
            graph = self._graph_of(X)
            self._adopt(self._embed(graph.frozen(), None), graph, is_own=graph is not X)
        return self

    def update(self, graph: NeighborhoodGraph) -> Self:
        """Follow a graph that has changed since the last fit, starting from what is known.

        The result is that of a fresh fit, turned so that the points that stayed move as little as they can.

        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KMST(1))
        >>> isomap = gm.Isomap(1).fit(graph)
        >>> _ = graph.insert([[-10]])
        >>> isomap.update(graph).embedding_.ravel().round(6)
        array([ 1.,  2.,  6., -9.])
        """
        if not isinstance(graph, NeighborhoodGraph):
            raise InputTypeError(f"update takes a NeighborhoodGraph, not {type(graph).__name__}. Try partial_fit.")
        self._check_parameters()
        self._check_metric(graph)
        with self._alone():
            followed = graph if self._follows(graph) else self._graph_of(graph)
            self._adopt(self._embed(followed.frozen(), getattr(self, "_fitted", None)), followed, followed is not graph)
        return self

    @available_if(lambda self: self.metric != "precomputed")
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of points, drop the oldest beyond `window`, and `update`. An error changes nothing.

        While the stream has too few distinct points for all axes, the last ones are zero.

        >>> import graphmanifold as gm
        >>> gm.Isomap(1, window=3).partial_fit([[0], [1]]).partial_fit([[3], [7]]).ids_
        array([1, 2, 3])
        """
        self._check_parameters()
        if isinstance(X, NeighborhoodGraph):
            raise InputTypeError("partial_fit takes a batch of points. For a graph, use update.")
        with self._alone():
            if (last := getattr(self, "_fitted", None)) is None:
                graph = Embedder._graph_of(self, X)
            else:
                self._queries(X, self._fitted.graph)
                self._check_metric(graph := self.graph_)
                if not self._follows(graph):
                    graph = graph.with_builder(self.builder)
                elif not self._is_own:
                    graph = copy.copy(graph)
            with graph.transaction():
                if last is not None:
                    graph.insert(X)
                graph.delete(graph.ids[: -(self.window or len(graph))])
                self._adopt(self._embed(graph.frozen(), last, may_be_few=True), graph, is_own=True)
        return self

    def novelty(self, X: Any) -> np.ndarray:
        """How far each new point is from the fitted manifold, which `transform` does not show.

        It is the mean length to the point's 5 nearest fitted points, over the median of the same for those. It is
        about 1 on the manifold. There it is above 2.5 for fewer than 1% of a surface's points, and 3% of a curve's.
        """
        check_is_fitted(self)
        with self._alone():
            return self._fitted.novelty(self._queries(X, self._fitted.graph))

    def _transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with self._alone():
            return self._fitted.transform(self._queries(X, self._fitted.graph))

    def _transform_lazily(self, X: Any) -> Any:
        """The workers get the fit as it is now. The copy shares Isomap's table, so it shares the lock too."""
        check_is_fitted(self)
        twin = copy.copy(self)
        _LOCKS[twin] = _LOCKS.setdefault(self, threading.RLock())
        return map_rows(twin._transform, X, self._n_features_out)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Threads take turns, since an update repairs in place the table that Isomap's `transform` reads."""
        with _LOCKS.setdefault(self, threading.RLock()), use_threads(check_n_jobs(self.n_jobs)):
            yield

    def _check_parameters(self) -> None:
        check_integer("n_components", self.n_components)
        check_choice("on_disconnected", self.on_disconnected, ("bridge", "raise"))
        check_n_jobs(self.n_jobs)
        if self.window is not None:
            check_integer("window", self.window, least=self.n_components + 1)
        self._needs()

    def _embed(self, graph: Snapshot, last: Fitted | None, may_be_few: bool = False) -> Fitted:
        needs = self._needs()
        if needs.neighbors:
            points = graph.points_for(type(self).__name__)
            if may_be_few and not graph.arcs.lengths.any() and not points.originals().any():
                needs = Needs()  # one distinct point has no patch
        working = prepare(graph, needs, 0 if may_be_few else self.n_components, self.on_disconnected == "raise")
        if last is not None:
            working = replace(working, guess=last.guess_for(working), last=last.solution.place)
        n = working.arcs.n_rows
        axes = n - 1 - (may_be_few and needs.neighbors > 0)  # a patch of d + 1 points is flat however it is drawn
        if axes >= self.n_components:
            solution = self._solve(working)
        elif axes:
            solution = clone(self).set_params(n_components=axes)._solve(working)
        else:
            solution = Solution(np.empty((n, 0)), Eigenpairs(np.empty(0), np.empty((n, 0))), _nowhere)
        if not solution.eigenpairs.is_determined and not working.bridges:
            warn(
                "The neighbourhoods overlap too little to fix the embedding: more eigenvalues are zero than "
                "n_components. Use a builder with larger neighbourhoods.",
                GraphWarning,
            )
        working = replace(working, guess=None, last=None)
        fitted = Fitted(graph, working, solution, self._least_attached(), np.eye(self.n_components))
        fitted.orient(last)
        return fitted

    def _adopt(self, fitted: Fitted, graph: NeighborhoodGraph, is_own: bool) -> None:
        """`is_own` tells whether `partial_fit` may change the graph. It may not if it is the user's."""
        values, snapshot = fitted.solution.eigenpairs.values, fitted.graph
        embedding, values = fitted.embedding(), np.append(values, np.zeros(self.n_components - len(values)))
        self._remember_columns(snapshot)
        self.__dict__.update(  # in one step, which Ctrl-C cannot cut
            _fitted=fitted,
            _is_own=is_own,
            _asked_recipe=_recipe(self.builder),
            _n_features_out=self.n_components,
            embedding_=embedding,
            eigenvalues_=values,
            n_bridges_=fitted.working.bridges,
            graph_=graph,
            ids_=fitted.graph.ids.copy(),
        )

    def _follows(self, graph: NeighborhoodGraph) -> bool:
        """Whether the graph is by our builder. The last one was, though it may have settled what we leave as None."""
        if graph is getattr(self, "graph_", None):
            return _are_alike(_recipe(self.builder), self._asked_recipe)
        return self.builder is None or _are_alike(_recipe(self.builder), _recipe(graph.builder))


def _recipe(builder: Builder | None) -> dict[str, Any]:
    """The class and the parameters of a builder, and of those inside it. A later `set_params` leaves it as it is."""
    params = {} if builder is None else {"": builder, **builder.get_params()}
    return {name: type(value) if isinstance(value, Builder) else value for name, value in params.items()}


def _are_alike(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(value, other[name]) for name, value in one.items())


def _nowhere(coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
    """For a stream that has no axis yet."""
    return np.empty((len(queries), 0))
