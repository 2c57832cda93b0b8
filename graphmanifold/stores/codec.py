"""Turns values into JSON beside raw arrays, and back. docs/format.md describes the forms.

A value that JSON lacks is written as a list: a tag, and then its parts, which are values in turn. Only the types listed
here are written, and a tag that is read only ever picks an entry of `_READERS`, so reading runs no stored code. Tags
are part of the file format and never change. A form means the same under every supported version of pandas.
"""

import datetime as dt
import itertools
import math
import uuid
import zoneinfo
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold.errors import InputTypeError

ALIGNMENT = 16
"""Each array starts at a multiple of so many bytes, so that it can be used where it lies."""

_RAW_DTYPE_KINDS = "biufcmMSU"
"""The arrays whose bytes are their values: numbers, times and fixed-width text."""

Parts = tuple[Any, ...]
"""A tag, and then the arguments of its reader."""


class Encoder:
    """Gives the JSON form of a value when called, and gathers the bytes of its arrays in `buffers`."""

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self.size = 0

    def __call__(self, value: Any) -> Any:
        if _is_json(value):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in _RAW_DTYPE_KINDS:
            return self._add_array(value)
        tag, *parts = _parts(value)
        return [tag, *map(self, parts)]

    def _add_array(self, array: np.ndarray) -> list[Any]:
        form = ["array", array.dtype.str, self.size, *array.shape]
        padding = -array.nbytes % ALIGNMENT
        if array.nbytes:
            raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            self.buffers += [raw.data, bytes(padding)]
        self.size += array.nbytes + padding
        return form


def decode(form: Any, buffer: np.ndarray) -> Any:
    """Return the value of a JSON form. Its arrays are views of `buffer`."""
    if not isinstance(form, list):
        return form
    tag, *parts = form
    if tag == "array":
        return _read_array(buffer, *parts)
    return _READERS[tag](*(decode(part, buffer) for part in parts))


# Writing


def _is_json(value: Any) -> bool:
    """Whether JSON gives a value back as it is. It would not give back a subclass."""
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (str, int, bool)


