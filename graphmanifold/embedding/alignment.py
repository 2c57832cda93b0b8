"""What LLE and its kin share: a small matrix for each patch, their sum, and the bottom of that sum's spectrum."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.csr import positions_among, read_only, take_rows
from graphmanifold._linalg import smallest_eigenpairs
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import WIDTH, load, splat, store
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches, map_patches
from graphmanifold._views.reconstruction import REG, reconstruction_weights
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.working import Working
from graphmanifold.errors import InputError


class Blocks(NamedTuple):
    """For each patch of a batch, the matrix diag(diagonal) + F diag(signs) Fᵀ. The point comes first in its patch."""

    factors: np.ndarray
    """F: (patches, members, columns)."""
    signs: np.ndarray
    diagonal: np.ndarray | float = 0.0


class AlignmentEmbedder(Embedder):
    """Coordinates that every patch can agree on. A new point is placed by LLE's weights."""

    reg = REG

    def _scaled(self, vectors: np.ndarray, working: Working) -> np.ndarray:
        """From orthonormal eigenvectors to coordinates: by default, of unit variance."""
        return vectors * np.sqrt(len(vectors))

    def _align(self, working: Working, blocks: Callable[[Patches], Blocks]) -> Solution:
        """`blocks` gives the quadratic forms that say how far a function on a patch is from being linear."""
        points, arcs = working.measured, working.arcs
        batches = map_patches(lambda patches: (patches.rows, blocks(patches)), points, arcs)
        matrix = _sum_blocks(batches, arcs, points.order)
        # Blocks are of size 1. Where d + 1 points make them all zero, the sum is rounding, and no scale to go by.
        bound = 1.0 if np.abs(matrix.data).max() < 1e-6 else None
        pairs = smallest_eigenpairs(matrix, np.ones(arcs.n_rows), self.n_components, 4, bound, working.guess)
        return Solution(self._scaled(pairs.vectors, working), pairs, _Reconstruction(points, self.reg))


def principal_axes(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values, falling, and the left singular vectors. Those that rounding made are zero."""
    values, axes = np.linalg.eigh(offsets.mT @ offsets)
    values, axes = values[:, ::-1], axes[:, :, ::-1]
    is_real = values > 1e-13 * values[:, :1]
    return values * is_real, offsets @ (axes / np.sqrt(np.where(is_real, values, np.inf))[:, None, :])


def check_width(patches: Patches, n_components: int) -> None:
    """A patch has no more tangent directions than the data has columns."""
    vectors = patches.points.vectors
    if vectors is not None and vectors.shape[1] < n_components:
        raise InputError(f"n_components={n_components} is more than the {vectors.shape[1]} feature(s) of X.")


@dataclass
class _Reconstruction:
    points: Points
    reg: float

    def __call__(self, coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
        return reconstruction_weights(self.points, arcs, self.reg, queries) @ coordinates


class _Factored(NamedTuple):
    """All blocks, with one *slot* for each member of each patch."""

    offsets: np.ndarray
    members: np.ndarray
    factors: np.ndarray
    """Patch by patch, and inside a patch column by column."""
    signs: np.ndarray
    diagonal: np.ndarray
    slot_offsets: np.ndarray
    patches: np.ndarray
    slots: np.ndarray
    """For each point, the patches that hold it and its slot in each."""


def _sum_blocks(batches: list[tuple[np.ndarray, Blocks]], arcs: Arcs, order: np.ndarray) -> sparse.csr_array:
    """The sparse sum, with no block ever formed whole. Rows that follow each other in `order` read the same patches."""
    n, signs = arcs.n_rows, max((blocks.signs for _, blocks in batches), key=len)
    offsets, members = arcs.offsets + np.arange(n + 1), np.insert(arcs.targets, arcs.offsets[:-1], np.arange(n))
    factors, diagonal = np.zeros(len(members) * len(signs) + WIDTH), np.zeros(len(members))
    while batches:
        rows, blocks = batches.pop()
        _, size, columns = blocks.factors.shape
        spans = sliding_window_view(factors, size * columns, writeable=True)
        spans[offsets[rows] * len(signs)] = blocks.factors.mT.reshape(len(rows), -1)
        diagonal[offsets[rows, None] + np.arange(size)] = blocks.diagonal
    holders = sparse.csr_array((np.arange(len(members)), members, offsets), shape=(n, n)).tocsc()
    parts = _Factored(offsets, members, factors, signs, diagonal, holders.indptr, holders.indices, holders.data)
    step, scratch = 2**20 * n // int(np.sum(np.diff(offsets) ** 2)), threading.local()

    def work(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not hasattr(scratch, "sums"):
            scratch.sums, scratch.marks = np.zeros(n), np.zeros(n, bool)
        return _sum_rows(parts, order[start:stop], scratch.sums, scratch.marks)

    sizes, columns, values = map(np.concatenate, zip(*run_chunks(work, n, step, "Aligning"), strict=True))
    ends, columns, values = take_rows(
        (np.cumsum(np.r_[0, sizes]), read_only(columns), read_only(values)), positions_among(order, n)
    )
    return sparse.csr_array((values, columns, ends.astype(np.int32) if len(values) < 2**31 else ends), shape=(n, n))


@kernel(allocates=True)
def _sum_rows(
    parts: _Factored, rows: np.ndarray, sums: np.ndarray, marks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gustavson's method. `sums` and `marks` are zero between rows."""
    room = widest = count = 0
    for row in rows:
        for patch in parts.patches[parts.slot_offsets[row] : parts.slot_offsets[row + 1]]:
            size = parts.offsets[patch + 1] - parts.offsets[patch]
            room, widest = room + size, max(widest, size)
    sizes, columns, values = np.empty(len(rows), np.int32), np.empty(room + 1, np.int32), np.empty(room)
    line = np.empty(widest + WIDTH)
    for number, row in enumerate(rows):
        first = count
        for entry in range(parts.slot_offsets[row], parts.slot_offsets[row + 1]):
            start, slot = parts.offsets[parts.patches[entry]], parts.slots[entry]
            size = parts.offsets[parts.patches[entry] + 1] - start
            for i in range(0, size, WIDTH):
                total, place = splat(0.0), start * len(parts.signs)
                for sign in parts.signs:
                    own = sign * parts.factors[index(place + slot - start)]
                    total, place = total + splat(own) * load(parts.factors, place + i), place + size
                store(line, i, total)
            line[slot - start] += parts.diagonal[slot]
            for i in range(size):
                column = index(parts.members[index(start + i)])
                columns[index(count)], count = column, count + (not marks[column])
                sums[column], marks[column] = sums[column] + line[i], True
        for place in range(first, count):
            column = index(columns[place])
            values[place], sums[column], marks[column] = sums[column], 0.0, False
        sizes[number] = count - first
    return sizes, columns[:count].copy(), values[:count].copy()
