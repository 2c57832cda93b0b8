"""From labels to ids, without a pass over the graph.

Labels sit in a few hash tables whose sizes fall geometrically, which is the logarithmic method of Bentley and Saxe
(1980). An id never changes its label, so a delete needs no work: the ids that a table gives are checked against the
living ones, and the others are left out when tables are merged.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.ids import are_among
from graphmanifold._runtime.fork import cached_property

_SIZE_RATIO = 8
"""A table is merged with the one before it unless that is so many times as large. A million labels are in at most 7."""

_EXACT_IN_FLOAT = 2**53
"""From here on, a float64 cannot tell all integers apart."""


class LabelTable:
    """The labels of some ids. They are hashed when the first is looked up."""

    def __init__(self, ids: np.ndarray, labels: pd.Index) -> None:
        self.ids = ids
        self.labels = labels

    def matches(self, wanted: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Each match, as a position in `wanted` and an id. A label may have several."""
        distinct, offsets, ids = self._groups
        groups = _positions(distinct, wanted)
        found = np.flatnonzero(groups >= 0)
        groups = groups[found]
        if offsets is None:
            return found, ids[groups]
        sizes = offsets[groups + 1] - offsets[groups]
        places = np.arange(sizes.sum()) + np.repeat(offsets[groups + 1] - np.cumsum(sizes), sizes)
        return np.repeat(found, sizes), ids[places]

    @cached_property
    def _groups(self) -> tuple[pd.Index, np.ndarray | None, np.ndarray]:
        """The distinct labels; where the ids of each start, or None if each has one; and the ids."""
        labels = plain_index(self.labels)
        if labels.is_unique:
            return labels, None, self.ids
        groups, distinct = labels.factorize(use_na_sentinel=False)
        offsets = np.concatenate([[0], np.cumsum(np.bincount(groups))])
        return plain_index(distinct), offsets, self.ids[np.argsort(groups, kind="stable")]


class LabelIndex(NamedTuple):
    """The labels of all living vertices, and of some deleted ones."""

    tables: tuple[LabelTable, ...]
    unmerged: tuple[LabelTable, ...] = ()
    """Those of the inserts since the last look-up."""

    def merged(self, living: np.ndarray) -> Self:
        """The same labels, in few tables."""
        if not self.unmerged:
            return self
        tables = list(self.tables)
        small = list(self.unmerged)
        size = sum(len(table.ids) for table in small)
        while tables and len(tables[-1].ids) < _SIZE_RATIO * size:
            small.insert(0, tables.pop())
            size += len(small[0].ids)
        ids = np.concatenate([table.ids for table in small])
        labels = joined_labels([table.labels for table in small])
        is_alive = are_among(living, ids)
        return type(self)((*tables, LabelTable(ids[is_alive], labels[is_alive])))

    def look_up(self, wanted: pd.Index, living: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each label, the number of living vertices that have it, and the id of one of them or else −1."""
        matches = [table.matches(wanted) for table in (*self.tables, *self.unmerged)]
        positions, ids = map(np.concatenate, zip(*matches, strict=True))
        is_alive = are_among(living, ids)
        found = np.full(len(wanted), -1)
        found[positions[is_alive]] = ids[is_alive]
        return np.bincount(positions[is_alive], minlength=len(wanted)), found


def joined_labels(parts: Sequence[pd.Index]) -> pd.Index:
    """The labels of several indexes in one. Integers are never rounded, and times with zones take the first zone."""
    if all(isinstance(part.dtype, pd.DatetimeTZDtype) for part in parts):
        zone = parts[0].tz
        parts = [part if part.tz is zone else part.tz_convert(zone) for part in parts]
    joined = parts[0].append(list(parts[1:]))
    if joined.dtype.kind != "f" or all(part.dtype.kind == "f" for part in parts):
        return joined
    return unrounded(joined, np.concatenate([part.to_numpy(object) for part in parts]))


def unrounded(floats: pd.Index, values: Any) -> pd.Index:
    """The index of floats that pandas has made of some numbers, or else one that keeps their integers as they are."""
    exact = pd.Index(values, dtype=object, name=floats.name)
    if exact.inferred_type == "integer":  # pandas joins signed and unsigned integers as floats
        return pd.Index(exact.tolist(), name=floats.name)
    may_be_rounded = exact.inferred_type != "floating" and (abs(floats.dropna()) >= _EXACT_IN_FLOAT).any()
    return exact if may_be_rounded else floats


def plain_index(labels: pd.Index) -> pd.Index:
    """The same labels in an index that matches them whole and by equality: not by level, category or interval."""
    labels = labels.to_flat_index()
    if isinstance(labels, pd.CategoricalIndex):
        labels = pd.Index(np.asarray(labels), tupleize_cols=False)
    return labels.astype(object) if isinstance(labels, pd.IntervalIndex) else labels


def _positions(distinct: pd.Index, wanted: pd.Index) -> np.ndarray:
    """Where each wanted label is, or −1. For another dtype, pandas' `get_indexer` would convert the whole index."""
    if wanted.dtype == distinct.dtype:
        return distinct.get_indexer(wanted)
    return np.array([_position(distinct, label) for label in wanted], np.int64)


def _position(distinct: pd.Index, label: object) -> int:
    try:
        if isinstance(label, str) and isinstance(distinct, pd.DatetimeIndex):
            label = pd.Timestamp(label, tz=distinct.tz)  # pandas would read "2024-01-01" as a range if there are hours
        position = distinct.get_loc(label)
    except (KeyError, TypeError, ValueError, OverflowError, pd.errors.InvalidIndexError):
        return -1
    return position if pd.api.types.is_integer(position) else -1  # a range of periods is no label