def _parts(value: Any) -> Parts:
    if type(value) in _WRITERS:
        return _WRITERS[type(value)](value)
    if isinstance(value, pd.Index):
        return _index_parts(value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column_parts(value)
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return "objects", *value
    if isinstance(value, np.generic) and value.dtype.kind != "V":
        return "scalar", np.array([value])
    if isinstance(value, dt.tzinfo):
        return _zone_parts(value)
    raise _refusal(f"the {type(value).__name__} {value!r:.60}")


def _refusal(what: str) -> InputTypeError:
    return InputTypeError(f"{what} cannot be stored. Convert it to numbers, text, booleans, categories or timestamps.")


def _zone_parts(zone: dt.tzinfo) -> Parts:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # of zoneinfo, or of pytz
    if name:
        return "zone", name
    fixed_offset = zone.utcoffset(None)
    if fixed_offset is None:
        raise _refusal(f"the time zone {zone!r:.60}, which has no IANA name,")
    return "offset", fixed_offset


def _pandas_zone_parts(zone: dt.tzinfo | None) -> tuple[Any, ...]:
    """Return the zone of a pandas value, and then True if it is of zoneinfo though this pandas would choose pytz."""
    if isinstance(zone, zoneinfo.ZoneInfo) and zone.key and type(_pandas_zone(zone)) is not type(zone):
        return zone, True
    return (zone,)


def _datetime_parts(moment: dt.datetime) -> Parts:
    pytz_name = getattr(moment.tzinfo, "zone", None)
    if pytz_name:  # pytz tells the two readings of a repeated hour apart by their tzinfo, and not by `fold`
        moment = moment.astimezone(zoneinfo.ZoneInfo(pytz_name))
    return "datetime", moment.replace(tzinfo=None).isoformat(), moment.tzinfo, moment.fold


def _index_parts(index: pd.Index) -> Parts:
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and _has_named_frequency(index):
        return "regular", index.array, index.name, index.freqstr
    return "index", _array_of(index), index.name


def _has_named_frequency(index: Any) -> bool:
    """Whether an index has a frequency that its name describes in full, unlike one with holidays."""
    try:
        return index.freq is not None and pd.tseries.frequencies.to_offset(index.freqstr) == index.freq
    except ValueError:
        return False


def _array_of(column: Any) -> Any:
    """Return the numpy array or the extension array behind a Series or an Index."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _frame_parts(frame: pd.DataFrame) -> Parts:
    columns = [_array_of(column) for _, column in frame.items()] if len(frame.columns) else []
    return "frame", frame.index, frame.columns, *columns


def _column_parts(array: Any) -> Parts:
    dtype = array.dtype
    if isinstance(dtype, np.dtype):
        return "same", array.to_numpy()
    if isinstance(dtype, pd.StringDtype):
        return _text_parts(array)
    if isinstance(dtype, pd.CategoricalDtype):
        return "categories", array.codes, dtype.categories, bool(dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "instants", array.tz_convert(None).to_numpy(), *_pandas_zone_parts(dtype.tz)
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return "masked", array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna()
    if isinstance(dtype, pd.PeriodDtype):
        return "periods", array.asi8, array.freqstr
    if isinstance(dtype, pd.IntervalDtype):
        return "intervals", array.left, array.right, array.closed
    if isinstance(dtype, pd.SparseDtype):
        return "thin", array.to_dense(), dtype.fill_value
    if isinstance(dtype, pd.ArrowDtype):
        return "arrow_stream", _arrow_stream(array)
    raise _refusal(f"the dtype {dtype}")


def _text_parts(array: Any) -> Parts:
    """The storage is named only if the user chose it, so that default text opens without pyarrow."""
    items = array.to_numpy(object, na_value=None)
    is_nullable = array.dtype.na_value is pd.NA
    if is_nullable and array.dtype.storage != pd.StringDtype().storage:
        return "text_in", array.dtype.storage, *items
    return "text", is_nullable, *items


def _arrow_stream(array: Any) -> np.ndarray:
    """Return an Arrow-backed column as the bytes of Arrow's IPC stream format, which holds every Arrow type."""
    import pyarrow as pa

    table = pa.table({"": pa.array(array)}).combine_chunks()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


_WRITERS: dict[type, Callable[[Any], Parts]] = {
    float: lambda number: ("float", repr(number)),
    complex: lambda number: ("complex", number.real, number.imag),
    bytes: lambda data: ("bytes", data.hex()),
    list: lambda items: ("list", *items),
    tuple: lambda items: ("tuple", *items),
    set: lambda items: ("set", *items),
    frozenset: lambda items: ("frozenset", *items),
    dict: lambda mapping: ("dict", *itertools.chain.from_iterable(mapping.items())),
    Decimal: lambda number: ("decimal", str(number)),
    uuid.UUID: lambda value: ("uuid", str(value)),
    dt.date: lambda date: ("date", date.isoformat()),
    dt.time: lambda time: ("time", time.replace(tzinfo=None).isoformat(), time.tzinfo, time.fold),
    dt.datetime: _datetime_parts,
    dt.timedelta: lambda duration: ("timedelta", duration.days, duration.seconds, duration.microseconds),
    type(pd.NA): lambda _: ("NA",),
    type(pd.NaT): lambda _: ("NaT",),
    pd.Timestamp: lambda moment: ("stamp", moment.to_datetime64(), *_pandas_zone_parts(moment.tz)),
    pd.Timedelta: lambda duration: ("span", duration.to_timedelta64()),
    pd.Period: lambda period: ("period", period.ordinal, period.freqstr),
    pd.Interval: lambda interval: ("interval", interval.left, interval.right, interval.closed),
    pd.RangeIndex: lambda index: ("range", index.start, index.stop, index.step, index.name),
    pd.MultiIndex: lambda index: ("levels", list(index.levels), list(index.codes), list(index.names)),
    pd.DataFrame: _frame_parts,
    sparse.csr_array: lambda matrix: ("csr", matrix.data, matrix.indices, matrix.indptr, *map(int, matrix.shape)),
}


# Reading


def _read_array(buffer: np.ndarray, dtype: str, offset: int, *shape: int) -> np.ndarray:
    count = math.prod(shape)
    if not count:
        return np.empty(shape, dtype)
    return np.frombuffer(buffer.data, dtype, count, offset).reshape(shape)


def _read_objects(*items: Any) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _read_text(is_nullable: bool, *items: str | None) -> Any:
    if is_nullable:
        return pd.array(list(items), "string")
    if isinstance(pd.api.types.pandas_dtype("str"), pd.StringDtype):
        return pd.array(list(items), "str")
    # For pandas 2, "str" is numpy's type, which makes "None" of a missing value. It keeps text as objects.
    return _read_objects(*(np.nan if item is None else item for item in items))


def _read_masked(values: np.ndarray, is_missing: np.ndarray) -> Any:
    if values.dtype.kind == "b":
        return pd.arrays.BooleanArray(values, is_missing)
    if values.dtype.kind == "f":
        return pd.arrays.FloatingArray(values, is_missing)
    return pd.arrays.IntegerArray(values, is_missing)


def _pandas_zone(zone: dt.tzinfo, keeps_zoneinfo: bool = False) -> dt.tzinfo:
    """Return the zone that this pandas makes of a name. In pandas 2 that is of pytz, and part of the dtype."""
    if isinstance(zone, zoneinfo.ZoneInfo) and not keeps_zoneinfo:
        return pd.DatetimeTZDtype(tz=zone.key).tz
    return zone


def _read_timestamp(moment: np.datetime64, zone: dt.tzinfo | None, keeps_zoneinfo: bool = False) -> pd.Timestamp:
    if zone is None:
        return pd.Timestamp(moment)
    return pd.Timestamp(moment).tz_localize("UTC").tz_convert(_pandas_zone(zone, keeps_zoneinfo))


def _read_timestamps(moments: np.ndarray, zone: dt.tzinfo, keeps_zoneinfo: bool = False) -> Any:
    return pd.DatetimeIndex(moments).tz_localize("UTC").tz_convert(_pandas_zone(zone, keeps_zoneinfo)).array


def _read_arrow_items(type_name: str, *items: Any) -> Any:
    """Format 1 wrote the plain Arrow types item by item."""
    import pyarrow as pa

    return pd.array(list(items), pd.ArrowDtype(pa.type_for_alias(type_name)))


def _read_arrow_stream(stream: np.ndarray) -> Any:
    import pyarrow as pa

    column = pa.ipc.open_stream(pa.py_buffer(stream)).read_all().column(0)
    column.validate(full=True)  # Arrow's kernels trust the offsets
    return pd.arrays.ArrowExtensionArray(column)


def _read_index(values: Any, name: Any) -> pd.Index:
    return pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)


