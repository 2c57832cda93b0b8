"""The base of LLE and its kin, in the patch alignment form of Zhang and Zha (2004).

Each patch gives a quadratic form that says how far a function on it is from being linear. The coordinates are the
bottom eigenvectors of the sum of those forms. Ours adds a little of the graph's Laplacian where a few points would own
an axis, or where the sum is too thick to solve.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_number
from graphmanifold._linalg import Eigenpairs, smallest_eigenpairs
from graphmanifold._linalg.eigen import TooThickError, require_eigenpairs
from graphmanifold._linalg.localization import localized_axes, shares_of_few
from graphmanifold._views.patches import Patches
from graphmanifold._views.weights import laplacian, scale
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.patch_matrices import PatchMatrices, alignment_matrix
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import InputError

_NEGLIGIBLE_ENTRY = 1e-6
"""The patches' matrices have entries of about 1. A sum with none above this is all rounding."""
_SMOOTHINGS = 0.01, 0.3, 3.0
"""They are tried in turn. The last is all but Laplacian eigenmaps."""
_SMOOTHING_IF_THICK = 0.3
"""It widens the spectral gap to about that of a Laplacian, which polynomials resolve in a few hundred products."""
_SPREAD_SHARE = 0.3
"""A smoothing is enough once a few points hold less of each axis. That leaves room for a rotation of the axes."""

alignment_docs = shared_docs(
    # These are left for `embedder_docs`.
    **{name: f"${name}" for name in ("parameters", "attributes", "errors", "needs_points", "warnings")},
    smoothing="""
    smoothing : float, default=None
        The weight of the graph's Laplacian that is added to the alignment matrix, as a share of its trace. 0 is the
        paper's method. None is 0, unless a few points would own an axis, or the data has too many points in too many
        dimensions to solve without it.
    """,
    denoising="""
    denoising : int, default=None
        How often each point is first replaced by the mean of its patch, if the metric has Euclidean coordinates. 0 is
        the paper's method. None is 0, unless the patches are thick with noise and averaging makes them flat.
    """,
    weight_used="""
    smoothing_ : float
        The smoothing that was applied.
    """,
    rounds_used="""
    denoising_ : int
        The rounds of denoising that were applied.
    """,
)


