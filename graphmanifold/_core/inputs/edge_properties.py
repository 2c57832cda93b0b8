"""Users name edges by the ids at their ends: in two arrays, or in the index of a table of properties."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.frames import read_column
from graphmanifold._core.inputs.ids import read_ids
from graphmanifold._core.inputs.properties import read_edit
from graphmanifold.errors import InputError


def read_pairs(u: Any, v: Any) -> np.ndarray:
    """Two arrays of ids as one of two columns, with the smaller id of each pair first."""
    first = read_ids(read_column(u), "u").ravel()
    second = read_ids(read_column(v), "v").ravel()
    if len(first) != len(second):
        raise InputError(f"u and v must have the same length, not {len(first):,} and {len(second):,}.")
    return np.stack([np.minimum(first, second), np.maximum(first, second)], axis=1)


def pair_index(pairs: np.ndarray) -> pd.MultiIndex:
    """The index of a table with a row for each pair."""
    return pd.MultiIndex.from_arrays(list(pairs.T), names=["u", "v"])


def pairs_named_by(properties: Any) -> np.ndarray | None:
    """The pairs in the index of collected properties. None if their rows are only numbered."""
    for part in properties.values() if isinstance(properties, Mapping) else [properties]:
        if not isinstance(part, pd.Series | pd.DataFrame) or part.index.equals(pd.RangeIndex(len(part))):
            continue
        pairs = _pairs_in(part.index)
        if pairs is None:
            raise InputError("The index of properties must be of pairs of ids (u, v). Or else, pass u and v.")
        return pairs
    return None


def read_edge_edit(properties: Any, pairs: np.ndarray) -> pd.DataFrame:
    """New values for some distinct pairs, from collected properties. One value stands for all."""
    if isinstance(properties, Mapping):
        properties = {name: _in_order(values, pairs) for name, values in properties.items()}
    else:
        properties = _in_order(properties, pairs)
    return read_edit(properties, pd.RangeIndex(len(pairs)))


def _pairs_in(index: pd.Index) -> np.ndarray | None:
    if not isinstance(index, pd.MultiIndex) or index.nlevels != 2:
        return None
    ends = [index.get_level_values(level) for level in range(2)]
    return read_pairs(*ends) if all(end.dtype.kind in "iu" for end in ends) else None


def _in_order(values: Any, pairs: np.ndarray) -> Any:
    """A column or a table with a row for each pair. It is matched by its index, if that is of pairs."""
    is_labelled = isinstance(values, pd.Series | pd.DataFrame)
    named = _pairs_in(values.index) if is_labelled else None
    if named is not None:
        index = pair_index(named)
        if not index.is_unique:
            u, v = index[index.duplicated()][0]
            raise InputError(f"properties has several rows for the edge between the ids {u} and {v}.")
        rows = index.get_indexer(pair_index(pairs))
        if np.any(rows < 0):
            u, v = pairs[rows.argmin()]
            raise InputError(f"properties has no row for the edge between the ids {u} and {v}.")
        values = values.iloc[rows]
    if pd.api.types.is_list_like(values) and hasattr(values, "__len__") and len(values) != len(pairs):
        raise InputError(f"properties has {len(values):,} rows, but there are {len(pairs):,} edges.")
    return values.reset_index(drop=True) if is_labelled else values
