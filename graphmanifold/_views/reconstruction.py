"""The weights of LLE (Roweis and Saul, 2000): each point as an affine combination of its neighbours."""

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_number
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches, map_patches

DEFAULT_REG = 1e-3
"""The default regularisation, which is scikit-learn's."""
_LEAST_REG = 1e-12
"""Below this, the ridge would be lost in the rounding of the Gram matrix."""
_LEAST_REG_FOR_WOODBURY = 1e-6
"""Woodbury's identity cancels about as many digits as `reg` has zeros."""


def check_reg(reg: float) -> float:
    """Refuse a regularisation that is too small to make a Gram matrix invertible."""
    return check_number("reg", reg, least=_LEAST_REG)


def reconstruction_weights(points: Points, arcs: Arcs, reg: float, queries: Points | None = None) -> sparse.csr_array:
    """One weight for each arc. Each row that has arcs sums to 1. With `queries`, the rows are those."""
    reg = check_reg(reg)
    weights = np.empty(len(arcs))

    def weigh(patches: Patches) -> None:
        weights.put(patches.positions, patch_weights(patches, reg))

    map_patches(weigh, points, arcs, queries)
    return arcs.matrix(weights, len(points))


def patch_weights(patches: Patches, reg: float) -> np.ndarray:
    """(n_patches, k): the weights of each centre's neighbours."""
    vectors = patches.points.vectors
    k = patches.targets.shape[1]
    has_few_columns = vectors is not None and vectors.shape[1] < k / 2
    if has_few_columns and reg >= _LEAST_REG_FOR_WOODBURY:
        return _woodbury_weights(patches.offsets(), reg)
    return affine_weights(patches.gram(), reg)


def affine_weights(gram: np.ndarray, reg: float) -> np.ndarray:
    """For each Gram matrix G, solve (G + reg·trace(G)·I) w = 1 and scale w to sum to 1."""
    ones = np.ones((*gram.shape[:2], 1))
    weights = np.linalg.solve(_with_ridge(gram, reg), ones)[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def _woodbury_weights(offsets: np.ndarray, reg: float) -> np.ndarray:
    """`affine_weights` of the Gram matrix ZZᵀ, through the smaller ZᵀZ, which has the same trace."""
    column_sums = np.einsum("pki->pi", offsets)[..., None]
    coefficients = np.linalg.solve(_with_ridge(offsets.mT @ offsets, reg), column_sums)
    weights = 1 - (offsets @ coefficients)[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def _with_ridge(matrices: np.ndarray, reg: float) -> np.ndarray:
    """G + reg·trace(G)·I for each matrix G. A zero matrix becomes I, which gives equal weights."""
    traces = np.einsum("pii->p", matrices)
    ridges = np.where(traces > 0, reg * traces, 1)
    return matrices + ridges[:, None, None] * np.eye(matrices.shape[1])
