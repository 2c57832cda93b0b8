"""A graph as two tables: a `Point` node for each vertex, and a `NEIGHBOR` relationship for each arc.

After any change, each column has the type and the values that it would have if the graph were loaded anew.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._state import Delta, Snapshot, Vertices
from graphmanifold.errors import StoreError
from graphmanifold.stores.cypher.columns import (
    MIXED,
    column_names,
    declared,
    has_inferred_type,
    read_expression,
    to_arrow,
    type_of,
)
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.syntax import quoted

MAX_COORDINATES = 128
"""Dense points of up to so many columns are shown, as `coordinates`. Wider ones would dwarf the graph."""
LABELS = object()
"""The key of the labels among the keys of the properties."""


class Column(NamedTuple):
    """The labels or a property: the name and type in Ladybug, and the dtype in pandas."""

    name: str
    type: str
    dtype: Any


class _Field(NamedTuple):
    """Values to write to one column of `Point`."""

    name: str
    type: str
    array: Any


class Tables:
    """Writes the two tables. The caller holds the transaction, and puts `columns` back if that fails."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        points: Any = snapshot.vertices.points
        is_dense = isinstance(points, np.ndarray) and not snapshot.is_precomputed
        self.engine = engine
        self.columns = columns_of(snapshot.vertices)
        self.has_coordinates = is_dense and points.shape[1] <= MAX_COORDINATES

    def create(self, snapshot: Snapshot) -> None:
        """Make the tables, and load a whole graph."""
        fields = self._fields(snapshot.vertices)
        schema = ", ".join(f"{quoted(field.name)} {declared(field.type)}" for field in fields)
        self.engine.run(f"CREATE NODE TABLE Point({schema}, PRIMARY KEY(id))")
        expressions = _expressions(fields)
        needs_conversion = not all(expression.isidentifier() for expression in expressions)
        source = f"(LOAD FROM $rows RETURN {', '.join(expressions)})" if needs_conversion else "$rows"
        self.engine.load(f"COPY Point FROM {source}", [field.array for field in fields])
        self.create_arcs(snapshot)

    def create_arcs(self, snapshot: Snapshot) -> None:
        """Make the table `NEIGHBOR`, and load all arcs."""
        ids = snapshot.vertices.ids
        arcs = snapshot.arcs
        self.engine.run("CREATE REL TABLE NEIGHBOR(FROM Point TO Point, length DOUBLE)")
        self.engine.load("COPY NEIGHBOR FROM $rows", [ids[arcs.sources], ids[arcs.targets], arcs.lengths])

    def adopt(self) -> None:
        """Take up the tables that an earlier run wrote. A column of another type is rewritten by the next change."""
        found = dict(self.engine.run("CALL table_info('Point') RETURN name, type"))
        for key, column in self.columns.items():
            if column.name not in found:
                raise StoreError(
                    f"The table Point has lost its column {column.name!r}. Leave the graph's tables to the graph."
                )
            if found[column.name] != declared(column.type):
                self.columns[key] = Column(column.name, found[column.name], dtype=None)

    def apply(self, deltas: Sequence[Delta], read_result: Callable[[], Snapshot]) -> None:
        """Write the deltas of one commit.

        `read_result` gives the graph after them. That takes a pass over all vertices, so it is called only if a type
        may have changed, or if there are both inserts and edits.
        """
        added = [delta.added for delta in deltas if delta.added is not None]
        edits = [delta.edit for delta in deltas if delta.edit is not None]
        if (added and edits) or not all(map(self._keeps_types, deltas)):
            self._write_from_result(added, edits, read_result().vertices)
        else:
            for vertices in added:
                self.add_vertices(vertices)
            for edit in edits:
                for key, values in edit.frame.items():
                    self.set_values(key, edit.ids, values)
        for delta in deltas:
            new_ids = np.empty(0, np.int64) if delta.added is None else delta.added.ids
            self.remove_arcs(np.setdiff1d(delta.rewired, new_ids))
            self.remove_vertices(delta.removed)
            self.add_arcs(np.repeat(delta.rewired, delta.sizes), delta.targets, delta.lengths)

    def add_vertices(self, vertices: Vertices) -> None:
        """Add vertices whose values fit the columns."""
        fields = self._fields(vertices)
        expressions = _expressions(fields)
        pairs = ", ".join(f"{quoted(field.name)}: {value}" for field, value in zip(fields, expressions, strict=True))
        self.engine.load(f"LOAD FROM $rows CREATE (:Point {{{pairs}}})", [field.array for field in fields])

    def remove_vertices(self, ids: np.ndarray) -> None:
        """Remove vertices, with all relationships at them."""
        self.engine.run_for_each("MATCH (a:Point {id: $id}) DETACH DELETE a", ids)

    def add_arcs(self, sources: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> None:
        """Add arcs between ids."""
        # One MATCH of both ends would pair all points with all.
        created = self.engine.load(
            "LOAD FROM $rows MATCH (a:Point {id: c0}) WITH a, c1, c2 MATCH (b:Point {id: c1}) "
            "CREATE (a)-[:NEIGHBOR {length: c2}]->(b) RETURN count(*)",
            [sources, targets, lengths],
        )
        if len(targets) and created != [[len(targets)]]:  # an arc to a missing point is skipped in silence
            raise StoreError("The table Point lacks some of the graph's vertices. Delete them with graph.delete only.")

    def remove_arcs(self, sources: np.ndarray) -> None:
        """Remove the arcs that leave some ids."""
        self.engine.run_for_each("MATCH (:Point {id: $id})-[r:NEIGHBOR]->(:Point) DELETE r", sources)

    def set_values(self, key: Any, ids: np.ndarray, values: pd.Series) -> None:
        """Set a property, or the labels, to values that fit its column."""
        self._set(ids, self._field(key, values))

    def set_coordinates(self, ids: np.ndarray, points: np.ndarray) -> None:
        """Set the coordinates of some vertices."""
        self._set(ids, _coordinates_field(points))

    def define(self, key: Any, column: Column) -> None:
        """Give a property a new or changed column, whose values must then all be set."""
        old = self.columns.get(key)
        if old is None or declared(old.type) != declared(column.type):
            if old is not None:
                self.engine.run(f"ALTER TABLE Point DROP {quoted(old.name)}")
            self.engine.run(f"ALTER TABLE Point ADD {quoted(column.name)} {declared(column.type)}")
        self.columns = self.columns | {key: column}  # a new dict, since the caller may go back to the old one

    def _keeps_types(self, delta: Delta) -> bool:
        """Whether a delta is sure to leave the type of each column as it is."""
        if any(column.dtype is None for column in self.columns.values()):
            return False
        if len(delta.removed) and any(map(_can_narrow, self.columns.values())):
            return False
        written = [] if delta.added is None else list(labels_and_properties(delta.added))
        if delta.edit is not None:
            edited = [self.columns[key] for key in delta.edit.frame.columns if key in self.columns]
            if delta.edit.kind == "whole" or any(map(_can_narrow, edited)):
                return False
            written += delta.edit.frame.items()
        return all(key in self.columns and _fits(values, self.columns[key]) for key, values in written)

    def _write_from_result(self, added: Sequence[Vertices], edits: Sequence[Any], result: Vertices) -> None:
        """Write new vertices and edits with their final values, and rewrite each column whose type has changed.

        Once a column has been dropped, Ladybug 0.22 crashes or garbles values when a row is set in the transaction
        that created it. So only older rows are set, and new ones are created afterwards.
        """
        new_ids = np.concatenate([np.empty(0, np.int64), *(vertices.ids for vertices in added)])
        is_new = np.isin(result.ids, new_ids)
        wanted = columns_of(result)
        rows_to_set = {}
        for key, column in wanted.items():
            if _needs_rewrite(self.columns.get(key), column):
                rows_to_set[key] = ~is_new
            else:
                edited_ids = [edit.ids for edit in edits if key in set(edit.frame.columns)]
                rows_to_set[key] = ~is_new & np.isin(result.ids, np.concatenate([new_ids[:0], *edited_ids]))
            self.define(key, column)
        for key, values in labels_and_properties(result):
            rows = np.flatnonzero(rows_to_set[key])
            self.set_values(key, result.ids[rows], values.iloc[rows])
        # Vertices that came and went within the commit are made bare, since the deltas' arcs still name them.
        self.engine.load("LOAD FROM $rows CREATE (:Point {id: c0})", [np.setdiff1d(new_ids, result.ids)])
        self.add_vertices(result.take(np.flatnonzero(is_new), square=False))

    def _set(self, ids: np.ndarray, field: _Field) -> None:
        assignment = f"a.{quoted(field.name)} = {read_expression('c1', field.type)}"
        self.engine.load(f"LOAD FROM $rows MATCH (a:Point {{id: c0}}) SET {assignment}", [ids, field.array])

    def _field(self, key: Any, values: pd.Series) -> _Field:
        column = self.columns[key]
        return _Field(column.name, column.type, to_arrow(values, column.type))

    def _fields(self, vertices: Vertices) -> list[_Field]:
        fields = [_Field("id", "INT64", vertices.ids)]
        if self.has_coordinates:
            fields.append(_coordinates_field(vertices.points))
        return fields + [self._field(key, values) for key, values in labels_and_properties(vertices)]


def labels_and_properties(vertices: Vertices) -> Iterator[tuple[Any, pd.Series]]:
    """Yield the key and the values of each column."""
    labels = vertices.properties.index.to_flat_index()
    yield LABELS, pd.Series(labels, dtype=labels.dtype)
    yield from vertices.properties.items()


def columns_of(vertices: Vertices) -> dict[Any, Column]:
    """Return the columns that a fresh load of some vertices has, by key."""
    names = ["row_label", *column_names(vertices.properties.columns)]
    return {
        key: Column(name, type_of(values), values.dtype)
        for name, (key, values) in zip(names, labels_and_properties(vertices), strict=True)
    }


def _expressions(fields: Sequence[_Field]) -> list[str]:
    """Return the expression that reads each field from the columns of `Engine.load`."""
    return [read_expression(f"c{position}", field.type) for position, field in enumerate(fields)]


def _coordinates_field(points: Any) -> _Field:
    import pyarrow

    if sparse.issparse(points):  # sparse rows can be inserted into a dense graph
        points = points.toarray()
    points = np.asarray(points, np.float64)
    offsets = np.arange(len(points) + 1) * points.shape[1]
    return _Field("coordinates", "DOUBLE[]", pyarrow.ListArray.from_arrays(offsets, points.ravel()))


def _can_narrow(column: Column) -> bool:
    """Whether the loss of a value can change a column's type, as when the only text among numbers is deleted."""
    return column.type != "STRING" and has_inferred_type(column.dtype)


def _fits(values: pd.Series, column: Column) -> bool:
    """Whether more values are sure to leave a column's type, and its other values, as they are."""
    if column.type == MIXED and column.dtype == object:
        return True
    own_type = type_of(values)
    if pd.api.types.is_numeric_dtype(values.dtype) and pd.api.types.is_numeric_dtype(column.dtype):
        if own_type == "INT64" and column.type == "DOUBLE":
            return True
        if own_type in ("BOOL", "INT64", "DOUBLE"):
            return own_type == column.type
    return own_type == column.type and (own_type == "STRING" or values.dtype == column.dtype)


def _needs_rewrite(old: Column | None, new: Column) -> bool:
    """Whether the values in Ladybug are out of date. The text of a value can change with its dtype."""
    if old is None or old.type != new.type:
        return True
    return new.type == MIXED and old.dtype != new.dtype
