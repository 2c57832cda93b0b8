"""Block Lanczos, with full reorthogonalisation and thick restarts. Vectors are rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

Operator = Callable[[np.ndarray], np.ndarray]


class Ritz(NamedTuple):
    values: np.ndarray
    """All Ritz values, largest first."""
    errors: np.ndarray
    """The norms of the residuals of the largest, one block of them."""
    mixes: np.ndarray
    basis: np.ndarray
    images: np.ndarray

    @property
    def vectors(self) -> np.ndarray:
        """That block's Ritz vectors. Read them before the iteration goes on."""
        return self.mixes @ self.basis


def lanczos(apply: Operator, start: np.ndarray, null: np.ndarray) -> Iterator[Ritz]:
    """Ever better estimates of the top of a symmetric operator's spectrum, in the complement of a unit vector.

    Each costs one application to a block. A block of b vectors finds eigenvalues that are repeated up to b times,
    which a single vector does not.
    """
    b, n = start.shape
    capacity = min(max(24, 8 * b), n - 1)
    space, images, small = np.empty((capacity + 1, n)), np.empty((capacity, n)), np.zeros((capacity, capacity))
    space[0], basis, m, random = null, space[1:], 0, np.random.default_rng(1)
    block = project_out(start.copy(), space[:1])
    while True:
        new = slice(m, m + b)
        basis[new] = _orthonormal(block, space[: m + 1], random)
        images[new], m = apply(basis[new]), m + b
        small[new, :m] = images[new] @ basis[:m].T
        values, mixes = np.linalg.eigh(small[:m, :m])
        values, mixes = values[::-1], np.ascontiguousarray(mixes.T[::-1])
        # What lies inside the space is rounding in the operator, and no further step would remove it.
        block = project_out(mixes[:b] @ images[:m], space[: m + 1])
        yield Ritz(values, np.sqrt(np.einsum("ij,ij->i", block, block)), mixes[:b], basis[:m], images[:m])
        if m + b > capacity:
            keep = capacity // 3
            basis[:keep], images[:keep] = mixes[:keep] @ basis[:m], mixes[:keep] @ images[:m]
            small[:keep, :keep], m = np.diag(values[:keep]), keep


def project_out(block: np.ndarray, space: np.ndarray) -> np.ndarray:
    """Remove from a block, in place, its parts along some orthonormal rows."""
    return blas.dgemm(-1.0, space.T, space @ block.T, 1.0, block.T, overwrite_c=True).T


def _orthonormal(block: np.ndarray, space: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Orthonormal rows for a block that is nearly orthogonal to a space. Noise replaces a direction that is lost."""
    for attempt in range(8):
        gram = block @ block.T
        norms = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        values, axes = np.linalg.eigh(gram / np.outer(norms, norms))
        block = (axes / norms[:, None] / np.sqrt(np.maximum(values, 1e-14))).T @ block
        if attempt and values[0] > 0.5 and norms.min() > 0.5:
            break
        block[values < 1e-14] = random.standard_normal((np.count_nonzero(values < 1e-14), block.shape[1]))
        block = project_out(block, space)
    return block
