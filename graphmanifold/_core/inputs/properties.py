"""The labels and properties of vertices: one DataFrame, with the labels as its index."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputError, InputTypeError


def read_properties(properties: Any, labels: pd.Index | None, ids: np.ndarray) -> pd.DataFrame:
    """A frame with a row for each id.

    Where both X and the properties have labels, rows are matched by label, and otherwise by position. A row
    with no label from either is labelled by its id.
    """
    if properties is None:
        return pd.DataFrame(index=pd.Index(ids) if labels is None else labels)
    plain = {}
    if isinstance(properties, dict) and labels is not None and has_labels(properties):
        plain = {name: values for name, values in properties.items() if not isinstance(values, pd.Series)}
    if plain and len(plain) < len(
        properties
    ):  # in one frame, they would be put in order along with the columns that have labels
        matched = read_properties({name: properties[name] for name in properties if name not in plain}, labels, ids)
        columns = {name: plain[name] if name in plain else matched[name].array for name in properties}
        return read_properties(columns, labels, ids)
    try:
        frame = pd.DataFrame(properties).copy(deep=True)
    except (ValueError, TypeError) as error:
        raise InputError(f"properties must be a DataFrame or a dict of columns of one length: {error}") from None
    if has_labels(properties) and labels is not None and not frame.index.equals(labels):
        if len(missing := labels[~labels.isin(frame.index)]):
            raise InputError(f"properties has no row for {listing('label', missing)} of X. Give both the same index.")
        if not frame.index.is_unique:
            raise InputError("properties cannot be matched to X: its index differs from that of X and has repeats.")
        frame = frame.reindex(labels)
    if len(frame) != len(ids):
        raise InputError(f"properties has {len(frame):,} rows, but there are {len(ids):,} points.")
    if not frame.columns.is_unique:
        raise InputError(f"properties repeats {listing('column', frame.columns[frame.columns.duplicated()])}.")
    if labels is None:
        own = has_labels(properties) and not frame.index.equals(pd.RangeIndex(len(frame)))
        labels = frame.index if own else pd.Index(ids)
    return frame.set_axis(labels)


def has_labels(properties: Any) -> bool:
    parts = properties.values() if isinstance(properties, dict) else [properties]
    return any(isinstance(part, pd.DataFrame | pd.Series) for part in parts)


def read_edit(properties: Any, labels: pd.Index) -> pd.DataFrame:
    """New values for the rows with some labels. One value stands for all, and a 2-d array for several columns."""
    if isinstance(properties, dict):
        columns = []
        for name, values in properties.items():
            if isinstance(values, pd.DataFrame):
                columns += [(f"{name}_{axis}", column) for axis, (_, column) in enumerate(values.items())]
            elif isinstance(values, np.ndarray) and values.ndim == 2:
                columns += [(f"{name}_{axis}", column) for axis, column in enumerate(values.T)]
            elif pd.api.types.is_scalar(values):
                columns.append((name, pd.Series([values]).repeat(len(labels)).array))
            else:
                columns.append((name, values))
        if len(properties := dict(columns)) < len(columns):
            raise InputError("properties repeats a column, once its 2-d arrays are named as name_0, name_1 and so on.")
    elif not isinstance(properties, pd.DataFrame | pd.Series):
        raise InputTypeError(f"properties must be a DataFrame or a dict of columns, not {type(properties).__name__}.")
    return read_properties(properties, labels, np.arange(len(labels))).reset_index(drop=True)


def matching(frame: pd.DataFrame, where: Any) -> np.ndarray:
    """A mask of the rows that have the values in a dict, or for which a function of the frame is true."""
    if isinstance(where, Mapping):
        if unknown := [name for name in where if name not in frame]:
            raise InputError(f"The graph has no {listing('property', unknown[:1])}. It has {list(frame.columns)}.")
        mask = np.ones(len(frame), bool)
        for name, wanted in where.items():
            values, column = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted], frame[name]
            present = [value for value in values if pd.isna(value) is not True]
            if column.dtype.kind == "M":
                present = [pd.Timestamp(value) for value in present]
            mask &= np.where(column.isna(), len(present) < len(values), column.isin(present).to_numpy(bool))
        return mask
    if not callable(where):
        raise InputTypeError(f"where must be a dict of values or a function of the properties, not {where!r:.60}.")
    result = where(frame.copy(deep=True))
    if np.shape(result) != (len(frame),) or (column := pd.Series(result)).dtype.kind != "b":
        raise InputError(f"where must return one boolean for each of the {len(frame):,} rows.")
    if isinstance(result, pd.Series) and not result.index.equals(frame.index):
        raise InputError("where must return the rows in the order in which it got them.")
    return column.to_numpy(bool, na_value=False)
