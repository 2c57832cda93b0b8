"""Search under Mahalanobis's metric: find a shortlist among the whitened points, which are Euclidean, and measure it.

Whitened points are rounded, by much if the points have a large offset, so they never give a length.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._search.lists import Exclusions, Keep, NeighborLists
from graphmanifold._search.pairwise import Mahalanobis
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.bounds import rough_median

LARGEST_ERROR = 1e-6
"""With more relative rounding than this, the form is so near to singular that all pairs are measured instead."""


class WhitenedSearch(TileSearch):
    """Takes its shortlists from `inner`, the Euclidean search of the whitened points."""

    def __init__(self, metric: Mahalanobis, points: np.ndarray, euclidean_search: Callable[[np.ndarray], Any]) -> None:
        super().__init__(metric, points)
        self.whitening = metric.whitening
        self.error = metric.error
        self.center = rough_median(points)
        self.whitened = self._whiten(points)
        self.extent = float(np.abs(self.whitened).max())
        self.inner = euclidean_search(self.whitened)
        self.order = self.inner.order
        self.has_tree = self.inner.has_tree

    def nearest(
        self, queries: np.ndarray, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        whitened = self.whitened if queries is self.points else self._whiten(queries)

        def fill_shortlists(shortlists: NeighborLists) -> None:
            self.inner.nearest(whitened, exclusions, shortlists, order, is_grouped)

        self._filter_and_refine(fill_shortlists, self._limits, queries, exclusions, lists)

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        self.inner.all_within(self._limits(radii), degree, self._measuring(self.points, radii, keep))

    def within(self, queries: np.ndarray, radii: np.ndarray, degree: float, keep: Keep) -> None:
        self.inner.within(self._whiten(queries), self._limits(radii), degree, self._measuring(queries, radii, keep))

    def _measuring(self, queries: np.ndarray, radii: np.ndarray, keep: Keep) -> Keep:
        """Measure the pairs that the inner search finds, and pass on those that are truly within their radius."""
        return lambda pairs: keep(self._measured(queries, pairs.sources, pairs.targets).within(radii))

    def _whiten(self, points: np.ndarray) -> np.ndarray:
        return np.subtract(points, self.center, dtype=np.float64) @ self.whitening

    def _limits(self, lengths: np.ndarray) -> np.ndarray:
        """No pair of such a length is further apart than this when it is whitened."""
        return lengths + self.error * (lengths + self.extent)
