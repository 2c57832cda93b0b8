"""The base of LLE and its kin, in the patch alignment form of Zhang and Zha (2004).

Each patch gives a quadratic form that says how far a function on it is from being linear. The coordinates are the
bottom eigenvectors of the sum of those forms.
"""

from collections.abc import Callable

import numpy as np

from graphmanifold._linalg import smallest_eigenpairs
from graphmanifold._linalg.eigen import require_eigenpairs
from graphmanifold._views.patches import Patches
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.patch_matrices import PatchMatrices, alignment_matrix
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import InputError

_NEGLIGIBLE_ENTRY = 1e-6
"""The patches' matrices have entries of about 1. A sum with none above this is all rounding."""


@embedder_docs
class AlignmentEmbedder(Embedder):
    """The base of methods that give a small matrix for each patch, and find coordinates on which all patches agree.

    A subclass's `solve` calls `align`. Unless it says otherwise, each point has at least `n_components` + 1 arcs, and a
    new point is placed by the weights of LLE.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of the alignment matrix after the constant's, rising.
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
        pairs = smallest_eigenpairs(matrix, np.ones(graph.n_rows), self.n_components, order=4, bound=bound, guess=guess)
        return Solution(
            pairs.vectors * np.sqrt(graph.n_rows),
            eigenvalues=pairs.values,
            eigenvectors=pairs.vectors,
            is_determined=pairs.is_determined,
        )
