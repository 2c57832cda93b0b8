"""Search under a quadratic form: find a shortlist among the Euclidean images of the points, and measure it.

The images are rounded, by much if the points have a large offset, so they never give a length.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._search.lists import Exclusions, Keep, NeighborLists
from graphmanifold._search.metrics import Quadratic
from graphmanifold._search.tiles import TileSearch


class StretchedSearch(TileSearch):
    def __init__(self, metric: Quadratic, points: np.ndarray, euclidean_search: Callable[[np.ndarray], Any]) -> None:
        super().__init__(metric, points)
        self.factor, self.error = metric.factor, metric.error
        self.centre = np.median(points[:: len(points) // 63 + 1].astype(np.float64), axis=0)
        self.images = self._images(points)
        self.extent = float(np.abs(self.images).max())
        self.inner = euclidean_search(self.images)
        self.order, self.has_tree = self.inner.order, self.inner.has_tree

    def nearest(
        self, queries: np.ndarray, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        images = self.images if queries is self.points else self._images(queries)

        def shortlist(short: NeighborLists) -> None:
            self.inner.nearest(images, exclusions, short, order, is_grouped)

        self._measure(shortlist, self._key, queries, exclusions, lists)

    def all_within(self, radii: np.ndarray, usual: float, keep: Keep) -> None:
        self.inner.all_within(self._key(radii), usual, self._measuring(self.points, radii, keep))

    def within(self, queries: np.ndarray, radii: np.ndarray, usual: float, keep: Keep) -> None:
        self.inner.within(self._images(queries), self._key(radii), usual, self._measuring(queries, radii, keep))

    def _measuring(self, queries: np.ndarray, radii: np.ndarray, keep: Keep) -> Keep:
        return lambda pairs: keep(self._measured(queries, pairs.sources, pairs.targets).within(radii))

    def _images(self, points: np.ndarray) -> np.ndarray:
        return np.subtract(points, self.centre, dtype=np.float64) @ self.factor

    def _key(self, lengths: Any) -> Any:
        """No pair of such a length has images that are further apart."""
        return lengths + self.error * (lengths + self.extent)
