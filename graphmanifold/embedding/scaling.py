"""Classical scaling (Torgerson, 1952) of a table of distances, which is squared and centred on the fly, not copied."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._linalg import Eigenpairs, largest_eigenpairs
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.simd import WIDTH, load, splat, store, total
from graphmanifold._runtime.threads import run_chunks, run_each

_GROUP = 4
"""The number of vectors that `_add_band` multiplies at once. It spells out a register for each."""
_LEAST_ROWS_FOR_THREADS = 1000
_PRODUCTS_PER_BAND_PAIR = 2**25
_MOST_BAND_PAIRS = 32
"""Each band has a result of its own, so their number bounds the memory."""
_ENTRIES_PER_CHUNK = 2**20


def classical_scaling(table: np.ndarray, slots: np.ndarray, count: int, guess: np.ndarray | None = None) -> Eigenpairs:
    """The top eigenpairs of −½ H D² H, where H centres, and D is the symmetric table at rows and columns `slots`."""

    def multiply(vectors: np.ndarray) -> np.ndarray:
        images = squares_times(table, slots, vectors - vectors.mean(axis=1, keepdims=True))
        return (images.mean(axis=1, keepdims=True) - images) / 2

    return largest_eigenpairs(multiply, np.ones(len(slots)), count, guess)


def squares_times(table: np.ndarray, slots: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """D² times each row of `vectors`. The cost is that of reading the table, so only its lower triangle is read."""
    size = int(slots.max()) + 1
    n_groups = (len(vectors) + _GROUP - 1) // _GROUP
    padded = np.zeros((n_groups * _GROUP, size))
    padded[: len(vectors), slots] = vectors

    n_bands = 1
    if size >= _LEAST_ROWS_FOR_THREADS:
        n_bands = 2 * int(np.clip(size * padded.size / _PRODUCTS_PER_BAND_PAIR, 1, _MOST_BAND_PAIRS))
    bounds = np.rint(size * np.sqrt(np.arange(n_bands + 1) / n_bands)).astype(int)  # bands of rows, of equal area

    def multiply(band: int) -> np.ndarray:
        images = np.zeros_like(padded)
        _add_band(table, bounds[band], bounds[band + 1], padded, images)
        return images

    images = np.sum(run_each(multiply, range(n_bands)), axis=0)
    return images[: len(vectors)].take(slots, axis=1)


def squares_through_arcs_times(table: np.ndarray, arcs: Arcs, vectors: np.ndarray) -> np.ndarray:
    """For each row of arcs, its squared geodesics to the table's columns, times each row of `vectors`."""
    products = np.empty((arcs.n_rows, len(vectors)))

    def multiply(start: int, stop: int) -> None:
        geodesics = np.empty(table.shape[1])
        offsets = arcs.offsets[start : stop + 1]
        _through_arcs(table, offsets, arcs.targets, arcs.lengths, vectors, geodesics, products[start:stop])

    run_chunks(multiply, arcs.n_rows, _ENTRIES_PER_CHUNK // table.shape[1], "Placing")
    return products


@kernel
def _add_band(table: np.ndarray, start: int, stop: int, vectors: np.ndarray, images: np.ndarray) -> None:
    """Add to `images` what the rows `start:stop` of the lower triangle contribute to D² times `vectors`.

    D is symmetric with a zero diagonal, so entry (i, j) below the diagonal serves both image i and image j.
    """
    for i in range(start, stop):
        row = table[i]
        simd_stop = i - i % WIDTH
        for first in range(0, len(vectors), _GROUP):
            sum0 = sum1 = sum2 = sum3 = splat(0.0)
            at_i0 = splat(vectors[first, i])
            at_i1 = splat(vectors[first + 1, i])
            at_i2 = splat(vectors[first + 2, i])
            at_i3 = splat(vectors[first + 3, i])
            for j in range(0, simd_stop, WIDTH):
                squares = load(row, j) * load(row, j)
                sum0 = sum0 + _serve_both(squares, at_i0, vectors[first], images[first], j)
                sum1 = sum1 + _serve_both(squares, at_i1, vectors[first + 1], images[first + 1], j)
                sum2 = sum2 + _serve_both(squares, at_i2, vectors[first + 2], images[first + 2], j)
                sum3 = sum3 + _serve_both(squares, at_i3, vectors[first + 3], images[first + 3], j)
            for vector, sums in enumerate((sum0, sum1, sum2, sum3), first):
                images[vector, i] += total(sums)
                for j in range(simd_stop, i):
                    images[vector, i] += row[j] * row[j] * vectors[vector, j]
                    images[vector, j] += row[j] * row[j] * vectors[vector, i]


@kernel(inline=True)
def _serve_both(squares: Any, vector_at_i: Any, vector: np.ndarray, image: np.ndarray, j: int) -> Any:
    """Add the share of some entries of row i to the image from j on, and return their share of the image at i."""
    store(image, j, load(image, j) + squares * vector_at_i)
    return squares * load(vector, j)


@kernel(reorder_sums=True)
def _through_arcs(
    table: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    vectors: np.ndarray,
    geodesics: np.ndarray,
    products: np.ndarray,
) -> None:
    """Every path from a new point starts with one of its arcs, so its geodesic is the least of arc plus table."""
    for i in range(len(products)):
        geodesics.fill(np.inf)
        for arc in range(offsets[i], offsets[i + 1]):
            row = table[targets[arc]]
            length = lengths[arc]
            for j in range(len(geodesics)):
                geodesics[j] = min(geodesics[j], length + row[j])
        for axis in range(len(vectors)):
            vector = vectors[axis]
            product = 0.0
            for j in range(len(geodesics)):
                product += geodesics[j] * geodesics[j] * vector[j]
            products[i, axis] = product
