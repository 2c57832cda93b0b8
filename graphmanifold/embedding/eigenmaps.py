"""Laplacian eigenmaps (Belkin and Niyogi, 2003), with the out-of-sample methods of Jia, Yin, Huang and Hu."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice
from graphmanifold._linalg import Eigenpairs, smallest_eigenpairs
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches, map_patches
from graphmanifold._views.reconstruction import DEFAULT_REG, affine_weights
from graphmanifold._views.weights import WeightKernel, check_kernel, laplacian
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import GraphWarning

_LARGEST_EXPONENT = 25
"""Keeps a far point's weights in its patch from underflowing to zero."""
_TORN_WEIGHT = 1e-6
"""Parts that only such weights join are apart to the walk, and each takes an axis."""
_WHOLE_SHARE = 0.99
"""A graph is whole if one part holds this share of its points."""


@embedder_docs
@dataclass(eq=False, repr=False, kw_only=True)
class LaplacianEigenmaps(Embedder):
    """Laplacian eigenmaps: the smoothest functions on the graph.

    For the weights W with degrees D, the coordinates solve (D − W) y = λ D y with YᵀDY = I. The constant solution is
    left out. The method keeps neighbours together and shows clusters, but does not keep distances. It also takes a
    graph with edges alone.

    Parameters
    ----------
    $parameters
    $kernel
    out_of_sample : {"differential", "submanifold"}, default="differential"
        How `transform` places a point. "differential" takes the weighted mean of its neighbours' coordinates.
        "submanifold" embeds the point and its neighbours alone, and carries over its place among them.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest λ after the constant's, rising.
    $attributes

    Raises
    ------
    $errors

    Warns
    -----
    $warnings
    GraphWarning
        If a given `width` is so small that it tears the graph apart.

    See Also
    --------
    DiffusionMap : Also divides out the density of the sample.
    NeighborhoodGraph.weights : The matrix W.

    References
    ----------
    .. [1] M. Belkin and P. Niyogi, "Laplacian eigenmaps for dimensionality reduction and data representation", 2003.
    .. [2] P. Jia, J. Yin, X. Huang and D. Hu, "Out-of-sample algorithm of Laplacian eigenmaps applied to
       dimensionality reduction".

    Examples
    --------
    >>> import graphmanifold as gm
    >>> path = gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3])
    >>> gm.LaplacianEigenmaps(1, kernel="binary").fit_transform(path).ravel().round(3)
    array([ 0.577,  0.289, -0.289, -0.577])
    """

    kernel: str | None = None
    width: float | None = None
    out_of_sample: str = "differential"

    def requirements(self) -> Requirements:
        check_kernel("heat" if self.kernel is None else self.kernel, self.width)
        check_choice("out_of_sample", self.out_of_sample, ("differential", "submanifold"))
        if self.out_of_sample == "submanifold":
            return Requirements(min_query_neighbors=self.n_components + 1, set_aside_outliers=True)
        return Requirements(set_aside_outliers=True)

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        kernel, weights = weigh_edges(graph, self.kernel, self.width)
        guess = None if start is None else start.eigenvectors
        pairs = laplacian_eigenpairs(weights, self.n_components, guess)
        return Solution(
            pairs.vectors,
            eigenvalues=pairs.values,
            eigenvectors=pairs.vectors,
            is_determined=pairs.is_determined,
            state=kernel.to_state(),
        )

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points, arcs: Arcs) -> np.ndarray:
        if self.out_of_sample == "submanifold":
            return _submanifold_weights(graph.require_points(), queries, arcs, self.n_components) @ solution.coordinates
        weights = WeightKernel.from_state(solution.state).of_attachments(arcs, graph.n_rows)
        return weighted_mean(weights, solution.coordinates)


def weigh_edges(graph: WorkingGraph, name: str | None, width: float | None) -> tuple[WeightKernel, sparse.csr_array]:
    """The kernel that weighs new points, and the weights of the edges. With no name, those that were given go first."""
    kernel = WeightKernel.fit(graph.arcs, "heat" if name is None else name, width)
    if width is not None:
        _warn_if_torn(graph, width)
    given = graph._given_weights() if name is None and width is None else None
    return kernel, kernel.of_edges(graph.arcs) if given is None else given


def _warn_if_torn(graph: WorkingGraph, width: float) -> None:
    """Warn if a width is so small that the weights tear the graph apart."""
    is_strong = graph.arcs.lengths**2 < -np.log(_TORN_WEIGHT) * width
    sizes = np.bincount(component_labels(graph.arcs.where(is_strong)))
    if len(sizes) > graph.n_bridges + 1 and sizes.max() < _WHOLE_SHARE * graph.n_rows:
        usual = WeightKernel.fit(graph.arcs, "heat", None).width
        warn(
            f"width={width:g} tears the graph into {len(sizes):,} parts, which only weights below {_TORN_WEIGHT:g} "
            f"join, so the axes show those parts. A width is a squared length; None would take {usual:.3g}.",
            GraphWarning,
        )


def laplacian_eigenpairs(weights: sparse.csr_array, count: int, guess: np.ndarray | None) -> Eigenpairs:
    """The smallest eigenpairs of L y = λ D y, through the symmetric Laplacian, whose eigenvectors are D^½ y."""
    root_degrees = np.sqrt(weights.sum(axis=1))
    if guess is not None:
        guess = guess * root_degrees[:, None]
    pairs = smallest_eigenpairs(laplacian(weights, "symmetric"), root_degrees, count, order=2, bound=2.0, guess=guess)
    return pairs._replace(vectors=pairs.vectors / root_degrees[:, None])


def weighted_mean(weights: sparse.csr_array, coordinates: np.ndarray) -> np.ndarray:
    """The mean of the coordinates under each row of weights."""
    return weights @ coordinates / weights.sum(axis=1)[:, None]


def _submanifold_weights(points: Points, queries: Points, arcs: Arcs, n_components: int) -> sparse.csr_array:
    """The weights that reconstruct each query from its neighbours, in the eigenmap of its patch alone."""
    weights = np.empty(len(arcs))

    def weigh(patches: Patches) -> None:
        coordinates = _patch_eigenmaps(patches, n_components)
        offsets = coordinates[:, 1:] - coordinates[:, :1]
        weights[patches.positions] = affine_weights(offsets @ offsets.mT, DEFAULT_REG)

    map_patches(weigh, points, arcs, queries)
    return arcs.matrix(weights, len(points))


def _patch_eigenmaps(patches: Patches, n_components: int) -> np.ndarray:
    """Embed the complete graph of each patch. Binary weights would say nothing, so it has its own heat kernel."""
    n_patches, k = patches.targets.shape
    squares = np.zeros((n_patches, k + 1, k + 1))
    squares[:, 1:, 1:] = patches.neighbor_lengths() ** 2
    squares[:, 0, 1:] = patches.lengths**2
    squares[:, 1:, 0] = patches.lengths**2
    exponents = squares / squares.sum(axis=(1, 2), keepdims=True) * (k * (k + 1))  # over the mean square
    weights = np.exp(-np.minimum(exponents, _LARGEST_EXPONENT)) * (1 - np.eye(k + 1))
    root_degrees = np.sqrt(weights.sum(axis=2, keepdims=True))
    _, vectors = np.linalg.eigh(-weights / root_degrees / root_degrees.mT)
    return vectors[:, :, 1 : n_components + 1] / root_degrees
