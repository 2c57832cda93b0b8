"""The half of `NeighborhoodGraph` that only reads. It coordinates the store and the views."""

import copy
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from graphmanifold import io
from graphmanifold._algorithms.breadth_first import within_hops
from graphmanifold._algorithms.components import component_labels
from graphmanifold._core.csr import read_only
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.properties import matching
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold._views.reconstruction import REG, reconstruction_weights
from graphmanifold._views.weights import Kernel, laplacian
from graphmanifold.builders import Builder
from graphmanifold.errors import InputError
from graphmanifold.graph.geodesics import Geodesics, Tables
from graphmanifold.stores import GraphStore, LadybugStore
from graphmanifold.stores.cypher import Mirror
from graphmanifold.stores.cypher.query import read_query


class GraphReader:
    """The vertices and the views of whatever a store holds at the moment."""

    def _attach(self, store: GraphStore, points: Points | None, n_jobs: int | None) -> None:
        self._store, self._n_jobs, self._lock = store, n_jobs, threading.RLock()
        self._tables, self._mirror = Tables(), Mirror()
        store.version().snapshot.with_points(points)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        frozen = self.frozen()
        sizes = len(frozen.ids), frozen.arcs.undirected.nnz // 2, len(np.unique(component_labels(frozen.arcs)))
        nouns = ("vertex", "vertices"), ("edge", "edges"), ("component", "components")
        parts = [f"{size:,} {noun[size != 1]}" for size, noun in zip(sizes, nouns, strict=True)]
        if frozen.vertices.points is not None:
            parts += [f"builder={frozen.builder!r}", f"metric={frozen.metric!r}"]
        return f"NeighborhoodGraph({', '.join(parts)})"

    def frozen(self) -> Snapshot:
        """The graph as it is now, for the layers above: shared, and not to be changed."""
        with self._lock:
            return self._store.version().snapshot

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
        points = self.frozen().vertices.points
        return read_only(points) if isinstance(points, np.ndarray) else copy.deepcopy(points)

    @property
    def properties(self) -> pd.DataFrame:
        """A copy of the properties, in row order, with the labels as its index."""
        return self.frozen().vertices.properties.copy(deep=True).set_axis(self.labels)

    @property
    def builder(self) -> Builder | None:
        """A copy of the builder. A parameter left as None shows its value once the graph has had 500 points."""
        with self._lock:
            builder = self._store.version().builder
        return None if builder is None else clone(builder)

    @property
    def metric(self) -> Any:
        return self.frozen().metric

    def select(self, where: Any) -> np.ndarray:
        """The rising ids of the vertices with some properties.

        `where` is a dict that gives a value or a list of values for each property, with None for a missing one. Or
        it is a function from the frame of `properties` to a mask.

        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0, 1], [1, 2], properties={"age": [30, 40, 50]})
        >>> graph.select({"age": [30, 50]}), graph.select(lambda frame: frame["age"] > 45)
        (array([0, 2]), array([2]))
        """
        vertices = self.frozen().vertices
        return vertices.ids[matching(vertices.properties, where)]

    def query(self, cypher: str, parameters: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Answer one Cypher statement that only reads. It needs the extra `cypher`.

        A vertex is a `Point` with its `id`, `row_label` and properties. An arc is a `NEIGHBOR` with its `length`, so
        a pattern without an arrow follows edges. Pass values as `parameters`, and name them as `$name`.

        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1))
        >>> graph.query("MATCH (a:Point)-[:NEIGHBOR]->(:Point {id: $id}) RETURN a.id ORDER BY a.id", {"id": 1})
           a.id
        0     0
        1     2
        """
        values = read_query(cypher, parameters)
        with self._lock:
            answer = self._store.query(cypher, values) if isinstance(self._store, LadybugStore) else None
            return self._mirror.query(self.frozen(), cypher, values) if answer is None else answer

    # Views

    def neighbors(self, id: int) -> np.ndarray:
        """The ids at the other end of a vertex's edges, nearest first."""
        with self._lock:
            version = self._store.version()
        if (row := find_rows(version.ids, id)).ndim:
            raise InputError("neighbors takes one id. For many, use within_hops(ids, 1) or lengths()[rows(ids)].")
        ends, lengths = version.edges_at(version.ids[row])
        return ends[np.argsort(lengths, kind="stable")]

    def within_hops(self, ids: Any, hops: int = 1) -> np.ndarray:
        """The rising ids that a path of at most `hops` edges joins to one of `ids`, which are among them.

        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3]).within_hops(0, 2)
        array([0, 1, 2])
        """
        frozen = self.frozen()
        rows = find_rows(frozen.ids, ids).ravel()
        return frozen.ids[within_hops(frozen.arcs.undirected, rows, check_integer("hops", hops, 0))]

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

        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges([0, 1], [1, 2]).laplacian("binary").toarray()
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

    # Other libraries

    def to_networkx(self) -> Any:
        """A `networkx.Graph` whose nodes are the ids, with their properties. Edges have a `length` and a `weight`."""
        return io.to_networkx(self.frozen())

    def to_igraph(self) -> Any:
        """An `igraph.Graph` in row order, with the ids and properties. Edges have a `length` and a `weight`."""
        return io.to_igraph(self.frozen())

    def to_anndata(self, adata: Any = None) -> Any:
        """An `AnnData` with this graph as its neighbours, for scanpy: a new one, or the given one, changed in place."""
        return io.to_anndata(self.frozen(), adata)

    def to_umap(self) -> dict[str, Any]:
        """The keyword arguments with which `umap.UMAP` uses this graph: `precomputed_knn` and `n_neighbors`."""
        return io.to_umap(self.frozen())

    def to_graphml(self, path: Any) -> None:
        """Write a GraphML file, which Gephi opens."""
        io.to_graphml(self.frozen(), path)
