"""`AdaptiveK`, the neighbourhoods of VK-HLLE."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import NeighborLists, Points
from graphmanifold.builders._updating import Updater
from graphmanifold.builders.adaptive.flatness import adapted_sizes, flatness
from graphmanifold.builders.adaptive.updater import AdaptiveUpdater
from graphmanifold.builders.base import Builder, built_in


@built_in(updater=AdaptiveUpdater)
class AdaptiveK(Builder, stored_name="AdaptiveK"):
    """Fewer neighbours where the manifold bends, and more where it is flat. Under `HessianLLE` this is VK-HLLE.

    A point's patch is itself and its 3k nearest. Its λ is the sum of the patch's straight lengths over the sum of
    its geodesics, which run on the patch's own 7-NN graph and minimum spanning tree. The point gets arcs to its
    round(k·λ / mean λ) nearest: at least min(k, 6), and at most 3k. The graph may be disconnected.

    Parameters
    ----------
    k : int
        The mean number of neighbours.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph(gm.datasets.swiss_roll(800)[0], gm.AdaptiveK(12))
    >>> sizes = graph.builder.sizes(graph)
    >>> list(sizes.columns), bool(sizes["k"].min() < 12 < sizes["k"].max())
    (['lambda', 'k'], True)
    """

    def __init__(self, k: int = 12) -> None:
        self.k = k

    def build(self, points: Points) -> Arcs:
        nearest, _, sizes = self._measure(points)
        return Arcs.from_lists(*nearest).where((np.arange(nearest.rows.shape[1]) < sizes[:, None]).ravel())

    def updater(self) -> type[Updater]:
        return AdaptiveUpdater

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """As many of the nearest as the very nearest has itself, so that a point in a bend also gets few."""
        sizes = np.maximum(arcs.sizes[points.nearest_to(queries, 1).rows.ravel()], 1)
        nearest = Arcs.from_lists(*points.nearest_to(queries, int(sizes.max(initial=1))))
        return nearest.where(nearest.ranks < sizes[nearest.sources])

    def sizes(self, graph: Any) -> pd.DataFrame:
        """The columns "lambda" and "k" that this builder gives the points of a graph, under the graph's labels."""
        frozen = graph.frozen()
        with use_threads():
            _, lambdas, sizes = self._measure(frozen.points_for("AdaptiveK.sizes"))
        return pd.DataFrame({"lambda": lambdas, "k": sizes}, index=frozen.labels.copy(deep=True))

    def _measure(self, points: Points) -> tuple[NeighborLists, np.ndarray, np.ndarray]:
        k = check_integer("k", self.k)
        nearest = points.nearest(3 * k)
        lambdas, order = np.empty(len(points)), points.order
        lambdas[order] = flatness(points, order, nearest.rows)
        return nearest, lambdas, adapted_sizes(lambdas, len(points), k, nearest.rows.shape[1])
