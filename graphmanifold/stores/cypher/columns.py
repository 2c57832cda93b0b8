"""The names and types that labels and properties take in Ladybug, and how their values get there."""

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold.stores.cypher.scalars import INT64_RANGE, as_text, decimal_type, interval_expression

MIXED = "MIXED"
"""Our name for the type of a column whose values have no common type in Ladybug. They are shown as text."""

_TYPE_OF_DTYPE_KIND = {"b": "BOOL", "i": "INT64", "u": "INT64", "f": "DOUBLE", "m": "INTERVAL"}
_TYPE_OF_OBJECTS = {
    "boolean": "BOOL",
    "floating": "DOUBLE",
    "mixed-integer-float": "DOUBLE",
    "string": "STRING",
    "empty": "STRING",
    "bytes": "BLOB",
    "timedelta": "INTERVAL",
}
"""By the answer of pandas' `infer_dtype`."""
_LIST_ITEM_TYPES = {"BOOL", "INT64", "DOUBLE", "STRING"}
_RESERVED_NAMES = {
    *("_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length", "_direction", "_place_holder", "*"),
    *("_row_offset", "_src_offset", "_dst_offset"),
}


def column_names(properties: Iterable[Any], taken: Iterable[str] = ("id", "row_label", "coordinates")) -> list[str]:
    """Return a name for each property. Ladybug ignores case, and a name that is taken gets the first free suffix.

    >>> column_names(["age", "Age", "id", 3, ""])
    ['age', 'Age_2', 'id_2', '3', 'unnamed']
    """
    taken = {*_RESERVED_NAMES, *taken}
    names = []
    for key in properties:
        stem = as_text(key).replace("\0", "\ufffd") or "unnamed"
        name = stem
        suffix = 1
        while name.lower() in taken:
            suffix += 1
            name = f"{stem}_{suffix}"
        taken.add(name.lower())
        names.append(name)
    return names


def declared(column_type: str) -> str:
    """Return a type as Ladybug's schema names it."""
    return "STRING" if column_type == MIXED else column_type


def type_of(column: pd.Series) -> str:
    """Return the type of a column. It follows from the dtype, or from the values if `has_inferred_type`."""
    column = _unwrapped(column)
    dtype = column.dtype
    if column.dtype == object:
        return _type_of_objects(column.dropna())
    if isinstance(dtype, pd.StringDtype):
        return "STRING"
    if dtype.kind == "M":
        return "TIMESTAMP" if column.dt.tz is None else "TIMESTAMP_TZ"
    if dtype.kind == "u" and dtype.itemsize == 8:
        return "UINT64"
    return _TYPE_OF_DTYPE_KIND.get(dtype.kind, MIXED)


def has_inferred_type(dtype: Any) -> bool:
    """Whether the type of a column with this dtype depends on its values."""
    return _unwrapped(pd.Series([], dtype=dtype)).dtype == object


def _type_of_objects(values: pd.Series) -> str:
    """Return the common type of Python objects, of which none is missing."""
    inferred = pd.api.types.infer_dtype(values)
    if inferred == "integer":
        is_narrow = int(values.min()) in INT64_RANGE and int(values.max()) in INT64_RANGE
        return "INT64" if is_narrow else MIXED
    if inferred == "decimal":
        return decimal_type(values) or MIXED
    if inferred in ("date", "datetime"):
        types = set(map(_type_of_time, values))
        return types.pop() if len(types) == 1 else MIXED
    if inferred == "mixed" and all(map(_is_list, values)):
        item_type = _type_of_objects(_items(values).dropna())
        return f"{item_type}[]" if item_type in _LIST_ITEM_TYPES else MIXED
    return _TYPE_OF_OBJECTS.get(inferred, MIXED)


def _type_of_time(time: dt.date) -> str:
    if not isinstance(time, dt.datetime):
        return "DATE"
    return "TIMESTAMP" if time.tzinfo is None else "TIMESTAMP_TZ"


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _items(lists: Iterable[Any]) -> pd.Series:
    """Return the items of some lists, end to end."""
    return pd.Series([item for items in lists for item in items], dtype=object)


