"""Locally linear embedding (Roweis and Saul, 2000). Ours thins the graph of clustered data of high dimension."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches
from graphmanifold._views.reconstruction import DEFAULT_REG, check_reg, patch_weights, reconstruction_weights
from graphmanifold.builders import PrunedKNN
from graphmanifold.builders.approximate import rule_of
from graphmanifold.embedding.alignment import AlignmentEmbedder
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


@embedder_docs
@dataclass(eq=False, repr=False, kw_only=True)
class LLE(AlignmentEmbedder):
    """Locally linear embedding: each point is the same combination of its neighbours as in the data.

    The coordinates are the bottom eigenvectors of (I − W)ᵀ(I − W), where W is
    `NeighborhoodGraph.reconstruction_weights`. They are uncorrelated, with zero mean and unit variance. Each point gets
    at least `n_components` + 1 neighbours, and a new point is placed by its own weights.

    Where `PrunedKNN` finds data of high dimension (``mutual=False``) that falls into clusters, W uses only each point's
    `n_components` + 1 shortest arcs and the minimum spanning tree. That keeps the clusters apart, where all arcs give
    little more than a linear projection.

    Parameters
    ----------
    $parameters
    reg : float, default=0.001
        This times its trace is added to the diagonal of each Gram matrix. If the default leaves the eigenvalues zero
        to rounding, as on a million points of a smooth sheet, LLE solves again with ten times as much.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The smallest eigenvalues of (I − W)ᵀ(I − W) after the constant's, rising.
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

    reg: float = DEFAULT_REG

    def requirements(self) -> Requirements:
        check_reg(self.reg)
        return Requirements(min_neighbors=self.n_components + 1, single_closed_class=True)

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        if _is_of_high_dimension(graph) and _is_clustered(graph.arcs):
            graph = replace(graph, arcs=_shortest_arcs_and_tree(graph.arcs, self.n_components + 1))
        reg = self.reg
        solution = self.align(graph, start, partial(_residual_matrices, reg=reg))
        if not solution.is_determined and not graph.n_bridges and reg == DEFAULT_REG:
            reg = _STRONGER_REG
            solution = self.align(graph, start, partial(_residual_matrices, reg=reg))
        return replace(solution, state={"reg": float(reg)})

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points, arcs: Arcs) -> np.ndarray:
        weights = reconstruction_weights(graph.require_points(), arcs, solution.state["reg"], queries)
        return weights @ solution.coordinates


def _residual_matrices(patches: Patches, reg: float) -> PatchMatrices:
    """rrᵀ, where r = [1, −w] is the centre's row of I − W."""
    residuals = np.insert(-patch_weights(patches, reg), 0, 1, axis=1)
    return PatchMatrices(residuals[..., None], signs=np.ones(1))


def _is_of_high_dimension(graph: WorkingGraph) -> bool:
    """Whether the builder is a `PrunedKNN` that is not mutual, which it chooses for high dimension."""
    builder = rule_of(graph.builder)
    if not isinstance(builder, PrunedKNN):
        return False
    _, is_mutual = builder.settings(graph.require_points())
    return not is_mutual


def _is_clustered(arcs: Arcs) -> bool:
    """Whether the shortest arcs leave some share of the points apart from the largest component."""
    components = component_labels(arcs.where(arcs.ranks < _CLUSTER_ARCS))
    return bool(np.bincount(components).max() <= _CONNECTED_SHARE * arcs.n_rows)


def _shortest_arcs_and_tree(arcs: Arcs, count: int) -> Arcs:
    """The `count` shortest arcs of each point, and the minimum spanning tree in both directions."""
    tree = minimum_spanning_tree(arcs.undirected).tocoo()  # scipy would drop zero lengths, but copies are merged
    shortest = arcs.where(arcs.ranks < count)
    return shortest.adding(np.r_[tree.row, tree.col], np.r_[tree.col, tree.row], np.tile(tree.data, 2))
