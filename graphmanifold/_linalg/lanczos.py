"""Block Lanczos (Golub and Underwood), with full reorthogonalisation and thick restarts (Wu and Simon).

Ours extends the basis by the residuals of the best Ritz vectors. They span the same space as the usual recurrence, and
need no special case after a restart. Vectors are rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

Operator = Callable[[np.ndarray], np.ndarray]

_LOST = 1e-14
"""A direction of a block whose squared length is below this share is rounding noise."""
_MOST_PASSES = 8
"""Two passes of orthonormalisation are enough, unless noise has to replace a direction."""


class Ritz(NamedTuple):
    """The best estimates of eigenpairs within the span of a basis."""

    values: np.ndarray
    """All Ritz values, largest first."""
    residuals: np.ndarray
    """The norms of the residuals of the largest, one block of them."""
    coefficients: np.ndarray
    """That block's Ritz vectors, in terms of the basis."""
    basis: np.ndarray
    images: np.ndarray
    """The operator applied to the basis."""

    @property
    def vectors(self) -> np.ndarray:
        """That block's Ritz vectors. Read them before the iteration goes on."""
        return self.coefficients @ self.basis


def lanczos(apply: Operator, start: np.ndarray, null: np.ndarray) -> Iterator[Ritz]:
    """Ever better estimates of the top of a symmetric operator's spectrum, in the complement of a unit vector.

    Each costs one application to a block. A block of b vectors finds eigenvalues that are repeated up to b times,
    which a single vector does not.
    """
    block_size, n = start.shape
    capacity = _capacity(n, block_size)
    space = np.empty((capacity + 1, n))  # the null vector, and then the basis
    space[0] = null
    basis = space[1:]
    images = np.empty((capacity, n))
    projected = np.zeros((capacity, capacity))  # the operator in terms of the basis; its lower triangle counts
    random = np.random.default_rng(1)
    block = project_out(start.copy(), space[:1])
    size = 0
    while True:
        new = slice(size, size + block_size)
        basis[new] = _orthonormal(block, space[: size + 1], random)
        images[new] = apply(basis[new])
        size += block_size
        projected[new, :size] = images[new] @ basis[:size].T
        values, columns = np.linalg.eigh(projected[:size, :size])
        values = values[::-1]
        coefficients = np.ascontiguousarray(columns.T[::-1])
        # What lies inside the space is rounding in the operator, and no further step would remove it.
        block = project_out(coefficients[:block_size] @ images[:size], space[: size + 1])
        residuals = np.sqrt(np.einsum("ij,ij->i", block, block))
        yield Ritz(values, residuals, coefficients[:block_size], basis[:size], images[:size])
        if size + block_size > capacity:  # restart from the best third of the Ritz vectors
            kept = capacity // 3
            basis[:kept] = coefficients[:kept] @ basis[:size]
            images[:kept] = coefficients[:kept] @ images[:size]
            projected[:kept, :kept] = np.diag(values[:kept])
            size = kept


def lanczos_bytes(n: int, block_size: int) -> float:
    """The most memory that an iteration takes.

    That is the basis and its images; ten blocks for the start, the Ritz vectors, a restart and the operator's own work;
    and the projected matrix, with its eigenvectors and LAPACK's workspace.
    """
    capacity = _capacity(n, block_size)
    return 8.0 * ((2 * capacity + 10 * block_size) * n + 6 * capacity**2)


def _capacity(n: int, block_size: int) -> int:
    """The size of the basis at which the iteration restarts."""
    return min(max(24, 8 * block_size), n - 1)


def project_out(block: np.ndarray, space: np.ndarray) -> np.ndarray:
    """Remove from a block, in place, its parts along some orthonormal rows."""
    return blas.dgemm(-1.0, space.T, space @ block.T, 1.0, block.T, overwrite_c=True).T


def _orthonormal(block: np.ndarray, space: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Orthonormal rows for a block that is nearly orthogonal to a space. Noise replaces a direction that is lost.

    Each pass whitens the block by the eigenvectors of its Gram matrix. It is exact to rounding once the block was well
    conditioned before it.
    """
    for attempt in range(_MOST_PASSES):
        gram = block @ block.T
        norms = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        values, axes = np.linalg.eigh(gram / np.outer(norms, norms))
        whitening = axes / norms[:, None] / np.sqrt(np.maximum(values, _LOST))
        block = whitening.T @ block
        if attempt > 0 and values[0] > 0.5 and norms.min() > 0.5:
            break
        is_lost = values < _LOST
        block[is_lost] = random.standard_normal((np.count_nonzero(is_lost), block.shape[1]))
        block = project_out(block, space)
    return block
