"""Diffusion maps (Coifman and Lafon, 2006), on the edges of the graph and not on all pairs of points."""

from dataclasses import dataclass

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer, check_number
from graphmanifold._search import Points
from graphmanifold._views.weights import WeightKernel, check_kernel, scale
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.eigenmaps import laplacian_eigenpairs, weigh_edges, weighted_mean
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

_ZERO_EIGENVALUE = 1e-9
"""The Nyström extension divides by λ. Below this it is undefined, and a new point gets zero on that axis."""


@embedder_docs
@dataclass(eq=False, repr=False, kw_only=True)
class DiffusionMap(Embedder):
    """Diffusion map: coordinates in which distance is the diffusion distance of a random walk on the graph.

    The walk follows the weights Wᵢⱼ / (qᵢqⱼ)^α, where q are the degrees of W. Its eigenpairs (λ, ψ) give the
    coordinates λᵗψ, where each ψ has unit variance under the walk's stationary distribution. A new point takes one step
    of the walk (the Nyström extension). The method also takes a graph with edges alone.

    Parameters
    ----------
    $parameters
    alpha : float, default=1.0
        The exponent α, from 0 to 1. At 1 the density of the sample is divided out. At 0 the axes are those of
        Laplacian eigenmaps.
    time : int, default=1
        The number of steps t.
    $kernel

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The largest eigenvalues of the walk after the constant's, falling from 1.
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
    LaplacianEigenmaps : The same axes at ``alpha=0``, in another scale.
    NeighborhoodGraph.weights : The matrix W.

    References
    ----------
    .. [1] R. Coifman and S. Lafon, "Diffusion maps", 2006.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> path = gm.NeighborhoodGraph.from_edges([0, 1, 2], [1, 2, 3])
    >>> gm.DiffusionMap(1, alpha=0).fit(path).eigenvalues_.round(6)
    array([0.5])
    """

    alpha: float = 1.0
    time: int = 1
    kernel: str | None = None
    width: float | None = None

    def requirements(self) -> Requirements:
        check_number("alpha", self.alpha, most=1)
        check_integer("time", self.time, least=0)
        check_kernel("heat" if self.kernel is None else self.kernel, self.width)
        return Requirements(set_aside_outliers=True)

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        kernel, weights = weigh_edges(graph, self.kernel, self.width)
        density_factors = weights.sum(axis=1) ** -float(self.alpha)
        weights = scale(weights, density_factors, density_factors)

        guess = None if start is None else start.eigenvectors
        pairs = laplacian_eigenpairs(weights, self.n_components, guess)
        eigenvalues = 1 - pairs.values  # the walk's matrix is I − D⁻¹L
        psi = pairs.vectors * np.sqrt(weights.data.sum())
        return Solution(
            psi * eigenvalues**self.time,
            eigenvalues=eigenvalues,
            eigenvectors=pairs.vectors,
            is_determined=pairs.is_determined,
            state={**kernel.to_state(), "density_factors": density_factors},
        )

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points, arcs: Arcs) -> np.ndarray:
        # The Nyström extension: ψ(x) = Σ p(x, j) ψ(j) / λ.
        weights = WeightKernel.from_state(solution.state).of_attachments(arcs, graph.n_rows)
        weights.data *= solution.state["density_factors"][weights.indices]
        eigenvalues = np.asarray(solution.eigenvalues)
        divisors = np.where(np.abs(eigenvalues) > _ZERO_EIGENVALUE, eigenvalues, np.inf)
        return weighted_mean(weights, solution.coordinates) / divisors
