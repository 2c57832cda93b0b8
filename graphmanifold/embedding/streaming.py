"""Follow a graph that changes, or a stream of points, by solving again from a warm start."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.metaestimators import available_if

from graphmanifold._core.inputs.tables import Table, read_batch
from graphmanifold._search.metric_names import allows_missing
from graphmanifold._state import Snapshot
from graphmanifold.builders import Builder
from graphmanifold.embedding.estimator import GraphEstimator
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.embedding.locking import locked
from graphmanifold.embedding.window import expired_ids, on_one_clock
from graphmanifold.errors import InputTypeError
from graphmanifold.graph import NeighborhoodGraph


class StreamingMixin(GraphEstimator, ABC):
    """Gives an embedder `update` and `partial_fit`, on top of the three steps of its `fit`."""

    window: Any
    graph_: NeighborhoodGraph
    _fitted: Fitted
    _owns_graph: bool
    """Whether `partial_fit` may change `graph_`. It may not if that is the user's."""
    _fitted_builder: dict[str, Any]
    """The description of the parameter `builder` at the last fit."""

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _embed(self, snapshot: Snapshot, last: Fitted | None, allow_few_points: bool = False) -> Fitted: ...

    @abstractmethod
    def _adopt(self, fitted: Fitted, graph: NeighborhoodGraph, owns_graph: bool) -> None: ...

    def update(self, graph: NeighborhoodGraph) -> Self:
        """Follow a graph that has changed since the last fit, starting from the last solution.

        Points may have come, gone or moved. The result is that of a fresh fit, rotated so that the points that stayed
        move as little as they can. `NeighborEmbedding`, which goes on from its last picture, and `Isomap` with
        landmarks, which keeps them, come close to a fresh fit. An error leaves the last fit.

        Parameters
        ----------
        graph : NeighborhoodGraph
            The graph as it is now. Its vertices are matched to those of the last fit by id.

        Returns
        -------
        Embedder
            This embedder.

        Raises
        ------
        InputTypeError
            If `graph` is no `NeighborhoodGraph`. The other errors are those of `fit`.

        See Also
        --------
        partial_fit : Follow batches of points, in a graph that the embedder keeps.

        Examples
        --------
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
        with locked(self):
            followed = graph if self._has_our_builder(graph) else self._graph_of(graph)
            fitted = self._embed(followed.frozen(), self._last_fit())
            self._adopt(fitted, followed, owns_graph=followed is not graph)
        return self

    @available_if(lambda self: self.metric != "precomputed")
    def partial_fit(self, X: Any, y: Any = None, *, properties: Any = None) -> Self:
        """Add a batch of points, drop the oldest beyond `window`, and update the embedding.

        The embedder keeps a graph of its own, so one that was given to `fit` is never altered. While the stream has
        too few distinct points for all axes, the last axes are zero. An error changes nothing. After Ctrl-C, the
        embedding and `graph_` either both have the batch or both lack it.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features), or Series
            The new points. Columns that have names are matched by name. A Series is one point. An empty batch
            changes nothing. If `window` is a span of time, the index holds the time of each point.
        y : None, default=None
            Ignored.
        properties : DataFrame or dict of columns, default=None
            Values that `graph_` keeps with the new points. A single value stands for all of them.

        Returns
        -------
        Embedder
            This embedder.

        Raises
        ------
        ValueError
            If X does not have the columns of the earlier batches, or lacks the stamps that `window` needs. The other
            errors are those of `fit`.

        See Also
        --------
        update : Follow a graph that you change yourself.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> stream = gm.Isomap(1, window=3).partial_fit([[0], [1]], properties={"day": 1})
        >>> stream.partial_fit([[3], [7]], properties={"day": 2}).ids_
        array([1, 2, 3])
        >>> stream.graph_.properties["day"].tolist()
        [1, 2, 2]
        """
        self._check_parameters()
        if isinstance(X, NeighborhoodGraph):
            raise InputTypeError("partial_fit takes a batch of points. For a graph, use update.")
        with locked(self):
            batch = read_batch(X, allows_missing(self.metric if self._last_fit() is None else self.graph_.metric))
            if batch.values.shape[0] == 0:
                return self
            if self._last_fit() is None:
                self._start_stream(on_one_clock(batch, self.window, None), properties)
            else:
                self._continue_stream(on_one_clock(batch, self.window, self.graph_), properties)
        return self

    def _start_stream(self, batch: Table, properties: Any) -> None:
        graph = NeighborhoodGraph(
            batch,
            self.builder,
            metric=self.metric,
            metric_params=self.metric_params,
            properties=properties,
            n_jobs=self.n_jobs,
        )
        self._embed_window(graph)

    def _continue_stream(self, batch: Table, properties: Any) -> None:
        self._queries(batch, self._fitted.snapshot)  # refuses other columns in the words that scikit-learn expects
        graph = self._own_graph()
        last_attributes = self.__dict__
        transaction = graph.transaction()
        try:
            with transaction:
                graph.insert(batch, properties)
                self._embed_window(graph)
        except BaseException:
            cast(Any, transaction).gen.close()  # undoes it, if Ctrl-C came just as `with` began to leave
            # The new fit is adopted before the commit. It stands only if the commit went through on the graph that
            # the user can see. Ids are never reused, so they tell.
            is_committed = graph is last_attributes["graph_"] and np.array_equal(graph.ids, self._fitted.snapshot.ids)
            if not is_committed:
                self.__dict__ = last_attributes
            raise

    def _embed_window(self, graph: NeighborhoodGraph) -> None:
        """Drop the oldest points beyond the window from a graph of our own, and fit the rest."""
        if self.window is not None:
            graph.delete(expired_ids(graph, self.window))
        fitted = self._embed(graph.frozen(), self._last_fit(), allow_few_points=True)
        self._adopt(fitted, graph, owns_graph=True)

    def _own_graph(self) -> NeighborhoodGraph:
        """The last graph, under our builder, in a form that we may change."""
        self._check_metric(self.graph_)
        if not self._has_our_builder(self.graph_):
            return self.graph_.with_builder(self.builder)
        if not self._owns_graph:
            return copy.copy(self.graph_)
        return self.graph_

    def _last_fit(self) -> Fitted | None:
        return getattr(self, "_fitted", None)

    def _has_our_builder(self, graph: NeighborhoodGraph) -> bool:
        """Whether the graph is by our builder. The last one was, though it may have settled what we leave as None."""
        ours = describe_builder(self.builder)
        if graph is getattr(self, "graph_", None):
            return _are_equal(ours, self._fitted_builder)
        return self.builder is None or _are_equal(ours, describe_builder(graph.builder))


def describe_builder(builder: Builder | None) -> dict[str, Any]:
    """The class and the parameters of a builder, and of those inside it. A later `set_params` leaves it as it is."""
    if builder is None:
        return {}
    parameters = {"": builder, **builder.get_params()}
    return {name: type(value) if isinstance(value, Builder) else value for name, value in parameters.items()}


def _are_equal(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(value, other[name]) for name, value in one.items())
