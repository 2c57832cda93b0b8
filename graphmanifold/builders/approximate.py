"""A builder that runs another on an approximate search for neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer, check_number
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import NeighborLists, Points
from graphmanifold._search.approximate import ApproximatePoints
from graphmanifold._search.arguments import check_k
from graphmanifold._search.found import ApproximateLists, Found
from graphmanifold.builders.base import (
    Builder,
    builder_docs,
    built_in,
    check_is_builder,
    choose_parameters,
    run_builder,
)
from graphmanifold.builders.default import default_builder, set_params_docs, with_default_builder
from graphmanifold.builders.knn import KNN

_SAMPLE_SEED = 1
"""The search is tuned on a sample of the seed 0, so its recall is measured on another."""


class _RememberingPoints(ApproximatePoints):
    """Keeps its last lists with the exact points, apart from theirs.

    They answer only the same k at the same recall. Wider or exact lists would make the graph depend on its history.
    """

    @property
    def _found(self) -> Found:
        return self.exact._found

    def nearest(self, k: int) -> NeighborLists:
        k = check_k(k, len(self))
        if not self.exact.is_exact or k > self._found.most_kept:
            return super().nearest(k)
        known = self._found.approximate
        if known is None or known.recall != self.recall or known.lists.rows.shape[1] != k:
            known = ApproximateLists(self.recall, super().nearest(k))
            self._found.approximate = known
        return NeighborLists(known.lists.rows.copy(), known.lists.lengths.copy())


@built_in(updater=None)
class Approximate(Builder, stored_name="Approximate"):
    """Another builder, with an approximate search for the nearest points.

    Lengths stay true, and builders that connect still do, but some arcs go to a point that is not quite the nearest.
    Where it cannot gain (few points, low dimension, or no structure to use) the search is exact. Every change is a
    rebuild. It needs dense points, and the metric "euclidean", "sqeuclidean", "cosine" or "correlation".

    Parameters
    ----------
    builder : Builder or None, default=None
        The builder that decides the arcs. None means `PrunedKNN()`.
    recall : float, default=0.95
        The share of the true nearest points to find, above 0 and at most 1. The search is tuned to it on a sample.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph(gm.datasets.s_curve(300)[0], gm.Approximate(gm.KNN(10)))
    >>> graph.builder
    Approximate(builder=KNN(k=10))
    """

    supported_inputs = ("dense",)

    def __init__(self, builder: Builder | None = None, recall: float = 0.95) -> None:
        self.builder = builder
        self.recall = recall

    @builder_docs
    def choose(self, points: Points) -> Self:
        """Let the inner builder choose each of its parameters that was left as None.

        $choose

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph(gm.datasets.s_curve(500)[0], gm.Approximate()).builder
        Approximate(builder=PrunedKNN(k=30, mutual=True))
        """
        chosen = choose_parameters(self._inner(), self._approximate(points))
        return self if chosen is self.builder else clone(self).set_params(builder=chosen)

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Run the inner builder on the approximate search.

        $build

        Raises
        ------
        InputError
            If `recall` is out of range, or `builder` is no builder.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> len(gm.NeighborhoodGraph([[0], [1], [5]], gm.Approximate(gm.KMST(1))).edges()[0])
        2
        """
        return run_builder(self._inner(), self._approximate(points))

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join new points as the inner builder does. This search is exact.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.Approximate(gm.KNN(1))).fit([[0], [1], [5]]).transform([[7]]).toarray()
        array([[0., 0., 2.]])
        """
        return self._inner().attach(points, arcs, queries)

    @set_params_docs
    def set_params(self, **params: Any) -> Self:
        """Set some parameters, as of a scikit-learn estimator.

        $set_params

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Approximate().set_params(builder__k=20)
        Approximate(builder=PrunedKNN(k=20))
        """
        return super().set_params(**with_default_builder(params, self.builder))

    def measured_recall(self, graph: Any, k: int = 10, sample: int = 2000) -> float:
        """Measure the share of each point's k nearest that the search finds.

        The sample is not the one that tuned the search. A `KNN` graph's own arcs are counted, up to its own k. Other
        builders pass over near points on purpose, so for them the search is run again.

        Parameters
        ----------
        graph : NeighborhoodGraph
            A graph that this builder has built.
        k : int, default=10
            The number of true neighbours of each point.
        sample : int, default=2000
            The number of points at which to measure.

        Returns
        -------
        float
            The recall, from 0 to 1.

        Raises
        ------
        InputError
            If `k` or `sample` is not a positive integer.
        UnsupportedError
            If the graph has no points.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph(gm.datasets.s_curve(300)[0], gm.Approximate(gm.KNN(10)))
        >>> graph.builder.measured_recall(graph)
        1.0
        """
        k = check_integer("k", k)
        sample = check_integer("sample", sample)
        frozen = graph.frozen()
        points = frozen.points_for("measured_recall")
        rows = np.random.default_rng(_SAMPLE_SEED).permutation(len(points))[:sample]
        rule = rule_of(self)
        with use_threads():
            if type(rule) is KNN and not rule.mutual:
                found = frozen.arcs.take(rows)
            else:
                found = Arcs.from_lists(*self._approximate(points).nearest(k)).take(rows)
            found = found.where(found.ranks < k)
            if not len(found):
                return 1.0
            true_lengths = points.nearest_other(rows, k).lengths
        radii = true_lengths[np.arange(len(rows)), found.sizes - 1]
        return float(np.mean(found.lengths <= radii[found.sources]))

    def _inner(self) -> Builder:
        return default_builder() if self.builder is None else check_is_builder(self.builder)

    def _approximate(self, points: Points) -> Points:
        return _RememberingPoints(points, check_number("recall", self.recall, most=1, strict=True))


def rule_of(builder: Builder | None) -> Builder | None:
    """The builder that decides the arcs, whichever search finds its candidates."""
    while isinstance(builder, Approximate):
        builder = builder._inner()
    return builder
