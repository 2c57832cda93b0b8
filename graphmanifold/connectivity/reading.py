"""From a user's graph to what the kernels walk."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from graphmanifold._runtime.threads import use_threads
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputTypeError
from graphmanifold.graph import NeighborhoodGraph


@contextlib.contextmanager
def reading(graph: Any) -> Iterator[Snapshot]:
    """The graph as it is now. Inside, work uses the graph's `n_jobs`."""
    if not isinstance(graph, NeighborhoodGraph):
        raise InputTypeError(
            f"graph must be a NeighborhoodGraph, not {type(graph).__name__}. "
            "Build one with NeighborhoodGraph(X), or with its from_edges, from_sparse or from_networkx."
        )
    with use_threads(graph._n_jobs):
        yield graph.frozen()


class Pattern(NamedTuple):
    """Both arcs of every edge, without lengths. The neighbours of v are ``targets[offsets[v]:offsets[v + 1]]``."""

    offsets: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        return cls(matrix.indptr.astype(np.int64), np.require(matrix.indices, np.int32, "W"))

    @property
    def n(self) -> int:
        return len(self.offsets) - 1

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.offsets)

    def neighbors(self, v: int) -> np.ndarray:
        return self.targets[self.offsets[v] : self.offsets[v + 1]]

    def crossing(self, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges with one end in a mask: the rows u < v, sorted by (u, v)."""
        arcs = np.flatnonzero(np.repeat(side, self.degrees) != side[self.targets])
        u, v = np.searchsorted(self.offsets, arcs, "right") - 1, self.targets[arcs]
        return u[u < v], v[u < v]
