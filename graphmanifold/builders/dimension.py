"""The intrinsic dimension of points, by Levina and Bickel's maximum-likelihood estimate.

We average the inverses of the points' estimates (MacKay and Ghahramani). Only the lengths in each list are read, and no
row is preferred, so the order of the rows does not matter. Copies count once. Repeated measurements would show the
dimension of their noise, so a point's own repeats are passed over, and the lists are widened to reach other sites.
"""

import math

import numpy as np

from graphmanifold._search import Points

NEIGHBORS = 30
"""Fewer would see the noise on a surface as a further dimension."""

MANY_POINTS = 100_000
"""From here on, a search for every point costs too much, and `_SAMPLE` evenly spaced rows stand for them."""

_SAMPLE = 256
"""The points at which wide lists are searched, so that they cost little beside a build."""

_MOST_REPEATS = 64
"""A larger group of near points is a cluster, with a dimension of its own."""

_JUMP = 3.0
"""Twice as many neighbours reach twice as far on a curve, and less on all else. This much farther, a group ended."""

_LEAST_SQUARE = 1e-300
"""It keeps the logarithm finite where the square of a length underflows."""

_LEAST_INVERSE = 1e-3
"""It caps the estimate at 1,000 where all neighbours are equally far."""


def intrinsic_dimension(points: Points) -> float:
    """Estimate the dimension of the manifold, from how fast the lengths to the nearest points grow.

    Parameters
    ----------
    points : Points
        The points, as a builder is given them. Copies count once, and so do up to 64 measurements of one site.

    Returns
    -------
    float
        The estimate. It is 0 for a single distinct point or none, and 1 for two. Below 100,000 points it does not
        depend on their order. From there on, and inside `Approximate`, it is taken at 256 evenly spaced rows.

    References
    ----------
    .. [1] E. Levina and P. J. Bickel, "Maximum likelihood estimation of intrinsic dimension", NIPS, 2004.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> class FivePerDimension(gm.KNN):
    ...     def choose(self, points):
    ...         return FivePerDimension(5 * max(round(gm.builders.intrinsic_dimension(points)), 1))
    >>> gm.NeighborhoodGraph(gm.datasets.s_curve(900)[0], FivePerDimension(None)).builder
    FivePerDimension(k=10)
    """
    if not len(points):
        return 0.0
    is_original = points.originals() == np.arange(len(points))
    distinct = points if is_original.all() else points.take(is_original)
    if len(distinct) < 3:
        return float(len(distinct) - 1)

    if points.is_exact and len(points) < MANY_POINTS:
        lengths = _lengths_among_distinct(points, is_original, distinct)
        sample = _evenly_spaced(np.lexsort((lengths[:, 0], lengths[:, -1])))  # from dense to sparse
    else:
        sample = _evenly_spaced(np.arange(len(distinct)))
        lengths = _lengths_at(distinct, sample, NEIGHBORS)

    repeats = _count_repeats(_log_lengths(points, _lengths_at(distinct, sample, 2 * _MOST_REPEATS)))
    readings = 1 + int(repeats.mean())
    if readings > 1:
        lengths = _lengths_at(distinct, sample, readings * NEIGHBORS)
    return 1 / max(_mean_inverse(_log_lengths(points, lengths)), _LEAST_INVERSE)


def _lengths_among_distinct(points: Points, is_original: np.ndarray, distinct: Points) -> np.ndarray:
    """The lengths from each distinct point to its nearest. A build reads the same search, so few are searched again."""
    nearest = points._shared_nearest(NEIGHBORS + 1)  # a build looks one further, for ties
    width = min(NEIGHBORS, len(distinct) - 1)
    lengths = nearest.lengths[is_original, :width]
    has_copy = ~is_original[nearest.rows[is_original, :width]].all(axis=1)
    lengths[has_copy] = _lengths_at(distinct, np.flatnonzero(has_copy), width)
    return lengths


def _evenly_spaced(rows: np.ndarray) -> np.ndarray:
    """At most `_SAMPLE` of some rows."""
    return rows[np.unique(np.linspace(0, len(rows) - 1, _SAMPLE).astype(np.int64))]


def _lengths_at(points: Points, rows: np.ndarray, count: int) -> np.ndarray:
    """The lengths from some points to their `count` nearest, or to all others."""
    return points.nearest_other(rows, min(count, len(points) - 1)).lengths


def _log_lengths(points: Points, lengths: np.ndarray) -> np.ndarray:
    """The logarithms of the distances, also where the metric's lengths are their squares."""
    return np.log(np.maximum(points.squares(lengths), _LEAST_SQUARE)) / 2


def _count_repeats(logs: np.ndarray) -> np.ndarray:
    """For each list, the last rank j at which the length of rank 2j is `_JUMP` times as long, or 0."""
    ranks = np.arange(1, min(logs.shape[1] // 2, _MOST_REPEATS) + 1)
    has_jump = logs[:, 2 * ranks - 1] - logs[:, ranks - 1] > np.log(_JUMP)
    return np.max(has_jump * ranks, axis=1)


def _mean_inverse(logs: np.ndarray) -> float:
    """The mean of the inverse estimates, each from the lengths beyond a point's own repeats."""
    is_counted = np.arange(logs.shape[1] - 1) >= _count_repeats(logs)[:, None]
    sums = np.sum(logs[:, -1:] - logs[:, :-1], axis=1, where=is_counted)
    return math.fsum(sums.tolist()) / max(int(is_counted.sum()), 1)  # rounded alike in any order
