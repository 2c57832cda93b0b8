"""Distances from many sources at once. Each vertex holds one distance for each source, side by side, as SIMD lanes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import renumbered
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import WIDTH, aligned_empty, load, lower, splat, store

LANES = 32


class Adjacency(NamedTuple):
    offsets: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray


def adjacency(matrix: sparse.csr_array) -> Adjacency:
    return Adjacency(
        matrix.indptr.astype(np.int64), np.require(matrix.indices, np.int32, "W"), np.require(matrix.data, None, "W")
    )


def in_order(matrix: sparse.csr_array, order: np.ndarray) -> tuple[np.ndarray, Adjacency]:
    """The place of each vertex in an order, and the graph between places."""
    places, rows = renumbered(matrix, order)
    return places, Adjacency(*rows)


def empty_lanes(n: int) -> np.ndarray:
    return aligned_empty(n, LANES)


@kernel(inline=True)
def relax(mine: np.ndarray, theirs: np.ndarray, length: float) -> None:
    """Shorten one vertex's distances by way of a neighbour."""
    for lane in range(0, LANES, WIDTH):
        store(mine, lane, lower(load(theirs, lane) + splat(length), load(mine, lane)))


@kernel
def write_rows(lanes: np.ndarray, places: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """Lane i becomes row `rows[i]` of the table. Vertex v is at `places[v]`."""
    for start in range(0, len(places), 64):
        block = places[start : start + 64]
        for lane, row in enumerate(rows):
            out = table[row, start:]
            for i in range(len(block)):
                out[i] = lanes[index(block[i]), lane]
