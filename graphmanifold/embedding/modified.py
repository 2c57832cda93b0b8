"""Modified LLE (Zhang and Wang, 2006)."""

import numpy as np

from graphmanifold._views.patches import Patches, map_patches
from graphmanifold._views.reconstruction import check_reg, patch_weights
from graphmanifold.embedding.alignment import Blocks, check_width, principal_axes
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.lle import LLE
from graphmanifold.embedding.working import Needs, Working


class ModifiedLLE(LLE):
    """LLE with several independent weight vectors for each point, which makes it far less sensitive to `reg`.

    The coordinates are uncorrelated, with zero mean and unit variance. The parameters are those of `LLE`.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(600)
    >>> gm.datasets.score(gm.ModifiedLLE(builder=gm.KNN(12)).fit_transform(X), truth) > 0.99
    True
    """

    def _needs(self) -> Needs:
        check_reg(self.reg)
        return Needs(neighbors=2 * self.n_components + 2, one_closed_class=True, no_strays=True)

    def _solve(self, working: Working) -> Solution:
        """First η: the median, over the patches, of the energy beyond the first d directions to that within them."""
        d = self.n_components

        def spill(patches: Patches) -> np.ndarray:
            check_width(patches, d)
            offsets = patches.offsets()
            values = np.linalg.eigvalsh(offsets.mT @ offsets)
            return np.maximum(values[:, :-d].sum(axis=1), 0) / values[:, -d:].sum(axis=1)

        eta = float(np.median(np.concatenate(map_patches(spill, working.measured, working.arcs))))
        return self._align(working, lambda patches: self._multiple_weights(patches, eta))

    def _multiple_weights(self, patches: Patches, eta: float) -> Blocks:
        """The paper's weights are the columns of W = (1 − α) w 1ᵀ + V H, and the block is [−1ᵀ; W][−1ᵀ; W]ᵀ.

        V spans the s directions whose energy is below η, H is orthogonal with H1 = Vᵀ1 / α, and α = |Vᵀ1| / √s.
        With P = VVᵀ = I − UUᵀ and m = P1 / |P1|, the block is P − mmᵀ + ggᵀ, where g = [−√s; m + √s (1 − α) w].
        So neither V nor H is formed.
        """
        values, axes = principal_axes(patches.offsets())
        k, within = axes.shape[1], np.cumsum(values, axis=1)
        beyond = np.cumsum(values[:, ::-1], axis=1)[:, ::-1] - values
        # The median patch is exactly at η, and on a lattice many are. Rounding must not decide for them.
        kept = np.clip(1 + np.sum(beyond > (1 - 1e-9) * eta * within, axis=1), self.n_components, k - 1)
        axes = (axes * (np.arange(axes.shape[2]) < kept[:, None])[:, None, :])[:, :, : kept.max()]
        root = np.sqrt(k - np.minimum(kept, np.count_nonzero(values, axis=1)))[:, None]
        mean = 1 - (axes @ np.einsum("pki->pi", axes)[..., None])[..., 0]
        norm = np.linalg.norm(mean, axis=1, keepdims=True)
        # Where 1 lies in the span of U, any unit vector orthogonal to U would do for m, and the block is P + ggᵀ.
        mean /= np.where(norm > 1e-6, norm, np.inf)
        factors = np.zeros((len(axes), k + 1, axes.shape[2] + 2))
        factors[:, :1, 0] = -root
        factors[:, 1:, 0] = mean + (root - mean.sum(axis=1, keepdims=True)) * patch_weights(patches, self.reg)
        factors[:, 1:, 1], factors[:, 1:, 2:] = mean, axes
        return Blocks(factors, np.r_[1.0, -np.ones(axes.shape[2] + 1)], np.r_[0.0, np.ones(k)])
