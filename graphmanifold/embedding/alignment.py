"""What LLE and its kin share: a small matrix for each patch, their sum, and the bottom of that sum's spectrum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.working import Working
from graphmanifold.errors import InputError
from graphmanifold.linalg import smallest_eigenpairs
from graphmanifold.runtime.jit import index, kernel
from graphmanifold.runtime.threads import run_chunks
from graphmanifold.search import Points
from graphmanifold.values import Arcs
from graphmanifold.views.patches import Patches, map_patches
from graphmanifold.views.reconstruction import REG, reconstruction_weights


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
        matrix = _sum_blocks(map_patches(lambda patches: (patches.rows, blocks(patches)), points, arcs), arcs)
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
    signs: np.ndarray
    diagonal: np.ndarray
    slot_offsets: np.ndarray
    patches: np.ndarray
    slots: np.ndarray
    """For each point, the patches that hold it and its slot in each."""


def _sum_blocks(batches: list[tuple[np.ndarray, Blocks]], arcs: Arcs) -> sparse.csr_array:
    """The sparse sum, row by row, with no block ever formed whole."""
    n, signs = arcs.n_rows, max((blocks.signs for _, blocks in batches), key=len)
    offsets, members = arcs.offsets + np.arange(n + 1), np.insert(arcs.targets, arcs.offsets[:-1], np.arange(n))
    factors, diagonal = np.zeros((len(members), len(signs))), np.zeros(len(members))
    while batches:
        rows, blocks = batches.pop()
        slots = offsets[rows, None] + np.arange(blocks.factors.shape[1])
        factors[slots, : len(blocks.signs)], diagonal[slots] = blocks.factors, blocks.diagonal
    holders = sparse.csr_array((np.arange(len(members)), members, offsets), shape=(n, n)).tocsc()
    parts = _Factored(offsets, members, factors, signs, diagonal, holders.indptr, holders.indices, holders.data)
    step = max(2**21 * n // int(np.sum(np.diff(offsets) ** 2)), 1)
    pieces = run_chunks(lambda start, stop: _sum_rows(parts, start, stop), n, step, "Aligning")
    sizes, columns, values = map(np.concatenate, zip(*pieces, strict=True))
    ends = np.cumsum(np.r_[0, sizes], dtype=np.int32 if len(values) < 2**31 else np.int64)
    return sparse.csr_array((values, columns, ends), shape=(n, n))


@kernel(allocates=True)
def _sum_rows(parts: _Factored, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gustavson's method. `places` holds one more than where each column was last stored."""
    room = 1
    for patch in parts.patches[parts.slot_offsets[start] : parts.slot_offsets[stop]]:
        room += parts.offsets[patch + 1] - parts.offsets[patch]
    sizes, columns, values = np.empty(stop - start, np.int32), np.empty(room, np.int32), np.empty(room)
    places, own, count = np.zeros(len(parts.offsets), np.int32), np.empty(len(parts.signs)), 0
    for row in range(start, stop):
        first = count
        for entry in range(parts.slot_offsets[row], parts.slot_offsets[row + 1]):
            patch, slot = parts.patches[entry], parts.slots[entry]
            for j in range(len(own)):
                own[j] = parts.signs[j] * parts.factors[slot, j]
            for other in range(parts.offsets[patch], parts.offsets[patch + 1]):
                column, value = index(parts.members[index(other)]), parts.diagonal[slot] if other == slot else 0.0
                for j in range(len(own)):
                    value += own[j] * parts.factors[index(other), j]
                is_new = places[column] <= first
                columns[index(count)], values[index(count)] = column, 0.0
                count += is_new
                places[column] = count if is_new else places[column]
                values[index(places[column] - 1)] += value
        sizes[row - start] = count - first
    return sizes, columns[:count].copy(), values[:count].copy()
