"""Hessian LLE (Donoho and Grimes, 2003)."""

import numpy as np

from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import AlignmentEmbedder, Blocks
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.tangent import affine_basis, true_scale
from graphmanifold.embedding.working import Needs, Working

_STIFFNESS = 0.02
"""H sees only the quadratic part of a function. On a curve, or where patches are large, ripples shorter than a patch
can hide from every H at once, and would take the place of a coordinate."""


class HessianLLE(AlignmentEmbedder):
    """Coordinates with no curvature along the manifold.

    On each patch, H is the last d(d + 1)/2 columns of the thin QR of [1, U, UₐU_b], for the tangent coordinates U.
    The result is the bottom of the sum of HHᵀ, scaled so that edges keep their lengths. The manifold may have holes.
    On curves, and on patches of more than 3·d(d + 3)/2 arcs, a fiftieth of what lies beyond H is penalised too.
    See `Embedder` for the parameters and the attributes. `eigenvalues_` rise.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(600)
    >>> gm.datasets.score(gm.HessianLLE(builder=gm.KNN(12)).fit_transform(X), truth) > 0.99
    True
    """

    def _needs(self) -> Needs:
        d = self.n_components
        return Needs(neighbors=d * (d + 3) // 2 + 2, no_strays=True)

    def _solve(self, working: Working) -> Solution:
        return self._align(working, self._blocks)

    def _blocks(self, patches: Patches) -> Blocks:
        """HHᵀ, and on a large patch also `_STIFFNESS` times the projector on all that is beyond quadratic."""
        d, basis = self.n_components, affine_basis(patches, self.n_components)
        hessian = _quadratic_part(basis)
        signs = np.ones(hessian.shape[2])
        if d > 1 and patches.targets.shape[1] <= 3 * d * (d + 3) // 2:
            return Blocks(hessian, signs)
        factors = np.concatenate([hessian * np.sqrt(1 - _STIFFNESS), basis * np.sqrt(_STIFFNESS)], axis=2)
        return Blocks(factors, np.r_[signs, -np.ones(basis.shape[2])], _STIFFNESS)

    def _scaled(self, vectors: np.ndarray, working: Working) -> np.ndarray:
        return true_scale(vectors, working)


def _quadratic_part(basis: np.ndarray) -> np.ndarray:
    """Gram–Schmidt, twice. Unlike a QR routine, it gives zero and not noise for a product that adds nothing."""
    affine = basis.shape[2]
    a, b = np.triu_indices(affine - 1)
    rows = np.ascontiguousarray(basis.mT)
    rows = np.concatenate([rows, rows[:, a + 1] * rows[:, b + 1]], axis=1)
    for i in range(affine, rows.shape[1]):
        row, earlier = rows[:, i], rows[:, :i]
        for _ in range(2):
            row -= np.einsum("pi,pim->pm", np.einsum("pim,pm->pi", earlier, row), earlier)
        norms = np.sqrt(np.einsum("pm,pm->p", row, row))[:, None]
        row /= np.where(norms > 1e-9, norms, np.inf)
    return rows[:, affine:].mT
