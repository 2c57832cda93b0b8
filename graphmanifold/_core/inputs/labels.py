"""Users may also name vertices by their labels, or choose them by a mask."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.frames import read_column
from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputError, InputTypeError


def is_one_label(labels: Any) -> bool:
    """Whether this is a label and no collection of them. As in pandas, a tuple is one label."""
    return isinstance(labels, tuple) or not pd.api.types.is_list_like(labels)


def read_labels(labels: Any) -> pd.Index:
    """One label or any iterable of them, as an index."""
    if is_one_label(labels):
        labels = [labels[()] if isinstance(labels, np.ndarray) else labels]
    labels = read_column(labels)
    if getattr(labels, "ndim", 1) > 1:
        raise InputTypeError(f"labels must be one label or a list of them, not a table of the shape {labels.shape}.")
    index = pd.Index(labels if hasattr(labels, "dtype") else list(labels), tupleize_cols=False)
    if index.dtype == object:
        for label in index:
            if not pd.api.types.is_hashable(label):
                raise InputTypeError(f"{label!r:.60} cannot be a label. For a label of several levels, use a tuple.")
    return index


def read_mask(chosen: Any, labels: pd.Index) -> np.ndarray | None:
    """A mask of the rows, or None if `chosen` holds no booleans. A Series is matched by label; missing is false."""
    mask = read_column(chosen)
    if isinstance(mask, list | tuple) and pd.api.types.infer_dtype(mask) == "boolean":
        mask = pd.array(mask, "boolean")
    if getattr(mask, "ndim", 0) != 1 or mask.dtype.kind != "b":
        return None
    if len(mask) != len(labels):
        raise InputError(f"A mask must have one entry for each of the {len(labels):,} vertices, not {len(mask):,}.")
    if isinstance(mask, pd.Series) and not mask.index.equals(labels):
        missing = labels[~labels.isin(mask.index)]
        if len(missing) or not mask.index.is_unique:
            fault = f"lacks {listing('label', missing)}" if len(missing) else "has repeats"
            raise InputError(f"The mask's index {fault}. To take it in row order, pass mask.to_numpy().")
        mask = mask.reindex(labels)
    return pd.Series(mask).to_numpy(bool, na_value=False)
