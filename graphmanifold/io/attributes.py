"""Labels and properties as the attributes of another library's vertices, and back.

Other libraries have no dtypes and no index, and name their attributes by text. So an export carries a *schema*, in
JSON, that says which attributes hold the labels and what each column was. It has four entries:

- "labels" and "properties" list a description of each column: its "key" in the export, its own "name", its "dtype",
  whether "none", "some" or "all" of its values are "missing", and if it is categorical its "categories" and "ordered".
- "ours" lists the keys of the ids and the labels, which are not properties.
- "edges" has the "properties" of the edges likewise, the keys of their "length" and "weight", and the name of the
  "weight_property" if their weights were given.

A user's property keeps its name, and an attribute of ours gives way to it.
"""

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError

SCHEMA_KEY = "graphmanifold"
"""The name under which an export keeps its schema."""

Description: TypeAlias = dict[str, Any]
"""What the schema says of one column."""

Attribute: TypeAlias = Sequence[Any] | pd.Series
"""The value of an attribute at each vertex, with None where it has none."""


class EdgeSchema(NamedTuple):
    """The entry "edges"."""

    properties: list[Description]
    length: str = "length"
    weight: str = "weight"
    weight_property: str | None = None


class Schema(NamedTuple):
    """The entries that the module's docstring describes."""

    labels: list[Description]
    properties: list[Description]
    ours: list[str]
    edges: EdgeSchema | None


class Columns:
    """Gathers the attributes of an export under distinct keys. Those of the user's properties are kept free."""

    def __init__(self, properties: pd.DataFrame, legal_name: Callable[[str], str]) -> None:
        self.by_key: dict[str, pd.Series] = {}
        self._properties = properties
        self._legal_name = legal_name
        self._reserved = {name for name in properties if isinstance(name, str) and legal_name(name) == name}

    def unused_key(self, name: Any) -> str:
        """A legal key that is as near to a name as can be."""
        return _unused_name(self._legal_name(str(name)), self._reserved | set(self.by_key))

    def add(self, key: str, values: Any) -> Description:
        """Add one attribute."""
        self.by_key[key] = pd.Series(values, dtype=values.dtype).reset_index(drop=True)
        return _describe(key, values.name, self.by_key[key])

    def add_properties(self) -> list[Description]:
        """Add the user's properties."""
        return [
            self.add(name if name in self._reserved else self.unused_key(name), values)
            for name, values in self._properties.items()
        ]


def has_own_labels(graph: Snapshot) -> bool:
    """Whether the labels say more than the ids."""
    return not graph.labels.equals(pd.Index(graph.ids)) or graph.labels.dtype.kind != "i"


def to_attributes(
    graph: Snapshot,
    *,
    with_ids: bool = False,
    with_labels: bool = True,
    legal_name: Callable[[str], str] = str,
    edges: EdgeSchema | None = None,
) -> tuple[dict[str, pd.Series], str]:
    """The attributes by key, and the schema. `legal_name` turns a name into one that the other library allows."""
    columns = Columns(graph.vertices.properties, legal_name)
    ids = []
    if with_ids:
        ids.append(columns.add(columns.unused_key("id"), pd.Index(graph.ids, name=graph.labels.name)))
    levels = []
    if with_labels and has_own_labels(graph):
        for level in range(graph.labels.nlevels):
            levels.append(columns.add(columns.unused_key("label"), graph.labels.get_level_values(level)))
    schema = {
        "labels": levels or ids,
        "properties": columns.add_properties(),
        "ours": [entry["key"] for entry in ids + levels],
    }
    return columns.by_key, json.dumps(schema if edges is None else schema | {"edges": edges._asdict()})


def from_attributes(attributes: Mapping[Any, Attribute], schema_text: Any, labels: pd.Index) -> pd.DataFrame:
    """Properties with their labels. `labels` serve where the schema names none, and for vertices added since."""
    schema = read_schema(schema_text)
    theirs = {key: values for key, values in attributes.items() if key not in schema.ours}
    frame = restore_columns(theirs, schema.properties, len(labels))
    return frame.set_axis(_restore_labels(attributes, schema.labels, labels))


def restore_columns(attributes: Mapping[Any, Attribute], described: list[Description], n_rows: int) -> pd.DataFrame:
    """The described attributes as they were, and then all others."""
    # networkx has no trace of an attribute that every node or edge lacks.
    blank = {entry["key"]: [None] * n_rows for entry in described if entry["missing"] == "all"}
    attributes = blank | dict(attributes)

    columns = [_restore(attributes[entry["key"]], entry) for entry in described if entry["key"] in attributes]
    known = {entry["key"] for entry in described}
    for key, values in attributes.items():
        if key not in known:
            name = _unused_name(key, {column.name for column in columns})
            columns.append(_infer_dtype(values).rename(name))

    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(n_rows))
    frame.columns = pd.Index([column.name for column in columns] or range(0), tupleize_cols=False)
    return frame


