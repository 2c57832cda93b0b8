"""Checks of what callers give to `Points`. Kernels index without bounds checks, so all of it passes here first."""

from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputError


def check_radii(radius: Any, n: int) -> np.ndarray:
    """A new float64 array with one radius for each of n queries, from one number or from n."""
    given = np.asarray(radius)
    if given.dtype.kind not in "iuf":
        raise InputError(f"radius must be a number or an array of numbers, not {radius!r:.60}.")
    if given.shape not in ((), (n,)):
        raise InputError(f"radius must be one number, or one for each of {n:,} rows, but its shape is {given.shape}.")
    is_bad = ~(given >= 0)
    if is_bad.any():
        where = f" at {listing('row', np.flatnonzero(is_bad))}" if given.ndim else ""
        raise InputError(f"radius must be at least 0, but it is {given[is_bad][0]}{where}.")
    return np.full(n, given, np.float64)
