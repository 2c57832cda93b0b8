"""Hessian LLE (Donoho and Grimes, 2003). Ours also penalises ripples on large patches, and restores the scale."""

from dataclasses import dataclass, replace

import numpy as np

from graphmanifold._core.inputs.parameters import check_number
from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import AlignmentEmbedder, alignment_docs
from graphmanifold.embedding.denoising import check_denoising
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.patch_matrices import BYTES_PER_FACTOR, PatchMatrices
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.tangent import affine_basis, align_to_scale
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

_STIFFNESS = 0.02
"""H sees only the quadratic part of a function. On a curve, or where patches are large, ripples shorter than a patch
can hide from every H at once, and would take the place of a coordinate. This is the weight of their penalty."""
_LARGE_PATCH = 3
"""A patch is large if it has more than this many arcs for each linear and quadratic term."""
_DEPENDENT_NORM = 1e-9
"""A product of which less is left after orthogonalisation lies in the span of the earlier columns."""


@embedder_docs
@alignment_docs
@dataclass(eq=False, repr=False, kw_only=True)
class HessianLLE(AlignmentEmbedder):
    """Hessian eigenmaps: coordinates that have no curvature along the manifold.

    With d = `n_components` and a patch's tangent coordinates U, H is the last d(d + 1)/2 columns of the thin QR
    factorisation of [1, U, UₐU_b]. The result is the bottom eigenvectors of the sum of HHᵀ, scaled so that edges keep
    their lengths. The manifold may have holes.

    Each point gets at least d(d + 3)/2 + 2 neighbours, so memory grows as d⁴. Outliers are set aside, and placed
    afterwards as new points are: by the weights that reconstruct them from their neighbours. X needs at least d
    columns.

    Parameters
    ----------
    $parameters
    $smoothing
    $denoising
    stiffness : float, default=None
        The weight, from 0 to 1, of a penalty on what is beyond quadratic on a patch, which H cannot see. 0 is the
        paper's method, and 1 is `LTSA`. None is 0.02 for d = 1 and on patches of more than 3·d(d + 3)/2 arcs, and
        else 0.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of the sum after the constant's, rising.
    $weight_used
    $rounds_used
    stiffness_ : float
        The greatest stiffness that a patch was given.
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
    LTSA : Penalises all that is not linear on a patch, and needs fewer neighbours.
    AdaptiveK : A builder that chooses the size of each patch for this method.

    References
    ----------
    .. [1] D. Donoho and C. Grimes, "Hessian eigenmaps: Locally linear embedding techniques for high-dimensional
       data", Proceedings of the National Academy of Sciences 100, 2003.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(600)
    >>> gm.datasets.score(gm.HessianLLE(builder=gm.KNN(12)).fit_transform(X), truth) > 0.99
    True
    """

    denoising: int | None = None
    stiffness: float | None = None

    def requirements(self) -> Requirements:
        check_denoising(self.denoising)
        if self.stiffness is not None:
            check_number("stiffness", self.stiffness, most=1)
        d = self.n_components
        n_quadratic_terms = d * (d + 1) // 2
        return Requirements(
            min_neighbors=d + n_quadratic_terms + 2,
            set_aside_outliers=True,
            bytes_per_arc=BYTES_PER_FACTOR * n_quadratic_terms,
        )

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        solution = align_to_scale(self, graph, start, self._patch_matrices, self.denoising)
        stiffness = self._stiffness_of(int(graph.arcs.sizes.max()))
        return replace(solution, attributes={**solution.attributes, "stiffness_": stiffness})

    def _stiffness_of(self, n_arcs: int) -> float:
        """The stiffness of a patch of this size."""
        if self.stiffness is not None:
            return float(self.stiffness)
        d = self.n_components
        is_large = n_arcs > _LARGE_PATCH * d * (d + 3) // 2
        return _STIFFNESS if d == 1 or is_large else 0.0

    def _patch_matrices(self, patches: Patches) -> PatchMatrices:
        """HHᵀ, plus the stiffness times the projector on all that is beyond quadratic."""
        stiffness = self._stiffness_of(patches.targets.shape[1])
        basis = affine_basis(patches, self.n_components)
        hessian = _quadratic_part(basis)
        hessian_signs = np.ones(hessian.shape[2])
        if stiffness == 0:
            return PatchMatrices(hessian, hessian_signs)

        # For the affine basis B, HHᵀ + s (I − BBᵀ − HHᵀ) = s I + (1 − s) HHᵀ − s BBᵀ.
        factors = np.concatenate([hessian * np.sqrt(1 - stiffness), basis * np.sqrt(stiffness)], axis=2)
        signs = np.concatenate([hessian_signs, -np.ones(basis.shape[2])])
        return PatchMatrices(factors, signs, diagonal=stiffness)


def _quadratic_part(basis: np.ndarray) -> np.ndarray:
    """H, by Gram–Schmidt run twice. Unlike a QR routine, it gives zero and not noise for a dependent product."""
    n_affine = basis.shape[2]
    a, b = np.triu_indices(n_affine - 1)
    affine = np.ascontiguousarray(basis.mT)
    functions = np.concatenate([affine, affine[:, a + 1] * affine[:, b + 1]], axis=1)
    for i in range(n_affine, functions.shape[1]):
        function = functions[:, i]
        earlier = functions[:, :i]
        for _ in range(2):
            overlaps = np.einsum("pim,pm->pi", earlier, function)
            function -= np.einsum("pi,pim->pm", overlaps, earlier)
        norms = np.sqrt(np.einsum("pm,pm->p", function, function))[:, None]
        function /= np.where(norms > _DEPENDENT_NORM, norms, np.inf)
    return functions[:, n_affine:].mT.copy(order="K")  # a view would keep the affine part alive
