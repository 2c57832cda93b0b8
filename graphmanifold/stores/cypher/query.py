"""A user's query: one statement that only reads."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold.errors import InputTypeError, QueryError, StoreError
from graphmanifold.stores.cypher.engine import Engine

MOST_HOPS = 2**16 - 2
"""Ladybug counts hops in 16 bits. By default it stops at 30, and gives no row for a longer path."""
_TEXT_OR_COMMENT = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|/\*.*?\*/|//[^\r\n]*""", re.DOTALL)
_READS = re.compile(r"\s*((EXPLAIN|PROFILE)\s+)?((MATCH|OPTIONAL|UNWIND|WITH|RETURN|LOAD)\b|CALL\s+\w+\s*\()", re.I)
_REFUSAL = "query only reads. To change the graph, use insert, delete or set_properties."


def read_query(cypher: Any, parameters: Any) -> dict[str, Any]:
    """Refuse what a read-only transaction would let through, and return the parameters in types that bind."""
    if not isinstance(cypher, str):
        raise InputTypeError(f"cypher must be a string, not {cypher!r:.60}.")
    if not isinstance(parameters := {} if parameters is None else parameters, Mapping):
        raise InputTypeError(f"parameters must be a dict or None, not {parameters!r:.60}.")
    code = _TEXT_OR_COMMENT.sub(" ", cypher).strip().removesuffix(";")
    if ";" in code:
        raise QueryError(f"Give one statement at a time; {_REFUSAL}")
    if not _READS.match(code) or not re.search(r"\bRETURN\b", code, re.I):
        raise QueryError(f"A query must start with MATCH, UNWIND, WITH, CALL or RETURN, and have a RETURN; {_REFUSAL}")
    if missing := sorted(set(re.findall(r"\$(\w+)", code)) - set(parameters)):
        raise QueryError(f"parameters has no value for ${missing[0]}.")
    return {name: _bindable(value) for name, value in parameters.items()}


def run_query(engine: Engine, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
    if ";" in cypher and not parameters:  # with a parameter, Ladybug's own parser refuses a second statement too
        parameters = {"unused": 0}
    [[hops]] = engine.run("CALL current_setting('var_length_extend_max_depth') RETURN *")
    try:
        engine.run(f"CALL var_length_extend_max_depth = {MOST_HOPS}")
        with engine.transaction("READ ONLY"):
            try:
                table = engine.table(_with_empty_lists(cypher, parameters), parameters)
            except StoreError as error:
                raise QueryError(_REFUSAL if "read-only transaction" in str(error) else str(error)) from None
    finally:
        engine.run(f"CALL var_length_extend_max_depth = {int(hops)}")
    return pd.DataFrame({name: _series(column) for name, column in zip(table.column_names, table.columns, strict=True)})


def _with_empty_lists(cypher: str, parameters: dict[str, Any]) -> str:
    """An empty list has no type to bind with, but the literal has."""
    empty = {f"${name}" for name, value in parameters.items() if value == []}
    tokens = re.compile(rf"{_TEXT_OR_COMMENT.pattern}|\$\w+", re.DOTALL)
    return tokens.sub(lambda token: "[]" if token[0] in empty else token[0], cypher)


def _bindable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _bindable(item) for name, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [_bindable(item) for item in value]
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return pd.Timestamp(value).to_pydatetime(warn=False)
    if isinstance(value, np.timedelta64 | pd.Timedelta):
        return pd.Timedelta(value).to_pytimedelta()
    return value.item() if isinstance(value, np.generic | np.ndarray) else value


def _series(column: Any) -> pd.Series:
    """Integers stay integers: beside nulls, and in a sum, which comes as a decimal."""
    import pyarrow as pa

    if pa.types.is_decimal(column.type) and not column.type.scale:
        whole = [None if value is None else int(value) for value in column.to_pylist()]
        if any(value is not None and abs(value) >= 2**63 for value in whole):
            return pd.Series(whole, dtype=object)
        column = pa.array(whole, pa.int64())
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return column.to_pandas(types_mapper=nullable.get if column.null_count else None)