def _read_regular_index(values: Any, name: Any, frequency: str) -> pd.Index:
    """Another version of pandas may lack the frequency, or step by it differently. The labels do not depend on it."""
    index: Any = _read_index(values, name)
    with suppress(ValueError):
        index = type(index)(index, freq=frequency)
    return index


def _read_frame(index: pd.Index, names: pd.Index, *columns: Any) -> pd.DataFrame:
    series = {position: pd.Series(column, dtype=column.dtype) for position, column in enumerate(columns)}
    frame = pd.DataFrame(series, pd.RangeIndex(len(index)))
    frame.index = index
    frame.columns = names
    return frame


_READERS: dict[str, Callable[..., Any]] = {
    # Python's own values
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
    # Scalars of pandas and numpy
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "stamp": _read_timestamp,
    "span": pd.Timedelta,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "interval": pd.Interval,
    "scalar": lambda array: array[0],
    # Columns
    "same": lambda array: array,
    "objects": _read_objects,
    "text": _read_text,
    "text_in": lambda storage, *items: pd.array(list(items), pd.StringDtype(storage)),
    "categories": pd.Categorical.from_codes,
    "instants": _read_timestamps,
    "masked": _read_masked,
    "periods": lambda ordinals, frequency: pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(frequency)),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "thin": lambda values, fill: pd.arrays.SparseArray(values, fill_value=fill),
    "arrow": _read_arrow_items,
    "arrow_stream": _read_arrow_stream,
    # Indexes and tables
    "index": _read_index,
    "regular": _read_regular_index,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "frame": _read_frame,
    "csr": lambda data, indices, offsets, *shape: sparse.csr_array((data, indices, offsets), shape),
}
