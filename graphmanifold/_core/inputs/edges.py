"""The columns of an edge list become the rows at the ends of each edge, and its length."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.frames import read_column
from graphmanifold._core.inputs.tables import EXACT_INTEGERS, LARGEST, listing
from graphmanifold.errors import InputError, InputTypeError

_LARGEST_ID = np.iinfo(np.int64).max


class Ends(NamedTuple):
    """The rows at the two ends of each edge or arc, and the label of every row."""

    u: np.ndarray
    v: np.ndarray
    labels: pd.Index

    def name(self, edge: int) -> str:
        """The ends of one edge, for a message."""
        return listing("end", self.labels[[self.u[edge], self.v[edge]]])


def read_ends(u: Any, v: Any) -> pd.Index:
    """The first ends of all edges, followed by the second ends. Whole numbers of any dtype become integers."""
    first = _read_end_column("u", u)
    second = _read_end_column("v", v)
    if len(first) != len(second):
        raise InputError(f"u and v must have the same length, not {len(first):,} and {len(second):,}.")
    is_missing = first.isna() | second.isna()
    if is_missing.any():
        raise InputError(f"An end is missing from {listing('edge', np.flatnonzero(is_missing))}.")
    if first.dtype != second.dtype:  # a common numeric dtype might round large integers
        return first.astype(object).append(second.astype(object)).infer_objects()
    return first.append(second)


def are_integers(ends: pd.Index) -> bool:
    """Whether the ends are all integers, however large."""
    return ends.inferred_type in ("integer", "empty")


def match_ends(ends: pd.Index, labels: pd.Index) -> Ends:
    """The ends as rows of vertices whose labels are known."""
    if not labels.is_unique:
        raise InputError("The ends of edges are matched to the index of the points or properties, which has repeats.")
    rows = labels.get_indexer(ends)
    if np.any(rows < 0):
        raise InputError(
            f"There is no vertex for {listing('end', ends[rows < 0].unique())} of the edges. With points, properties "
            "or n_vertices, an end is a label from the index of a DataFrame, or else a row number from 0."
        )
    return _split(rows, labels)


def number_by_appearance(ends: pd.Index) -> Ends:
    """The distinct ends as labels, in the order in which they appear."""
    return match_ends(ends, ends.unique())


def number_by_rank(ends: pd.Index) -> Ends:
    """The distinct integer ends, in rising order, as the labels, which are then fit to be ids.

    Time and memory follow the number of edges, however large the integers are.
    """
    out_of_range = ends[(ends < 0) | (ends > _LARGEST_ID)]
    if len(out_of_range):
        raise InputError(
            f"Integer ends become the ids, which run from 0 to 2**63 − 1, so there is no vertex for "
            f"{listing('end', out_of_range.unique())}. Drop such edges, or pass all ends as text to make them labels."
        )
    values = ends.to_numpy(np.int64)
    if values.max(initial=0) < len(values):  # a table of all integers up to the largest is faster than hashing
        is_used = np.bincount(values) > 0
        ids = np.flatnonzero(is_used)
        rows = (np.cumsum(is_used) - 1)[values]
    else:
        rows, ids = pd.factorize(values, sort=True)
    return _split(rows, pd.Index(ids))


def read_lengths(lengths: Any, ends: Ends) -> np.ndarray:
    """One length for each edge, as float64."""
    values = np.asarray(read_column(lengths))
    if values.dtype == object and pd.api.types.infer_dtype(values.ravel()) == "decimal":
        values = pd.Series(values).to_numpy(float, na_value=np.nan)
    if values.dtype.kind not in "biuf" and values.size:
        raise InputTypeError(f"lengths must be real numbers, not {values.dtype.name}.")
    if values.shape != ends.u.shape:
        raise InputError(
            f"lengths must have one entry for each of {len(ends.u):,} edges, not the shape {values.shape}."
        )
    values = values.astype(np.float64) + 0.0  # adding zero turns −0.0 into 0.0
    is_valid = (values >= 0) & (values <= LARGEST)
    if not is_valid.all():
        edge = int(is_valid.argmin())
        raise InputError(
            f"The edge with the {ends.name(edge)} has the length {values[edge]:g}, "
            f"but a length must be a number from 0 to {LARGEST:g}."
        )
    return values


def shortest_of_repeats(lengths: np.ndarray, ends: Ends) -> np.ndarray:
    """For each edge, the least length that its pair of vertices has anywhere in the list, in either direction."""
    lower = np.minimum(ends.u, ends.v).astype(np.int64)
    higher = np.maximum(ends.u, ends.v)
    pair_of_edge, pairs = pd.factorize(lower << 32 | higher)
    shortest = np.full(len(pairs), np.inf)
    np.minimum.at(shortest, pair_of_edge, lengths)
    return shortest[pair_of_edge]


def _read_end_column(name: str, ends: Any) -> pd.Index:
    ends = read_column(ends)
    if isinstance(ends, str | set) or not np.iterable(ends):
        raise InputTypeError(f"{name} must be a list or an array with one end of each edge, not {ends!r:.60}.")
    if getattr(ends, "ndim", 1) > 1:
        ends = list(ends)
    if isinstance(ends, pd.MultiIndex):
        ends = ends.to_flat_index()
    column = pd.Index(ends, tupleize_cols=False)
    if isinstance(column, pd.CategoricalIndex):
        column = column.astype(object)
    column = column.infer_objects()
    if column.hasnans or column.dtype.kind not in "iuf":
        return column
    values = column.to_numpy()
    if column.dtype.kind == "f":  # ends are floats if they come from one array with the lengths
        is_whole = (values == np.trunc(values)) & (np.abs(values) < EXACT_INTEGERS)
        return pd.Index(values.astype(np.int64)) if is_whole.all() else column
    return pd.Index(values.astype(np.int64, copy=False)) if values.max(initial=0) <= _LARGEST_ID else column


def _split(rows: np.ndarray, labels: pd.Index) -> Ends:
    u, v = np.split(rows, 2)
    return Ends(u, v, labels)
