"""Checks of the arrays that `Arcs` is given. Kernels and scipy index with them, and check nothing themselves."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from graphmanifold.errors import InputError, InputTypeError, OutOfRangeError

_INT32_STOP = 2**31
"""Rows are kept as int32, so all are below this."""


def check_count(name: str, count: int) -> int:
    """Return a number of rows or of columns as an int."""
    if not isinstance(count, Integral):
        raise InputTypeError(f"{name} must be an integer, not {count!r}.")
    if not 0 <= count < _INT32_STOP:
        raise InputError(f"{name} must be from 0 to {_INT32_STOP - 1:,}, not {count:,}.")
    return int(count)


def check_rows(name: str, values: ArrayLike, stop: int = _INT32_STOP, *, start: int = 0) -> np.ndarray:
    """Return integers in ``range(start, stop)`` as a contiguous int32 vector, without a copy if they are one."""
    rows = _check_integers(name, values)
    check_range(name, rows, stop, start=start)
    return np.ascontiguousarray(rows, np.int32)


def check_range(name: str, rows: np.ndarray, stop: int, *, start: int = 0) -> None:
    """Raise `OutOfRangeError` unless all of a vector lies in ``range(start, stop)``."""
    if len(rows) == 0:
        return
    if start == 0 and rows.dtype == np.int32:
        is_in_range = rows.view(np.uint32).max() < stop  # one pass: as unsigned, a negative number is at least 2³¹
    else:
        is_in_range = start <= int(rows.min()) and int(rows.max()) < stop
    if not is_in_range:
        as_floats = rows.astype(np.float64)
        first = np.argmax((as_floats < start) | (as_floats >= stop))
        raise OutOfRangeError(f"{name}[{first}] is {rows[first]}, but must be at least {start:,} and below {stop:,}.")


def check_offsets(values: ArrayLike, n_arcs: int) -> np.ndarray:
    """Return the offsets of rows as a new int64 vector, which the caller's later writes cannot reach."""
    offsets = _check_integers("offsets", values)
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1].item() != n_arcs:
        raise InputError(f"offsets must start at 0, and end at the number of arcs, which is {n_arcs:,}.")
    falls = offsets[1:] < offsets[:-1]
    if falls.any():
        raise InputError(f"offsets must never fall, but row {falls.argmax():,} ends before it starts.")
    return offsets.astype(np.int64)


def check_lengths(values: ArrayLike) -> np.ndarray:
    """Return real numbers as a contiguous float64 vector, without a copy if they are one."""
    lengths = _check_vector("lengths", values)
    if lengths.dtype.kind not in "biufO":
        raise InputTypeError(f"lengths must be real numbers, not {lengths.dtype}.")
    return np.ascontiguousarray(lengths, np.float64)


def check_same_size(**vectors: np.ndarray) -> None:
    """Raise `InputError` unless the named vectors are equally long."""
    if len({len(vector) for vector in vectors.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(vector):,}" for name, vector in vectors.items())
        raise InputError(f"The arrays must have equally many entries, but {sizes}.")


def _check_vector(name: str, values: ArrayLike) -> np.ndarray:
    vector = np.asarray(values)
    if vector.ndim != 1:
        raise InputError(f"{name} must have one dimension, not the shape {vector.shape}.")
    return vector


def _check_integers(name: str, values: ArrayLike) -> np.ndarray:
    """Return a vector of whole numbers. They may be floats, as those of an empty list are."""
    vector = _check_vector(name, values)
    if vector.dtype.kind in "iu":
        return vector
    if vector.dtype.kind == "O":
        vector = np.array(vector.tolist())
    if vector.dtype.kind not in "iuf" or vector.ndim != 1:
        raise InputTypeError(f"{name} must be integers of at most 64 bits, not {vector.dtype}.")
    is_whole = np.isfinite(vector) & (vector == np.floor(vector))
    if not is_whole.all():
        first = is_whole.argmin()
        raise InputError(f"{name}[{first}] is {vector[first]}, but must be an integer.")
    return vector
