"""Any builder, on approximate neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer, check_number
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points
from graphmanifold._search.approximate import ApproximatePoints
from graphmanifold.builders.base import Builder, built_in, check_is_builder, run_builder
from graphmanifold.builders.default import TakesBuilder, default_builder
from graphmanifold.builders.knn import KNN


@built_in(updater=None)
class Approximate(TakesBuilder, Builder, stored_name="Approximate"):
    """Another builder, with an approximate search for the nearest points. It needs the `ann` extra.

    Lengths stay true, and builders that connect still do, but some arcs go to a point that is not quite the nearest.
    Where it cannot gain (few points, low dimension, or no structure to use) the search is exact. Every change is a
    rebuild.

    Parameters
    ----------
    builder : Builder, optional
        By default `PrunedKNN()`.
    recall : float from 0 to 1
        The share of the true nearest points to find. The search is tuned to it on a sample.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph(gm.datasets.s_curve(300)[0], gm.Approximate(gm.KNN(10)))
    >>> graph.builder.measured_recall(graph)
    1.0
    """

    def __init__(self, builder: Builder | None = None, recall: float = 0.95) -> None:
        self.builder = builder
        self.recall = recall

    def choose(self, points: Points) -> Self:
        chosen = self._inner().choose(self._loosened(points))
        return self if chosen is self.builder else clone(self).set_params(builder=chosen)

    def build(self, points: Points) -> Arcs:
        return run_builder(self._inner(), self._loosened(points))

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        return self._inner().attach(points, arcs, queries)

    def measured_recall(self, graph: Any, k: int = 10, sample: int = 2000) -> float:
        """The share of each point's k nearest that the search finds, on a sample other than the one that tuned it.

        A `KNN` graph's own arcs are counted, up to its own k. Other builders pass over near points on purpose, so for
        them the search is run again.
        """
        frozen, k, rule = graph.frozen(), check_integer("k", k), rule_of(self)
        points = frozen.points_for("measured_recall")
        rows = np.random.default_rng(1).permutation(len(points))[: check_integer("sample", sample)]
        with use_threads():
            is_plain = type(rule) is KNN and not rule.mutual
            arcs = (frozen.arcs if is_plain else Arcs.from_lists(*self._loosened(points).nearest(k))).take(rows)
            arcs = arcs.where(arcs.ranks < k)
            radii = points.nearest_other(rows, k).lengths[np.arange(len(rows)), arcs.sizes - 1]
        return float(np.mean(arcs.lengths <= radii[arcs.sources])) if len(arcs) else 1.0

    def _inner(self) -> Builder:
        return default_builder() if self.builder is None else check_is_builder(self.builder)

    def _loosened(self, points: Points) -> Points:
        return ApproximatePoints(points, check_number("recall", self.recall, most=1, strict=True))


def rule_of(builder: Builder | None) -> Builder | None:
    """The builder that decides the arcs, whichever search finds its candidates."""
    return rule_of(builder._inner()) if isinstance(builder, Approximate) else builder
