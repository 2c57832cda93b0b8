"""Approximate neighbours in high dimension: the subspace index, stopped before it verifies what it has found.

Every length is true, and only some neighbours are missed.
"""

import math
from typing import cast

import numpy as np

from graphmanifold._costs.search import tile_query_cost
from graphmanifold._search.arguments import check_k
from graphmanifold._search.lists import NeighborLists
from graphmanifold._search.methods import Search, can_use_subspace
from graphmanifold._search.metrics import Minkowski
from graphmanifold._search.points import Points
from graphmanifold._search.subspace import SubspaceSearch
from graphmanifold._search.subspace.projection import is_in_range
from graphmanifold.errors import UnsupportedError

_FEWEST = 10_000
"""Below this many points the exact search is as fast."""
_SAMPLE = 400
"""The points whose true neighbours say how early the search may stop."""


class ApproximatePoints(Points):
    """Points whose `nearest` finds at least about the share `recall` of the true neighbours."""

    is_exact = False

    def __init__(self, points: Points, recall: float) -> None:
        if not can_use_subspace(points.metric, points.coordinates):
            raise UnsupportedError("Approximate search needs dense points, and the Euclidean or cosine metric or kin.")
        self.coordinates = points.coordinates
        self.metric = points.metric
        self.exact = points
        self.recall = recall

    @property
    def _search(self) -> Search:
        return self.exact._search

    def nearest(self, k: int) -> NeighborLists:
        """The search stops as early as reaches the recall on a sample, with a margin."""
        n, d = self.coordinates.shape
        k = check_k(k, n)
        if not k or self.recall == 1 or n < max(_FEWEST, 100 * k) or self.has_tree or not is_in_range(self.coordinates):
            return self.exact.nearest(k)
        sample = np.random.default_rng(0).choice(n, _SAMPLE, replace=False).astype(np.int32)
        index = self._search
        most_cost = tile_query_cost(n, d) / 2
        if isinstance(index, SubspaceSearch):
            most_cost = min(most_cost, index.cost(sample[:32], k))
        else:  # the index does not pay for an exact search, but may for this one
            index = SubspaceSearch(cast(Minkowski, self.metric), self.coordinates)
        margin = math.sqrt(self.recall * (1 - self.recall) / _SAMPLE)
        effort = index.effort_for(min(self.recall + margin, 1), sample, self.exact.nearest_other(sample, k))
        if effort is None or index.cost(sample[:32], k, effort) > most_cost:
            return self.exact.nearest(k)
        return index.approximate_nearest(k, effort)
