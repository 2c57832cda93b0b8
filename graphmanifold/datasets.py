"""Sample manifolds. Each function returns the points and their true coordinates, in which distances are geodesic."""

from typing import Any

import numpy as np

from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_flag, check_integer, check_number
from graphmanifold._core.inputs.tables import read_table
from graphmanifold.errors import InputError

__all__ = ["helix", "s_curve", "score", "swiss_roll"]

Sample = tuple[np.ndarray, np.ndarray]

_ROLL_TURNS = 1.5
"""The turns of the standard Swiss roll, whose angle equals its radius."""

_sample_docs = shared_docs(
    size="""
        n : int, default=1000
            The number of points.
        noise : float, default=0.0
            The standard deviation of Gaussian noise on each coordinate.
    """,
    seed="""
        seed : int, default=0
            The seed of the random numbers. The same seed gives the same points.
    """,
    raises="""
        Raises
        ------
        InputError
            If a parameter is of the wrong type or out of range.
    """,
)


@_sample_docs
def swiss_roll(
    n: int = 1000, *, noise: float = 0.0, hole: bool = False, turns: float = 1.5, skew: float = 1.0, seed: int = 0
) -> Sample:
    """Sample a sheet that is rolled into a spiral.

    The points are (t cos t, h, t sin t), with the radius t from 1.5π to 4.5π and the height h from 0 to 21.

    Parameters
    ----------
    $size
    hole : bool, default=False
        Leave out 9 < t < 12 with 9 < h < 14. There are still n points.
    turns : float, default=1.5
        The number of turns. More turns within the same radius make a tighter roll.
    skew : float, default=1.0
        The radius is drawn as a uniform number to this power, so above 1 the outer end is sampled thinly.
    $seed

    Returns
    -------
    X : ndarray of shape (n, 3)
        The points.
    truth : ndarray of shape (n, 2)
        The arc length along the spiral, and the height.

    $raises

    References
    ----------
    .. [1] J. B. Tenenbaum, V. de Silva and J. C. Langford, "A global geometric framework for nonlinear dimensionality
       reduction", Science 290, 2000.

    Examples
    --------
    >>> X, truth = swiss_roll(500, hole=True)
    >>> X.shape, truth.shape
    ((500, 3), (500, 2))
    """
    random = _checked_generator(n, noise, seed)
    winding = check_number("turns", turns, strict=True) / _ROLL_TURNS
    skew = check_number("skew", skew, strict=True)
    hole = check_flag("hole", hole)

    radius = np.empty(0)
    height = np.empty(0)
    while len(radius) < n:  # points in the hole are drawn again
        radius = np.append(radius, np.pi * (1.5 + 3 * random.random(n) ** skew))
        height = np.append(height, 21 * random.random(n))
        is_in_hole = hole & (radius > 9) & (radius < 12) & (height > 9) & (height < 14)
        radius = radius[~is_in_hole][:n]
        height = height[~is_in_hole][:n]

    angle = winding * radius
    points = np.column_stack([radius * np.cos(angle), height, radius * np.sin(angle)])
    arc_length = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / (2 * winding)  # of an Archimedean spiral
    return points + random.normal(0, noise, points.shape), np.column_stack([arc_length, height])


@_sample_docs
def s_curve(n: int = 1000, *, noise: float = 0.0, seed: int = 0) -> Sample:
    """Sample a sheet of 3π by 2 that is bent into an S of two arcs of radius 1.

    Parameters
    ----------
    $size
    $seed

    Returns
    -------
    X : ndarray of shape (n, 3)
        The points.
    truth : ndarray of shape (n, 2)
        The arc length from the middle of the S, and the height.

    $raises

    Examples
    --------
    >>> X, truth = s_curve(500)
    >>> X.shape, truth.shape
    ((500, 3), (500, 2))
    """
    random = _checked_generator(n, noise, seed)
    angle = 3 * np.pi * (random.random(n) - 0.5)
    height = 2 * random.random(n)
    points = np.column_stack([np.sin(angle), height, np.sign(angle) * (np.cos(angle) - 1)])
    return points + random.normal(0, noise, points.shape), np.column_stack([angle, height])


@_sample_docs
def helix(n: int = 1000, *, noise: float = 0.0, turns: float = 3.0, seed: int = 0) -> Sample:
    """Sample a helix of radius 1 that rises by 1 in each turn.

    Parameters
    ----------
    $size
    turns : float, default=3.0
        The number of turns.
    $seed

    Returns
    -------
    X : ndarray of shape (n, 3)
        The points.
    truth : ndarray of shape (n, 1)
        The arc length along the helix.

    $raises

    Examples
    --------
    >>> X, truth = helix(500, turns=2)
    >>> X.shape, truth.shape
    ((500, 3), (500, 1))
    """
    random = _checked_generator(n, noise, seed)
    height = check_number("turns", turns, strict=True) * random.random(n)
    angle = 2 * np.pi * height
    points = np.column_stack([np.cos(angle), np.sin(angle), height])
    arc_length = np.hypot(2 * np.pi, 1) * height
    return points + random.normal(0, noise, points.shape), arc_length[:, None]


def score(embedding: Any, truth: Any) -> float:
    """Measure how well an embedding recovers the true coordinates, up to an affine map.

    Parameters
    ----------
    embedding : array-like of shape (n, n_components)
        The coordinates that an embedder found.
    truth : array-like of shape (n, n_coordinates) or (n,)
        The true coordinates, in the same order of rows.

    Returns
    -------
    float
        The smallest R², over the true coordinates, of the best affine map from the embedding. 0.95 is a success.

    Raises
    ------
    InputError
        If the two differ in their number of rows, hold what is not a finite number, or a true coordinate is constant.

    Examples
    --------
    >>> score([[0], [1], [2]], [[5], [3], [1]])
    1.0
    """
    embedding = _read_columns(embedding)
    truth = _read_columns(truth)
    if len(embedding) != len(truth):
        raise InputError(f"The embedding has {len(embedding):,} rows, but the truth has {len(truth):,}.")
    is_constant = np.ptp(truth, axis=0) == 0
    if is_constant.any():
        raise InputError(f"Column {is_constant.argmax()} of the truth is constant, so R² is undefined.")

    truth -= truth.mean(axis=0)
    embedding -= embedding.mean(axis=0)
    # Without a common scale, least squares would take a very short axis for a rounding error.
    embedding /= np.where(np.ptp(embedding, axis=0) > 0, embedding.std(axis=0), 1)
    linear_map = np.linalg.lstsq(embedding, truth)[0]
    residuals = truth - embedding @ linear_map
    r_squared = 1 - np.sum(residuals**2, axis=0) / np.sum(truth**2, axis=0)
    return float(r_squared.min())


def _read_columns(table: Any) -> np.ndarray:
    """A float64 copy of a table. A vector is one column."""
    return read_table(np.column_stack([table])).values.astype(float)


def _checked_generator(n: int, noise: float, seed: int) -> np.random.Generator:
    """Check the parameters that all samples share, and return the source of random numbers."""
    check_integer("n", n)
    check_number("noise", noise)
    return np.random.default_rng(check_integer("seed", seed, least=0))
