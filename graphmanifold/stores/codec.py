"""Values become JSON beside raw arrays, and come back as they were. docs/format.md describes the forms.

Only the types listed here are written, and a name that is read only ever picks an entry of `_READERS`.
"""

import datetime as dt
import math
import uuid
import zoneinfo
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold.errors import InputTypeError

ALIGNMENT = 16


class Encoder:
    """Gives the JSON form of a value, and gathers the bytes of its arrays in `buffers`."""

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self.size = 0

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value)):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufcmMSU":
            return self._array(value)
        tag, *parts = _parts(value)
        return [tag, *map(self, parts)]

    def _array(self, array: np.ndarray) -> list[Any]:
        form = ["array", array.dtype.str, self.size, *array.shape]
        padding = -array.nbytes % ALIGNMENT
        if array.nbytes:
            self.buffers += np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, bytes(padding)
        self.size += array.nbytes + padding
        return form


def decode(form: Any, buffer: np.ndarray) -> Any:
    """The value of a JSON form. Its arrays are views of `buffer`."""
    if not isinstance(form, list):
        return form
    if form[0] == "array":
        dtype, start, shape = np.dtype(form[1]), form[2], form[3:]
        count = math.prod(shape)
        return np.frombuffer(buffer.data, dtype, count, start).reshape(shape) if count else np.empty(shape, dtype)
    return _READERS[form[0]](*(decode(part, buffer) for part in form[1:]))


def _parts(value: Any) -> tuple[Any, ...]:
    """A tag, and the arguments of its reader."""
    if type(value) in _WRITERS:
        return _WRITERS[type(value)](value)
    if isinstance(value, pd.Index):
        if isinstance(value, pd.DatetimeIndex | pd.TimedeltaIndex) and _has_plain_step(value):
            return "regular", value.array, value.name, value.freqstr
        return "index", _values(value), value.name
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column_parts(value)
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return "objects", *value
    if isinstance(value, np.generic) and value.dtype.kind != "V":
        return "scalar", np.array([value])
    if isinstance(value, dt.tzinfo) and (name := getattr(value, "key", None) or getattr(value, "zone", None)):
        return "zone", name
    raise _refusal(f"the {type(value).__name__} {value!r:.60}")


def _refusal(what: str) -> InputTypeError:
    return InputTypeError(f"{what} cannot be stored. Convert it to numbers, text, booleans, categories or timestamps.")


