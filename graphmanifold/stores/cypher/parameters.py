"""The parameters of a user's query, passed to Ladybug so that each keeps its value.

Ladybug's own conversion drops time zones, narrows integers, garbles decimals, and matches the fields of dicts by
position. So a value goes through three steps: it becomes plain Python, it gets one Cypher type, and it is bound as it
is where that is exact. Otherwise `$name` is replaced by an expression. A user's text never enters that expression,
but for the keys of dicts, which are quoted.
"""

import datetime as dt
import itertools
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold.errors import InputTypeError, QueryError
from graphmanifold.stores.cypher.engine import as_int64
from graphmanifold.stores.cypher.scalars import (
    INT64_RANGE,
    MAX_DECIMAL_DIGITS,
    as_text,
    decimal_type,
    interval_expression,
)
from graphmanifold.stores.cypher.syntax import quoted, tokens

MAX_VALUE_NESTING = 32
"""Lists and dicts inside each other. Their depth adds to that of the query."""

_INT128_RANGE = range(-(2**127) + 1, 2**127)
_EXACT_TYPES = {bool: "BOOL", float: "DOUBLE", str: "STRING", bytes: "BLOB", dt.date: "DATE", uuid.UUID: "UUID"}
"""The Python types that Ladybug binds as they are."""
_BINDABLE = {*_EXACT_TYPES.values(), "INT64", "TIMESTAMP"}
_MICROSECOND = dt.timedelta(microseconds=1)


@dataclass(frozen=True)
class _Type:
    """A Cypher type. It is named ANY if only missing values have been seen, and LIST or STRUCT if it has parts."""

    name: str
    item: "_Type | None" = None
    fields: dict[str, "_Type"] = field(default_factory=dict)


_ANY = _Type("ANY")
_INT64 = _Type("INT64")
_TIMESTAMP_TZ = _Type("TIMESTAMP_TZ")


def plain_value(value: Any, name: str, depth: int = 0) -> Any:
    """Return the parameter `name` in the types of Python's standard library, with None for what is missing."""
    if value is None or type(value) in (bool, int, float):
        return value
    if hasattr(value, "as_py"):  # a scalar of pyarrow
        return plain_value(value.as_py(), name, depth)
    if isinstance(value, np.ndarray) and not value.ndim and value is not np.ma.masked:
        return plain_value(value[()], name, depth)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if not pd.api.types.is_list_like(value):
        return _plain_scalar(value, name)
    if depth == MAX_VALUE_NESTING:
        raise QueryError(f"${name} is too deep: the limit is {MAX_VALUE_NESTING} nested lists and dicts.")
    if isinstance(value, Mapping):
        return {as_text(key): plain_value(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        raise InputTypeError(f'${name} is a DataFrame. Pass one column, or its rows with to_dict("records").')
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        value = value.tolist()
    return [plain_value(item, name, depth + 1) for item in value]


def _plain_scalar(value: Any, name: str) -> Any:
    if value is pd.NA or value is pd.NaT or value is np.ma.masked:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64) and np.isnat(value):
        return None
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return pd.Timestamp(value).to_pydatetime(warn=False)
    if isinstance(value, np.timedelta64 | pd.Timedelta):
        return pd.Timedelta(value).as_unit("us").to_pytimedelta()
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating) or (isinstance(value, Decimal) and not value.is_finite()):
        return float(value)
    if isinstance(value, str | dt.time | pd.Period | pd.Interval):  # properties of these types are text too
        return str.__str__(as_text(value))
    if isinstance(value, Decimal | dt.date | dt.timedelta | uuid.UUID):
        return value
    raise InputTypeError(
        f"${name} holds the {type(value).__name__} {value!r:.60}, which Cypher has no type for. "
        "Convert it to a number, text, a time, a list or a dict."
    )


