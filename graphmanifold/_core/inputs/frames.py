"""The tables and columns of any library, eager or lazy, become those of pandas.

narwhals recognises the libraries and reads their columns. pandas is where they all end, so its own objects pass as
they are, also those that narwhals would refuse for a repeated column name. So do the results of Dask, for which
narwhals wants a plugin.
"""

import re
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

_STORED_INDEX = re.compile(r"__index_level_\d+__")
"""The name of the column in which pandas writes an index without a name to Arrow or Parquet."""

_NEVER_WRAPPED = (np.ndarray, list, tuple, dict, pd.Series, pd.Index, type(None))
"""Common input that narwhals need not look at."""


class Frame(NamedTuple):
    """A table in pandas' form."""

    data: pd.DataFrame
    labels: pd.Index | None
    """The index of `data`, or None if the table came from a library whose rows have only positions."""


def is_dask_array(X: Any) -> bool:
    """Whether `X` is a Dask array, which is told without importing Dask."""
    return _is_dask(X) and hasattr(X, "rechunk")


def is_frame(X: Any) -> bool:
    """Whether `X` is a table with named columns. A lazy table is not computed to find out."""
    if _is_dask(X):
        return hasattr(type(X), "columns") and X.ndim == 2
    return isinstance(X, pd.DataFrame) or isinstance(_wrap(X), nw.DataFrame | nw.LazyFrame) or _is_arrow_stream(X)


def read_frame(X: Any) -> Frame | None:
    """The table `X` in pandas' form, or None if it is not a table. A lazy table is computed, once."""
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        return Frame(X, X.index)
    if not is_frame(X):
        return None
    if _is_dask(X):
        return read_frame(X.compute())
    table = nw.from_arrow(X, backend="pyarrow") if _is_arrow_stream(X) else _wrap(X)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if table.implementation.is_pandas_like():
        return read_frame(table.to_pandas())

    columns = {name: _convert_column(table[name]) for name in table.columns}
    data = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    levels = [name for name in columns if _STORED_INDEX.fullmatch(name)]
    if not levels:
        return Frame(data, None)
    data = data.set_index(levels).rename_axis([None] * len(levels))
    return Frame(data, data.index)


def read_column(values: Any) -> Any:
    """A column of another library as values that pandas takes with their type. All else is returned as it is."""
    if _is_dask(values):
        return values.compute()
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow is not None and isinstance(values, pyarrow.Array):
        values = pyarrow.chunked_array([values])
    column = _wrap(values)
    if not isinstance(column, nw.Series):
        return values
    if column.implementation.is_pandas_like():
        return column.to_pandas()
    return _convert_column(column)


def persist_together(*inputs: Any) -> list[Any]:
    """The inputs, with those of Dask computed in one pass, so that their rows stay in step.

    After a shuffle or a merge, Dask may give the rows in another order each time that it computes them.
    """
    lazy = {place: item for place, item in enumerate(inputs) if _is_dask(item)}
    if len(lazy) < 2:
        return list(inputs)
    import dask

    persisted = dict(zip(lazy, dask.persist(*lazy.values()), strict=True))
    return [persisted.get(place, item) for place, item in enumerate(inputs)]


def _is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and X.__dask_graph__() is not None


def _wrap(X: Any) -> Any:
    """narwhals' wrapper of a table or a column, and anything else as it is."""
    if isinstance(X, _NEVER_WRAPPED):
        return X
    return nw.from_native(X, allow_series=True, pass_through=True)


def _is_arrow_stream(X: Any) -> bool:
    """Whether `X` is a table that narwhals knows only through Arrow's interface, such as a `RecordBatch`."""
    return hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema") and _wrap(X) is X


def _convert_column(column: Any) -> Any:
    """An array of the matching type in pandas.

    The libraries' own `to_pandas` would need pyarrow, and would round integers that have gaps to floats.
    """
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(column.to_list(), categories=dtype.categories, ordered=True)
    if dtype == nw.Categorical:
        return pd.Categorical(column.to_list())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return pd.DatetimeIndex(in_utc.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    if dtype in (nw.Int128, nw.UInt128):
        return np.array(column.to_list(), object)
    if dtype.is_integer() or dtype == nw.Boolean:
        if not column.null_count():
            return column.to_numpy()
        return pd.array(column.to_list(), dtype="boolean" if dtype == nw.Boolean else str(dtype))
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return column.to_numpy()
    return np.fromiter(column.to_list(), object, len(column))
