"""A graph as two tables: a `Point` node for each vertex, and a `NEIGHBOR` relationship for each arc.

After any change, each column has the type and the values that it would have if the graph were loaded anew. Only the net
effect of the deltas is written. A vertex that moves or is edited stays the same node, with the user's relationships.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.difference import positions_in
from graphmanifold._state import Delta, Moved, Snapshot, Vertices
from graphmanifold._state.properties import Part, combine
from graphmanifold.errors import StoreError
from graphmanifold.stores.cypher.arcs import ArcTable
from graphmanifold.stores.cypher.columns import declared, read_expression, to_arrow
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.schema import (
    LABELS,
    Column,
    columns_of,
    fits,
    keeps_type,
    labels_and_properties,
    needs_rewrite,
    shown_width,
)
from graphmanifold.stores.cypher.syntax import quoted

_NO_IDS = np.empty(0, np.int64)

Schema = tuple[dict[Any, Column], dict[Any, Column]]
"""The columns of `Point`, and those of `NEIGHBOR`."""


class _Field(NamedTuple):
    """Values to write to one column of `Point`."""

    name: str
    type: str
    array: Any


class Tables:
    """Writes the two tables. The caller holds the transaction, and calls `go_back_to` if that fails."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        self.engine = engine
        self.columns = columns_of(snapshot.vertices)
        self._has_coordinates = shown_width(snapshot) > 0
        self._arcs = ArcTable(engine, snapshot)

    @property
    def schema(self) -> Schema:
        """The columns now. A change replaces these dicts, and never alters them."""
        return self.columns, self._arcs.columns

    def go_back_to(self, schema: Schema) -> None:
        """Follow the rollback of a transaction, before which the tables had some schema."""
        self.columns, self._arcs.columns = schema
        if self._arcs.columns:
            self._arcs.values = None

    def create(self, snapshot: Snapshot) -> None:
        """Make the tables, and load a whole graph."""
        fields = self._fields(snapshot.vertices)
        schema = ", ".join(f"{quoted(field.name)} {declared(field.type)}" for field in fields)
        self.engine.run(f"CREATE NODE TABLE Point({schema}, PRIMARY KEY(id))")
        expressions = _expressions(fields)
        needs_conversion = not all(expression.isidentifier() for expression in expressions)
        source = f"(LOAD FROM $rows RETURN {', '.join(expressions)})" if needs_conversion else "$rows"
        self.engine.load(f"COPY Point FROM {source}", [field.array for field in fields])
        self._arcs.create(snapshot)

    def adopt(self) -> None:
        """Take up the tables that an earlier run wrote. A column of another type is rewritten by the next change."""
        for table, columns in zip(("Point", "NEIGHBOR"), self.schema, strict=True):
            found = dict(self.engine.run(f"CALL table_info('{table}') RETURN name, type"))
            for key, column in columns.items():
                if column.name not in found:
                    raise StoreError(
                        f"The table {table} has lost its column {column.name!r}. Leave the graph's tables to the graph."
                    )
                if found[column.name] != declared(column.type):
                    columns[key] = Column(column.name, found[column.name], dtype=None)

    def keeps_types(self, deltas: Sequence[Delta]) -> bool:
        """Whether some deltas are sure to leave each column, and its type, as it is."""
        if any(column.dtype is None for columns in self.schema for column in columns.values()):
            return False
        return all(self._keeps_types(delta) and self._arcs.keeps_types(delta) for delta in deltas)

    def only_gains_columns(self, result: Snapshot) -> bool:
        """Whether each column of `Point` is still there in a snapshot, in its place and with its type."""
        old = [(key, column.name, column.type) for key, column in self.columns.items()]
        new = [(key, column.name, column.type) for key, column in columns_of(result.vertices).items()]
        return new[: len(old)] == old

    def apply(self, deltas: Sequence[Delta], result: Snapshot | None) -> None:
        """Write some deltas. `result` is the graph after them. It costs a pass, and may be None if `keeps_types`.

        Once a column has been dropped, Ladybug 0.22 crashes or garbles values when a row is set in the transaction
        that created it. So only older rows are set, and new ones are created afterwards, with their final values.
        """
        new_ids = np.concatenate([_NO_IDS, *(delta.added.ids for delta in deltas if delta.added is not None)])
        gone_ids = np.concatenate([delta.removed for delta in deltas])
        reloads_arcs = result is not None and self._arcs.must_be_reloaded(deltas, result)
        if reloads_arcs:
            self._arcs.drop()
        else:
            self._arcs.edit(deltas, result)
        self._move(deltas, new_ids)
        if result is None:
            self._write_from_deltas(deltas, new_ids, gone_ids)
        else:
            self._write_from_result(deltas, new_ids, result.vertices)
        if not reloads_arcs:
            self._arcs.remove(np.setdiff1d(np.concatenate([delta.rewired for delta in deltas]), new_ids))
        self.engine.run_for_each("MATCH (a:Point {id: $id}) DETACH DELETE a", np.setdiff1d(gone_ids, new_ids))
        if result is not None and reloads_arcs:
            self._arcs.create(result)
        else:
            self._arcs.add(*_last_arcs(deltas, gone_ids))

    def _keeps_types(self, delta: Delta) -> bool:
        added = () if delta.added is None else labels_and_properties(delta.added)
        if delta.dropped or not all(key in self.columns and fits(values, self.columns[key]) for key, values in added):
            return False
        return keeps_type(self.columns, loses_rows=len(delta.removed) > 0, edit=delta.edit)

    def _move(self, deltas: Sequence[Delta], new_ids: np.ndarray) -> None:
        """Set the coordinates of the older vertices that move."""
        for moved in self._moves(deltas):
            rows = np.flatnonzero(~np.isin(moved.ids, new_ids))
            self._set(moved.ids[rows], _coordinates_field(moved.points[rows]))

    def _moves(self, deltas: Sequence[Delta]) -> list[Moved]:
        return [delta.moved for delta in deltas if delta.moved is not None and self._has_coordinates]

    def _write_from_deltas(self, deltas: Sequence[Delta], new_ids: np.ndarray, gone_ids: np.ndarray) -> None:
        """Write the edits and the new vertices, whose values all fit the columns."""
        edits = [delta.edit for delta in deltas if delta.edit is not None]
        for edit in edits:
            rows = np.flatnonzero(~np.isin(edit.ids, new_ids))
            for key, values in edit.frame.items():
                self._set(edit.ids[rows], self._field(key, values.iloc[rows]))
        edits_of_new = [edit for edit in edits if np.isin(edit.ids, new_ids).any()]
        moves_of_new = [moved for moved in self._moves(deltas) if np.isin(moved.ids, new_ids).any()]
        for added in (delta.added for delta in deltas if delta.added is not None):
            vertices = _after_moves(self._after_edits(added, edits_of_new), moves_of_new)
            is_gone = np.isin(vertices.ids, gone_ids)
            self._add(vertices.take(np.flatnonzero(~is_gone), square=False) if is_gone.any() else vertices)

    def _after_edits(self, new: Vertices, edits: Sequence[Part]) -> Vertices:
        """Return new vertices with their final properties, which start from the types that the graph's own have."""
        if not edits:
            return new
        columns = {key: column for key, column in self.columns.items() if key is not LABELS}
        empty = pd.DataFrame(dict(enumerate(pd.Series(dtype=column.dtype) for column in columns.values())))
        typed = Part(_NO_IDS, empty.set_axis(pd.Index(list(columns), tupleize_cols=False), axis=1), "new")
        parts = [typed, Part(new.ids, new.properties, "new"), *edits]
        return replace(new, properties=combine(parts, new.ids, new.properties.index))

    def _write_from_result(self, deltas: Sequence[Delta], new_ids: np.ndarray, result: Vertices) -> None:
        """Write new vertices and edits with their final values, and rewrite each column whose type has changed."""
        edits = [delta.edit for delta in deltas if delta.edit is not None]
        is_new = np.isin(result.ids, new_ids)
        wanted = columns_of(result)
        self._drop_columns({key for delta in deltas for key in delta.dropped}, wanted)
        rows_to_set = {}
        for key, column in wanted.items():
            if needs_rewrite(self.columns.get(key), column):
                rows_to_set[key] = ~is_new
            else:
                edited_ids = [edit.ids for edit in edits if key in set(edit.frame.columns)]
                rows_to_set[key] = ~is_new & np.isin(result.ids, np.concatenate([_NO_IDS, *edited_ids]))
            if key not in self.columns:
                self.engine.run(f"ALTER TABLE Point ADD {quoted(column.name)} {declared(column.type)}")
        self.columns = wanted
        for key, values in labels_and_properties(result):
            rows = np.flatnonzero(rows_to_set[key])
            self._set(result.ids[rows], self._field(key, values.iloc[rows]))
        self._add(result.take(np.flatnonzero(is_new), square=False))

    def _drop_columns(self, dropped: set[Any], wanted: dict[Any, Column]) -> None:
        """Drop the columns of some properties, and those that are wanted under another name or with another type."""
        kept = {}
        for key, old in self.columns.items():
            new = None if key in dropped else wanted.get(key)
            if new is not None and new.name == old.name and declared(new.type) == declared(old.type):
                kept[key] = old
            else:
                self.engine.run(f"ALTER TABLE Point DROP {quoted(old.name)}")
        self.columns = kept

    def _add(self, vertices: Vertices) -> None:
        """Add vertices whose values fit the columns."""
        fields = self._fields(vertices)
        expressions = _expressions(fields)
        pairs = ", ".join(f"{quoted(field.name)}: {value}" for field, value in zip(fields, expressions, strict=True))
        self.engine.load(f"LOAD FROM $rows CREATE (:Point {{{pairs}}})", [field.array for field in fields])

    def _set(self, ids: np.ndarray, field: _Field) -> None:
        assignment = f"a.{quoted(field.name)} = {read_expression('c1', field.type)}"
        self.engine.load(f"LOAD FROM $rows MATCH (a:Point {{id: c0}}) SET {assignment}", [ids, field.array])

    def _field(self, key: Any, values: pd.Series) -> _Field:
        column = self.columns[key]
        return _Field(column.name, column.type, to_arrow(values, column.type))

    def _fields(self, vertices: Vertices) -> list[_Field]:
        fields = [_Field("id", "INT64", vertices.ids)]
        if self._has_coordinates:
            fields.append(_coordinates_field(vertices.points))
        return fields + [self._field(key, values) for key, values in labels_and_properties(vertices)]


