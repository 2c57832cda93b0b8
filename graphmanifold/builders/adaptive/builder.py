"""`AdaptiveK`, the neighbourhoods of VK-HLLE. The formulas are reconstructed from the paper's words."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import NeighborLists, Points
from graphmanifold.builders.adaptive.flatness import PATCH_FACTOR, adapted_sizes, flatness
from graphmanifold.builders.adaptive.updater import AdaptiveUpdater
from graphmanifold.builders.base import Builder, builder_docs, built_in


@built_in(updater=AdaptiveUpdater)
class AdaptiveK(Builder, stored_name="AdaptiveK"):
    """Fewer neighbours where the manifold bends, and more where it is flat.

    Under `HessianLLE` this is VK-HLLE, Hessian LLE with a neighbourhood size for each point.

    A point's patch is itself and its 3k nearest. Its λ is the sum of the patch's straight lengths over the sum of
    its geodesics, which run on the patch's own 7-NN graph and minimum spanning tree. The point gets arcs to its
    round(k·λ / mean λ) nearest: at least min(k, 6), and at most 3k. The graph may be disconnected.

    Parameters
    ----------
    k : int, default=12
        The mean number of neighbours.

    See Also
    --------
    HessianLLE : The embedder for which this rule was made.
    PrunedKNN : The default builder, which avoids short circuits more reliably.

    References
    ----------
    .. [1] G. Wen, L. Jiang and J. Wen, "Dynamically determining neighborhood parameter for locally linear embedding",
       Journal of Software, 2008.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(800)
    >>> gm.HessianLLE(builder=gm.AdaptiveK(12)).fit_transform(X).shape
    (800, 2)
    """

    def __init__(self, k: int = 12) -> None:
        self.k = k

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find the arcs from each point to as many of its nearest as its flatness allows.

        $build

        Raises
        ------
        InputError
            If `k` is not a positive integer.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> len(gm.NeighborhoodGraph([[0], [1], [3], [7]], gm.AdaptiveK(1)).edges()[0])  # a line is flat everywhere
        3
        """
        nearest, _, sizes = self._measure(points)
        is_kept = np.arange(nearest.rows.shape[1]) < sizes[:, None]
        return Arcs.from_lists(*nearest).where(is_kept.ravel())

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join each new point to as many of its nearest as the very nearest has, so that one in a bend gets few.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.AdaptiveK(2)).fit([[0], [1], [5]]).transform([[7]]).toarray()
        array([[0., 6., 2.]])
        """
        closest = points.nearest_to(queries, 1).rows.ravel()
        sizes = np.maximum(arcs.sizes[closest], 1)
        nearest = Arcs.from_lists(*points.nearest_to(queries, int(sizes.max(initial=1))))
        return nearest.where(nearest.ranks < sizes[nearest.sources])

    def sizes(self, graph: Any) -> pd.DataFrame:
        """Measure the flatness and the number of neighbours that this builder gives each point of a graph.

        Parameters
        ----------
        graph : NeighborhoodGraph
            A graph with points. Any builder may have built it.

        Returns
        -------
        pandas.DataFrame
            The columns "lambda" and "k", indexed by the graph's labels.

        Raises
        ------
        UnsupportedError
            If the graph has no points.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph(gm.datasets.swiss_roll(800)[0], gm.AdaptiveK(12))
        >>> sizes = graph.builder.sizes(graph)
        >>> list(sizes.columns), bool(sizes["k"].min() < 12 < sizes["k"].max())
        (['lambda', 'k'], True)
        """
        frozen = graph.frozen()
        with use_threads():
            _, lambdas, sizes = self._measure(frozen.points_for("AdaptiveK.sizes"))
        return pd.DataFrame({"lambda": lambdas, "k": sizes}, index=frozen.labels.copy(deep=True))

    def _measure(self, points: Points) -> tuple[NeighborLists, np.ndarray, np.ndarray]:
        """For each point: the others in its patch, its λ, and its number of arcs."""
        k = check_integer("k", self.k)
        nearest = points._shared_nearest(PATCH_FACTOR * k)
        order = points.order  # near points together, for the cache
        lambdas = np.empty(len(points))
        lambdas[order] = flatness(points, order, nearest.rows)
        return nearest, lambdas, adapted_sizes(lambdas, len(points), k, nearest.rows.shape[1])
