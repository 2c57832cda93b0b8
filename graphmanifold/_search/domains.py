"""Refuse the rows that a metric cannot measure, and tell a negative length from one that was only rounded."""

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Table
from graphmanifold.errors import InputError

_LARGEST_TOLERANCE = 0.5
"""However large the lengths are, −1 is never taken for rounding, since it often marks a missing value."""
_MOST_EPSILONS = 100
"""How far above 1 rounding may put a similarity, in units of the machine epsilon."""


def dense_values(table: Table, metric: str) -> np.ndarray:
    """The values of a table, for a metric that does not take a sparse matrix."""
    if sparse.issparse(table.values):
        raise InputError(
            f"metric={metric!r} does not take a sparse matrix. Euclidean, sqeuclidean, cosine, Manhattan, "
            "Chebyshev, Minkowski and a callable do."
        )
    return table.values


def refuse_rows(table: Table, is_bad: np.ndarray, fault: str, metric: str) -> None:
    """Raise if the metric is undefined for any row."""
    if is_bad.any():
        rows = table.name_rows(np.flatnonzero(is_bad))
        raise InputError(f"The {metric} metric is undefined for {rows} of X ({fault}). Drop such rows first.")


def is_truly_negative(lengths: np.ndarray, tolerance: float) -> np.ndarray:
    """Which lengths lie further below zero than rounding explains.

    Rounding explains the `tolerance`. It also explains a few whole machine epsilons, however small the other lengths
    are, because that is what 1 − s gives for a similarity s that was rounded to just above 1.
    """
    is_negative = lengths < -min(tolerance, _LARGEST_TOLERANCE)
    deficits = -lengths[is_negative].astype(np.float64)
    is_rounding = np.zeros(len(deficits), bool)
    for dtype in np.float32, np.float64:
        epsilons = deficits / float(np.finfo(dtype).eps)
        is_rounding |= (epsilons <= _MOST_EPSILONS) & (epsilons == np.rint(epsilons))
    is_negative[is_negative.copy()] = ~is_rounding
    return is_negative