def _last_arcs(deltas: Sequence[Delta], gone_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sources, targets and lengths in the last list of each vertex that is rewired and stays."""
    rewired = np.concatenate([delta.rewired for delta in deltas])
    sizes = np.concatenate([delta.sizes for delta in deltas])
    targets = np.concatenate([delta.targets for delta in deltas])
    lengths = np.concatenate([delta.lengths for delta in deltas])
    _, from_the_end = np.unique(rewired[::-1], return_index=True)
    is_last = np.zeros(len(rewired), bool)
    is_last[len(rewired) - 1 - from_the_end] = True
    stands = np.repeat(is_last & ~np.isin(rewired, gone_ids), sizes)
    return np.repeat(rewired, sizes)[stands], targets[stands], lengths[stands]


def _after_moves(new: Vertices, moves: Sequence[Moved]) -> Vertices:
    """Return new vertices with their final coordinates."""
    if not moves:
        return new
    points = _dense(new.points).copy()
    for moved in moves:
        rows = positions_in(moved.ids, new.ids)
        points[rows[rows >= 0]] = _dense(moved.points)[rows >= 0]
    return replace(new, points=points)


def _expressions(fields: Sequence[_Field]) -> list[str]:
    """Return the expression that reads each field from the columns of `Engine.load`."""
    return [read_expression(f"c{position}", field.type) for position, field in enumerate(fields)]


def _coordinates_field(points: Any) -> _Field:
    import pyarrow

    points = _dense(points)
    offsets = np.arange(len(points) + 1) * points.shape[1]
    return _Field("coordinates", "DOUBLE[]", pyarrow.ListArray.from_arrays(offsets, points.ravel()))


def _dense(points: Any) -> np.ndarray:
    """Sparse rows can be inserted into a dense graph."""
    return np.asarray(points.toarray() if sparse.issparse(points) else points, np.float64)
