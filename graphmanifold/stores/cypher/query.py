"""A user's query: it is checked, run in a read-only transaction, and its result becomes a DataFrame."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold.errors import InputTypeError, QueryError, StoreError
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.parameters import bind, plain_value
from graphmanifold.stores.cypher.scalars import INT64_RANGE, as_text
from graphmanifold.stores.cypher.syntax import check_depth, tokens
from graphmanifold.stores.cypher.worker import run_in_worker

_READING_START = re.compile(r"((EXPLAIN|PROFILE) )?((MATCH|OPTIONAL|UNWIND|WITH|RETURN|LOAD) |CALL \w+ \()")
_ONLY_READS = "query only reads. To change the graph, use insert, delete or set_properties."
_STORAGE_BITS = {4: 16, 9: 32, 18: 64}
"""The integer in which Ladybug keeps a decimal of up to so many digits."""


def read_query(cypher: Any, parameters: Any) -> dict[str, Any]:
    """Check a query, and return the parameters that it uses as plain Python values."""
    if not isinstance(cypher, str):
        raise InputTypeError(f"cypher must be a string, not {cypher!r:.60}.")
    if parameters is None:
        parameters = {}
    if not isinstance(parameters, Mapping):
        raise InputTypeError(f"parameters must be a dict or None, not {parameters!r:.60}.")
    if as_text(cypher) != cypher:
        raise QueryError("The query holds half of a surrogate pair, which is no text. Pass that value as a parameter.")
    _check_only_reads(cypher)
    check_depth(cypher)
    names = {token[0].removeprefix("$") for token in tokens(cypher) if token.lastgroup == "parameter"}
    missing = names - set(parameters)
    if missing:
        raise QueryError(f"parameters has no value for ${min(missing)}.")
    return {name: plain_value(parameters[name], name) for name in sorted(names)}


def run_query(engine: Engine, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
    """Answer a query that has passed `read_query`."""
    statement, values = bind(cypher, parameters)
    table = run_in_worker(lambda: _read_only(engine, statement, values), engine.interrupt)
    frame = pd.DataFrame({position: _to_series(column) for position, column in enumerate(table.columns)})
    frame.columns = pd.Index(table.column_names)  # two columns may have one name
    return frame


def _read_only(engine: Engine, statement: str, values: dict[str, Any]) -> Any:
    """Return the result of a statement as an Arrow table. Ladybug refuses it if it writes."""
    with engine.long_paths(), engine.transaction("READ ONLY"):
        try:
            return engine.answer(statement, values)
        except StoreError as error:
            message = _ONLY_READS if "read-only transaction" in str(error) else str(error)
            raise QueryError(message) from None


def _check_only_reads(cypher: str) -> None:
    """Refuse what a read-only transaction would let through: COMMIT, COPY TO, a setting, or a second statement."""
    code = [token[0].upper() for token in tokens(cypher)]
    if ";" in code[:-1]:
        raise QueryError(f"Give one statement at a time; {_ONLY_READS}")
    if not _READING_START.match(" ".join([*code[:4], ""])) or "RETURN" not in code:
        raise QueryError(
            f"A query must start with MATCH, UNWIND, WITH, CALL or RETURN, and have a RETURN; {_ONLY_READS}"
        )


def _to_series(column: Any) -> pd.Series:
    """Convert a column of the result. Integers stay integers: beside nulls, and in a sum, which comes as a decimal."""
    import pyarrow as pa

    if "decimal" in str(column.type):
        column = pa.chunked_array([_with_signs(chunk) for chunk in column.chunks], column.type)
    if pa.types.is_decimal(column.type) and not column.type.scale:
        integers = [None if value is None else int(value) for value in column.to_pylist()]
        if any(value is not None and value not in INT64_RANGE for value in integers):
            return pd.Series(integers, dtype=object)
        column = pa.array(integers, pa.int64())
    if not column.null_count:
        return column.to_pandas()
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return column.to_pandas(types_mapper=nullable.get)


def _with_signs(array: Any) -> Any:
    """Repair the decimals in an Arrow array, at any depth.

    Ladybug widens a short decimal to Arrow's 128 bits with zeros, so that -1.50 reads as 653.86.
    The low bits are right.
    """
    import pyarrow as pa

    if pa.types.is_struct(array.type) and array.type.num_fields:
        children = [_with_signs(child) for child in array.flatten()]
        return pa.StructArray.from_arrays(children, fields=list(array.type), mask=array.is_null())
    if pa.types.is_nested(array.type) and hasattr(array, "values"):  # a list of any kind, or a map
        own_buffers = array.buffers()[: array.type.num_buffers]
        children = [_with_signs(array.values)]
        return pa.Array.from_buffers(array.type, len(array), own_buffers, offset=array.offset, children=children)
    if not pa.types.is_decimal(array.type) or array.type.precision > max(_STORAGE_BITS) or not len(array):
        return array
    bits = min(bits for digits, bits in _STORAGE_BITS.items() if array.type.precision <= digits)
    validity, data = array.buffers()
    low_halves = np.frombuffer(data, np.int64)[::2].astype(f"int{bits}").astype(np.int64)
    high_halves = low_halves >> 63
    repaired = pa.py_buffer(np.column_stack([low_halves, high_halves]))
    return pa.Array.from_buffers(array.type, len(array), [validity, repaired], offset=array.offset)
