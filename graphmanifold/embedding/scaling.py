"""Classical scaling of a table of distances, which is squared and centred on the fly and never copied."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._linalg import Eigenpairs, largest_eigenpairs
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.simd import WIDTH, load, splat, store, total
from graphmanifold._runtime.threads import run_chunks


def classical_scaling(table: np.ndarray, slots: np.ndarray, count: int, guess: np.ndarray | None = None) -> Eigenpairs:
    """The top of −½ H D² H, where H centres, and D is the symmetric table at the rows and columns `slots`."""

    def apply(block: np.ndarray) -> np.ndarray:
        images = squares_times(table, slots, block - block.mean(axis=1, keepdims=True))
        return (images.mean(axis=1, keepdims=True) - images) / 2

    return largest_eigenpairs(apply, np.ones(len(slots)), count, guess)


def squares_times(table: np.ndarray, slots: np.ndarray, block: np.ndarray) -> np.ndarray:
    """D² times each row of a block. The cost is that of reading the table, so only its lower triangle is read."""
    size = int(slots.max()) + 1
    vectors = np.zeros((-(-len(block) // 4) * 4, size))
    vectors[: len(block), slots] = block
    bands = 1 if size < 1000 else 2 * int(np.clip(size * vectors.size / 2**25, 1, 32))
    edges = np.rint(size * np.sqrt(np.arange(bands + 1) / bands)).astype(int)  # of equal area

    def work(band: int, _: int) -> np.ndarray:
        images = np.zeros_like(vectors)
        _add_band(table, edges[band], edges[band + 1], vectors, images)
        return images

    return np.sum(run_chunks(work, bands, 1), axis=0)[: len(block)].take(slots, axis=1)


def through_arcs(table: np.ndarray, arcs: Arcs, vectors: np.ndarray) -> np.ndarray:
    """For each row of arcs, the squares of its shortest ways into the table's columns, times each vector."""
    out = np.empty((arcs.n_rows, len(vectors)))

    def work(start: int, stop: int) -> None:
        scratch = np.empty(table.shape[1])
        _through(table, arcs.offsets[start : stop + 1], arcs.targets, arcs.lengths, vectors, scratch, out[start:stop])

    run_chunks(work, len(out), 2**20 // table.shape[1], "Placing")
    return out


@kernel
def _add_band(table: np.ndarray, start: int, stop: int, vectors: np.ndarray, images: np.ndarray) -> None:
    """Each entry serves its row and its column, for four vectors at a time."""
    for i in range(start, stop):
        row, whole = table[i], i - i % WIDTH
        for first in range(0, len(vectors), 4):
            a = b = c = d = splat(0.0)
            own = (
                splat(vectors[first, i]),
                splat(vectors[first + 1, i]),
                splat(vectors[first + 2, i]),
                splat(vectors[first + 3, i]),
            )
            for j in range(0, whole, WIDTH):
                square = load(row, j) * load(row, j)
                a = a + _exchange(square, own[0], vectors[first], images[first], j)
                b = b + _exchange(square, own[1], vectors[first + 1], images[first + 1], j)
                c = c + _exchange(square, own[2], vectors[first + 2], images[first + 2], j)
                d = d + _exchange(square, own[3], vectors[first + 3], images[first + 3], j)
            for vector, sums in enumerate((a, b, c, d), first):
                images[vector, i] += total(sums)
                for j in range(whole, i):
                    images[vector, i] += row[j] * row[j] * vectors[vector, j]
                    images[vector, j] += row[j] * row[j] * vectors[vector, i]


@kernel(inline=True)
def _exchange(squares: Any, own: Any, vector: np.ndarray, image: np.ndarray, j: int) -> Any:
    """Give the columns their share, and return the row's."""
    store(image, j, load(image, j) + squares * own)
    return squares * load(vector, j)


@kernel(reorder_sums=True)
def _through(
    table: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    vectors: np.ndarray,
    ways: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(out)):
        ways.fill(np.inf)
        for arc in range(offsets[i], offsets[i + 1]):
            row, length = table[targets[arc]], lengths[arc]
            for j in range(len(ways)):
                ways[j] = min(ways[j], length + row[j])
        for axis in range(len(vectors)):
            vector, product = vectors[axis], 0.0
            for j in range(len(ways)):
                product += ways[j] * ways[j] * vector[j]
            out[i, axis] = product