@embedder_docs
@alignment_docs
@dataclass(eq=False, repr=False, kw_only=True)
class AlignmentEmbedder(Embedder):
    """The base of methods that give a small matrix for each patch, and find coordinates on which all patches agree.

    A subclass's `solve` calls `align`. Unless it says otherwise, each point has at least `n_components` + 1 arcs, and a
    new point is placed by the weights of LLE.

    Parameters
    ----------
    $parameters
    $smoothing

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of the alignment matrix after the constant's, rising.
    $weight_used
    $attributes

    See Also
    --------
    LTSA : An embedder of this kind, as are `LLE`, `ModifiedLLE` and `HessianLLE`.

    Examples
    --------
    >>> import numpy as np
    >>> import graphmanifold as gm
    >>> def variance(patches):  # I − 11ᵀ/m, for patches of m points
    ...     n_patches, k = patches.targets.shape
    ...     return gm.embedding.PatchMatrices(np.full((n_patches, k + 1, 1), (k + 1) ** -0.5), -np.ones(1), 1.0)
    >>> class LeastVariance(gm.embedding.AlignmentEmbedder):
    ...     def solve(self, graph, start):
    ...         return self.align(graph, start, variance)
    >>> LeastVariance(1, builder=gm.KNN(2)).fit_transform([[0], [1], [2], [3]]).ravel().round(1)
    array([ 1.4,  0. ,  0. , -1.4])
    """

    smoothing: float | None = None

    def requirements(self) -> Requirements:
        return Requirements(min_neighbors=self.n_components + 1)

    def align(
        self, graph: WorkingGraph, start: WarmStart | None, patch_matrices: Callable[[Patches], PatchMatrices]
    ) -> Solution:
        """Sum the matrices of all patches, and take the bottom eigenvectors. This is for the `solve` of subclasses.

        Parameters
        ----------
        graph : WorkingGraph
            As given to `solve`. Each row needs at least one arc.
        start : WarmStart or None
            As given to `solve`.
        patch_matrices : callable
            Takes `Patches` and returns their `PatchMatrices`. It is called on several threads at once.

        Returns
        -------
        Solution
            Its coordinates are uncorrelated, with zero mean and unit variance. Its eigenvectors are orthonormal.

        Raises
        ------
        InputError
            If the matrices have the wrong shape or are not finite.
        TooLargeError
            If the matrices and their sum would not fit in memory.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> def solve(self, graph, start):
        ...     return self.align(graph, start, self.matrices_of_patches)
        """
        if self.smoothing is not None:
            check_number("smoothing", self.smoothing)
        if not graph.arcs.sizes.all():
            raise InputError("align needs an arc out of every point. Require min_neighbors of at least 1.")
        require_eigenpairs(graph.n_rows, self.n_components)
        matrix = alignment_matrix(patch_matrices, graph.require_points(), graph.arcs)
        largest_entry = np.abs(matrix.data).max()
        if not np.isfinite(largest_entry):
            raise InputError(f"{type(self).__name__} gave PatchMatrices that are NaN or infinite.")
        # With only d + 1 points every patch's matrix is zero, and the sum gives the solver no scale to go by.
        bound = 1.0 if largest_entry < _NEGLIGIBLE_ENTRY else None
        guess = None if start is None else start.eigenvectors
        smoothing, pairs = self._solve_smoothly(matrix, graph, bound, guess)
        return Solution(
            pairs.vectors * np.sqrt(graph.n_rows),
            eigenvalues=pairs.values,
            eigenvectors=pairs.vectors,
            is_determined=pairs.is_determined,
            attributes={"smoothing_": smoothing},
        )

    def _solve_smoothly(
        self, matrix: sparse.csr_array, graph: WorkingGraph, bound: float | None, guess: np.ndarray | None
    ) -> tuple[float, Eigenpairs]:
        """The smoothing that was given, or else the least that spreads the axes; and the eigenpairs under it."""
        d = self.n_components
        if self.smoothing and bound is None:
            return float(self.smoothing), _smoothed_eigenpairs(matrix, graph, self.smoothing, d, guess)
        is_free = self.smoothing is None and bound is None
        tried = []
        with contextlib.suppress(TooThickError):
            ones = np.ones(graph.n_rows)
            pairs = smallest_eigenpairs(matrix, ones, d, order=4, bound=bound, guess=guess, only_thin=is_free)
            if not is_free or not localized_axes(pairs.vectors).any():
                return 0.0, pairs
            tried.append((0.0, pairs))
        least = 0.0 if tried else _SMOOTHING_IF_THICK
        for smoothing in (each for each in _SMOOTHINGS if each >= least):
            pairs = _smoothed_eigenpairs(matrix, graph, smoothing, d, guess)
            if shares_of_few(pairs.vectors).max() < _SPREAD_SHARE:
                return smoothing, pairs
            tried.append((smoothing, pairs))
        return min(tried, key=lambda attempt: shares_of_few(attempt[1].vectors).max())


def _smoothed_eigenpairs(
    matrix: sparse.csr_array, graph: WorkingGraph, smoothing: float, count: int, guess: np.ndarray | None
) -> Eigenpairs:
    """The bottom of S y = λ diag(S) y for S = M + εL, centred and made orthonormal in turn.

    A point that lies in few patches has a small diagonal entry, so without the right side a spike on it costs little.
    The Laplacian L stiffens small groups that hang on a hinge.
    """
    graph_laplacian = laplacian(graph.weights("binary"), "unnormalized")
    smoothed = matrix + graph_laplacian * (smoothing * matrix.trace() / graph_laplacian.trace())
    roots = np.sqrt(smoothed.diagonal())
    if guess is not None:
        guess = guess * roots[:, None]
    order = 2 if smoothing >= _SMOOTHING_IF_THICK else 4
    pairs = smallest_eigenpairs(scale(smoothed, 1 / roots, 1 / roots), roots, count, order, guess=guess)
    vectors = pairs.vectors / roots[:, None]
    return pairs._replace(vectors=np.linalg.qr(vectors - vectors.mean(axis=0)).Q)
