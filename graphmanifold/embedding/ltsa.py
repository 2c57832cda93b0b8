"""Local tangent space alignment (Zhang and Zha, 2004). Ours also restores the scale of the data."""

from dataclasses import dataclass

import numpy as np

from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import AlignmentEmbedder, alignment_docs
from graphmanifold.embedding.denoising import check_denoising
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.patch_matrices import BYTES_PER_FACTOR, PatchMatrices
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.tangent import affine_basis, align_to_scale
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph


@embedder_docs
@alignment_docs
@dataclass(eq=False, repr=False, kw_only=True)
class LTSA(AlignmentEmbedder):
    """Local tangent space alignment: coordinates that are an affine function of each patch's tangent coordinates.

    For a patch of m points with tangent coordinates U, the matrix is I − 11ᵀ/m − UUᵀ. The result is the bottom
    eigenvectors of their sum, scaled so that edges keep their lengths. The manifold may have holes.

    Each point gets at least 2·`n_components` + 2 neighbours. Outliers are set aside, and placed afterwards as new
    points are: by the weights that reconstruct them from their neighbours. X needs at least `n_components` columns.

    Parameters
    ----------
    $parameters
    $smoothing
    $denoising

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of the sum after the constant's, rising.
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
    HessianLLE : Penalises only the quadratic part of a function on each patch.
    Isomap : Keeps distances along the graph, and is less sensitive to noise.

    References
    ----------
    .. [1] Z. Zhang and H. Zha, "Principal manifolds and nonlinear dimensionality reduction via tangent space
       alignment", 2004.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(600)
    >>> gm.datasets.score(gm.LTSA(builder=gm.KNN(12)).fit_transform(X), truth) > 0.99
    True
    """

    denoising: int | None = None

    def requirements(self) -> Requirements:
        check_denoising(self.denoising)
        d = self.n_components
        return Requirements(min_neighbors=2 * d + 2, set_aside_outliers=True, bytes_per_arc=BYTES_PER_FACTOR * (d + 1))

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        return align_to_scale(self, graph, start, self._patch_matrices, self.denoising)

    def _patch_matrices(self, patches: Patches) -> PatchMatrices:
        """I − 11ᵀ/m − UUᵀ."""
        basis = affine_basis(patches, self.n_components)
        return PatchMatrices(basis, signs=-np.ones(basis.shape[2]), diagonal=1.0)
