"""The delta that turns the tables of one snapshot into those of another, whatever lies between the two.

In a graph that has replaced another, an id can name another vertex, so everything is compared.
"""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.difference import positions_in
from graphmanifold._state import Delta, EdgeValues, Moved, Snapshot
from graphmanifold._state.edge_properties import values_at
from graphmanifold._state.pairs import distinct_pairs
from graphmanifold._state.properties import Part
from graphmanifold.stores.cypher.columns import MIXED, to_arrow, type_of
from graphmanifold.stores.cypher.schema import LABELS, labels_and_properties, shown_width
from graphmanifold.stores.cypher.tables import Tables


def delta_between(old: Snapshot, new: Snapshot, tables: Tables) -> Delta | None:
    """Return a delta for the tables, which show `old`, or None if they have to be loaded anew."""
    if shown_width(old) != shown_width(new) or not tables.only_gains_columns(new):
        return None
    old_rows = positions_in(new.ids, old.ids)  # -1 for a new vertex
    kept = np.flatnonzero(old_rows >= 0)
    added = np.flatnonzero(old_rows < 0)
    edited = _edited_rows(old, new, old_rows[kept], kept, tables)
    if len(edited.pop(LABELS)):
        return None
    edited_rows = np.unique(np.concatenate([kept[:0], *edited.values()]))
    edited_columns = [position for position, rows in enumerate(edited.values()) if len(rows)]
    rewired = np.union1d(_rewired_rows(old, new, old_rows), added)
    arcs = new.arcs.take(rewired)
    return Delta(
        added=new.vertices.take(added, square=False) if len(added) else None,
        removed=np.delete(old.ids, old_rows[kept]),
        rewired=new.ids[rewired],
        sizes=arcs.sizes,
        targets=new.ids[arcs.targets],
        lengths=arcs.lengths,
        builder=new.builder,
        next_id=new.next_id,
        edit=Part(new.ids[edited_rows], new.vertices.properties.iloc[edited_rows, edited_columns], "some"),
        moved=_moved(old, new, old_rows[kept], kept),
        edge_edit=_edge_edit(old.edge_properties, new.edge_properties),
    )


def _edited_rows(
    old: Snapshot, new: Snapshot, old_rows: np.ndarray, rows: np.ndarray, tables: Tables
) -> dict[Any, np.ndarray]:
    """Return, for each old column, those of some rows that would show another value."""
    new_values = dict(labels_and_properties(new.vertices))
    return {
        key: rows[_changed_positions(values.iloc[old_rows], new_values[key].iloc[rows], tables.columns[key].type)]
        for key, values in labels_and_properties(old.vertices)
    }


def _moved(old: Snapshot, new: Snapshot, old_rows: np.ndarray, rows: np.ndarray) -> Moved | None:
    old_points: Any = old.vertices.points
    new_points: Any = new.vertices.points
    if not shown_width(new) or old_points is new_points:
        return None
    moved = rows[(old_points[old_rows] != new_points[rows]).any(axis=1)]
    return Moved(new.ids[moved], new_points[moved])


def _edge_edit(old: EdgeValues | None, new: EdgeValues | None) -> EdgeValues | None:
    """Return the pairs whose values differ. A column that only one side has is written whole in any case."""
    if old is None or new is None or old is new:
        return None
    pairs = distinct_pairs(old.pairs, new.pairs)
    before = dict(values_at(old, pairs).items())
    after = values_at(new, pairs)
    differs = np.zeros(len(pairs), bool)
    for key, values in after.items():
        if key in before and type_of(before[key]) == type_of(values):
            differs[_changed_positions(before[key], values, type_of(values))] = True
    return EdgeValues(pairs[differs], after[differs], "some")


def _rewired_rows(old: Snapshot, new: Snapshot, old_rows: np.ndarray) -> np.ndarray:
    """Return the rows of the vertices in both snapshots whose arcs differ in number, target or length."""
    kept = np.flatnonzero(old_rows >= 0)
    if old.arcs is new.arcs and old.vertices.ids is new.vertices.ids:
        return kept[:0]
    has_same_size = old.arcs.sizes[old_rows[kept]] == new.arcs.sizes[kept]
    candidates = kept[has_same_size]
    before = old.arcs.take(old_rows[candidates])
    after = new.arcs.take(candidates)
    differs = (before.targets != old_rows[after.targets]) | (before.lengths != after.lengths)
    return np.union1d(kept[~has_same_size], candidates[after.sources[differs]])


def _changed_positions(before: pd.Series, after: pd.Series, column_type: str) -> np.ndarray:
    """Return where two columns of one length would show different values in Ladybug."""
    import pyarrow.compute as pc

    if _are_surely_equal(before, after, column_type):
        return np.empty(0, np.int64)
    old = to_arrow(before, column_type)
    new = to_arrow(after, column_type)
    if old.equals(new):
        return np.empty(0, np.int64)
    if column_type.endswith("[]"):  # Arrow cannot compare lists one by one
        return np.flatnonzero([one != other for one, other in zip(old.to_pylist(), new.to_pylist(), strict=True)])
    is_one_missing = pc.xor(old.is_null(), new.is_null())
    return np.flatnonzero(np.asarray(pc.coalesce(pc.not_equal(old, new), is_one_missing)))


def _are_surely_equal(before: pd.Series, after: pd.Series, column_type: str) -> bool:
    """A quick test, without conversion. It leaves out mixed objects, since 1, 1.0 and True are equal but read apart."""
    is_comparable = column_type == "STRING" or before.dtype != object
    return is_comparable and column_type != MIXED and before.dtype == after.dtype and before.array.equals(after.array)
