"""How far new points are from the fitted ones, relative to the spacing of those."""

import numpy as np

from graphmanifold._search import Points

_N_NEIGHBORS = 5
"""Enough to even out the gaps of a random sample, and few enough to stay local."""


class Novelty:
    """The mean length to a query's nearest points, over the median of the same for those points.

    The first is taken among all `readings`, so a repeated one is familiar. The second is taken among the distinct
    `points` that were embedded, since the spacing of copies is zero.
    """

    def __init__(self, readings: Points, points: Points) -> None:
        self._readings = readings
        self._points = points
        self._k = min(_N_NEIGHBORS, max(len(points) - 1, 1))
        self._spacings = np.full(len(points), np.nan)  # NaN until a query needs it

    def of(self, queries: Points) -> np.ndarray:
        """One score for each query."""
        neighbors, lengths = self._points.nearest_to(queries, self._k)
        if len(self._readings) > len(self._points):
            lengths = self._readings.nearest_to(queries, self._k).lengths
        distances = self._mean_lengths(lengths)
        if len(self._points) == 1:
            return np.where(distances > 0, np.inf, 0)
        return distances / np.median(self._spacings_at(neighbors), axis=1)

    def _spacings_at(self, rows: np.ndarray) -> np.ndarray:
        """The mean length from each of these fitted points to its nearest others."""
        self._spacings = np.require(self._spacings, requirements="W")  # joblib may have mapped it read-only
        unknown = np.unique(rows[np.isnan(self._spacings[rows])])
        self._spacings[unknown] = self._mean_lengths(self._points.nearest_other(unknown, self._k).lengths)
        return self._spacings[rows]

    def _mean_lengths(self, lengths: np.ndarray) -> np.ndarray:
        """The mean of each row. Under a metric that is a square, such as the cosine, roots are taken first."""
        return np.sqrt(self._points.squares(lengths)).mean(axis=1)
