"""The properties of edges. Only the edges that have a value are listed, so a new edge costs nothing."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._state.pairs import number_pairs
from graphmanifold._state.properties import Part, combine, nullable
from graphmanifold._state.vertices import property_records


class EdgeValues(NamedTuple):
    """Property values for some edges."""

    pairs: np.ndarray
    """The ids (u, v) at the ends of each edge, with u < v."""
    frame: pd.DataFrame
    """One row for each pair."""
    kind: Literal["new", "some", "whole", "drop"] = "whole"
    """As in `Part`."""


def edge_table(parts: Sequence[EdgeValues]) -> EdgeValues | None:
    """What some parts lead to, oldest first, in the one form that a snapshot holds.

    The pairs are sorted, and each has a value. Every type can be missing, since an edge that is drawn later has no
    value. None stands for a graph with no property of edges.
    """
    pairs, numbers = number_pairs([part.pairs for part in parts])
    numbered = [
        Part(own, _with_nullable_types(part.frame), part.kind) for own, part in zip(numbers, parts, strict=True)
    ]
    frame = combine(numbered, np.arange(len(pairs)), pd.RangeIndex(len(pairs)))
    if not len(frame.columns):
        return None
    return take_edges(EdgeValues(pairs, frame), frame.notna().to_numpy(bool).any(axis=1))


def take_edges(table: EdgeValues, mask: np.ndarray) -> EdgeValues:
    """Some of the edges, with all the properties."""
    return EdgeValues(table.pairs[mask], table.frame[mask].reset_index(drop=True))


def values_at(table: EdgeValues | None, pairs: np.ndarray) -> pd.DataFrame:
    """A new frame with one row for each of some sorted pairs."""
    rows = pd.RangeIndex(len(pairs))
    if table is None:
        return pd.DataFrame(index=rows)
    _, (wanted, listed) = number_pairs([pairs, table.pairs])
    return combine([Part(listed, table.frame, "whole")], wanted, rows)


def edge_records(values: EdgeValues | None) -> Iterator[tuple[int, int, dict[Any, Any]]]:
    """The two ends of each edge, and a dict of its values."""
    if values is not None:
        for (u, v), record in zip(values.pairs.tolist(), property_records(values.frame), strict=True):
            yield u, v, record


def _with_nullable_types(frame: pd.DataFrame) -> pd.DataFrame:
    types = {name: nullable(dtype) for name, dtype in frame.dtypes.items() if nullable(dtype) != dtype}
    return frame.astype(types) if types else frame
