"""Sample manifolds. Each function returns the points and their true coordinates, in which distances are geodesic."""

from typing import Any

import numpy as np

from graphmanifold._core.inputs.parameters import check_flag, check_integer, check_number
from graphmanifold._core.inputs.tables import read_table
from graphmanifold.errors import InputError

Sample = tuple[np.ndarray, np.ndarray]


def swiss_roll(
    n: int = 1000, *, noise: float = 0.0, hole: bool = False, turns: float = 1.5, skew: float = 1.0, seed: int = 0
) -> Sample:
    """(t cos t, h, t sin t), with t from 1.5π to 4.5π and h from 0 to 21. The truth is (arc length, h).

    Parameters
    ----------
    noise
        The standard deviation of Gaussian noise on each coordinate.
    hole
        Leave out 9 < t < 12 with 9 < h < 14. There are still n points.
    turns
        More turns within the same radius make a tighter roll.
    skew
        t is drawn as a uniform number to this power, so above 1 the outer end is sampled thinly.

    Examples
    --------
    >>> X, truth = swiss_roll(500, hole=True)
    >>> X.shape, truth.shape
    ((500, 3), (500, 2))
    """
    random = _generator(n, noise, seed)
    rate = check_number("turns", turns, strict=True) / 1.5
    t, h = np.empty(0), np.empty(0)
    while len(t) < n:
        t = np.r_[t, np.pi * (1.5 + 3 * random.random(n) ** check_number("skew", skew, strict=True))]
        h = np.r_[h, 21 * random.random(n)]
        keep = ~((t > 9) & (t < 12) & (h > 9) & (h < 14) & check_flag("hole", hole))
        t, h = t[keep][:n], h[keep][:n]
    angle = rate * t
    arc = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / (2 * rate)
    return np.c_[t * np.cos(angle), h, t * np.sin(angle)] + random.normal(0, noise, (n, 3)), np.c_[arc, h]


def s_curve(n: int = 1000, *, noise: float = 0.0, seed: int = 0) -> Sample:
    """A sheet of 3π by 2, bent into an S of two arcs of radius 1. The truth is (arc length, height)."""
    random = _generator(n, noise, seed)
    t, h = 3 * np.pi * (random.random(n) - 0.5), 2 * random.random(n)
    return np.c_[np.sin(t), h, np.sign(t) * (np.cos(t) - 1)] + random.normal(0, noise, (n, 3)), np.c_[t, h]


def helix(n: int = 1000, *, noise: float = 0.0, turns: float = 3.0, seed: int = 0) -> Sample:
    """A curve of radius 1 that rises by 1 in each turn. The truth is its arc length, in one column."""
    random = _generator(n, noise, seed)
    t = check_number("turns", turns, strict=True) * random.random(n)
    points = np.c_[np.cos(2 * np.pi * t), np.sin(2 * np.pi * t), t]
    return points + random.normal(0, noise, (n, 3)), np.hypot(2 * np.pi, 1) * t[:, None]


def score(embedding: Any, truth: Any) -> float:
    """The smallest R², over the true coordinates, of the best affine map from the embedding. 0.95 is a success.

    >>> score([[0], [1], [2]], [[5], [3], [1]])
    1.0
    """
    y, truth = (read_table(np.column_stack([table])).values.astype(float) for table in (embedding, truth))
    if len(y) != len(truth):
        raise InputError(f"The embedding has {len(y):,} rows, but the truth has {len(truth):,}.")
    if not np.ptp(truth, axis=0).all():
        raise InputError(f"Column {np.ptp(truth, axis=0).argmin()} of the truth is constant, so R² is undefined.")
    y, truth = y - y.mean(axis=0), truth - truth.mean(axis=0)
    y /= np.where(np.ptp(y, axis=0) > 0, y.std(axis=0), 1)
    residuals = truth - y @ np.linalg.lstsq(y, truth)[0]
    return float(np.min(1 - np.sum(residuals**2, axis=0) / np.sum(truth**2, axis=0)))


def _generator(n: int, noise: float, seed: int) -> np.random.Generator:
    check_integer("n", n)
    check_number("noise", noise)
    return np.random.default_rng(check_integer("seed", seed, least=0))
