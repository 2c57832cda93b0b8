"""Graphs that the user already has: an edge list or a sparse matrix becomes rows and lengths."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.tables import LARGEST, listing
from graphmanifold._runtime.memory import require_memory
from graphmanifold.errors import InputError, InputTypeError


def read_ends(u: Any, v: Any, labels: pd.Index | None, n: int | None) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """The rows at the ends of each edge, and the labels of all vertices.

    Where there are labels, the ends are among them. Otherwise whole numbers are rows, and other values become labels
    in the order in which they appear.
    """
    first, second = _read_column("u", u), _read_column("v", v)
    if len(first) != len(second):
        raise InputError(f"u and v must have the same length, not {len(first):,} and {len(second):,}.")
    ends = first.append(second)
    if ends.hasnans:
        raise InputError(
            f"An end is missing from {listing('edge', np.unique(np.flatnonzero(ends.isna()) % len(first)))}."
        )
    if labels is None and ends.dtype.kind == "f" and np.all((ends == np.trunc(ends)) & (np.abs(ends) < 2**53)):
        ends = ends.astype(np.int64)  # as from a table that holds the lengths too
    if labels is None and n is None and ends.dtype.kind not in "iu" and len(ends):
        labels = ends.unique()
    if labels is None:
        n = (int(ends.max()) + 1 if len(ends) else 0) if n is None else n
        require_memory(64.0 * n, f"{n:,} vertices", "Integer ends are row numbers. Pass labels as text.")
        labels = pd.RangeIndex(max(n, 0))
    if not labels.is_unique:
        raise InputError("The ends of edges are matched to the index of the points or properties, which has repeats.")
    rows = labels.get_indexer(ends)
    if np.any(rows < 0):
        raise InputError(f"There is no vertex for {listing('end', ends[rows < 0].unique())} of the edges.")
    return rows[: len(first)], rows[len(first) :], labels


def _read_column(name: str, ends: Any) -> pd.Index:
    if isinstance(ends, str | set) or not np.iterable(ends):
        raise InputTypeError(f"{name} must be a list or an array with one end of each edge, not {ends!r:.60}.")
    column = pd.Index(list(ends) if getattr(ends, "ndim", 1) > 1 else ends, tupleize_cols=False)
    return (column.astype(object) if isinstance(column, pd.CategoricalIndex) else column).infer_objects()


def read_lengths(lengths: Any, u: np.ndarray, v: np.ndarray, labels: pd.Index) -> np.ndarray:
    """Lengths as float64. Where a pair comes more than once, in either direction, its lengths must agree."""
    values = np.asarray(lengths)
    if values.dtype.kind not in "biuf" and values.size:
        raise InputTypeError(f"lengths must be real numbers, not {values.dtype.name}.")
    if values.shape != u.shape:
        raise InputError(f"lengths must have one entry for each of {len(u):,} edges, not the shape {values.shape}.")
    values = values.astype(np.float64) + 0.0

    def refuse(is_bad: np.ndarray, fault: str) -> None:
        if is_bad.any():
            edge = int(is_bad.argmax())
            ends = listing("end", labels[[u[edge], v[edge]]])
            raise InputError(f"The edge with the {ends} has the length {values[edge]:g}, {fault}.")

    refuse(~((values >= 0) & (values <= LARGEST)), f"but a length must be a number from 0 to {LARGEST:g}")
    pairs, distinct = pd.factorize(np.minimum(u, v).astype(np.int64) << 32 | np.maximum(u, v))
    longest = np.zeros(len(distinct))
    np.maximum.at(longest, pairs, values)
    refuse(longest[pairs] - values > 1e-5 * longest[pairs] + 1e-7 * values.max(initial=0), "and also a longer one")
    return longest[pairs]
