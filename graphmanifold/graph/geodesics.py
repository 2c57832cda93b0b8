"""`graph.geodesics`."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._algorithms.shortest_paths.dijkstra import dijkstra
from graphmanifold._algorithms.shortest_paths.dynamic import AllPairs, FromSources
from graphmanifold._algorithms.shortest_paths.lanes import adjacency
from graphmanifold._algorithms.shortest_paths.table import shortest_paths
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.threads import use_threads
from graphmanifold._state import Snapshot
from graphmanifold.errors import DisconnectedError, InputError


class Tables:
    """The tables that a graph keeps: all pairs, and the sources that were last asked for. Each is made on request."""

    def __init__(self) -> None:
        self.lock, self.all_pairs, self.chosen = threading.Lock(), AllPairs(), FromSources()


class Geodesics:
    """Shortest paths along the edges of a graph. They speak ids, and follow the graph as it changes.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> geodesics = gm.NeighborhoodGraph([[0, 0], [3, 0], [3, 4]], gm.KNN(1)).geodesics
    >>> geodesics.distance(0, 2), geodesics.path(0, 2)
    (7.0, array([0, 1, 2]))
    >>> geodesics.matrix(sources=[1])
    array([[3., 0., 4.]])
    """

    def __init__(self, read: Callable[[], Snapshot], tables: Tables, n_jobs: int | None) -> None:
        self._read, self._tables, self._n_jobs = read, tables, n_jobs

    def matrix(self, sources: Any = None) -> np.ndarray:
        """A new array of the distances from each source, by default all, to each vertex in row order.

        It is infinite between components. A table that cannot fit in memory is refused at once. The graph keeps
        a table of its own where there is room, and after a change repairs it instead of starting again.
        """
        graph = self._read()
        rows = None if sources is None else find_rows(graph.ids, sources).ravel()
        m, n = len(graph.ids if rows is None else rows), len(graph.ids)
        with self._tables.lock, use_threads(self._n_jobs):
            table = self._tables.all_pairs if rows is None else self._tables.chosen
            if not m or not fits(8.0 * m * n + max(9.0 * m * n - table.values.nbytes, 0)):
                table.forget()
                return shortest_paths(graph.arcs.undirected, rows)
            table.follow(graph.ids, graph.arcs.undirected, rows)
            return table.copy()

    def distance(self, a: int, b: int) -> float:
        """The length of the shortest path, or infinity if there is none."""
        return self._search(self._read(), a, b)[0]

    def path(self, a: int, b: int) -> np.ndarray:
        """The ids along a shortest path, from a to b. Raises `DisconnectedError` if there is none."""
        graph = self._read()
        distance, row, parents = self._search(graph, a, b)
        if distance == np.inf:
            raise DisconnectedError(f"No path joins the ids {a} and {b}: they are in different components.")
        rows = [row]
        while parents[rows[-1]] != rows[-1]:
            rows.append(parents[rows[-1]])
        return graph.ids[rows[::-1]]

    @staticmethod
    def _search(graph: Snapshot, a: int, b: int) -> tuple[float, int, np.ndarray]:
        if np.ndim(a) or np.ndim(b):
            raise InputError("a and b must each be one id. For many, use matrix(sources=ids).")
        source, target = int(find_rows(graph.ids, a)), int(find_rows(graph.ids, b))
        distances, parents = np.full(len(graph.ids), np.inf), np.empty(len(graph.ids), np.int32)
        dijkstra(adjacency(graph.arcs.undirected), source, target, distances, parents)
        return float(distances[target]), target, parents
