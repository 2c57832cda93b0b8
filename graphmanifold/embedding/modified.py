"""Modified LLE (Zhang and Wang, 2006). Ours forms each patch's matrix without the paper's Householder reflection."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphmanifold._views.patches import Patches, map_patches
from graphmanifold._views.reconstruction import DEFAULT_REG, check_reg, patch_weights
from graphmanifold.embedding.alignment import alignment_docs
from graphmanifold.embedding.denoising import check_denoising
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.lle import ReconstructionEmbedder
from graphmanifold.embedding.patch_matrices import BYTES_PER_FACTOR, PatchMatrices
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.tangent import check_width, principal_axes, solve_denoised
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

_TIE_TOLERANCE = 1e-9
"""The median patch is exactly at η, and on a lattice many are. Rounding must not decide for them."""
_NEGLIGIBLE_NORM = 1e-6
"""If less is left of the constant vector outside a patch's main directions, it lies in their span."""


@embedder_docs
@alignment_docs
@dataclass(eq=False, repr=False, kw_only=True)
class ModifiedLLE(ReconstructionEmbedder):
    """LLE with several independent weight vectors for each point, which makes it far less sensitive to `reg`.

    A point has one weight vector for each direction in which its neighbourhood is nearly flat. The coordinates are
    uncorrelated, with zero mean and unit variance.

    Each point gets at least 2·`n_components` + 2 neighbours. Outliers are set aside, and placed afterwards as new
    points are: by the weights that reconstruct them from their neighbours. X needs at least `n_components` columns.

    Parameters
    ----------
    $parameters
    $smoothing
    reg : float, default=0.001
        This times its trace is added to the diagonal of each Gram matrix.
    $denoising

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of the alignment matrix after the constant's, rising.
    $weight_used
    $rounds_used
    $attributes

    Raises
    ------
    $errors
    $needs_points

    Warns
    -----
    $warnings

    See Also
    --------
    LLE : Uses one weight vector for each point.
    LTSA : Aligns tangent spaces, and keeps the scale of the data.

    References
    ----------
    .. [1] Z. Zhang and J. Wang, "MLLE: Modified locally linear embedding using multiple weights", 2006.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(600)
    >>> gm.datasets.score(gm.ModifiedLLE(builder=gm.KNN(12)).fit_transform(X), truth) > 0.99
    True
    """

    reg: float = DEFAULT_REG
    denoising: int | None = None

    def requirements(self) -> Requirements:
        check_denoising(self.denoising)
        check_reg(self.reg)
        d = self.n_components
        return Requirements(
            min_neighbors=2 * d + 2,
            set_aside_outliers=True,
            single_closed_class=True,
            bytes_per_arc=BYTES_PER_FACTOR * (d + 2),
        )

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        check_width(graph.require_points(), self.n_components)
        return solve_denoised(partial(self._align, start=start), graph, self.n_components, self.denoising)

    def _align(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        ratios = map_patches(self._energy_ratios, graph.require_points(), graph.arcs)
        eta = float(np.median(np.concatenate(ratios)))
        solution = self.align(graph, start, partial(self._patch_matrices, eta=eta))
        return replace(solution, state={"reg": float(self.reg)})

    def _energy_ratios(self, patches: Patches) -> np.ndarray:
        """The paper's ρ: each patch's energy beyond its first d directions, over that within them."""
        d = self.n_components
        offsets = patches.offsets()
        rising = np.linalg.eigvalsh(offsets.mT @ offsets)
        within = rising[:, -d:].sum(axis=1)
        return np.maximum(rising[:, :-d].sum(axis=1), 0) / np.where(within > 0, within, 1)

    def _patch_matrices(self, patches: Patches, eta: float) -> PatchMatrices:
        """The paper's weights are the columns of W = (1 − α) w 1ᵀ + V H, and the matrix is [−1ᵀ; W][−1ᵀ; W]ᵀ.

        V spans the s directions whose energy is below η, H is orthogonal with H1 = Vᵀ1 / α, and α = |Vᵀ1| / √s.
        With P = VVᵀ = I − UUᵀ and m = P1 / |P1|, the matrix is P − mmᵀ + ggᵀ, where g = [−√s; m + √s (1 − α) w].
        So neither V nor H is formed.
        """
        n_patches, k = patches.targets.shape
        energies, axes = principal_axes(patches.offsets())

        # U: the fewest main directions that leave no more than η times their energy to the rest.
        within = np.cumsum(energies, axis=1)
        beyond = np.cumsum(energies[:, ::-1], axis=1)[:, ::-1] - energies
        n_too_few = np.sum(beyond > (1 - _TIE_TOLERANCE) * eta * within, axis=1)
        n_main = np.clip(n_too_few + 1, self.n_components, k - 1)
        is_main = np.arange(axes.shape[2]) < n_main[:, None]
        main_axes = (axes * is_main[:, None, :])[:, :, : n_main.max()]
        root_s = np.sqrt(k - np.minimum(n_main, np.count_nonzero(energies, axis=1)))[:, None]

        # Where 1 lies in the span of U, any unit vector orthogonal to U would do for m, and the matrix is P + ggᵀ.
        m = 1 - (main_axes @ np.einsum("pki->pi", main_axes)[..., None])[..., 0]
        norms = np.linalg.norm(m, axis=1, keepdims=True)
        m /= np.where(norms > _NEGLIGIBLE_NORM, norms, np.inf)

        # The columns are g, m and U. Since 1ᵀm = |P1| = √s α, the factor of w is √s − 1ᵀm.
        factors = np.zeros((n_patches, k + 1, main_axes.shape[2] + 2))
        factors[:, :1, 0] = -root_s
        factors[:, 1:, 0] = m + (root_s - m.sum(axis=1, keepdims=True)) * patch_weights(patches, self.reg)
        factors[:, 1:, 1] = m
        factors[:, 1:, 2:] = main_axes
        signs = np.r_[1.0, -np.ones(main_axes.shape[2] + 1)]
        return PatchMatrices(factors, signs, diagonal=np.r_[0.0, np.ones(k)])
