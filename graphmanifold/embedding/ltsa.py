"""Local tangent space alignment (Zhang and Zha, 2004)."""

import numpy as np

from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import AlignmentEmbedder, Blocks
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.tangent import affine_basis, true_scale
from graphmanifold.embedding.working import Needs, Working


class LTSA(AlignmentEmbedder):
    """Coordinates that are, on every patch, an affine function of its tangent coordinates U.

    They are the bottom of the sum of I − 11ᵀ/m − UUᵀ, scaled so that edges keep their lengths. The manifold may
    have holes. See `Embedder` for the parameters and the attributes. `eigenvalues_` rise.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(600)
    >>> gm.datasets.score(gm.LTSA(builder=gm.KNN(12)).fit_transform(X), truth) > 0.99
    True
    """

    def _needs(self) -> Needs:
        return Needs(neighbors=2 * self.n_components + 2, no_strays=True)

    def _solve(self, working: Working) -> Solution:
        return self._align(working, self._blocks)

    def _blocks(self, patches: Patches) -> Blocks:
        basis = affine_basis(patches, self.n_components)
        return Blocks(basis, -np.ones(basis.shape[2]), diagonal=1.0)

    def _scaled(self, vectors: np.ndarray, working: Working) -> np.ndarray:
        return true_scale(vectors, working)
