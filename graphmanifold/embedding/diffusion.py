"""Diffusion maps (Coifman and Lafon, 2006)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer, check_number
from graphmanifold._search import Points
from graphmanifold._views.weights import Kernel, check_kernel, scale
from graphmanifold.builders import Builder
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.eigenmaps import WeightedMean, smoothest
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.working import Needs, Working


class DiffusionMap(Embedder):
    """Coordinates λᵗψ, from the eigenpairs of a random walk on the graph, in which distance is diffusion distance.

    The walk follows the weights Wᵢⱼ / (qᵢqⱼ)^α, where q are the degrees of W. Each ψ has unit variance under the
    walk's stationary distribution. A new point takes one step of the walk (the Nyström extension).

    See `Embedder` for the other parameters and the attributes. `eigenvalues_` are the walk's, and fall from 1.

    Parameters
    ----------
    alpha : float from 0 to 1
        At 1 the density of the sample is divided out; at 0 the axes are those of Laplacian eigenmaps.
    time : int
        The number of steps t.
    kernel, width
        As in `NeighborhoodGraph.weights`.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> path = gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3])
    >>> gm.DiffusionMap(1, alpha=0).fit(path).eigenvalues_.round(6)
    array([0.5])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 1.0,
        time: int = 1,
        kernel: str = "heat",
        width: float | None = None,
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
        self.alpha = alpha
        self.time = time
        self.kernel = kernel
        self.width = width

    def _needs(self) -> Needs:
        check_number("alpha", self.alpha, most=1)
        check_integer("time", self.time, least=0)
        check_kernel(self.kernel, self.width)
        return Needs()

    def _solve(self, working: Working) -> Solution:
        kernel = Kernel.fit(working.arcs, self.kernel, self.width)
        weights = kernel.of_edges(working.arcs)
        factors = weights.sum(axis=1) ** -float(self.alpha)
        weights = scale(weights, factors, factors)
        pairs = smoothest(weights, self.n_components, working.guess)
        pairs = pairs._replace(values=1 - pairs.values)
        coordinates = pairs.vectors * np.sqrt(weights.data.sum()) * pairs.values**self.time
        return Solution(coordinates, pairs, _Nystrom(WeightedMean(kernel, factors), pairs.values))


@dataclass
class _Nystrom:
    """ψ(x) = Σ p(x, j) ψ(j) / λ. Where λ is zero the extension is undefined, and the axis gets zero."""

    step: WeightedMean
    values: np.ndarray

    def __call__(self, coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
        return self.step(coordinates, queries, arcs) / np.where(np.abs(self.values) > 1e-9, self.values, np.inf)
