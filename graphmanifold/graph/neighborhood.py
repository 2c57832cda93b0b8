"""`NeighborhoodGraph`: building one, and deriving others from it. Its other methods are in the files beside this."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.edge_properties import read_pairs
from graphmanifold._core.inputs.frames import persist_together
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.labels import read_mask
from graphmanifold._core.inputs.parameters import check_flag, check_n_jobs
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Snapshot, Version, Vertices
from graphmanifold._state.pairs import NO_PAIRS, distinct_pairs
from graphmanifold._state.snapshot import redrawn
from graphmanifold.builders import Builder
from graphmanifold.builders._updating.rebuild import build
from graphmanifold.graph.base import new_history, require_edges
from graphmanifold.graph.editing import GraphEditing
from graphmanifold.graph.exchange import GraphExchange
from graphmanifold.graph.nearest import GraphNearest
from graphmanifold.graph.options import OPTIONS, own_builder, own_params
from graphmanifold.graph.properties import GraphProperties
from graphmanifold.graph.storage import GraphStorage
from graphmanifold.graph.views import GraphViews
from graphmanifold.stores import GraphStore


@shared_docs(options=OPTIONS)
class NeighborhoodGraph(GraphViews, GraphNearest, GraphEditing, GraphProperties, GraphStorage, GraphExchange):
    """Points, and the arcs that a builder draws between them.

    An *id* names a vertex for good; ids rise, and are never reused. A *row* is an id's rank among the living ids, and
    matrices are in row order. Every matrix that a method returns is the caller's own.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame
        One row for each point, of any real dtype. It is copied, unless it is a read-only memory map.
    builder : Builder, optional
        The rule that says who is whose neighbour. By default `PrunedKNN()`.
    $options

    Raises
    ------
    InputError
        If X or a parameter is not valid. The message names the row, the column or the parameter.
    TooLargeError
        If the graph would not fit in memory.

    See Also
    --------
    NeighborhoodGraph.from_edges : A graph of edges that you have already.
    NeighborhoodGraph.open : A graph from a file.
    diagnose : Says what is wrong with a graph.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0], [1], [3], [7]], gm.KNN(1))
    >>> graph.neighbors(2)
    array([1, 3])
    >>> graph.insert([[6]])
    array([4])
    >>> graph
    NeighborhoodGraph(5 vertices, 3 edges, 2 components, builder=KNN(k=1), metric='euclidean')
    """

    def __init__(
        self,
        X: Any,
        builder: Builder | None = None,
        *,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        properties: Any = None,
        store: GraphStore | None = None,
        n_jobs: int | None = None,
    ) -> None:
        builder = own_builder(builder)
        params = own_params(metric_params)
        measure = make_metric(metric, params)
        X, properties = persist_together(X, properties)
        table = measure.admit(read_table(X, measure.allows_missing))
        ids = np.arange(table.values.shape[0])
        vertices = Vertices(ids, table.values, read_properties(properties, table.index, ids))
        with use_threads(check_n_jobs(n_jobs)):
            points = Points.from_table(table, measure)
            builder, arcs = build(builder, points)
        snapshot = Snapshot(vertices, arcs, table.columns, metric, params, builder, len(ids), prepared=points)
        self._start(new_history(snapshot, store), n_jobs)

    def with_builder(
        self, builder: Builder | None, *, store: GraphStore | None = None, restore_edges: bool = False
    ) -> Self:
        """Build another graph of the same vertices.

        Parameters
        ----------
        builder : Builder or None
            The new rule. None is the default, `PrunedKNN()`.
        store : GraphStore, optional
            Where the new graph is kept. By default in memory.
        restore_edges : bool, default=False
            Whether the pairs that `without_edges` has removed may be joined again. By default they stay out.

        Returns
        -------
        NeighborhoodGraph
            It has the same ids, labels and properties. An edge that both graphs have keeps its properties.

        Raises
        ------
        UnsupportedError
            If this graph has no points.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [8], [9]], gm.KNN(1))
        >>> graph.with_builder(gm.KMST(1))
        NeighborhoodGraph(4 vertices, 3 edges, 1 component, builder=KMST(k=1), metric='euclidean')
        """
        with self._history.lock:
            self.frozen().points_for("with_builder")  # so that both graphs share the prepared points
            snapshot = self._snapshot_to_keep()
        removed_pairs = NO_PAIRS if check_flag("restore_edges", restore_edges) else snapshot.removed_pairs
        with use_threads(self._n_jobs):
            builder, arcs = build(own_builder(builder), snapshot.points_for("with_builder"))
        snapshot = replace(snapshot, builder=builder, weight_property=None)
        return self._of(redrawn(snapshot, arcs, removed_pairs), store, self._n_jobs)

    def subgraph(self, ids: Any) -> Self:
        """Take some vertices, and the arcs between them.

        Parameters
        ----------
        ids : int, array-like of int, or array-like of bool
            The vertices, which keep their ids, labels and properties, as their edges do. A mask has an entry for each
            row; if it is a Series, it is matched by label.

        Returns
        -------
        NeighborhoodGraph
            A new graph in memory. It has no builder; `with_builder` gives it one.

        Raises
        ------
        UnknownIdError
            If an id names no living vertex.
        InputError
            If a mask does not match the rows.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3]).subgraph([1, 2]).edges()
        (array([1]), array([2]), array([1.]))
        """
        snapshot = self._snapshot_to_keep()
        mask = read_mask(ids, snapshot.labels)
        rows = np.unique(find_rows(snapshot.ids, ids)) if mask is None else np.flatnonzero(mask)
        return self._of(snapshot.among(rows), None, self._n_jobs)

    def without_edges(self, u: Any, v: Any, *, store: GraphStore | None = None) -> Self:
        """Leave out some edges, such as those that `short_circuits` has found.

        The new graph keeps the builder, and takes changes. It is always a fresh build less the `removed_pairs`: they
        stay out for as long as both ends live, wherever those move, and no other edge takes their place.

        Parameters
        ----------
        u, v : array-like of int
            The ids at the two ends of each edge.
        store : GraphStore, optional
            Where the new graph is kept. By default in memory.

        Returns
        -------
        NeighborhoodGraph
            A new graph of the same vertices. The other edges keep their properties.

        Raises
        ------
        InputError
            If a pair is not an edge.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges([0, 1], [1, 2]).without_edges([2], [1]).edges()
        (array([0]), array([1]), array([1.]))
        """
        snapshot = self._snapshot_to_keep()
        pairs = read_pairs(u, v)
        require_edges(Version(snapshot), pairs)
        removed_pairs = distinct_pairs(snapshot.removed_pairs, pairs)
        return self._of(redrawn(snapshot, snapshot.arcs, removed_pairs), store, self._n_jobs)
