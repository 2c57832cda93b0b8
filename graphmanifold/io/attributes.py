"""Labels and properties as columns with text for names, and back.

Other libraries have no dtypes and no index. So an export carries a *note*, in JSON, that says which columns hold the
labels and what each column was. A user's property keeps its name, and a column of ours gives way to it.
"""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError

NOTE = "graphmanifold"
"""The name under which an export keeps its note."""


def has_labels(graph: Snapshot) -> bool:
    """Whether the labels say more than the ids."""
    return not graph.labels.equals(pd.Index(graph.ids)) or graph.labels.dtype.kind != "i"


def to_columns(
    graph: Snapshot, *, ids: bool = False, labels: bool = True, spell: Callable[[str], str] = str
) -> tuple[dict[str, pd.Series], str]:
    """The columns, and the note. `spell` turns a name into one that the other library allows."""
    properties, columns = graph.vertices.properties, dict[str, pd.Series]()
    kept = {name for name in properties if isinstance(name, str) and spell(name) == name}

    def add(wanted: Any, values: Any, is_property: bool = False) -> dict[str, Any]:
        key = spell(str(wanted))
        key = key if is_property and wanted in kept else _free(key, kept | set(columns))
        columns[key] = pd.Series(values, dtype=values.dtype).reset_index(drop=True)
        gaps = int(columns[key].isna().sum())
        missing = "none" if not gaps else "all" if gaps == len(values) else "some"
        return {"key": key, "name": plain(native(values.name)), "missing": missing, **_describe(values.dtype)}

    index = graph.labels
    own = [add("id", pd.Index(graph.ids, name=index.name))] if ids else []
    levels = [add("label", index.get_level_values(i)) for i in range(index.nlevels) if labels and has_labels(graph)]
    described = [add(name, values, is_property=True) for name, values in properties.items()]
    ours = [entry["key"] for entry in own + levels]
    return columns, json.dumps({"labels": levels or own, "properties": described, "ours": ours})


def from_columns(columns: Mapping[Any, Sequence[Any] | pd.Series], note: Any, labels: pd.Index) -> pd.DataFrame:
    """Properties with their labels. `labels` serve where the note names none, and for vertices added since."""
    levels, described, ours = _read_note(note)
    blanks = {entry["key"]: [None] * len(labels) for entry in described if entry["missing"] == "all"}
    columns, known = blanks | dict(columns), {entry["key"] for entry in described} | set(ours)
    parts = [_restore(columns[entry["key"]], entry) for entry in described if entry["key"] in columns]
    for key, values in columns.items():
        if key not in known:
            parts.append(_inferred(values).rename(_free(key, {part.name for part in parts})))
    frame = pd.DataFrame(dict(enumerate(parts)), pd.RangeIndex(len(labels)))
    frame.columns = pd.Index([part.name for part in parts] or range(0), tupleize_cols=False)
    if not levels or any(entry["key"] not in columns for entry in levels):
        return frame.set_axis(labels)
    found = [_restore(columns[entry["key"]], entry) for entry in levels]
    index = pd.MultiIndex.from_arrays(found) if len(found) > 1 else pd.Index(found[0], tupleize_cols=False)
    if levels[0]["missing"] == "none" and found[0].hasnans:
        index = pd.Index(_objects(index).mask(found[0].isna(), _objects(labels)), tupleize_cols=False)
    return frame.set_axis(index)


def native(value: Any) -> Any:
    """Python's own number or text for one of numpy's."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def plain(value: Any) -> Any:
    """A value that any file can hold: itself, or else its text."""
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)


def cells(column: pd.Series) -> list[Any]:
    """Python's own values, and None for each that is missing."""
    values = column.tolist() if column.dtype.kind in "biuf" else column.astype(object).tolist()
    return [
        None if is_missing else native(value) for value, is_missing in zip(values, column.isna().tolist(), strict=True)
    ]


def _free(name: Any, taken: set[Any]) -> Any:
    return _free(f"{name}_", taken) if name in taken else name


def _describe(dtype: Any) -> dict[str, Any]:
    if not isinstance(dtype, pd.CategoricalDtype):
        return {"dtype": str(dtype)}
    categories = [plain(value) for value in cells(dtype.categories.to_series())]
    return {"dtype": str(dtype.categories.dtype), "categories": categories, "ordered": bool(dtype.ordered)}


def _read_note(note: Any) -> tuple[list[dict[str, Any]], list[dict[str, Any]], list[str]]:
    if note is None:
        return [], [], []
    with contextlib.suppress(TypeError, ValueError, KeyError):
        read = json.loads(note)
        if all({"key", "name", "missing", "dtype"} <= set(entry) for entry in read["labels"] + read["properties"]):
            return read["labels"], read["properties"], read["ours"]
    raise InputError(f"The attribute {NOTE!r} is not the note that an export writes. Delete it.")


def _objects(values: Any) -> pd.Series:
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object)


def _inferred(values: Sequence[Any] | pd.Series) -> pd.Series:
    """Whole numbers and flags with gaps take pandas' nullable types, since floats would round them."""
    if isinstance(values, pd.Series):
        return values.reset_index(drop=True)
    column = _objects(values)
    if column.hasnans and pd.api.types.infer_dtype(column) in ("integer", "boolean"):
        with contextlib.suppress(OverflowError, TypeError):
            return pd.Series(pd.array(values))
        return column
    return column.infer_objects()


def _restore(values: Sequence[Any] | pd.Series, entry: dict[str, Any]) -> pd.Series:
    """The column as it was, unless it has been given values that its old dtype would alter."""
    column = _inferred(values)
    if "categories" not in entry:
        return _cast(column, entry["dtype"]).rename(entry["name"])
    present = cells(column)
    categories = pd.Index(_objects([*entry["categories"], *map(plain, present)]).dropna().unique(), dtype=object)
    codes = categories.get_indexer(pd.Index(_objects([plain(value) for value in present]), dtype=object))
    real = {plain(value): value for value in present}
    typed = _cast(_objects([real.get(name, name) for name in categories]).infer_objects(), entry["dtype"])
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(typed), bool(entry.get("ordered"))), name=entry["name"])


def _cast(column: pd.Series, dtype: str) -> pd.Series:
    if str(column.dtype) != dtype:
        before = cells(column)
        with contextlib.suppress(TypeError, ValueError, OverflowError, ImportError), np.errstate(all="ignore"):
            cast = _objects(before).astype(dtype)
            if list(map(plain, cells(cast))) == list(map(plain, before)):
                return cast
    return column