def python_values(column: pd.Series) -> list[Any]:
    """Python's own values, and None for each that is missing."""
    values = column.tolist() if column.dtype.kind in "biuf" else column.astype(object).tolist()
    missing = column.isna().tolist()
    return [None if is_missing else _unbox(value) for value, is_missing in zip(values, missing, strict=True)]


def _unbox(value: Any) -> Any:
    """Python's own number or text for one of numpy's."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def _json_value(value: Any) -> Any:
    """The value itself if JSON can hold it, or else its text."""
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)


def _json_values(column: pd.Series) -> list[Any]:
    return [_json_value(value) for value in python_values(column)]


def _object_series(values: Iterable[Any]) -> pd.Series:
    """A Series of just these objects, with no guess at a dtype and no unpacking of tuples."""
    return pd.Series(np.fromiter(values, object), dtype=object)


def _unused_name(name: Any, taken: set[Any]) -> Any:
    while name in taken:
        name = f"{name}_"
    return name


def _describe(key: str, name: Any, column: pd.Series) -> Description:
    n_missing = column.isna().sum()
    if n_missing == 0:
        missing = "none"
    elif n_missing == len(column):
        missing = "all"
    else:
        missing = "some"
    description = {"key": key, "name": _json_value(_unbox(name)), "missing": missing, "dtype": str(column.dtype)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.dtype.categories
        description["dtype"] = str(categories.dtype)
        description["categories"] = _json_values(categories.to_series())
        description["ordered"] = bool(column.dtype.ordered)
    return description


def read_schema(text: Any) -> Schema:
    """The schema of an export, or an empty one for None."""
    if text is None:
        return Schema([], [], [], None)
    with contextlib.suppress(TypeError, ValueError, KeyError):
        entries = json.loads(text)
        edges = EdgeSchema(**entries["edges"]) if "edges" in entries else EdgeSchema([])
        schema = Schema(entries["labels"], entries["properties"], entries["ours"], edges)
        described = schema.labels + schema.properties + edges.properties
        if all({"key", "name", "missing", "dtype"} <= set(entry) for entry in described):
            return schema
    raise InputError(f"The attribute {SCHEMA_KEY!r} is not the schema that an export writes. Delete it.")


def _restore_labels(attributes: Mapping[Any, Attribute], levels: list[Description], default: pd.Index) -> pd.Index:
    """The exported labels. A vertex that was added since has none, and takes its entry of `default`."""
    if not levels or any(entry["key"] not in attributes for entry in levels):
        return default
    columns = [_restore(attributes[entry["key"]], entry) for entry in levels]
    labels = pd.MultiIndex.from_arrays(columns) if len(columns) > 1 else pd.Index(columns[0], tupleize_cols=False)
    is_added = columns[0].isna()
    if levels[0]["missing"] == "none" and is_added.any():
        return pd.Index(_object_series(labels).mask(is_added, _object_series(default)), tupleize_cols=False)
    return labels


def _infer_dtype(values: Attribute) -> pd.Series:
    """A typed column. Integers and flags with gaps take pandas' nullable types, since floats would round them."""
    if isinstance(values, pd.Series):
        return values.reset_index(drop=True)
    column = _object_series(values)
    if not column.hasnans or pd.api.types.infer_dtype(column) not in ("integer", "boolean"):
        return column.infer_objects()
    try:
        return pd.Series(pd.array(values))
    except (OverflowError, TypeError):  # beyond 64 bits
        return column


def _restore(values: Attribute, description: Description) -> pd.Series:
    """The column as it was, unless it has been given values that its old dtype would alter."""
    column = _infer_dtype(values)
    if "categories" in description:
        column = _restore_categories(column, description)
    else:
        column = _cast_if_lossless(column, description["dtype"])
    return column.rename(description["name"])


def _restore_categories(column: pd.Series, description: Description) -> pd.Series:
    """The described categories in their order, and then any new ones. They are compared as JSON holds them."""
    values = python_values(column)
    keys = [_json_value(value) for value in values]
    category_keys = pd.Index(_object_series([*description["categories"], *keys]).dropna().unique(), dtype=object)
    codes = category_keys.get_indexer(pd.Index(_object_series(keys), dtype=object))
    value_of_key = dict(zip(keys, values, strict=True))
    categories = _object_series(value_of_key.get(key, key) for key in category_keys).infer_objects()
    categories = _cast_if_lossless(categories, description["dtype"])
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(categories), bool(description.get("ordered"))))


def _cast_if_lossless(column: pd.Series, dtype: str) -> pd.Series:
    if str(column.dtype) == dtype:
        return column
    values = python_values(column)
    with contextlib.suppress(TypeError, ValueError, OverflowError, ImportError), np.errstate(all="ignore"):
        cast = _object_series(values).astype(dtype)
        if _json_values(cast) == [_json_value(value) for value in values]:
            return cast
    return column
