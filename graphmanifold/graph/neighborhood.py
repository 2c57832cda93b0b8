"""`NeighborhoodGraph`. It coordinates the store and the builder, and holds no algorithm."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold import io
from graphmanifold._core.inputs.ids import find_rows, read_ids
from graphmanifold._core.inputs.parameters import check_flag, check_n_jobs
from graphmanifold._core.inputs.properties import has_labels, read_edit, read_properties
from graphmanifold._core.inputs.tables import Matrix, read_rows, read_table
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Delta, Snapshot, Version, Vertices
from graphmanifold._state.properties import Part
from graphmanifold.builders import Builder, default_builder
from graphmanifold.builders._updating.changes import Follower, plan
from graphmanifold.builders._updating.rebuild import build
from graphmanifold.builders.base import check_is_builder
from graphmanifold.errors import InputError, InputTypeError, StoreError, UnsupportedError
from graphmanifold.graph.change import Change
from graphmanifold.graph.reader import GraphReader
from graphmanifold.io.edge_lists import snapshot_of_edges, snapshot_of_matrix, without_edges
from graphmanifold.stores import GraphStore, MemoryStore, SQLiteStore
from graphmanifold.stores.logged import LoggedStore
from graphmanifold.stores.names import restore


class NeighborhoodGraph(GraphReader):
    """Points, and the arcs that a builder draws between them.

    An *id* names a vertex for good; ids start at 0, rise, and are never reused. A *row* is an id's rank among the
    living ids, and matrices are in row order. Every matrix that a method returns is the caller's own.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
        One row for each point, of any real dtype. It is copied, unless it is a read-only memory map.
    builder : Builder, optional
    metric : str or callable
        "euclidean", "cosine", "manhattan", another name in the guide, a function of two rows, or "precomputed".
    metric_params : dict, optional
        Such as ``{"p": 3}`` for "minkowski", or keyword arguments for a callable.
    properties : DataFrame or dict of columns, optional
        Values that ride along with the points. If both have an index, rows are matched by label.
    store : GraphStore, optional
        Where the graph lives: a `SQLiteStore`, a `LadybugStore`, or by default a `MemoryStore`.
    n_jobs : int, optional
        The number of threads. By default all cores, within threadpoolctl's limit.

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
        builder, params = _own_builder(builder), _own_params(metric_params)
        measure = make_metric(metric, params)
        table = measure.admit(read_table(X))
        ids = np.arange(table.values.shape[0])
        vertices = Vertices(ids, table.values, read_properties(properties, table.index, ids))
        with use_threads(check_n_jobs(n_jobs)):
            points = Points.from_table(table, measure)
            builder, arcs = build(builder, points)
        self._create(Snapshot(vertices, arcs, table.columns, metric, params, builder, len(ids)), points, store, n_jobs)

    @classmethod
    def from_edges(
        cls,
        u: Any,
        v: Any,
        lengths: Any = None,
        *,
        n_vertices: int | None = None,
        points: Any = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        properties: Any = None,
        store: GraphStore | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """A graph with the undirected edges from `u[i]` to `v[i]`, and no builder. Loops and repeats are dropped.

        The ends are labels from the index of `points` or `properties`, if one is a DataFrame. Otherwise whole
        numbers are rows, and other values become the labels. Without `lengths`, the points are measured, or each edge
        has length 1.

        >>> NeighborhoodGraph.from_edges(["a", "b"], ["b", "c"], [2, 3]).geodesics.distance(0, 2)
        5.0
        """
        with use_threads(check_n_jobs(n_jobs)):
            given = points, metric, _own_params(metric_params), properties
            return cls._of(snapshot_of_edges(u, v, lengths, n_vertices, *given), None, store, n_jobs)

    @classmethod
    def from_sparse(
        cls,
        matrix: Any,
        *,
        points: Any = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        properties: Any = None,
        store: GraphStore | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """A graph with an arc for each stored entry of a square matrix of lengths, and no builder.

        A stored zero is an arc of length zero. The diagonal is dropped.
        """
        with use_threads(check_n_jobs(n_jobs)):
            given = points, metric, _own_params(metric_params), properties
            return cls._of(snapshot_of_matrix(matrix, *given), None, store, n_jobs)

    @classmethod
    def _of(cls, snapshot: Snapshot, points: Points | None, store: GraphStore | None, n_jobs: int | None) -> Self:
        graph = cls.__new__(cls)
        graph._create(snapshot, points, store, n_jobs)
        return graph

    def _create(self, snapshot: Snapshot, points: Points | None, store: GraphStore | None, n_jobs: int | None) -> None:
        if store is not None and (isinstance(store, type) or not isinstance(store, GraphStore)):
            raise InputTypeError(f"store must be a GraphStore such as SQLiteStore(path), not {store!r}.")
        store = MemoryStore() if store is None else store
        store.create(snapshot)
        self._attach(store, points, n_jobs)

    def _attach(self, store: GraphStore, points: Points | None, n_jobs: int | None) -> None:
        super()._attach(store, points, n_jobs)
        self._before, self._next_id = store.version(), store.version().next_id
        self._following: tuple[Version | None, Follower | None] = None, None

    def _whole(self) -> Snapshot:
        """With the ids that undone transactions gave out."""
        with self._lock:
            return replace(self.frozen(), next_id=self._next_id)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is a graph of its own, in memory."""
        return self._of, (self._whole(), None, None, self._n_jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # Databases

    @classmethod
    def open(
        cls,
        source: Any,
        *,
        read_only: bool = False,
        builder: Builder | None = None,
        metric: Any = None,
        n_jobs: int | None = None,
    ) -> Self:
        """The graph in a database, live and with no rebuild. Each change is then committed to it.

        Parameters
        ----------
        source : path, SQLiteStore or LadybugStore
        read_only : bool
            Read the last commit, also while a writer has the file, and refuse changes.
        builder, metric : optional
            A database holds no code, so a builder or a metric function of your own must be given again.
        n_jobs : int, optional
        """
        n_jobs = check_n_jobs(n_jobs)
        store = source if isinstance(source, LoggedStore) else SQLiteStore(source)
        store.load(lambda snapshot: restore(snapshot, builder, metric), check_flag("read_only", read_only))
        graph = cls.__new__(cls)
        graph._attach(store, None, n_jobs)
        return graph

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        """Write the graph to a SQLite file, atomically. Later changes do not reach the file."""
        with contextlib.closing(SQLiteStore(path, overwrite=overwrite)) as store:
            store.create(self._whole())

    def close(self) -> None:
        """Close the store. The graph can still be read."""
        with self._lock, contextlib.closing(self._store), contextlib.closing(self._mirror):
            version = self._store.version()
            if version.next_id < self._next_id and not self._store.depth:  # keep the ids of an undone transaction
                with contextlib.suppress(StoreError):
                    before = self._before
                    self._edit(None)
                    self._before = before

    # Other graphs

    def subgraph(self, ids: Any) -> Self:
        """A new graph of some vertices, with their ids and properties, and the arcs between them. It has no builder.

        >>> NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3]).subgraph([1, 2]).edges()
        (array([1]), array([2]), array([1.]))
        """
        whole = self._whole()
        return self._of(whole.among(np.unique(find_rows(whole.vertices.ids, ids))), None, None, self._n_jobs)

    def with_builder(self, builder: Builder | None, *, store: GraphStore | None = None) -> Self:
        """A new graph of the same vertices, ids and properties, under another builder."""
        frozen = self.frozen()
        points = frozen.points_for("with_builder")
        with use_threads(self._n_jobs):
            builder, arcs = build(_own_builder(builder), points)
        snapshot = replace(frozen, arcs=arcs, builder=builder, next_id=self._next_id)
        return self._of(snapshot, points, store, self._n_jobs)

    def without_edges(self, u: Any, v: Any) -> Self:
        """A new graph of the same vertices, less the edges between the ids `u[i]` and `v[i]`. It has no builder."""
        frozen = self.frozen()
        arcs = without_edges(frozen.arcs, frozen.ids, u, v)
        return self._of(replace(frozen, arcs=arcs, builder=None), frozen.points, None, self._n_jobs)

    # Other libraries

    @classmethod
    def from_networkx(cls, network: Any, *, length: str | None = "length", **options: Any) -> Self:
        """A graph with a networkx graph's edges and node attributes. `options` are those of `from_sparse`.

        The nodes become the labels, sorted if they are integers. `length` names the edges' attribute; without it,
        the `points` are measured, or each edge has length 1.

        >>> graph = NeighborhoodGraph.from_edges(["a", "b"], ["b", "c"], [2, 0])
        >>> back = NeighborhoodGraph.from_networkx(graph.to_networkx())
        >>> back.labels.tolist(), back.edges()[2]
        (['a', 'b', 'c'], array([2., 0.]))
        """
        return cls.from_sparse(**io.from_networkx(network, length, options))

    @classmethod
    def from_igraph(cls, network: Any, *, length: str | None = "length", **options: Any) -> Self:
        """As `from_networkx`, for an `igraph.Graph`. Its vertices' attribute "name" gives the labels."""
        return cls.from_sparse(**io.from_igraph(network, length, options))

    @classmethod
    def from_anndata(cls, adata: Any, *, key: str = "neighbors", **options: Any) -> Self:
        """A graph with an `AnnData`'s neighbours under `key`, points and `obs`. `options` are `from_sparse`'s."""
        return cls.from_sparse(**io.from_anndata(adata, key, options))

    # Changes

    def insert(self, X: Any, properties: Any = None) -> np.ndarray:
        """Add points, and return their ids. The graph is then the one that a fresh build would give."""
        with self._lock:
            base = self._changeable("insert")
            if base.is_precomputed:
                raise UnsupportedError(
                    "insert needs points, and this graph has precomputed distances. Build a new one."
                )
            table = read_rows(X, cast(Matrix, base.vertices.points).shape[1], base.columns)
            make_metric(base.metric, base.metric_params).coordinates(table)
            ids = self._next_id + np.arange(table.values.shape[0])
            self._change(Vertices(ids, table.values, read_properties(properties, table.index, ids)), ids[:0])
            return ids.copy()

    def delete(self, ids: Any) -> None:
        """Remove vertices. The graph is then the one that a fresh build would give."""
        with self._lock:
            self._changeable("delete")
            removed = np.unique(read_ids(ids))
            find_rows(self.ids, removed)
            self._change(None, removed)

    def set_properties(self, properties: Any, ids: Any = None) -> None:
        """Add or change properties. Without `ids`, whole columns are replaced, and take the type of the new values.

        Parameters
        ----------
        properties : DataFrame or dict of columns
            A DataFrame or Series is matched by label, and other columns follow the order of `ids`. A single value
            stands for all rows. A 2-d array under "name", such as an embedding, becomes name_0, name_1 and so on.
        ids : int or ids, optional

        Examples
        --------
        >>> graph = NeighborhoodGraph.from_edges([0, 1], [1, 2])
        >>> graph.set_properties({"y": np.eye(3, 2)})
        >>> graph.set_properties({"seen": True}, ids=[1])
        >>> graph.properties
           y_0  y_1  seen
        0  1.0  0.0  <NA>
        1  0.0  1.0  True
        2  0.0  0.0  <NA>
        """
        with self._lock:
            version = self._store.version()
            chosen = version.ids if ids is None else version.ids[find_rows(version.ids, ids).ravel()]
            if ids is not None and len(np.unique(chosen)) < len(chosen):
                raise InputError("ids has repeats. Give each vertex one value.")
            labels = self.frozen().labels[self.rows(chosen)] if has_labels(properties) else pd.Index(chosen)
            self._edit(Part(chosen, read_edit(properties, labels), "whole" if ids is None else "some"))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Self]:
        """All or nothing: an exception undoes the changes inside. Reads inside see them. Transactions nest.

        Other threads wait until it ends. Ids that were given out inside are not given again, even if it is undone.
        """
        with self._lock:
            depth, before, last = self._store.depth, self._store.version(), self._before
            try:
                self._store.begin()
                yield self
                self._before = before
                self._store.commit()
            except BaseException:
                self._store.rollback(depth)
                self._before = last if self._store.version() is before else before
                raise

    @property
    def last_change(self) -> Change:
        """The vertices and edges that the last insert, delete or transaction added and removed."""
        with self._lock:
            return Change(self._before, self._store.version())

    def _changeable(self, job: str) -> Snapshot:
        version = self._store.version()
        if version.builder is None:
            self.frozen().points_for(job)
            raise UnsupportedError(f"{job} needs a builder, and this graph has none. Call with_builder first.")
        return version.base

    def _change(self, added: Vertices | None, removed: np.ndarray) -> None:
        """The follower is trusted only for the version at which it was left, so an error or a rollback drops it."""
        version, next_id = self._store.version(), self._next_id + len(added or ())
        if added is None and not len(removed):
            self._before = version
            return
        (followed, follower), self._following = self._following, (None, None)
        with use_threads(self._n_jobs):
            delta, follower = plan(version, follower if followed is version else None, added, removed, next_id)
        self._apply(delta, follower)

    def _edit(self, edit: Part | None) -> None:
        version, (followed, follower) = self._store.version(), self._following
        self._apply(Delta.of_edit(edit, version.builder, self._next_id), follower if followed is version else None)

    def _apply(self, delta: Delta, follower: Follower | None) -> None:
        # `closing` ends the transaction at once, even if an interrupt lands in the machinery of `with`.
        transaction = self.transaction()
        with contextlib.closing(cast(Any, transaction).gen), transaction:
            self._store.apply(delta)
            self._next_id = delta.next_id
        self._following = self._store.version(), follower


def _own_builder(builder: Any) -> Builder:
    return default_builder() if builder is None else clone(check_is_builder(builder))


def _own_params(params: Any) -> dict[str, Any]:
    if params is not None and not isinstance(params, Mapping):
        raise InputTypeError(f"metric_params must be a dict or None, not {params!r}.")
    return copy.deepcopy(dict(params or {}))
