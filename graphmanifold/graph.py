"""`NeighborhoodGraph`. It coordinates the store, the builder and the views, and holds no algorithm."""

import contextlib
import copy
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from graphmanifold import convert
from graphmanifold.builders import Builder, default_builder
from graphmanifold.builders.base import check_is_builder
from graphmanifold.builders.changes import Follower, plan
from graphmanifold.builders.given import snapshot_of_edges, snapshot_of_matrix, without_edges
from graphmanifold.builders.rebuild import build
from graphmanifold.errors import InputError, InputTypeError, UnsupportedError
from graphmanifold.geodesics import Geodesics, Tables
from graphmanifold.inputs.ids import find_rows, read_ids
from graphmanifold.inputs.parameters import check_n_jobs
from graphmanifold.inputs.properties import read_properties
from graphmanifold.inputs.tables import Matrix, read_rows, read_table
from graphmanifold.runtime.threads import use_threads
from graphmanifold.search import Points, make_metric
from graphmanifold.stores import GraphStore, MemoryStore
from graphmanifold.values import Snapshot, Version, Vertices
from graphmanifold.values.arcs import read_only
from graphmanifold.views.change import Change
from graphmanifold.views.components import component_labels
from graphmanifold.views.frozen import Frozen
from graphmanifold.views.reconstruction import REG, reconstruction_weights
from graphmanifold.views.weights import Kernel, laplacian


