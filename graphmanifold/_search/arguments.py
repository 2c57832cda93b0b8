"""Checks of what callers give to `Points`. Kernels index without bounds checks, so all of it passes here first."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputError, InputTypeError, OutOfRangeError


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


def check_rows(name: str, rows: Any, n: int) -> np.ndarray:
    """Rows of n points, in any shape, as int32."""
    given = np.asarray(rows)
    if not given.size:
        return np.empty(given.shape, np.int32)
    if given.dtype.kind not in "iu":
        raise InputTypeError(f"{name} must hold rows, which are integers from 0 to {n - 1}, but it has {given.dtype}.")
    if given.min() < 0 or given.max() >= n:
        outside = np.unique(given[(given < 0) | (given >= n)])
        raise OutOfRangeError(f"{name} has {listing('row', outside)}, out of range for {n:,} points.")
    return given.astype(np.int32, copy=False)


def check_selection(rows: Any, n: int) -> np.ndarray:
    """The int32 rows that a list of rows, a mask or a slice selects from n points."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(n), dtype=np.int32)
    given = np.asarray(rows)
    if given.ndim != 1:
        raise InputError(f"rows must have one dimension, but its shape is {given.shape}.")
    if given.dtype != bool:
        return check_rows("rows", given, n)
    if len(given) != n:
        raise InputError(f"A mask of rows must have one entry for each of {n:,} points, not {len(given):,}.")
    return np.flatnonzero(given).astype(np.int32)


def check_k(k: Any, n: int) -> int:
    """A number of neighbours among n points. Without points it may be −1, which ``len(points) - 1`` gives."""
    return max(check_integer("k", k, least=0 if n else -1), 0)


def check_labels(labels: Any, n: int) -> np.ndarray:
    """One label for each of n points, as int32 of at least 0: the kernels keep negative labels for themselves."""
    given = np.asarray(labels)
    if given.shape != (n,):
        raise InputError(f"labels must have one entry for each of {n:,} points, but its shape is {given.shape}.")
    if given.dtype == np.int32 and given.min(initial=0) >= 0:
        return given
    codes, _ = pd.factorize(given.astype(given.dtype.newbyteorder("="), copy=False), use_na_sentinel=False)
    return codes.astype(np.int32)


def check_pairs(without: Any, n: int) -> sparse.csr_array:
    """A sparse matrix of pairs among n points, as CSR with sorted indices."""
    if not sparse.issparse(without) or without.shape != (n, n):
        raise InputError(f"without must be a sparse matrix of the shape {(n, n)}, not {without!r:.100}.")
    matrix = without.tocsr()
    return matrix if matrix.has_sorted_indices else matrix.sorted_indices()
