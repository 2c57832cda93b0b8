"""`AdaptiveK`, the neighbourhoods of VK-HLLE."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold.builders.adaptive.flatness import flatness
from graphmanifold.builders.base import Builder
from graphmanifold.inputs.parameters import check_integer
from graphmanifold.runtime.threads import use_threads
from graphmanifold.search import Lists, Points
from graphmanifold.values import Arcs

UNIT = 2.0**-32
"""Each λ is rounded to a multiple of this before the mean is taken, so the sum is exact in any order."""


class AdaptiveK(Builder):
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
        keep = np.arange(nearest.rows.shape[1]) < sizes[:, None]
        return Arcs(np.cumsum(np.r_[0, sizes]), nearest.rows[keep], nearest.lengths[keep])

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

    def _measure(self, points: Points) -> tuple[Lists, np.ndarray, np.ndarray]:
        k = check_integer("k", self.k)
        nearest = points.nearest(3 * k)
        lambdas = flatness(points, np.arange(len(points), dtype=np.int32), nearest.rows)
        return nearest, lambdas, adapted_sizes(lambdas, k, nearest.rows.shape[1])


def adapted_sizes(lambdas: np.ndarray, k: int, most: int) -> np.ndarray:
    mean = int(np.rint(lambdas / UNIT).astype(np.int64).sum()) * UNIT / max(len(lambdas), 1)
    return np.minimum(np.maximum(np.rint(k * lambdas / mean), min(k, 6)), most).astype(np.int64)
