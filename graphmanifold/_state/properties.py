"""Properties that came in several parts become one frame.

A column's type follows from the parts one by one, so it does not depend on how many are combined at a time. That is
what keeps a graph in memory equal to the one that its file gives back.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd


class Part(NamedTuple):
    """Values for some ids. New vertices lack the other columns. A whole part replaces its columns, types and all."""

    ids: np.ndarray
    frame: pd.DataFrame
    kind: Literal["new", "some", "whole"]


def combine(parts: Sequence[Part], ids: np.ndarray, labels: pd.Index) -> pd.DataFrame:
    """The latest value of each property for each of `ids`. Where there is none it is missing, and the type is kept."""
    names = parts[0].frame.columns
    for part in parts[1:]:
        if len(others := part.frame.columns) and not others.equals(names):
            names = names.append(others[~others.isin(names)]) if len(names) else others
    tables = [dict(part.frame.items()) if len(part.frame.columns) else {} for part in parts]
    columns = [_column(parts, [table.get(name) for table in tables], ids) for name in names]
    return pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(ids))).set_axis(names, axis=1).set_axis(labels)


def _column(parts: Sequence[Part], columns: Sequence[pd.Series | None], ids: np.ndarray) -> pd.Series:
    dtype, pieces = None, list[tuple[np.ndarray, pd.Series | None]]()
    for part, column in zip(parts, columns, strict=True):
        if column is None and (dtype is None or part.kind != "new"):
            continue
        if column is not None and (part is parts[0] or part.kind == "whole"):
            dtype, pieces = column.dtype, []
        elif column is not None and dtype is None:
            dtype = _with_gaps(column.dtype)
        elif column is None or (column.dtype != dtype and column.isna().all()):
            dtype, column = _with_gaps(dtype), None
        else:
            dtype = _common(dtype, column)
        pieces.append((part.ids, column))
    places, start, values = np.full(len(ids), -1), 0, []
    for owners, column in pieces:
        rows = np.searchsorted(ids, owners)
        living = np.flatnonzero(ids.take(rows, mode="clip") == owners) if len(ids) else rows[:0]
        places[rows[living]] = -1 if column is None else start + living
        if column is not None:
            values.append(column if column.dtype == dtype else column.astype(dtype))
            start += len(column)
    pool = pd.concat(values, ignore_index=True).array
    return pd.Series(pool.take(places, allow_fill=True), dtype=dtype)


def _with_gaps(dtype: Any) -> Any:
    """A type that can be missing. NaN would turn integers to floats."""
    dtype = dtype.subtype if isinstance(dtype, pd.SparseDtype) and dtype.kind in "biu" else dtype
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "biu"
    return pd.array(np.empty(0, dtype)).dtype if is_plain else dtype


def _common(dtype: Any, column: pd.Series) -> Any:
    if column.dtype == dtype and not isinstance(dtype, pd.CategoricalDtype):
        return dtype
    if isinstance(dtype, pd.CategoricalDtype):
        others = column.astype("category").cat.categories
        new = others[~others.isin(dtype.categories)]
        return pd.CategoricalDtype(dtype.categories.append(new), dtype.ordered) if len(new) else dtype
    other = column.dtype.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    dtype, other = (each.subtype if isinstance(each, pd.SparseDtype) else each for each in (dtype, other))
    if column.hasnans:
        other = _with_gaps(other)
        if dtype.kind in "biu":  # pandas reads [1, None] as floats, and [True, None] as objects
            exact = column.convert_dtypes().dtype
            other = exact if exact.kind in "biu" else other
    return pd.concat([pd.Series([], dtype=dtype), pd.Series([], dtype=other)]).dtype
