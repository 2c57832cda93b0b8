"""The table of shortest paths, by whichever method suits the graph."""

import threading

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import Layers, layers
from graphmanifold._algorithms.shortest_paths.hierarchy import build_hierarchy, run_sweeps
from graphmanifold._algorithms.shortest_paths.lanes import LANES, adjacency, empty_lanes, in_order, write_rows
from graphmanifold._algorithms.shortest_paths.piles import lower_from
from graphmanifold._algorithms.shortest_paths.waves import nearby_order, run_waves
from graphmanifold._costs.eigensolver import elimination_work
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_chunks, run_each

_MOST_CONTRACTED = 100_000
"""METIS cannot be interrupted, and takes about a second for this many vertices."""


def require_table(
    rows: int, n: int, cure: str = "Ask for chosen sources (landmarks): matrix(sources=ids).", size: int = 8
) -> None:
    require_memory(float(size) * rows * n, f"A table of {rows:,} × {n:,} geodesics", cure)


def shortest_paths(
    edges: sparse.csr_array,
    sources: np.ndarray | None = None,
    method: str | None = None,
    room: tuple[int, int] = (0, 0),
    dtype: type = np.float64,
) -> np.ndarray:
    """The distance from each source (by default, each row) to each row; infinite between components.

    `method` is "piles", "waves" or "hierarchy". All give the same table, up to rounding. It gets `room`
    more rows and columns, of zeros.
    """
    n = edges.shape[0]
    sources = np.arange(n, dtype=np.int32) if sources is None else sources.astype(np.int32)
    require_table(len(sources), n, size=np.dtype(dtype).itemsize)
    table: np.ndarray = np.zeros((len(sources) + room[0], n + room[1]), dtype)
    if not len(sources):
        return table
    walk = layers(edges)
    method = method or _choose_method(edges, len(sources), walk)
    rows = np.arange(len(sources))
    if method == "piles":
        places, graph = in_order(edges, walk.order)  # so that a front is near itself in memory
    elif method == "hierarchy":
        places, graph = build_hierarchy(edges)
    else:
        places, graph = np.arange(n, dtype=np.int32), adjacency(edges)
        rows = np.argsort(np.argsort(nearby_order(graph, walk.order))[sources])
    scratch = threading.local()

    def one(row: int) -> None:
        lower_from(graph, int(places[sources[row]]), distances := np.full(n, np.inf))
        table[row, :n] = distances.take(places)

    def batch(start: int, stop: int) -> None:
        lanes = scratch.lanes = scratch.lanes if hasattr(scratch, "lanes") else empty_lanes(n)
        for first in range(start, stop, LANES):
            chosen = rows[first : min(first + LANES, stop)]
            if method == "hierarchy":
                run_sweeps(graph, places[sources[chosen]], lanes)
            elif not run_waves(graph, places[sources[chosen]], lanes):
                run_each(one, chosen.tolist())
                continue
            write_rows(lanes, places, chosen, table)

    if method == "piles":
        run_each(one, range(len(sources)), "Shortest paths")
        return table
    run_chunks(batch, len(sources), LANES * min(max(2**19 // (edges.nnz + n), 1), 8), "Shortest paths")
    return table


def _choose_method(edges: sparse.csr_array, sources: int, walk: Layers) -> str:
    """By estimates in nanoseconds. Waves need sources that are near each other, and so need many."""
    n, arcs = edges.shape[0], edges.nnz
    costs = {
        "piles": sources * (16.0 * n + 1.5 * arcs),
        "hierarchy": 1e6 + 1000.0 * arcs + 0.5 * elimination_work(n, walk.width) + sources * (n + 0.2 * arcs),
        "waves": sources * arcs * 0.12 * walk.depth**0.6 * min(n / sources, LANES) ** 0.4,
    }
    if n > _MOST_CONTRACTED:
        del costs["hierarchy"]
    return min(costs, key=costs.__getitem__) if arcs else "piles"
