"""LLE's weights: each point as an affine combination of its neighbours."""

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_number
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches, map_patches

REG = 1e-3


def affine_weights(gram: np.ndarray, reg: float) -> np.ndarray:
    """For each Gram matrix G, solve (G + reg·trace(G)·I) w = 1 and scale w to sum to 1."""
    trace = np.einsum("pii->p", gram)
    ridged = gram + np.where(trace > 0, reg * trace, 1)[:, None, None] * np.eye(gram.shape[1])
    weights = np.linalg.solve(ridged, np.ones((*gram.shape[:2], 1)))[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def _narrow_weights(offsets: np.ndarray, reg: float) -> np.ndarray:
    """`affine_weights` of the Gram matrix ZZᵀ, through the smaller ZᵀZ (Woodbury's identity)."""
    small = offsets.mT @ offsets
    trace = np.einsum("pii->p", small)
    small += np.where(trace > 0, reg * trace, 1)[:, None, None] * np.eye(small.shape[1])
    weights = 1 - (offsets @ np.linalg.solve(small, np.einsum("pki->pi", offsets)[..., None]))[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def patch_weights(patches: Patches, reg: float) -> np.ndarray:
    """The weights of a batch. The short way cancels digits, about as many as `reg` has zeros."""
    vectors = patches.points.vectors
    if vectors is not None and vectors.shape[1] < patches.targets.shape[1] / 2 and reg >= 1e-6:
        return _narrow_weights(patches.offsets(), reg)
    return affine_weights(patches.gram(), reg)


def check_reg(reg: float) -> float:
    return check_number("reg", reg, least=1e-12)


def reconstruction_weights(points: Points, arcs: Arcs, reg: float, queries: Points | None = None) -> sparse.csr_array:
    """One weight for each arc; each row that has arcs sums to 1."""
    reg, weights = check_reg(reg), np.empty(len(arcs))
    map_patches(lambda patches: weights.put(patches.places, patch_weights(patches, reg)), points, arcs, queries)
    return arcs.matrix(weights, len(points))
