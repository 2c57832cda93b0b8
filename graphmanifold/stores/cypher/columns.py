"""The names and types that properties take in Ladybug."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

MIXED = "MIXED"
"""The type of a column whose values have no common type in Ladybug. They are shown as text."""
_INFERRED = {
    "boolean": "BOOL",
    "integer": "INT64",
    "floating": "DOUBLE",
    "mixed-integer-float": "DOUBLE",
    "string": "STRING",
    "empty": "STRING",
    "date": "DATE",
}
_RESERVED = {"id", "row_label", "coordinates", "_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length"}
_RESERVED |= {"_direction", "_place_holder", "_row_offset", "_src_offset", "_dst_offset", "*"}


def column_names(properties: Iterable[Any]) -> list[str]:
    """Ladybug ignores case and reserves some names, so a name that is taken gets the first free suffix.

    >>> column_names(["age", "Age", "id", 3, ""])
    ['age', 'Age_2', 'id_2', '3', 'unnamed']
    """
    taken, names = set(_RESERVED), []
    for property in properties:
        name = stem = _text(property).replace("\0", "\ufffd") or "unnamed"
        for suffix in range(2, len(taken) + 2):
            if name.lower() not in taken:
                break
            name = f"{stem}_{suffix}"
        taken.add(name.lower())
        names.append(name)
    return names


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def declared(kind: str) -> str:
    return "STRING" if kind == MIXED else kind


def type_of(column: pd.Series) -> str:
    column = _plain(column)
    if column.dtype == object:
        present = column.dropna()
        kind = _INFERRED.get(pd.api.types.infer_dtype(present), MIXED)
        if kind == "INT64" and not -(2**63) <= present.min() <= present.max() < 2**63:
            return MIXED
        return kind
    if column.dtype.kind == "M":
        return "TIMESTAMP" if column.dt.tz is None else "TIMESTAMP_TZ"
    if column.dtype.kind == "u" and column.dtype.itemsize == 8:
        return "UINT64"
    if pd.api.types.is_string_dtype(column.dtype):
        return "STRING"
    return {"b": "BOOL", "i": "INT64", "u": "INT64", "f": "DOUBLE", "m": "INTERVAL"}.get(column.dtype.kind, MIXED)


def fits(column: pd.Series, kind: str) -> bool:
    """Whether a column of Ladybug's can take some values. It would round 4.7 to an integer without a word."""
    return kind == MIXED or (own := type_of(column)) == kind or (own, kind) == ("INT64", "DOUBLE") or not column.count()


def to_arrow(column: pd.Series, kind: str) -> Any:
    """Values that fit a type. What is missing becomes null, and times are cut to microseconds."""
    import pyarrow as pa

    types = {"BOOL": pa.bool_(), "INT64": pa.int64(), "UINT64": pa.uint64(), "DOUBLE": pa.float64()}
    types |= {"TIMESTAMP": pa.timestamp("us"), "TIMESTAMP_TZ": pa.timestamp("us", "UTC"), "DATE": pa.date32()}
    wanted, column = (types | {"INTERVAL": pa.duration("us")}).get(kind, pa.string()), _plain(column)
    if not column.count():
        return pa.nulls(len(column), wanted)
    if wanted == pa.string():
        texts = [None if gap else _text(value) for value, gap in zip(column.tolist(), column.isna(), strict=True)]
        return pa.array(texts, wanted)
    if kind == "DOUBLE":
        return pa.array(column.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    return pa.array(column, from_pandas=True).cast(wanted, safe=False)


def _plain(column: pd.Series) -> pd.Series:
    """The values themselves, in a dtype that says what they are."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = pd.Series(column.cat.categories.to_flat_index())
        values = values.convert_dtypes() if values.dtype.kind in "biu" else values
        column = pd.Series(values.array.take(column.cat.codes.to_numpy(), allow_fill=True))
    if isinstance(column.dtype, pd.ArrowDtype) and str(column.dtype).startswith("date"):
        return column.astype(object)
    if column.dtype == object and (inferred := column.infer_objects()).dtype.kind in "mM":
        return inferred
    return column


def _text(value: Any) -> str:
    """Half of a surrogate pair, as in an undecodable file name, has no UTF-8."""
    text = str(value)
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
