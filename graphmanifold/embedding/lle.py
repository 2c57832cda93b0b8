"""Locally linear embedding (Roweis and Saul, 2000)."""

from typing import Any

import numpy as np

from graphmanifold.builders import Builder
from graphmanifold.embedding.alignment import AlignmentEmbedder, Blocks
from graphmanifold.embedding.base import Solution
from graphmanifold.embedding.working import Needs, Working
from graphmanifold.views.patches import Patches
from graphmanifold.views.reconstruction import REG, check_reg, patch_weights


class LLE(AlignmentEmbedder):
    """Coordinates in which each point is the same mix of its neighbours as in the data.

    They are the bottom of (I − W)ᵀ(I − W), for W = `NeighborhoodGraph.reconstruction_weights`, and are
    uncorrelated, with zero mean and unit variance.

    Parameters
    ----------
    reg : float
        This times its trace is added to the diagonal of each Gram matrix.

    See `Embedder` for the other parameters and the attributes. `eigenvalues_` rise.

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
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            builder=builder,
            metric=metric,
            metric_params=metric_params,
            on_disconnected=on_disconnected,
            n_jobs=n_jobs,
        )
        self.reg = reg

    def _needs(self) -> Needs:
        check_reg(self.reg)
        return Needs(neighbors=self.n_components + 1, one_closed_class=True)

    def _solve(self, working: Working) -> Solution:
        return self._align(working, self._blocks)

    def _blocks(self, patches: Patches) -> Blocks:
        """One row of I − W."""
        return Blocks(np.insert(-patch_weights(patches, self.reg), 0, 1, axis=1)[..., None], np.ones(1))