def bind(cypher: str, parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the text and the values to give to Ladybug, for parameters that have been through `plain_value`."""
    uses = [token for token in tokens(cypher) if token.lastgroup == "parameter"]
    names = [token[0].removeprefix("$") for token in uses]
    writer = _Writer(reserved=set(names))
    expressions = {}
    for name in dict.fromkeys(names):
        value = parameters[name]
        if value is None and names.count(name) == 1:  # a bound null keeps the type of its first use
            expressions[name] = writer.bound(None, name)
        else:
            expressions[name] = writer.expression(value, _common_type([value], name), name)
    pieces = []
    position = 0
    for token, name in zip(uses, names, strict=True):
        pieces += [cypher[position : token.start()], expressions[name]]
        position = token.end()
    return "".join(pieces) + cypher[position:], writer.values


def _common_type(values: Sequence[Any], name: str) -> _Type:
    """Return the one type that holds all of some values exactly, as the items of a list need."""
    present = [value for value in values if value is not None]
    classes = set(map(type, present))
    if not classes:
        return _ANY
    if classes == {list}:
        return _Type("LIST", item=_common_type(list(itertools.chain.from_iterable(present)), name))
    if classes == {dict}:
        keys = dict.fromkeys(itertools.chain.from_iterable(present))
        if len({key.lower() for key in keys}) < len(keys):
            raise QueryError(f"${name} has keys that differ only in case, which Ladybug ignores. Rename one.")
        return _Type("STRUCT", fields={key: _common_type([row.get(key) for row in present], name) for key in keys})
    if classes <= {int, float, Decimal}:
        return _Type(_number_type(present, classes, name))
    if all(issubclass(each, dt.date) for each in classes):
        return _Type(_time_type(present, name))
    if classes == {dt.timedelta}:
        return _Type("INTERVAL")
    if len(classes) == 1 and type(present[0]) in _EXACT_TYPES:
        return _Type(_EXACT_TYPES[type(present[0])])
    listed = " and ".join(sorted(each.__name__ for each in classes))
    raise InputTypeError(f"${name} mixes {listed}, but the items of a Cypher list have one type. Convert them.")


def _number_type(numbers: list[Any], classes: set[type], name: str) -> str:
    if classes == {int}:
        for type_name, bounds in ("INT64", INT64_RANGE), ("INT128", _INT128_RANGE):
            if min(numbers) in bounds and max(numbers) in bounds:
                return type_name
    elif float not in classes:
        exact = decimal_type(map(Decimal, numbers))
        if exact is not None:
            return exact
    elif all(type(number) is float or float(Decimal(number)) == number for number in numbers):
        return "DOUBLE"
    raise QueryError(
        f"No Cypher type holds ${name} exactly: a number has at most {MAX_DECIMAL_DIGITS} digits, and a list with a "
        "float holds only floats. Round it, or pass it as text."
    )


def _time_type(times: list[dt.date], name: str) -> str:
    if not any(isinstance(time, dt.datetime) for time in times):
        return "DATE"
    has_zone = {isinstance(time, dt.datetime) and time.utcoffset() is not None for time in times}
    if len(has_zone) > 1:
        raise InputTypeError(f"${name} mixes times with and without a time zone. Give one to all, or to none.")
    return "TIMESTAMP_TZ" if True in has_zone else "TIMESTAMP"


class _Writer:
    """Writes values as Cypher expressions, and gathers in `values` the parameters that those name."""

    def __init__(self, reserved: set[str]) -> None:
        self.values: dict[str, Any] = {}
        candidates = (f"value{number}" for number in itertools.count())
        self._free_names = (name for name in candidates if name not in reserved)

    def bound(self, value: Any, name: str | None = None) -> str:
        """Return a parameter that holds a value as it is."""
        name = name or next(self._free_names)
        self.values[name] = value
        return f"${name}"

    def expression(self, value: Any, cypher_type: _Type, name: str | None = None) -> str:
        """Return an expression for a value. If one parameter can hold it, that gets `name`."""
        if value is None or (cypher_type.name == "LIST" and not value):
            return self._empty(value, cypher_type)
        if _has_bindable_type(cypher_type) and _has_bindable_shape(value, cypher_type):
            return self.bound(_converted(value, cypher_type), name)
        if cypher_type.name == "TIMESTAMP_TZ":
            return f"CAST({self.bound(_converted(value, cypher_type), name)} AS TIMESTAMP_TZ)"
        if cypher_type.item == _TIMESTAMP_TZ and any(value):
            return f"CAST({self.bound(_converted(value, cypher_type), name)} AS TIMESTAMP_TZ[])"
        if cypher_type.item is not None:
            items = [self.expression(item, cypher_type.item) for item in value]
            return f"[{', '.join(items)}]"
        if cypher_type.name == "STRUCT":
            pairs = [
                f"{quoted(key)}: {self.expression(value.get(key), part)}" for key, part in cypher_type.fields.items()
            ]
            return f"{{{', '.join(pairs)}}}"
        if cypher_type.name == "INTERVAL":
            return interval_expression(f"({value // _MICROSECOND})")
        return f"CAST('{Decimal(value):f}' AS {cypher_type.name})"

    def _empty(self, value: list[Any] | None, cypher_type: _Type) -> str:
        """Return a null or an empty list. Inside a dict, Ladybug would not infer its type from its neighbours."""
        literal = "NULL" if value is None else "[]"
        if cypher_type == _ANY or (value == [] and cypher_type.item == _ANY):
            return literal
        return f"CAST({literal} AS {_declared(cypher_type)})"


def _declared(cypher_type: _Type) -> str:
    """Return a type as Cypher writes it. Left to itself, Ladybug makes a null a STRING, and an empty list INT64[]."""
    if cypher_type.item is not None:
        return "INT64[]" if cypher_type.item.name == "ANY" else f"{_declared(cypher_type.item)}[]"
    if cypher_type.name == "STRUCT":
        fields = [f"{quoted(key)} {_declared(part)}" for key, part in cypher_type.fields.items()]
        return f"STRUCT({', '.join(fields)})"
    return "STRING" if cypher_type.name == "ANY" else cypher_type.name


def _has_bindable_type(cypher_type: _Type) -> bool:
    if cypher_type.item is not None:
        return _has_bindable_type(cypher_type.item)
    if cypher_type.name == "STRUCT":
        parts = cypher_type.fields.values()
        is_taken_for_a_map = list(cypher_type.fields) == ["key", "value"] or any(map(_holds_struct, parts))
        return not is_taken_for_a_map and all(map(_has_bindable_type, parts))
    return cypher_type.name in _BINDABLE


def _holds_struct(cypher_type: _Type) -> bool:
    if cypher_type.item is not None:
        return _holds_struct(cypher_type.item)
    return cypher_type.name == "STRUCT"


def _has_bindable_shape(value: Any, cypher_type: _Type) -> bool:
    """Whether Ladybug finds a value's type. It makes JSON of a list that has None beside lists or dicts."""
    return _is_unbroken(value, cypher_type) and _shows_type([value], cypher_type)


def _is_unbroken(value: Any, cypher_type: _Type) -> bool:
    """Whether none of the lists and dicts in a value is missing."""
    if cypher_type.item is not None:
        return value is not None and all(_is_unbroken(item, cypher_type.item) for item in value)
    if cypher_type.name == "STRUCT":
        return value is not None and all(_is_unbroken(value.get(key), part) for key, part in cypher_type.fields.items())
    return True


def _shows_type(values: list[Any], cypher_type: _Type) -> bool:
    """Whether each scalar part of a type has a value, among some unbroken values."""
    if cypher_type.item is not None:
        return _shows_type(list(itertools.chain.from_iterable(values)), cypher_type.item)
    if cypher_type.name == "STRUCT":
        return all(_shows_type([row.get(key) for row in values], part) for key, part in cypher_type.fields.items())
    return any(value is not None for value in values)


def _converted(value: Any, cypher_type: _Type) -> Any:
    """Return the Python value that Ladybug binds as a type. A time with a zone binds as its time in UTC."""
    if value is None or cypher_type.item == _INT64:  # a list of integers binds as INT64[]
        return value
    if cypher_type.item is not None:
        return [_converted(item, cypher_type.item) for item in value]
    if cypher_type.name == "STRUCT":
        return {key: _converted(value.get(key), part) for key, part in cypher_type.fields.items()}
    if cypher_type.name == "INT64":
        return as_int64(value)
    if cypher_type.name == "DOUBLE":
        return float(value)
    if cypher_type.name == "TIMESTAMP_TZ":
        return value.astimezone(dt.UTC).replace(tzinfo=None)
    if cypher_type.name == "TIMESTAMP" and not isinstance(value, dt.datetime):
        return dt.datetime.combine(value, dt.time())
    return value
