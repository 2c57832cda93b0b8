"""The part of `NeighborhoodGraph` that takes given edges, and exchanges graphs with other libraries."""

from collections.abc import Mapping
from typing import Any, Self

from graphmanifold import io
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_n_jobs
from graphmanifold._runtime.threads import use_threads
from graphmanifold.graph.base import GraphBase
from graphmanifold.graph.options import OPTIONS, own_params
from graphmanifold.io.edge_lists import snapshot_of_edges, snapshot_of_matrix
from graphmanifold.stores import GraphStore

_POINTS = """
    points : array-like, sparse matrix or DataFrame, optional
        One row for each vertex. LLE and its kin, `transform` and `with_builder` need them.
"""
_LENGTH = """
    length : str or None, default="length"
        The attribute of the edges that holds their lengths. Without it, the `points` are measured, or each edge has
        length 1.
    **options
        Those of `from_sparse`.
"""
_IMPORTED = """
    NeighborhoodGraph
        It has no builder. Loops are dropped, and a pair that comes more than once keeps its shortest length.
"""


class GraphExchange(GraphBase):
    """The conversions themselves are in `graphmanifold.io`."""

    @classmethod
    @shared_docs(points=_POINTS, options=OPTIONS, imported=_IMPORTED)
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
        """Make a graph of some undirected edges.

        Parameters
        ----------
        u, v : array-like
            The ends of each edge. If `points` or `properties` is a DataFrame, they are labels from its index. If
            either, or `n_vertices`, is given otherwise, whole numbers are rows. With none of those, whole numbers
            from 0 up become the ids, and other values the labels.
        lengths : array-like of float, optional
            The length of each edge. By default the points are measured, or each edge has length 1.
        n_vertices : int, optional
            The number of vertices, for a graph in which some have no edge.
        $points
        $options

        Returns
        -------
        $imported

        Raises
        ------
        InputError
            If an end names no vertex, or a length is negative or not finite.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges(["a", "b"], ["b", "c"], [2, 3]).geodesics.distance(0, 2)
        5.0
        """
        with use_threads(check_n_jobs(n_jobs)):
            params = own_params(metric_params)
            snapshot = snapshot_of_edges(u, v, lengths, n_vertices, points, metric, params, properties)
        return cls._of(snapshot, store, n_jobs)

    @classmethod
    @shared_docs(points=_POINTS, options=OPTIONS, imported=_IMPORTED)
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
        """Make a graph with an arc for each stored entry of a matrix of lengths.

        Parameters
        ----------
        matrix : sparse matrix of shape (n, n)
            The lengths. A stored zero is an arc of length zero.
        $points
        $options

        Returns
        -------
        $imported

        Raises
        ------
        InputError
            If the matrix is not sparse and square, or a length is negative or not finite.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> from scipy import sparse
        >>> gm.NeighborhoodGraph.from_sparse(sparse.csr_array([[0, 2], [0, 0]])).edges()
        (array([0]), array([1]), array([2.]))
        """
        with use_threads(check_n_jobs(n_jobs)):
            snapshot = snapshot_of_matrix(matrix, points, metric, own_params(metric_params), properties)
        return cls._of(snapshot, store, n_jobs)

    @classmethod
    @shared_docs(length=_LENGTH, imported=_IMPORTED)
    def from_networkx(cls, network: Any, *, length: str | None = "length", **options: Any) -> Self:
        """Make a graph of a networkx graph's edges and node attributes.

        Parameters
        ----------
        network : networkx.Graph
            Of any kind. Its nodes become the labels, sorted if they are integers.
        $length

        Returns
        -------
        $imported

        Examples
        --------
        >>> import networkx as nx
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_networkx(nx.Graph([("a", "b", {"km": 2})]), length="km")
        >>> graph.labels.tolist(), graph.edges()[2]
        (['a', 'b'], array([2.]))
        """
        return cls.from_sparse(**io.from_networkx(network, length, options))

    @classmethod
    @shared_docs(length=_LENGTH, imported=_IMPORTED)
    def from_igraph(cls, network: Any, *, length: str | None = "length", **options: Any) -> Self:
        """Make a graph of an igraph graph's edges and vertex attributes.

        Parameters
        ----------
        network : igraph.Graph
            Its vertices' attribute "name" gives the labels.
        $length

        Returns
        -------
        $imported

        Examples
        --------
        >>> import igraph
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_igraph(igraph.Graph.Ring(4))
        NeighborhoodGraph(4 vertices, 4 edges, 1 component)
        """
        return cls.from_sparse(**io.from_igraph(network, length, options))

    @classmethod
    @shared_docs(imported=_IMPORTED)
    def from_anndata(cls, adata: Any, *, key: str = "neighbors", **options: Any) -> Self:
        """Make a graph of the neighbours that scanpy has found, with their points, and `obs` as the properties.

        Parameters
        ----------
        adata : anndata.AnnData
            The cells.
        key : str, default="neighbors"
            The entry of `uns` that describes the neighbours.
        **options
            Those of `from_sparse`.

        Returns
        -------
        $imported

        Examples
        --------
        >>> import graphmanifold as gm
        >>> adata = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).to_anndata()  # doctest: +SKIP
        >>> len(gm.NeighborhoodGraph.from_anndata(adata))  # doctest: +SKIP
        3
        """
        return cls.from_sparse(**io.from_anndata(adata, key, options))

    def to_networkx(self) -> Any:
        """Hand the graph to networkx.

        Returns
        -------
        networkx.Graph
            Its nodes are the ids, with their properties. Its edges have a `length` and a `weight`.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).to_networkx().edges[0, 1]["length"]
        2.0
        """
        return io.to_networkx(self.frozen())

    def to_igraph(self) -> Any:
        """Hand the graph to igraph.

        Returns
        -------
        igraph.Graph
            Its vertices are in row order, with the ids and properties. Its edges have a `length` and a `weight`.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).to_igraph().es["length"]
        [2.0]
        """
        return io.to_igraph(self.frozen())

    def to_anndata(self, adata: Any = None) -> Any:
        """Hand the graph to scanpy, as the neighbours of an `AnnData`.

        Parameters
        ----------
        adata : anndata.AnnData, optional
            One with a row for each vertex, which is changed in place. By default a new one is made.

        Returns
        -------
        anndata.AnnData
            It is ready for scanpy's `leiden`, `umap` and `dpt`.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> sorted(gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).to_anndata().obsp)  # doctest: +SKIP
        ['connectivities', 'distances']
        """
        return io.to_anndata(self.frozen(), adata)

    def to_umap(self) -> dict[str, Any]:
        """Hand the graph to UMAP, so that it does not search again.

        Returns
        -------
        dict
            The keyword arguments `precomputed_knn` and `n_neighbors` of `umap.UMAP`.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [5], [7]], gm.KNN(2)).to_umap()["n_neighbors"]
        3
        """
        return io.to_umap(self.frozen())

    def to_graphml(self, path: Any) -> None:
        """Write a GraphML file, which Gephi opens.

        Parameters
        ----------
        path : str or path-like
            The file.

        Examples
        --------
        >>> import tempfile
        >>> import networkx as nx
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).to_graphml(f"{folder}/pair.graphml")
        ...     nx.read_graphml(f"{folder}/pair.graphml").number_of_edges()
        1
        """
        io.to_graphml(self.frozen(), path)