def to_arrow(column: pd.Series, column_type: str) -> Any:
    """Return values that fit a type as the Arrow array that `read_expression` reads.

    What is missing becomes null, and times are cut to microseconds.
    """
    import pyarrow as pa

    column = _unwrapped(column)
    arrow_type = _arrow_type(column_type)
    is_missing = column.isna().to_numpy()
    if is_missing.all():
        return pa.nulls(len(column), arrow_type)
    if column_type.endswith("[]"):
        return _to_arrow_lists(column, is_missing, item_type=column_type.removesuffix("[]"))
    if arrow_type == pa.string():
        write = _decimal_text if column_type.startswith("DECIMAL") else as_text
        texts = [None if missing else write(value) for value, missing in zip(column.tolist(), is_missing, strict=True)]
        return pa.array(texts, arrow_type)
    if column.dtype == object:
        column = column.where(~is_missing, None)
    if column_type == "DOUBLE":
        return pa.array(column.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    if column.dtype.kind in "mM":
        column = column.dt.as_unit("us")
    if column_type == "INTERVAL":
        return pa.array(column, pa.duration("us")).cast(arrow_type)
    if column.dtype == object:
        return pa.array(column.tolist(), arrow_type)
    return pa.array(column, from_pandas=True).cast(arrow_type)


def read_expression(source: str, column_type: str) -> str:
    """Return the Cypher expression that gives a column's values, from the variable that holds those of `to_arrow`."""
    if column_type == "INTERVAL":
        return interval_expression(source)
    if column_type.startswith(("DECIMAL", "TIMESTAMP_TZ")):  # Ladybug reads Arrow's timestamps without their zone
        return f"CAST({source} AS {column_type})"
    return source


def _arrow_type(column_type: str) -> Any:
    import pyarrow as pa

    if column_type.endswith("[]"):
        return pa.list_(_arrow_type(column_type.removesuffix("[]")))
    types = {
        "BOOL": pa.bool_(),
        "INT64": pa.int64(),
        "UINT64": pa.uint64(),
        "DOUBLE": pa.float64(),
        "BLOB": pa.binary(),
        "DATE": pa.date32(),
        "TIMESTAMP": pa.timestamp("us"),
        "TIMESTAMP_TZ": pa.timestamp("us", "UTC"),
        "INTERVAL": pa.int64(),
    }
    return types.get(column_type, pa.string())


def _to_arrow_lists(column: pd.Series, is_missing: np.ndarray, item_type: str) -> Any:
    import pyarrow as pa

    lists = column[~is_missing]
    sizes = np.zeros(len(column), np.int64)
    sizes[~is_missing] = [len(items) for items in lists]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    return pa.ListArray.from_arrays(offsets, to_arrow(_items(lists), item_type), mask=pa.array(is_missing))


def _decimal_text(value: Decimal) -> str:
    return f"{value:f}"  # never with an exponent


def _unwrapped(column: pd.Series) -> pd.Series:
    """Return the values of a sparse, categorical or Arrow-backed column, or times held as objects, in a plain dtype."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = _unwrapped(pd.Series(column.cat.categories.to_flat_index()))
        if categories.dtype.kind in "biu":
            categories = categories.convert_dtypes()  # a missing value would make floats of them
        values = categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)
        return pd.Series(values, dtype=categories.dtype)
    if isinstance(column.dtype, pd.ArrowDtype):
        return _from_arrow(column)
    if column.dtype == object:
        inferred = column.infer_objects()
        if inferred.dtype.kind in "mM" and inferred.notna().any():
            return inferred
    return column


def _from_arrow(column: pd.Series) -> pd.Series:
    import pyarrow as pa

    array = pa.array(column.array)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_integer(array.type):
        dtype = pd.UInt64Dtype() if array.type == pa.uint64() else pd.Int64Dtype()
        return array.to_pandas(types_mapper=lambda _: dtype)
    if pa.types.is_boolean(array.type):
        return array.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        return array.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    if pa.types.is_floating(array.type) or pa.types.is_timestamp(array.type) or pa.types.is_duration(array.type):
        return array.to_pandas()
    return pd.Series(array.to_pylist(), dtype=object)
