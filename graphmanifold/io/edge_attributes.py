"""The lengths, weights and properties of edges as the attributes of another library's edges, and back."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._runtime.warn import warn
from graphmanifold._state import EdgeValues, Snapshot
from graphmanifold._state.edge_properties import edge_table, values_at
from graphmanifold._state.pairs import as_pairs, number_pairs
from graphmanifold._views.given_weights import weights_of
from graphmanifold.errors import GraphWarning
from graphmanifold.io.attributes import Attribute, Columns, EdgeSchema, python_values, restore_columns


class ExportedEdges(NamedTuple):
    """The rows u < v of each edge, its length, its default weight, and its properties by key."""

    u: np.ndarray
    v: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    properties: dict[str, pd.Series]
    schema: EdgeSchema


def exported_edges(graph: Snapshot, legal_name: Callable[[str], str] = str) -> ExportedEdges:
    """The edges as every export has them. `legal_name` turns a name into one that the other library allows."""
    u, v, lengths = graph.arcs.edges()
    weights = weights_of(graph).tocoo()
    properties = values_at(graph.edge_properties, as_pairs(graph.ids[u], graph.ids[v]))
    columns = Columns(properties, legal_name)
    described = columns.add_properties()
    schema = EdgeSchema(described, columns.unused_key("length"), columns.unused_key("weight"), graph.weight_property)
    return ExportedEdges(u, v, lengths, weights.data[weights.row < weights.col], columns.by_key, schema)


def imported_edges(
    pairs: np.ndarray, lengths: np.ndarray, attributes: Mapping[Any, Attribute], schema: EdgeSchema | None
) -> EdgeValues | None:
    """The properties of the edges between some rows. A pair that comes more than once has those of its shortest."""
    frame = restore_columns(attributes, [] if schema is None else schema.properties, len(pairs))
    if not len(frame.columns):
        return None
    distinct, (numbers,) = number_pairs([as_pairs(*pairs.T)])
    order = np.lexsort((frame.isna().to_numpy().sum(axis=1), lengths, numbers))  # of equal ones, the fullest is first
    shortest = order[np.searchsorted(numbers[order], np.arange(len(distinct)))]
    _warn_of_lost_values(frame, shortest[numbers])
    return edge_table([EdgeValues(distinct, frame.iloc[shortest].reset_index(drop=True))])


def _warn_of_lost_values(frame: pd.DataFrame, kept: np.ndarray) -> None:
    """`kept` gives, for each row of the frame, the one that stands for its pair."""
    repeats = np.flatnonzero(kept != np.arange(len(kept)))
    lost = []
    for name, column in frame.items():
        values = zip(python_values(column.iloc[repeats]), python_values(column.iloc[kept[repeats]]), strict=True)
        if any(own is not None and repr(own) != repr(other) for own, other in values):
            lost.append(name)
    if lost:
        warn(
            f"Parallel edges, or the two arcs of a pair, differ in {', '.join(map(repr, lost))}. Each pair keeps the "
            "values of its shortest. To keep others, merge the edges first.",
            GraphWarning,
        )
