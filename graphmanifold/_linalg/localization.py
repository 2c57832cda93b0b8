"""Tell whether an axis is *localised*: whether a few points hold most of its variance, as one spike does."""

import numpy as np

_FEW = 5
_FEW_SHARE = 0.005
"""A few points are five, or this share of them if that is more."""
_POINTS_PER_FEW = 25
"""In small data they are at most one in so many. Those hold a quarter of the variance of a normal sample."""
LOCALIZED_SHARE = 0.5
"""An axis belongs to the few if they hold this share of its variance."""


def count_few(n: int) -> int:
    """How many of n points are a few. Among fewer than 50, one point may rightly stand out, and none are."""
    if n < 2 * _POINTS_PER_FEW:
        return 0
    return max(min(_FEW, n // _POINTS_PER_FEW), int(_FEW_SHARE * n))


def shares_of_few(coordinates: np.ndarray) -> np.ndarray:
    """For each axis, the share of its variance that its few farthest points hold. It is 0 for a constant axis."""
    n, n_axes = coordinates.shape
    few = count_few(n)
    if few == 0:
        return np.zeros(n_axes)
    squares = _squares(coordinates)
    totals = squares.sum(axis=1)
    squares.partition(n - few, axis=1)
    return squares[:, n - few :].sum(axis=1) / np.where(totals > 0, totals, 1)


def localized_axes(coordinates: np.ndarray) -> np.ndarray:
    """For each axis, whether it belongs to a few points."""
    return shares_of_few(coordinates) >= LOCALIZED_SHARE


def owners_of_axes(coordinates: np.ndarray) -> np.ndarray:
    """The rising rows that own an axis: on a localised one, those beyond what an even share for twice the few gives."""
    squares = _squares(coordinates[:, localized_axes(coordinates)])
    least = squares.sum(axis=1, keepdims=True) * LOCALIZED_SHARE / max(2 * count_few(len(coordinates)), 1)
    return np.flatnonzero(np.any(squares > least, axis=0))


def _squares(coordinates: np.ndarray) -> np.ndarray:
    """The squared deviations from the mean, with a row for each axis."""
    axes = np.array(coordinates.T, np.float64, order="C")
    axes -= axes.mean(axis=1, keepdims=True)
    return np.square(axes, out=axes)
