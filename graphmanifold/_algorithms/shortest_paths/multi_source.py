"""Distances from a batch of sources at once.

Each vertex holds one distance for each source, side by side, so that relaxing an arc for the whole batch takes a few
SIMD instructions. The place of a source in its batch is its lane.
"""

import threading
from collections.abc import Callable

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import WIDTH, aligned_empty, load, lower, splat, store
from graphmanifold._runtime.threads import run_chunks

BATCH_SIZE = 32

_ARCS_PER_TASK = 2**19
_MOST_BATCHES_PER_TASK = 8
"""On a small graph, a task takes several batches, since one would be too short for a thread."""
_VERTICES_PER_TILE = 64
"""Distances are transposed into the table in tiles that stay in the cache."""


def empty_distances(n: int) -> np.ndarray:
    """Room for the distances of a batch, with one row for each vertex."""
    return aligned_empty(n, BATCH_SIZE)


def run_batches(solve: Callable[[np.ndarray, np.ndarray], None], rows: np.ndarray, edges: sparse.csr_array) -> None:
    """Call ``solve(batch, distances)`` on threads, for batches of rows of the table. Each thread reuses its room."""
    n = edges.shape[0]
    own = threading.local()

    def work(start: int, stop: int) -> None:
        if not hasattr(own, "distances"):
            own.distances = empty_distances(n)
        for first in range(start, stop, BATCH_SIZE):
            solve(rows[first : first + BATCH_SIZE], own.distances)

    batches_per_task = min(max(_ARCS_PER_TASK // (edges.nnz + n), 1), _MOST_BATCHES_PER_TASK)
    run_chunks(work, len(rows), BATCH_SIZE * batches_per_task, "Shortest paths")


@kernel(inline=True)
def relax(own: np.ndarray, neighbor: np.ndarray, length: float) -> None:
    """Shorten one vertex's distances through a neighbour's, and the arc between them."""
    for lane in range(0, BATCH_SIZE, WIDTH):
        through = load(neighbor, lane) + splat(length)
        store(own, lane, lower(through, load(own, lane)))


@kernel
def write_rows(distances: np.ndarray, places: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """Lane i becomes row `rows[i]` of the table. The distances of vertex v are at `places[v]`."""
    for start in range(0, len(places), _VERTICES_PER_TILE):
        tile = places[start : start + _VERTICES_PER_TILE]
        for lane, row in enumerate(rows):
            out = table[row, start:]
            for i in range(len(tile)):
                out[i] = distances[index(tile[i]), lane]
