"""`graph.geodesics`: shortest paths in terms of ids."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._algorithms.shortest_paths import AllPairs, FromSources, shortest_paths
from graphmanifold._algorithms.shortest_paths.dijkstra import search_between
from graphmanifold._core.csr import CSR
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._runtime.fork import fork_safe_lock
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.threads import use_threads
from graphmanifold._state import Snapshot
from graphmanifold.errors import DisconnectedError, InputError

_pair_docs = shared_docs(
    pair="""
    a : int
        The id of the vertex where the path starts.
    b : int
        The id of the vertex where it ends.
    """,
    pair_errors="""
    UnknownIdError
        If the graph has no such id.
    InputError
        If `a` or `b` is not one integer.
    """,
)


class Tables:
    """The tables that a graph keeps: all pairs, and the sources that were last asked for. Each is made on request."""

    def __init__(self) -> None:
        self.lock = fork_safe_lock()
        self.all_pairs = AllPairs()
        self.chosen = FromSources()


class Geodesics:
    """Shortest paths along the edges of a graph.

    Get this object from ``graph.geodesics``; the parameters are the graph's to give. Its methods take ids, and always
    answer for the graph as it is now. An edge can be followed in both directions, and the length of a path is the sum
    of its edges' lengths.

    Parameters
    ----------
    read : callable
        Returns the graph's present snapshot.
    tables : Tables
        Where the graph keeps distances between calls.
    n_jobs : int or None
        The graph's number of threads.

    See Also
    --------
    graphmanifold.Isomap : Coordinates whose distances are the geodesics.

    References
    ----------
    .. [1] J. B. Tenenbaum, V. de Silva and J. C. Langford, "A global geometric framework for nonlinear dimensionality
       reduction", Science 290, 2000.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0, 0], [3, 0], [3, 4]], gm.KNN(1))
    >>> geodesics = graph.geodesics
    >>> geodesics.distance(0, 2)
    7.0
    >>> _ = graph.delete([1])
    >>> geodesics.distance(0, 2)
    5.0
    """

    def __init__(self, read: Callable[[], Snapshot], tables: Tables, n_jobs: int | None) -> None:
        self._read = read
        self._tables = tables
        self._n_jobs = n_jobs

    def matrix(self, sources: Any = None) -> np.ndarray:
        """Compute the distances from some or all vertices to every vertex.

        Where there is room, the graph keeps a table of its own: one of all pairs, and one for the last sources. After
        a small change, the next call repairs that table instead of starting again.

        Parameters
        ----------
        sources : int or array-like of int, default=None
            The ids to measure from. By default, all of them.

        Returns
        -------
        ndarray of shape (n_sources, n_vertices)
            A new array, with the rows in the order of `sources` and the columns in the order of ``graph.ids``. It is
            infinite between components.

        Raises
        ------
        UnknownIdError
            If the graph has no such id.
        InputError
            If `sources` are not integers.
        TooLargeError
            At once, if the array cannot fit in memory.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0, 0], [3, 0], [3, 4]], gm.KNN(1))
        >>> graph.geodesics.matrix(sources=[1])
        array([[3., 0., 4.]])
        """
        graph = self._read()
        table: AllPairs | FromSources
        if sources is None:
            rows = None
            n_sources = len(graph.ids)
            table = self._tables.all_pairs
        else:
            rows = find_rows(graph.ids, sources).ravel()
            n_sources = len(rows)
            table = self._tables.chosen
        result_bytes = 8.0 * n_sources * len(graph.ids)
        with self._tables.lock, use_threads(self._n_jobs):
            growth = max(result_bytes * 9 / 8 - table.values.nbytes, 0)  # a kept table has some spare slots
            if n_sources and fits(result_bytes + growth):
                table.follow(graph.ids, graph.arcs.undirected, rows)
                return table.copy()
            table.forget()
            return shortest_paths(graph.arcs.undirected, rows)

    @_pair_docs
    def distance(self, a: int, b: int) -> float:
        """Compute the length of a shortest path between two vertices.

        Parameters
        ----------
        $pair

        Returns
        -------
        float
            The distance, or infinity if they are in different components.

        Raises
        ------
        $pair_errors

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0, 0], [3, 0], [3, 4]], gm.KNN(1))
        >>> graph.geodesics.distance(0, 2)
        7.0
        """
        graph = self._read()
        source, target = _rows_of_pair(graph, a, b)
        distance, _ = search_between(CSR.from_scipy(graph.arcs.undirected), source, target)
        return distance

    @_pair_docs
    def path(self, a: int, b: int) -> np.ndarray:
        """Find a shortest path between two vertices.

        Parameters
        ----------
        $pair

        Returns
        -------
        ndarray of shape (n_edges + 1,)
            The ids along the path, from `a` to `b`, both included.

        Raises
        ------
        DisconnectedError
            If they are in different components.
        $pair_errors

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0, 0], [3, 0], [3, 4]], gm.KNN(1))
        >>> graph.geodesics.path(0, 2)
        array([0, 1, 2])
        """
        graph = self._read()
        source, target = _rows_of_pair(graph, a, b)
        distance, parents = search_between(CSR.from_scipy(graph.arcs.undirected), source, target)
        if distance == np.inf:
            raise DisconnectedError(f"No path joins the ids {a} and {b}: they are in different components.")
        backwards = [target]
        while backwards[-1] != source:
            backwards.append(parents[backwards[-1]])
        return graph.ids[backwards[::-1]]


def _rows_of_pair(graph: Snapshot, a: int, b: int) -> tuple[int, int]:
    """The rows of two ids."""
    if np.ndim(a) or np.ndim(b):
        raise InputError("a and b must each be one id. For many, use matrix(sources=ids).")
    return int(find_rows(graph.ids, a)), int(find_rows(graph.ids, b))