def _has_plain_step(index: Any) -> bool:
    """Whether it has a frequency that its name describes in full, unlike one with holidays."""
    try:
        return index.freq is not None and pd.tseries.frequencies.to_offset(index.freqstr) == index.freq
    except ValueError:
        return False


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _column_parts(array: Any) -> tuple[Any, ...]:
    dtype = array.dtype
    if isinstance(dtype, np.dtype):
        return "same", array.to_numpy()
    if isinstance(dtype, pd.StringDtype):
        return "text", dtype.na_value is pd.NA, *array.to_numpy(object, na_value=None)
    if isinstance(dtype, pd.CategoricalDtype):
        return "categories", array.codes, dtype.categories, bool(dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "instants", array.tz_convert(None).to_numpy(), dtype.tz
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return "masked", array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna()
    if isinstance(dtype, pd.PeriodDtype):
        return "periods", array.asi8, array.freqstr
    if isinstance(dtype, pd.IntervalDtype):
        return "intervals", array.left, array.right, array.closed
    if isinstance(dtype, pd.SparseDtype):
        return "thin", array.to_dense(), dtype.fill_value
    if isinstance(dtype, pd.ArrowDtype) and (name := str(dtype.pyarrow_dtype)) in _ARROW_TYPES:
        return "arrow", name, *array.to_numpy(object, na_value=None)
    raise _refusal(f"the dtype {dtype}")


_ARROW_TYPES = {
    *("bool", "float", "double", "string", "large_string", "binary", "date32[day]"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"{kind}[{unit}]" for kind in ("timestamp", "duration") for unit in ("s", "ms", "us", "ns")),
}


def _arrow(name: str, *items: Any) -> Any:
    import pyarrow

    return pd.array(list(items), pd.ArrowDtype(pyarrow.type_for_alias(name)))


def _masked(values: np.ndarray, mask: np.ndarray) -> Any:
    kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    return kinds.get(values.dtype.kind, pd.arrays.IntegerArray)(values, mask)


def _frame(index: pd.Index, names: pd.Index, *columns: Any) -> pd.DataFrame:
    series = {place: pd.Series(column, dtype=column.dtype) for place, column in enumerate(columns)}
    frame = pd.DataFrame(series, pd.RangeIndex(len(index)))
    frame.index, frame.columns = index, names
    return frame


def _frame_parts(frame: pd.DataFrame) -> tuple[Any, ...]:
    columns = [_values(column) for _, column in frame.items()] if len(frame.columns) else []
    return "frame", frame.index, frame.columns, *columns


def _stamp(moment: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    return pd.Timestamp(moment) if zone is None else pd.Timestamp(moment).tz_localize("UTC").tz_convert(zone)


_WRITERS: dict[type, Callable[[Any], tuple[Any, ...]]] = {
    float: lambda x: ("float", repr(x)),
    complex: lambda x: ("complex", x.real, x.imag),
    bytes: lambda x: ("bytes", x.hex()),
    list: lambda x: ("list", *x),
    tuple: lambda x: ("tuple", *x),
    set: lambda x: ("set", *x),
    frozenset: lambda x: ("frozenset", *x),
    dict: lambda x: ("dict", *(part for item in x.items() for part in item)),
    Decimal: lambda x: ("decimal", str(x)),
    uuid.UUID: lambda x: ("uuid", str(x)),
    dt.date: lambda x: ("date", x.isoformat()),
    dt.time: lambda x: ("time", x.replace(tzinfo=None).isoformat(), x.tzinfo, x.fold),
    dt.datetime: lambda x: ("datetime", x.replace(tzinfo=None).isoformat(), x.tzinfo, x.fold),
    dt.timedelta: lambda x: ("timedelta", x.days, x.seconds, x.microseconds),
    dt.timezone: lambda x: ("offset", x.utcoffset(None)),
    type(pd.NA): lambda x: ("NA",),
    type(pd.NaT): lambda x: ("NaT",),
    pd.Timestamp: lambda x: ("stamp", x.to_datetime64(), x.tz),
    pd.Timedelta: lambda x: ("span", x.to_timedelta64()),
    pd.Period: lambda x: ("period", x.ordinal, x.freqstr),
    pd.Interval: lambda x: ("interval", x.left, x.right, x.closed),
    pd.RangeIndex: lambda x: ("range", x.start, x.stop, x.step, x.name),
    pd.MultiIndex: lambda x: ("levels", list(x.levels), list(x.codes), list(x.names)),
    pd.DataFrame: _frame_parts,
    sparse.csr_array: lambda x: ("csr", x.data, x.indices, x.indptr, *map(int, x.shape)),
}

_READERS: dict[str, Callable[..., Any]] = {
    "float": float,
    "complex": complex,
    "bytes": bytes.fromhex,
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "decimal": Decimal,
    "uuid": uuid.UUID,
    "date": dt.date.fromisoformat,
    "time": lambda text, zone, fold: dt.time.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    "datetime": lambda text, zone, fold: dt.datetime.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    "timedelta": dt.timedelta,
    "offset": dt.timezone,
    "zone": zoneinfo.ZoneInfo,
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "stamp": _stamp,
    "span": pd.Timedelta,
    "period": lambda ordinal, step: pd.Period(ordinal=ordinal, freq=step),
    "interval": pd.Interval,
    "scalar": lambda array: array[0],
    "same": lambda array: array,
    "objects": lambda *items: np.fromiter(items, object, len(items)),
    "text": lambda is_nullable, *items: pd.array(list(items), "string" if is_nullable else "str"),
    "categories": pd.Categorical.from_codes,
    "instants": lambda moments, zone: pd.array(moments).tz_localize("UTC").tz_convert(zone),
    "masked": _masked,
    "periods": lambda ordinals, step: pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(step)),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "thin": lambda values, fill: pd.arrays.SparseArray(values, fill_value=fill),
    "arrow": _arrow,
    "index": lambda values, name: pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False),
    "regular": lambda values, name, step: type(pd.Index(values))(values, name=name, freq=step),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "frame": _frame,
    "csr": lambda data, indices, offsets, *shape: sparse.csr_array((data, indices, offsets), shape),
}
