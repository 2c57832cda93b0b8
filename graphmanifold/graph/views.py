"""The part of `NeighborhoodGraph` that reads its arcs: neighbours, matrices and shortest paths."""

from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import within_hops
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.threads import use_threads
from graphmanifold._views.given_weights import weights_of
from graphmanifold._views.reconstruction import DEFAULT_REG, reconstruction_weights
from graphmanifold._views.weights import laplacian
from graphmanifold.errors import InputError
from graphmanifold.graph.base import GraphBase
from graphmanifold.graph.geodesics import Geodesics

_KERNEL = """
    kernel : {"heat", "local", "fuzzy", "binary"}, optional
        The weight of an edge. "heat" is exp(−length² / width), and "binary" is 1. "local" is exp(−length² / σᵢσⱼ),
        where σ is the root mean square of a vertex's arcs. "fuzzy" is UMAP's: an arc has exp(−(length − nearest
        length) / σ), with σ such that a row sums to log₂(arcs + 1), and an edge whose arcs have a and b has a + b − ab.
        By default the weights that were given to `from_affinities`, and otherwise "heat".
    width : float, optional
        The heat kernel's width. By default it is the mean squared length of the arcs, without zeros and outliers.
        Then, as under "local", no weight is below 0.01, so that outliers stay attached. With a given width, none is
        below 1e-12.
"""


class GraphViews(GraphBase):
    """Each view is computed from one snapshot, and is the caller's own."""

    def neighbors(self, id: int) -> np.ndarray:
        """List the vertices at the other end of a vertex's edges.

        Parameters
        ----------
        id : int
            One vertex.

        Returns
        -------
        ndarray of int64
            Their ids, nearest first.

        Raises
        ------
        UnknownIdError
            If the id names no living vertex.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [4], [5]], gm.KNN(1)).neighbors(1)
        array([2, 0])
        """
        version = self._history.version
        row = find_rows(version.ids, id)
        if row.ndim:
            raise InputError("neighbors takes one id. For many, use within_hops(ids, 1) or lengths()[rows(ids)].")
        ends, lengths = version.overlay.edges_at(version.ids[row])
        return ends[np.argsort(lengths, kind="stable")]

    def within_hops(self, ids: Any, hops: int = 1) -> np.ndarray:
        """Find the vertices that a short path joins to some others.

        Parameters
        ----------
        ids : int or array-like of int
            Where the paths start.
        hops : int, default=1
            The most edges on a path.

        Returns
        -------
        ndarray of int64
            The rising ids, with `ids` among them.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3]).within_hops(0, 2)
        array([0, 1, 2])
        """
        snapshot = self.frozen()
        rows = find_rows(snapshot.ids, ids).ravel()
        return snapshot.ids[within_hops(snapshot.arcs.undirected, rows, check_integer("hops", hops, 0))]

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List the undirected edges, sorted by their ends. There is one wherever an arc goes either way.

        Returns
        -------
        u, v : ndarray of int64
            The ids at the ends, with u < v.
        lengths : ndarray of float64
            The length of each edge.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).edges()
        (array([0, 1]), array([1, 2]), array([1., 4.]))
        """
        return self.frozen().edges()

    def neighborhoods(self) -> sparse.csr_array:
        """Make the matrix of the directed arcs.

        Returns
        -------
        csr_array of shape (n, n)
            Row i holds the lengths to the points that ``ids[i]`` chose, nearest first.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).neighborhoods().toarray()
        array([[0., 1., 0.],
               [1., 0., 0.],
               [0., 4., 0.]])
        """
        arcs = self.frozen().arcs
        return arcs.matrix(arcs.lengths.copy())

    def lengths(self) -> sparse.csr_array:
        """Make the symmetric matrix of the edges' lengths.

        Returns
        -------
        csr_array of shape (n, n)
            A length of zero is stored explicitly.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).lengths().toarray()
        array([[0., 1., 0.],
               [1., 0., 4.],
               [0., 4., 0.]])
        """
        return self.frozen().arcs.undirected.copy()

    @shared_docs(kernel=_KERNEL)
    def weights(self, kernel: str | None = None, width: float | None = None) -> sparse.csr_array:
        """Make the symmetric matrix of affinities.

        Parameters
        ----------
        $kernel

        Returns
        -------
        csr_array of shape (n, n)
            It has an entry for each edge.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1]], gm.KNN(1)).weights(width=2).toarray().round(2)
        array([[0.  , 0.61],
               [0.61, 0.  ]])
        """
        return weights_of(self.frozen(), kernel, width)

    @shared_docs(kernel=_KERNEL)
    def laplacian(
        self, kernel: str | None = None, width: float | None = None, normalization: str = "unnormalized"
    ) -> sparse.csr_array:
        """Make the graph Laplacian of the matrix W that `weights` gives, whose row sums are the diagonal of D.

        Parameters
        ----------
        $kernel
        normalization : {"unnormalized", "symmetric", "random_walk"}, default="unnormalized"
            D − W, I − D^-½ W D^-½, or I − D⁻¹W.

        Returns
        -------
        csr_array of shape (n, n)
            The row of a vertex with no edge is zero.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges([0, 1], [1, 2]).laplacian("binary").toarray()
        array([[ 1., -1.,  0.],
               [-1.,  2., -1.],
               [ 0., -1.,  1.]])
        """
        return laplacian(self.weights(kernel, width), normalization)

    def reconstruction_weights(self, reg: float = DEFAULT_REG) -> sparse.csr_array:
        """Make LLE's weights, which best rebuild each point from the points that it chose.

        Parameters
        ----------
        reg : float, default=1e-3
            This times its trace is added to the diagonal of each Gram matrix.

        Returns
        -------
        csr_array of shape (n, n)
            Each row that has arcs sums to 1.

        Raises
        ------
        UnsupportedError
            If the graph has no points.

        References
        ----------
        Roweis and Saul (2000). Nonlinear dimensionality reduction by locally linear embedding. Science 290.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [4]], gm.KNN(2)).reconstruction_weights().toarray()[1].round(2)
        array([0.75, 0.  , 0.25])
        """
        snapshot = self.frozen()
        with use_threads(self._n_jobs):
            return reconstruction_weights(snapshot.points_for("reconstruction_weights"), snapshot.arcs, reg)

    @property
    def geodesics(self) -> Geodesics:
        """The shortest paths, through its methods `matrix`, `distance` and `path`."""
        return Geodesics(self.frozen, self._geodesic_tables, self._n_jobs)
