"""The part of `NeighborhoodGraph` that takes given edges, and exchanges graphs with other libraries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from graphmanifold import io
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_n_jobs
from graphmanifold._runtime.threads import use_threads
from graphmanifold.builders import Builder
from graphmanifold.graph.base import GraphBase
from graphmanifold.graph.options import OPTIONS, own_params
from graphmanifold.io.edge_lists import snapshot_of_edges, snapshot_of_matrix
from graphmanifold.io.imports import Imported
from graphmanifold.stores import GraphStore

_POINTS = """
    points : array-like, sparse matrix or DataFrame, optional
        One row for each vertex. LLE and its kin, `transform` and `with_builder` need them.
"""
_LENGTH = """
    length : str or None, default="length"
        The attribute of the edges that holds their lengths. Without it, the `points` are measured, or each edge has
        length 1. The other attributes become `edge_properties`. A pair that comes more than once keeps those of its
        shortest edge, with a warning if the others differ.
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
        """Make a graph of a networkx graph, with the attributes of its nodes and edges.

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
        return cls._of_import(io.from_networkx(network, length, options))

    @classmethod
    @shared_docs(length=_LENGTH, imported=_IMPORTED)
    def from_igraph(cls, network: Any, *, length: str | None = "length", **options: Any) -> Self:
        """Make a graph of an igraph graph, with the attributes of its vertices and edges.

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
        return cls._of_import(io.from_igraph(network, length, options))

    @classmethod
    @shared_docs(length=_LENGTH, imported=_IMPORTED)
    def from_graphml(cls, path: Any, *, length: str | None = "length", **options: Any) -> Self:
        """Read a GraphML file, with the attributes of its nodes and edges.

        Parameters
        ----------
        path : str or path-like
            The file. The names of its nodes become the labels, as integers if they all spell one.
        $length

        Returns
        -------
        $imported

        Raises
        ------
        InputError
            If the file is not GraphML.

        Examples
        --------
        >>> import tempfile
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).to_graphml(f"{folder}/pair.graphml")
        ...     gm.NeighborhoodGraph.from_graphml(f"{folder}/pair.graphml").edges()
        (array([0]), array([1]), array([2.]))
        """
        return cls._of_import(io.from_graphml(path, length, options))

    @classmethod
    def from_affinities(cls, affinities: Any, **options: Any) -> Self:
        """Make a graph whose default `weights` are given, such as a kernel matrix or scanpy's connectivities.

        Parameters
        ----------
        affinities : array-like, sparse matrix or DataFrame of shape (n, n)
            Symmetric and not negative. Each positive entry off the diagonal is an edge.
        **options
            Those of `from_sparse`.

        Returns
        -------
        NeighborhoodGraph
            It has no builder. Its edges have the property "affinity". Their lengths are measured if there are
            `points`, and are otherwise √(1 + log(largest affinity / affinity)).

        Raises
        ------
        InputError
            If the matrix is not square or not symmetric, or an entry is negative or not finite.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_affinities([[1, 0.5, 0], [0.5, 1, 2], [0, 2, 1]])
        >>> graph.edge_properties["affinity"].tolist()
        [0.5, 2.0]
        """
        return cls._of_import(io.from_affinities(affinities, options))

    @classmethod
    def _of_import(cls, imported: Imported) -> Self:
        """The store is given the graph only once its edges have their properties."""
        arguments, edge_properties, weight_property = imported
        bare = cls.from_sparse(**arguments | {"store": None}).frozen()
        snapshot = replace(bare, edge_properties=edge_properties, weight_property=weight_property)
        return cls._of(snapshot, arguments.get("store"), arguments.get("n_jobs"))

    @classmethod
    def from_anndata(
        cls,
        adata: Any,
        *,
        key: str = "neighbors",
        use_rep: str | None = None,
        builder: Builder | None = None,
        **options: Any,
    ) -> Self:
        """Make a graph of cells, with `obs` as the properties.

        With `use_rep` or `builder` the graph is built. With neither, it has the neighbours that scanpy has found.

        Parameters
        ----------
        adata : anndata.AnnData
            The cells.
        key : str, default="neighbors"
            The entry of `uns` that describes scanpy's neighbours.
        use_rep : str, optional
            The points to build from: "X" or a key of `obsm`. By default "X_pca" if it is there and `X` has more than
            50 columns, and otherwise "X".
        builder : Builder, optional
            The rule to build by. By default that of `NeighborhoodGraph`.
        **options
            Those of `from_sparse`, but no `points` for a graph that is built.

        Returns
        -------
        NeighborhoodGraph
            One of scanpy's neighbours has the points that scanpy searched, and no builder.

        Raises
        ------
        InputError
            If `adata` lacks the neighbours or the points.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> adata = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).to_anndata()  # doctest: +SKIP
        >>> len(gm.NeighborhoodGraph.from_anndata(adata))  # doctest: +SKIP
        3
        """
        if use_rep is None and builder is None:
            return cls.from_sparse(**io.from_anndata(adata, key, options))
        return cls(**io.points_of_anndata(adata, use_rep, options) | {"builder": builder})

    def to_networkx(self) -> Any:
        """Hand the graph to networkx.

        Returns
        -------
        networkx.Graph
            Its nodes are the ids, with their properties. Its edges have a `length`, a `weight` and theirs.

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
            Its vertices are in row order, with the ids and properties. Its edges have a `length`, a `weight` and
            their properties.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).to_igraph().es["length"]
        [2.0]
        """
        return io.to_igraph(self.frozen())

    def to_anndata(self, adata: Any = None, *, key_added: str | None = None) -> Any:
        """Hand the graph to scanpy, as the neighbours of an `AnnData`.

        Parameters
        ----------
        adata : anndata.AnnData, optional
            One with a row for each vertex, which is changed in place. By default a new one is made.
        key_added : str, optional
            As in `scanpy.pp.neighbors`: the graph goes beside the default neighbours, and does not replace them.
            Pass the same name to scanpy's tools as `neighbors_key`.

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
        return io.to_anndata(self.frozen(), adata, key_added)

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
        """Write a GraphML file, with the properties of vertices and edges. Gephi and `from_graphml` open it.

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
