"""Locally linear embedding (Roweis and Saul, 2000). Ours reads fewer arcs in data that no d axes can unroll."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.near_copies import shortest_arcs
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches
from graphmanifold._views.reconstruction import DEFAULT_REG, check_reg, patch_weights, reconstruction_weights
from graphmanifold.embedding.alignment import AlignmentEmbedder, alignment_docs
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.patch_matrices import PatchMatrices
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

_STRONGER_REG = 10 * DEFAULT_REG
"""Lifts the wanted eigenvalues above rounding where the default leaves them at zero."""
_CLUSTER_ARCS = 5
_CONNECTED_SHARE = 0.99
"""On one manifold, the `_CLUSTER_ARCS` shortest arcs of each point connect more than this share of the points."""
_REGULAR_SHARE = 0.95
"""If this share of the points has one number of arcs, the graph says how many are wanted. Repairs change a few."""
_SPARE_DIMENSION = 0.5
"""Clusters have more dimensions than axes if the estimate is this much higher."""
_FEWEST_SPARE_DIMENSIONS = 2
"""With this many more dimensions than axes, and twice as many, no unrolling is lost, clusters or none."""


class ReconstructionEmbedder(AlignmentEmbedder):
    """Places a new point by its reconstruction weights, under the regularisation of the fit."""

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points, arcs: Arcs) -> np.ndarray:
        weights = reconstruction_weights(graph.require_points(), arcs, solution.state["reg"], queries)
        return weights @ solution.coordinates


@embedder_docs
@alignment_docs
@dataclass(eq=False, repr=False, kw_only=True)
class LLE(ReconstructionEmbedder):
    """Locally linear embedding: each point is the same combination of its neighbours as in the data.

    The coordinates are the bottom eigenvectors of (I − W)ᵀ(I − W), where W is
    `NeighborhoodGraph.reconstruction_weights`. They are uncorrelated, with zero mean and unit variance. Each point gets
    at least `n_components` + 1 neighbours, and a new point is placed by its own weights.

    Outliers are set aside, and placed afterwards as new points are.

    Parameters
    ----------
    $parameters
    $smoothing
    reg : float, default=None
        This times its trace is added to the diagonal of each Gram matrix. None is 0.001, or 0.01 if that leaves the
        eigenvalues zero to rounding, as on a million points of a smooth sheet.
    max_neighbors : int, "auto" or None, default="auto"
        W uses only so many shortest arcs of each point, and the graph's minimum spanning tree. None uses all arcs, as
        the paper does. "auto" is `n_components` + 1 if the points differ in their number of arcs, and have more
        dimensions than the axes can unroll. That keeps clusters apart, where all arcs give little more than a linear
        projection. Otherwise, as under `KNN`, it is None.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of (I − W)ᵀ(I − W) after the constant's, rising.
    reg_ : float
        The regularisation that was applied.
    max_neighbors_ : int
        The limit that was applied, or the most arcs that a point has if none was.
    $weight_used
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
    ModifiedLLE : Uses several weight vectors for each point, and distorts less.
    LTSA : Aligns tangent spaces, and keeps the scale of the data.

    References
    ----------
    .. [1] S. Roweis and L. Saul, "Nonlinear dimensionality reduction by locally linear embedding", Science 290, 2000.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.LLE(1, builder=gm.KNN(2)).fit_transform([[0, 0], [1, 1], [2, 2], [4, 4]]).ravel().round(1)
    array([-1.2, -0.5,  0.2,  1.5])
    """

    reg: float | None = None
    max_neighbors: int | str | None = "auto"

    def requirements(self) -> Requirements:
        if self.reg is not None:
            check_reg(self.reg)
        if self.max_neighbors not in ("auto", None):
            check_integer("max_neighbors", self.max_neighbors)
        return Requirements(min_neighbors=self.n_components + 1, set_aside_outliers=True, single_closed_class=True)

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        most_arcs = int(graph.arcs.sizes.max())
        limit = min(self._limit(graph) or most_arcs, most_arcs)
        if limit < most_arcs:
            graph = replace(graph, arcs=_shortest_arcs_and_tree(graph.arcs, limit))
        reg = DEFAULT_REG if self.reg is None else float(self.reg)
        solution = self.align(graph, start, partial(_residual_matrices, reg=reg))
        if not solution.is_determined and not graph.n_bridges and self.reg is None:
            reg = _STRONGER_REG
            solution = self.align(graph, start, partial(_residual_matrices, reg=reg))
        attributes = {**solution.attributes, "reg_": reg, "max_neighbors_": limit}
        return replace(solution, attributes=attributes, state={"reg": reg})

    def _limit(self, graph: WorkingGraph) -> int | None:
        """The number of shortest arcs to read, or None for all."""
        if not isinstance(self.max_neighbors, str):
            return self.max_neighbors
        d = self.n_components
        if np.bincount(graph.arcs.sizes).max() >= _REGULAR_SHARE * graph.n_rows:
            return None
        dimension = _dimension(graph)
        if dimension >= d + max(d, _FEWEST_SPARE_DIMENSIONS):
            return d + 1
        if dimension >= d + _SPARE_DIMENSION and _is_clustered(graph.arcs):
            return d + 1
        return None


def _residual_matrices(patches: Patches, reg: float) -> PatchMatrices:
    """rrᵀ, where r = [1, −w] is the centre's row of I − W."""
    residuals = np.insert(-patch_weights(patches, reg), 0, 1, axis=1)
    return PatchMatrices(residuals[..., None], signs=np.ones(1))


def _dimension(graph: WorkingGraph) -> float:
    """Levina and Bickel's estimate of the intrinsic dimension, read off the arcs so that it needs no search."""
    arcs = graph.arcs
    k = int(np.median(arcs.sizes))
    lengths = arcs.lengths[arcs.offsets[:-1][arcs.sizes >= k, None] + np.arange(k)]
    if k < _CLUSTER_ARCS or not lengths.all():
        return 0.0  # too few to tell, or to be worth a limit
    logs = np.log(lengths) / (2 if graph.require_points().metric.is_squared else 1)
    inverse = float(np.mean(logs[:, -1:] - logs[:, :-1]))
    return 1 / inverse if inverse > 0 else 0.0


def _is_clustered(arcs: Arcs) -> bool:
    """Whether the shortest arcs leave some share of the points apart from the largest component."""
    components = component_labels(shortest_arcs(arcs, _CLUSTER_ARCS))
    return bool(np.bincount(components).max() <= _CONNECTED_SHARE * arcs.n_rows)


def _shortest_arcs_and_tree(arcs: Arcs, count: int) -> Arcs:
    """The `count` shortest arcs of each point, and the minimum spanning tree in both directions."""
    tree = minimum_spanning_tree(arcs.undirected).tocoo()  # scipy would drop zero lengths, but copies are merged
    shortest = shortest_arcs(arcs, count)
    return shortest.adding(np.r_[tree.row, tree.col], np.r_[tree.col, tree.row], np.tile(tree.data, 2))
