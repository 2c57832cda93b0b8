"""Properties that came in several parts become one frame.

A column's type follows from the parts one by one, so it does not depend on how many are combined at a time. That is
what keeps a graph in memory equal to the one that its file gives back.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

_EXACT_KINDS = "biu"
"""Booleans and integers, whose numpy types cannot be missing."""


class Part(NamedTuple):
    """Property values for some ids."""

    ids: np.ndarray
    frame: pd.DataFrame
    kind: Literal["new", "some", "whole", "drop"]
    """ "new" vertices lack the other columns; "some" keep them; a "whole" part replaces its columns, types and all;
    and a "drop" part, which has no rows, ends its columns."""


def dropping(names: Sequence[Any]) -> Part:
    """The part that ends some properties."""
    return Part(np.empty(0, np.int64), pd.DataFrame(columns=pd.Index(names, tupleize_cols=False)), "drop")


class _Piece(NamedTuple):
    """What one part says of one property. No values means that they are missing."""

    ids: np.ndarray
    values: pd.Series | None


def combine(parts: Sequence[Part], ids: np.ndarray, labels: pd.Index) -> pd.DataFrame:
    """The latest value of each property for each of `ids`. Where there is none it is missing, and the type is kept."""
    names = _column_names(parts)
    tables = [dict(part.frame.items()) if len(part.frame.columns) else {} for part in parts]
    columns = {}
    for position, name in enumerate(names):
        dtype, pieces = _history(parts, [table.get(name) for table in tables])
        columns[position] = _latest_values(pieces, dtype, ids)
    return pd.DataFrame(columns, pd.RangeIndex(len(ids))).set_axis(names, axis=1).set_axis(labels)


def _column_names(parts: Sequence[Part]) -> pd.Index:
    """In the order in which they first appear."""
    names = parts[0].frame.columns
    for part in parts[1:]:
        others = part.frame.columns
        if part.kind == "drop":
            names = names[[name not in others for name in names]]
        elif len(others) and not others.equals(names):
            names = names.append(others[~others.isin(names)]) if len(names) else others
    return names


def _history(parts: Sequence[Part], columns: Sequence[pd.Series | None]) -> tuple[Any, list[_Piece]]:
    """The final type of one property, and the pieces that still count, oldest first."""
    dtype = None
    pieces: list[_Piece] = []
    for part, column in zip(parts, columns, strict=True):
        if column is None:
            if dtype is not None and part.kind == "new":
                dtype = nullable(dtype)
                pieces.append(_Piece(part.ids, None))
            continue
        if part.kind == "drop":
            dtype = None
            pieces = []
            continue
        if part is parts[0] or part.kind == "whole":
            dtype = column.dtype
            pieces = []
        elif dtype is None:  # a new property, which the older vertices lack
            dtype = nullable(column.dtype)
        elif column.dtype != dtype and column.isna().all():  # missing values bring no type of their own
            dtype = nullable(dtype)
            column = None
        else:
            dtype = _common_type(dtype, column)
        pieces.append(_Piece(part.ids, column))
    return dtype, pieces


def _latest_values(pieces: Sequence[_Piece], dtype: Any, ids: np.ndarray) -> pd.Series:
    pool = []
    pool_size = 0
    positions = np.full(len(ids), -1)  # in the pool; −1 is missing
    for owners, values in pieces:
        rows = np.searchsorted(ids, owners)
        living = np.flatnonzero(ids.take(rows, mode="clip") == owners) if len(ids) else rows[:0]
        if values is None:
            positions[rows[living]] = -1
            continue
        positions[rows[living]] = pool_size + living
        pool.append(values if values.dtype == dtype else values.astype(dtype))
        pool_size += len(values)
    return pd.Series(pd.concat(pool, ignore_index=True).array.take(positions, allow_fill=True), dtype=dtype)


def nullable(dtype: Any) -> Any:
    """A type that can be missing. NaN would turn integers to floats."""
    if dtype.kind not in _EXACT_KINDS:
        return dtype
    dtype = _dense(dtype)
    return pd.array(np.empty(0, dtype)).dtype if isinstance(dtype, np.dtype) else dtype


def _dense(dtype: Any) -> Any:
    return dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype


def _common_type(dtype: Any, column: pd.Series) -> Any:
    """The narrowest type that holds both the values of `dtype` and those of the column."""
    if isinstance(dtype, pd.CategoricalDtype):
        others = column.astype("category").cat.categories
        new = others[~others.isin(dtype.categories)]
        return pd.CategoricalDtype(dtype.categories.append(new), dtype.ordered) if len(new) else dtype
    if column.dtype == dtype:
        return dtype
    dtype = _dense(dtype)
    other = _dense(column.dtype.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype)
    if column.hasnans:
        other = nullable(other)
        if dtype.kind in _EXACT_KINDS:  # pandas reads [1, None] as floats, and [True, None] as objects
            exact = column.convert_dtypes().dtype
            other = exact if exact.kind in _EXACT_KINDS else other
    if isinstance(dtype, pd.DatetimeTZDtype) and isinstance(other, pd.DatetimeTZDtype):
        other = pd.DatetimeTZDtype(other.unit, dtype.tz)  # pandas would join two zones as objects
    common = pd.concat([pd.Series([], dtype=dtype), pd.Series([], dtype=other)]).dtype
    if dtype.kind in "iu" and other.kind in "iu" and common.kind == "f":
        return _integer_type(dtype, other, column)
    return common


def _integer_type(dtype: Any, other: Any, column: pd.Series) -> Any:
    """The type for uint64 and signed integers, which floats would round: the old one in 64 bits, or else objects."""
    wide = np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    values = column.dropna().to_numpy(object)
    if values.min(initial=0) < np.iinfo(wide).min or values.max(initial=0) > np.iinfo(wide).max:
        return np.dtype(object)
    return wide if isinstance(dtype, np.dtype) and isinstance(other, np.dtype) else nullable(wide)
