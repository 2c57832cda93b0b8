"""Laplacian eigenmaps (Belkin and Niyogi, 2003), with the out-of-sample methods of Jia, Yin, Huang and Hu."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice
from graphmanifold._linalg import Eigenpairs, smallest_eigenpairs
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches, map_patches
from graphmanifold._views.reconstruction import REG, affine_weights
from graphmanifold._views.weights import Kernel, check_kernel, laplacian
from graphmanifold.builders import Builder
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.working import Needs, Working


class LaplacianEigenmaps(Embedder):
    """The smoothest functions on the graph: L y = λ D y with YᵀDY = I, the constant left out.

    See `Embedder` for the other parameters and the attributes. `eigenvalues_` rise.

    Parameters
    ----------
    kernel, width
        As in `NeighborhoodGraph.weights`.
    out_of_sample : {"differential", "submanifold"}
        How `transform` places a point. "differential" takes the weighted mean of its neighbours' coordinates.
        "submanifold" embeds the point and its neighbours alone, and carries over its place among them.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> path = gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3])
    >>> gm.LaplacianEigenmaps(1, kernel="binary").fit_transform(path).ravel().round(3)
    array([ 0.577,  0.289, -0.289, -0.577])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str = "heat",
        width: float | None = None,
        out_of_sample: str = "differential",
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
        self.kernel = kernel
        self.width = width
        self.out_of_sample = out_of_sample

    def _needs(self) -> Needs:
        check_kernel(self.kernel, self.width)
        check_choice("out_of_sample", self.out_of_sample, ("differential", "submanifold"))
        return Needs()

    def _least_attached(self) -> int:
        return self.n_components + 1 if self.out_of_sample == "submanifold" else 1

    def _solve(self, working: Working) -> Solution:
        kernel = Kernel.fit(working.arcs, self.kernel, self.width)
        pairs = smoothest(kernel.of_edges(working.arcs), self.n_components, working.guess)
        is_local = self.out_of_sample == "submanifold" and working.points is not None
        return Solution(pairs.vectors, pairs, _Submanifold(working.measured) if is_local else WeightedMean(kernel))


def smoothest(weights: sparse.csr_array, count: int, guess: np.ndarray | None) -> Eigenpairs:
    """Solve L y = λ D y through the symmetric Laplacian, whose eigenvectors are D^½ y."""
    roots = np.sqrt(weights.sum(axis=1))
    guess = None if guess is None else guess * roots[:, None]
    pairs = smallest_eigenpairs(laplacian(weights, "symmetric"), roots, count, order=2, bound=2.0, guess=guess)
    return pairs._replace(vectors=pairs.vectors / roots[:, None])


@dataclass
class WeightedMean:
    """A new point is the mean of its neighbours, weighted by the kernel and by a factor for each fitted point."""

    kernel: Kernel
    factors: np.ndarray | None = None

    def __call__(self, coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
        weights = self.kernel.of_attachments(arcs, len(coordinates))
        if self.factors is not None:
            weights.data *= self.factors[weights.indices]
        return weights @ coordinates / weights.sum(axis=1)[:, None]


@dataclass
class _Submanifold:
    """The small graph is complete, so binary weights would say nothing. It takes a heat kernel of its own width."""

    points: Points

    def __call__(self, coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
        mix = np.empty(len(arcs))

        def work(patches: Patches) -> None:
            k = patches.targets.shape[1]
            squares = np.zeros((len(patches.rows), k + 1, k + 1))
            squares[:, 1:, 1:] = patches.between() ** 2
            squares[:, 0, 1:] = squares[:, 1:, 0] = patches.lengths**2
            exponents = squares / squares.sum(axis=(1, 2), keepdims=True) * (k * (k + 1))
            weights = np.exp(-np.minimum(exponents, 25)) * (1 - np.eye(k + 1))
            roots = np.sqrt(weights.sum(axis=2, keepdims=True))
            vectors = np.linalg.eigh(-weights / roots / roots.mT)[1][:, :, 1 : coordinates.shape[1] + 1] / roots
            offsets = vectors[:, 1:] - vectors[:, :1]
            mix[patches.places] = affine_weights(offsets @ offsets.mT, REG)

        map_patches(work, self.points, arcs, queries)
        return arcs.matrix(mix, len(coordinates)) @ coordinates
