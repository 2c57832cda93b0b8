"""Locally linear embedding (Roweis and Saul, 2000)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._views.patches import Patches
from graphmanifold._views.reconstruction import REG, check_reg, patch_weights
from graphmanifold.builders import Builder, PrunedKNN
from graphmanifold.builders.approximate import rule_of
from graphmanifold.embedding.alignment import AlignmentEmbedder, Blocks
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.working import Needs, Working


class LLE(AlignmentEmbedder):
    """Coordinates in which each point is the same mix of its neighbours as in the data.

    They are the bottom of (I − W)ᵀ(I − W), for W = `NeighborhoodGraph.reconstruction_weights`, and are
    uncorrelated, with zero mean and unit variance. Where `PrunedKNN` finds data of high dimension
    (`mutual=False`) that falls into clusters, W uses only each point's `n_components` + 1 shortest arcs and the
    minimum spanning tree. That keeps the clusters apart, where all arcs give little more than a linear projection.

    See `Embedder` for the other parameters and the attributes. `eigenvalues_` rise.

    Parameters
    ----------
    reg : float
        This times its trace is added to the diagonal of each Gram matrix. If the default leaves the eigenvalues zero
        to rounding, as on a million points of a smooth sheet, LLE solves again with ten times as much.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.LLE(1, builder=gm.KNN(2)).fit_transform([[0, 0], [1, 1], [2, 2], [4, 4]]).ravel().round(1)
    array([-1.2, -0.5,  0.2,  1.5])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        reg: float = REG,
        builder: Builder | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        on_disconnected: str = "bridge",
        window: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            builder=builder,
            metric=metric,
            metric_params=metric_params,
            on_disconnected=on_disconnected,
            window=window,
            n_jobs=n_jobs,
        )
        self.reg = reg

    def _needs(self) -> Needs:
        check_reg(self.reg)
        return Needs(neighbors=self.n_components + 1, one_closed_class=True)

    def _solve(self, working: Working) -> Solution:
        builder = rule_of(working.builder)
        if isinstance(builder, PrunedKNN) and not builder.settings(working.measured)[1] and _is_clustered(working.arcs):
            working = replace(working, arcs=_shortest_and_tree(working.arcs, self.n_components + 1))
        solution = self._align(working, self._blocks)
        if solution.eigenpairs.is_determined or working.bridges or self.reg != REG:
            return solution
        return LLE(self.n_components, reg=10 * REG)._solve(working)

    def _blocks(self, patches: Patches) -> Blocks:
        """One row of I − W."""
        return Blocks(np.insert(-patch_weights(patches, self.reg), 0, 1, axis=1)[..., None], np.ones(1))


def _is_clustered(arcs: Arcs) -> bool:
    """Whether the 5 shortest arcs leave at least 1% of the points apart from the largest piece."""
    return bool(np.bincount(component_labels(arcs.where(arcs.ranks < 5))).max() <= 0.99 * arcs.n_rows)


def _shortest_and_tree(arcs: Arcs, count: int) -> Arcs:
    """The working graph has no copies, so scipy has no zero length to drop."""
    tree = minimum_spanning_tree(arcs.undirected).tocoo()
    return arcs.where(arcs.ranks < count).adding(
        np.r_[tree.row, tree.col], np.r_[tree.col, tree.row], np.tile(tree.data, 2)
    )