class NeighborhoodGraph:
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
        Where the graph lives. By default, in memory.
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
        self._open(Snapshot(vertices, arcs, table.columns, metric, params, builder, len(ids)), points, store, n_jobs)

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
        graph._open(snapshot, points, store, n_jobs)
        return graph

    def _open(self, snapshot: Snapshot, points: Points | None, store: GraphStore | None, n_jobs: int | None) -> None:
        if store is not None and (isinstance(store, type) or not isinstance(store, GraphStore)):
            raise InputTypeError(f"store must be a GraphStore such as MemoryStore(), not {store!r}.")
        self._store = MemoryStore() if store is None else store
        self._store.create(snapshot)
        self._frozen, self._next_id, self._n_jobs = Frozen(snapshot, points), snapshot.next_id, n_jobs
        self._lock, self._before = threading.RLock(), self._store.version()
        self._following: tuple[Version | None, Follower | None] = None, None
        self._tables = Tables()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is a graph of its own, in memory."""
        return self._of, (replace(self.frozen().snapshot, next_id=self._next_id), None, None, self._n_jobs)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        frozen = self.frozen()
        sizes = len(frozen.ids), frozen.arcs.undirected.nnz // 2, len(np.unique(component_labels(frozen.arcs)))
        nouns = ("vertex", "vertices"), ("edge", "edges"), ("component", "components")
        parts = [f"{size:,} {noun[size != 1]}" for size, noun in zip(sizes, nouns, strict=True)]
        if frozen.snapshot.vertices.points is not None:
            parts += [f"builder={frozen.snapshot.builder!r}", f"metric={frozen.snapshot.metric!r}"]
        return f"NeighborhoodGraph({', '.join(parts)})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store."""
        with self._lock:
            self._store.close()

    def frozen(self) -> Frozen:
        """The graph as it is now, for the layers above: shared, and not to be changed."""
        with self._lock:
            if self._frozen.snapshot is not (snapshot := self._store.version().snapshot):
                self._frozen = Frozen(snapshot)
            return self._frozen

    # Vertices

    @property
    def ids(self) -> np.ndarray:
        """The living ids, rising. Read-only."""
        with self._lock:
            return read_only(self._store.version().ids)

    def rows(self, ids: Any) -> np.ndarray:
        """The row of each id."""
        return find_rows(self.ids, ids)

    @property
    def labels(self) -> pd.Index:
        """Each row's label: from the index of the DataFrame that it came in, or else its id."""
        return self.frozen().labels.copy(deep=True)

    @property
    def points(self) -> Any:
        """The points in their own dtype: a read-only array, a copy of the sparse matrix, or None."""
        points = self.frozen().snapshot.vertices.points
        return read_only(points) if isinstance(points, np.ndarray) else copy.deepcopy(points)

    @property
    def properties(self) -> pd.DataFrame:
        """A copy of the properties, in row order, with the labels as its index."""
        return self.frozen().snapshot.vertices.properties.copy(deep=True).set_axis(self.labels)

    @property
    def builder(self) -> Builder | None:
        """A copy of the builder. A parameter left as None shows its value once the graph has had 500 points."""
        with self._lock:
            builder = self._store.version().builder
        return None if builder is None else clone(builder)

    @property
    def metric(self) -> Any:
        return self.frozen().snapshot.metric

    # Views

    def neighbors(self, id: int) -> np.ndarray:
        """The ids at the other end of a vertex's edges, nearest first."""
        frozen = self.frozen()
        if (row := find_rows(frozen.ids, id)).ndim:
            raise InputError("neighbors takes one id. For many, use lengths()[rows(ids)].")
        edges = frozen.arcs.undirected
        span = slice(edges.indptr[row], edges.indptr[row + 1])
        return frozen.ids[edges.indices[span][np.argsort(edges.data[span], kind="stable")]]

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids u < v and the length of each edge, sorted by (u, v)."""
        return self.frozen().edges()

    def neighborhoods(self) -> sparse.csr_array:
        """The lengths of the directed arcs. Row i holds the points that `ids[i]` chose, nearest first."""
        arcs = self.frozen().arcs
        return arcs.matrix(arcs.lengths.copy())

    def lengths(self) -> sparse.csr_array:
        """The symmetric matrix of edge lengths. A length of zero is stored explicitly."""
        return self.frozen().arcs.undirected.copy()

    def weights(self, kernel: str = "heat", width: float | None = None) -> sparse.csr_array:
        """The symmetric matrix of affinities, with an entry for each edge.

        Parameters
        ----------
        kernel : {"heat", "local", "binary"}
            exp(−length² / width); exp(−length² / σᵢσⱼ), where σ is the root mean square of a vertex's arcs; or 1.
        width : float, optional
            By default the mean squared length of the arcs, without zeros and outliers. Then, as under "local", no
            weight is below 0.01, so that outliers stay attached. With a given width, none is below 1e-12.
        """
        arcs = self.frozen().arcs
        return Kernel.fit(arcs, kernel, width).of_edges(arcs)

    def laplacian(
        self, kernel: str = "heat", width: float | None = None, normalization: str = "unnormalized"
    ) -> sparse.csr_array:
        """D − W ("unnormalized"), I − D^-½ W D^-½ ("symmetric") or I − D⁻¹W ("random_walk"), for W = `weights`.

        The row of a vertex with no edge is zero.

        >>> NeighborhoodGraph.from_edges([0, 1], [1, 2]).laplacian("binary").toarray()
        array([[ 1., -1.,  0.],
               [-1.,  2., -1.],
               [ 0., -1.,  1.]])
        """
        return laplacian(self.weights(kernel, width), normalization)

    def reconstruction_weights(self, reg: float = REG) -> sparse.csr_array:
        """LLE's weights: row i sums to 1, and best rebuilds its point from the points that it chose.

        `reg` times the trace is added to the diagonal of each Gram matrix.
        """
        frozen = self.frozen()
        with use_threads(self._n_jobs):
            return reconstruction_weights(frozen.points_for("reconstruction_weights"), frozen.arcs, reg)

    @property
    def geodesics(self) -> Geodesics:
        """Shortest paths: `matrix`, `distance` and `path`."""
        return Geodesics(self.frozen, self._tables, self._n_jobs)

    def with_builder(self, builder: Builder | None, *, store: GraphStore | None = None) -> Self:
        """A new graph of the same vertices, ids and properties, under another builder."""
        frozen = self.frozen()
        points = frozen.points_for("with_builder")
        with use_threads(self._n_jobs):
            builder, arcs = build(_own_builder(builder), points)
        snapshot = replace(frozen.snapshot, arcs=arcs, builder=builder, next_id=self._next_id)
        return self._of(snapshot, points, store, self._n_jobs)

    def without_edges(self, u: Any, v: Any) -> Self:
        """A new graph of the same vertices, less the edges between the ids `u[i]` and `v[i]`. It has no builder."""
        frozen = self.frozen()
        arcs = without_edges(frozen.arcs, frozen.ids, u, v)
        return self._of(replace(frozen.snapshot, arcs=arcs, builder=None), frozen.points, None, self._n_jobs)

    # Other libraries

    def to_networkx(self) -> Any:
        """A `networkx.Graph` whose nodes are the ids, with their properties. Edges have a `length` and a `weight`."""
        return convert.to_networkx(self.frozen())

    def to_igraph(self) -> Any:
        """An `igraph.Graph` in row order, with each vertex's id and properties. Edges have a `length` and a `weight`."""
        return convert.to_igraph(self.frozen())

    def to_anndata(self, adata: Any = None) -> Any:
        """An `AnnData` with this graph as its neighbours, for scanpy: a new one, or the given one, changed in place."""
        return convert.to_anndata(self.frozen(), adata)

    def to_umap(self) -> dict[str, Any]:
        """The keyword arguments with which `umap.UMAP` uses this graph: `precomputed_knn` and `n_neighbors`."""
        return convert.to_umap(self.frozen())

    def to_graphml(self, path: Any) -> None:
        """Write a GraphML file, which Gephi opens."""
        convert.to_graphml(self.frozen(), path)

    @classmethod
    def from_networkx(cls, network: Any, *, length: str = "length", **options: Any) -> Self:
        """A graph with a networkx graph's edges and node attributes. `options` are those of `from_edges`."""
        return cls.from_edges(**{**convert.from_networkx(network, length), **options})

    @classmethod
    def from_igraph(cls, network: Any, *, length: str = "length", **options: Any) -> Self:
        """A graph with an igraph graph's edges and vertex attributes. `options` are those of `from_edges`."""
        return cls.from_edges(**{**convert.from_igraph(network, length), **options})

    @classmethod
    def from_anndata(cls, adata: Any, **options: Any) -> Self:
        """A graph with the neighbours, points and `obs` of an `AnnData`. `options` are those of `from_sparse`."""
        return cls.from_sparse(**{**convert.from_anndata(adata), **options})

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
        points = (
            self._frozen.points if self._frozen.snapshot is version.base and self._frozen.ids is version.ids else None
        )
        with use_threads(self._n_jobs):
            delta, follower = plan(version, follower if followed is version else None, points, added, removed, next_id)
        self._next_id = next_id
        # `closing` ends the transaction at once, even if an interrupt lands in the machinery of `with`.
        transaction = self.transaction()
        with contextlib.closing(cast(Any, transaction).gen), transaction:
            self._store.apply(delta)
        self._following = self._store.version(), follower


def _own_builder(builder: Any) -> Builder:
    return default_builder() if builder is None else clone(check_is_builder(builder))


def _own_params(params: Any) -> dict[str, Any]:
    if params is not None and not isinstance(params, Mapping):
        raise InputTypeError(f"metric_params must be a dict or None, not {params!r}.")
    return copy.deepcopy(dict(params or {}))
