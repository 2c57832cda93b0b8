"""A table of shortest paths, by whichever engine suits the graph."""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import Layers, layers
from graphmanifold._algorithms.shortest_paths import contraction_hierarchy, label_correcting, near_far
from graphmanifold._algorithms.shortest_paths.multi_source import BATCH_SIZE
from graphmanifold._costs.shortest_paths import engine_costs
from graphmanifold._runtime.memory import require_memory

ENGINES = {
    "near_far": near_far.fill_table,
    "contraction_hierarchy": contraction_hierarchy.fill_table,
    "label_correcting": label_correcting.fill_table,
}
"""Each writes the distances from some sources into a table, and has an estimate in `engine_costs`."""


def require_table(
    rows: int, n: int, cure: str = "Ask for chosen sources (landmarks): matrix(sources=ids).", size: int = 8
) -> None:
    """Raise `TooLargeError` unless a table fits in memory, at `size` bytes for each entry."""
    require_memory(float(size) * rows * n, f"A table of {rows:,} × {n:,} geodesics", cure)


def shortest_paths(
    edges: sparse.csr_array,
    sources: np.ndarray | None = None,
    method: str | None = None,
    spare: int = 0,
    dtype: type = np.float64,
) -> np.ndarray:
    """The distance from each source (by default, each row) to each row; infinite between components.

    `method` names one of the `ENGINES`, which all give the same table up to rounding. That table gets `spare` more rows
    and columns, of zeros.
    """
    n = edges.shape[0]
    sources = np.arange(n, dtype=np.int32) if sources is None else sources.astype(np.int32)
    require_table(len(sources), n, size=np.dtype(dtype).itemsize)
    table: np.ndarray = np.zeros((len(sources) + spare, n + spare), dtype)
    if len(sources):
        search = layers(edges)
        fill_table = ENGINES[method or cheapest_engine(edges, search, len(sources))]
        fill_table(edges, search, sources, table)
    return table


def cheapest_engine(edges: sparse.csr_array, search: Layers, n_sources: int) -> str:
    """The name of the engine with the least estimated cost."""
    if not edges.nnz:
        return "near_far"
    costs = engine_costs(edges.shape[0], edges.nnz, n_sources, search.depth, search.width, BATCH_SIZE)
    return min(ENGINES, key=costs.__getitem__)
