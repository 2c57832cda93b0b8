"""The columns that a graph's tables have, and whether a change leaves their types as they are."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._state import EdgeValues, Snapshot, Vertices
from graphmanifold._state.properties import Part
from graphmanifold.stores.cypher.columns import MIXED, column_names, has_inferred_type, type_of

MAX_COORDINATES = 128
"""Dense points of up to so many columns are shown, as `coordinates`. Wider ones would dwarf the graph."""
LABELS = object()
"""The key of the labels among the keys of the properties."""


class Column(NamedTuple):
    """The labels or a property: the name and type in Ladybug, and the dtype in pandas."""

    name: str
    type: str
    dtype: Any


def shown_width(snapshot: Snapshot) -> int:
    """Return the number of coordinates that `Point` shows, which is all or none."""
    points = snapshot.vertices.points
    if not isinstance(points, np.ndarray) or snapshot.is_precomputed or points.shape[1] > MAX_COORDINATES:
        return 0
    return points.shape[1]


def labels_and_properties(vertices: Vertices) -> Iterator[tuple[Any, pd.Series]]:
    """Yield the key and the values of each column."""
    labels = vertices.properties.index.to_flat_index()
    yield LABELS, pd.Series(labels, dtype=labels.dtype)
    yield from vertices.properties.items()


def columns_of(vertices: Vertices) -> dict[Any, Column]:
    """Return the columns of `Point` after a fresh load of some vertices, by key."""
    names = ["row_label", *column_names(vertices.properties.columns)]
    return {
        key: Column(name, type_of(values), values.dtype)
        for name, (key, values) in zip(names, labels_and_properties(vertices), strict=True)
    }


def edge_columns_of(snapshot: Snapshot) -> dict[Any, Column]:
    """Return the columns of `NEIGHBOR` that hold properties, by key."""
    if snapshot.edge_properties is None:
        return {}
    frame = snapshot.edge_properties.frame
    names = column_names(frame.columns, taken=("length", "from", "to"))
    return {
        key: Column(name, type_of(values), values.dtype)
        for name, (key, values) in zip(names, frame.items(), strict=True)
    }


def keeps_type(columns: dict[Any, Column], loses_rows: bool, edit: Part | EdgeValues | None) -> bool:
    """Whether an edit, and the loss of some rows, are sure to leave the type of each column as it is."""
    if loses_rows and any(map(_can_narrow, columns.values())):
        return False
    if edit is None:
        return True
    return edit.kind != "whole" and all(
        key in columns and not _can_narrow(columns[key]) and fits(values, columns[key])
        for key, values in edit.frame.items()
    )


def _can_narrow(column: Column) -> bool:
    """Whether the loss of a value can change a column's type, as when the only text among numbers is deleted."""
    return column.type != "STRING" and has_inferred_type(column.dtype)


def fits(values: pd.Series, column: Column) -> bool:
    """Whether more values are sure to leave a column's type, and its other values, as they are."""
    if column.type == MIXED and column.dtype == object:
        return True
    own_type = type_of(values)
    if pd.api.types.is_numeric_dtype(values.dtype) and pd.api.types.is_numeric_dtype(column.dtype):
        if own_type == "INT64" and column.type == "DOUBLE":
            return True
        if own_type in ("BOOL", "INT64", "DOUBLE"):
            return own_type == column.type
    return own_type == column.type and (own_type == "STRING" or values.dtype == column.dtype)


def needs_rewrite(old: Column | None, new: Column) -> bool:
    """Whether the values in Ladybug are out of date. The text of a value can change with its dtype."""
    if old is None or old.type != new.type:
        return True
    return new.type == MIXED and old.dtype != new.dtype
