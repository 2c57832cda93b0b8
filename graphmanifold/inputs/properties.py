"""The labels and properties of vertices: one DataFrame, with the labels as its index."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold.errors import InputError
from graphmanifold.inputs.tables import listing


def read_properties(properties: Any, labels: pd.Index | None, ids: np.ndarray) -> pd.DataFrame:
    """A frame with a row for each id.

    Where both X and the properties have labels, rows are matched by label, and otherwise by position. A row
    with no label from either is labelled by its id.
    """
    if properties is None:
        return pd.DataFrame(index=pd.Index(ids) if labels is None else labels)
    try:
        frame = pd.DataFrame(properties).copy(deep=True)
    except (ValueError, TypeError) as error:
        raise InputError(f"properties must be a DataFrame or a dict of columns of one length: {error}") from None
    parts = properties.values() if isinstance(properties, dict) else [properties]
    has_labels = any(isinstance(part, pd.DataFrame | pd.Series) for part in parts)
    if has_labels and labels is not None and not frame.index.equals(labels):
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
        own = has_labels and not frame.index.equals(pd.RangeIndex(len(frame)))
        labels = frame.index if own else pd.Index(ids)
    return frame.set_axis(labels)


def stack_properties(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One frame under another. A property that some rows lack is missing there, and keeps its type and its values."""
    head, *rest = [frame for frame in frames if len(frame)] or frames[:1]
    frames = [head, *(frame.loc[:, frame.notna().any() | ~frame.columns.isin(head.columns)] for frame in rest)]
    types: dict[Any, Any] = {}
    for name in {name for frame in frames for name in frame}:
        columns = [frame[name] for frame in frames if name in frame]
        if any(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
            first, *others = (column.astype("category").cat for column in columns)
            categories = first.categories.append([other.categories for other in others]).unique()
            types[name] = pd.CategoricalDtype(categories, first.ordered)
        elif len(columns) < len(frames) and all(column.dtype.kind in "biu" for column in columns):
            types[name] = pd.concat(columns).convert_dtypes().dtype  # NaN would turn them to floats
    return pd.concat([frame.astype({name: types[name] for name in frame if name in types}) for frame in frames])
