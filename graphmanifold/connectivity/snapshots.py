"""The `graph` argument of the functions that inspect one: its check, its snapshot, and its shared documentation."""

import contextlib
from collections.abc import Iterator
from typing import Any

from graphmanifold._runtime.threads import use_threads
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputTypeError
from graphmanifold.graph import NeighborhoodGraph

GRAPH_DOCS = {
    "graph": """
        graph : NeighborhoodGraph
            The graph, taken as undirected. It is not changed.
        """,
    "graph_error": """
        InputTypeError
            If `graph` is not a `NeighborhoodGraph`.
        """,
}


@contextlib.contextmanager
def snapshot_of(graph: Any) -> Iterator[Snapshot]:
    """The graph as it is now. Inside, work uses the graph's `n_jobs`."""
    if not isinstance(graph, NeighborhoodGraph):
        raise InputTypeError(
            f"graph must be a NeighborhoodGraph, not {type(graph).__name__}. "
            "Build one with NeighborhoodGraph(X), or with its from_edges, from_sparse or from_networkx."
        )
    with use_threads(graph._n_jobs):
        yield graph.frozen()
