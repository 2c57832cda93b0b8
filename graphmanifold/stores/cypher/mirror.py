"""A copy of a graph in an in-memory Ladybug database, which answers Cypher for the stores that cannot.

The copy catches up at each query, by comparing the snapshot that it shows with the current one. So it needs no log,
and a rollback is a change like any other. After a rollback an id can name another vertex, so everything is compared.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._core.difference import positions_in
from graphmanifold._state import Snapshot
from graphmanifold.stores.cypher.columns import MIXED, to_arrow
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Column, Tables, columns_of, labels_and_properties
from graphmanifold.stores.cypher.worker import run_in_worker

BULK_SPEEDUP = 16
"""A vertex that is rewired or removed takes a statement of its own, which costs about as much as loading this many."""
_MIN_REWIRED_FOR_RELOAD = 200
"""Opening a database costs about as much as this many statements."""
_MIN_GARBAGE_FOR_RELOAD = 4000
_MAX_GARBAGE_PER_VERTEX = 2
"""Ladybug does not reuse deleted rows. Reloading at a fixed ratio bounds the memory, at a constant cost per change."""


class _Copy(NamedTuple):
    """Some tables, the snapshot that they show, and how many vertices were rewritten since they were loaded."""

    tables: Tables
    snapshot: Snapshot
    garbage: int


class Mirror:
    """Answers queries about any snapshot of one graph. A forked child loads a copy of its own."""

    def __init__(self) -> None:
        self._copy: _Copy | None = None

    def query(self, snapshot: Snapshot, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
        """Answer a query that has passed `read_query`."""
        copy = self._copy
        if copy is None or copy.snapshot is not snapshot or copy.tables.engine.is_forked:
            copy = run_in_worker(lambda: self._update(snapshot))
        return run_query(copy.tables.engine, cypher, parameters)

    def _update(self, snapshot: Snapshot) -> _Copy:
        """Make the copy show a snapshot, and return it."""
        copy = self._copy
        self._copy = None  # a copy whose update fails is dropped
        if copy is not None:
            copy = _caught_up(copy, snapshot)
        if copy is None:
            copy = _Copy(load_tables(snapshot), snapshot, garbage=0)
        self._copy = copy
        return copy

    def close(self) -> None:
        """Free the copy. A later query loads a new one."""
        copy = self._copy
        self._copy = None
        if copy is not None:
            copy.tables.engine.close()


def load_tables(snapshot: Snapshot) -> Tables:
    """Load a graph into a new database in memory."""
    tables = Tables(Engine.in_memory(snapshot), snapshot)
    tables.create(snapshot)
    return tables


def is_cheaper_to_update(n_statements: int, garbage: int, n_vertices: int) -> bool:
    """Whether to write a change to a database in memory, and not load a new one."""
    is_small = n_statements <= max(n_vertices // BULK_SPEEDUP, _MIN_REWIRED_FOR_RELOAD)
    return is_small and garbage <= max(_MAX_GARBAGE_PER_VERTEX * n_vertices, _MIN_GARBAGE_FOR_RELOAD)


def _caught_up(copy: _Copy, snapshot: Snapshot) -> _Copy | None:
    """Bring a copy up to date. Close it and return None if a new load is needed, or is cheaper."""
    tables = copy.tables
    if tables.engine.is_forked:
        return None
    columns = columns_of(snapshot.vertices)
    if _only_adds_columns(tables.columns, columns):
        difference = _Difference(copy.snapshot, snapshot, tables, columns)
        garbage = copy.garbage + difference.n_statements + difference.n_values // BULK_SPEEDUP
        if is_cheaper_to_update(difference.n_statements, garbage, len(snapshot.vertices)):
            with tables.engine.transaction():
                difference.write()
            return _Copy(tables, snapshot, garbage)
    tables.engine.close()
    return None


def _only_adds_columns(old: dict[Any, Column], new: dict[Any, Column]) -> bool:
    """Whether each old column is still there, in its place and with its type."""
    old_schema = [(key, column.name, column.type) for key, column in old.items()]
    new_schema = [(key, column.name, column.type) for key, column in new.items()]
    return new_schema[: len(old_schema)] == old_schema


class _Difference:
    """What turns the tables of an old snapshot into those of a new one. Rows are those of the new one."""

    def __init__(self, old: Snapshot, new: Snapshot, tables: Tables, columns: dict[Any, Column]) -> None:
        self._new = new
        self._tables = tables
        self._columns = columns

        old_rows = positions_in(new.vertices.ids, old.vertices.ids)  # -1 for a new vertex
        kept = np.flatnonzero(old_rows >= 0)
        self._added = np.flatnonzero(old_rows < 0)
        self._removed_ids = np.delete(old.vertices.ids, old_rows[kept])
        self._rewired = _rewired_rows(old, new, old_rows)

        self._moved = kept[:0]
        old_points: Any = old.vertices.points
        new_points: Any = new.vertices.points
        if tables.has_coordinates and old_points is not new_points:
            self._moved = kept[(old_points[old_rows[kept]] != new_points[kept]).any(axis=1)]

        self._edited = dict.fromkeys(columns, kept)  # a new column is written whole
        new_values = dict(labels_and_properties(new.vertices))
        for key, old_values in labels_and_properties(old.vertices):
            before = old_values.iloc[old_rows[kept]]
            after = new_values[key].iloc[kept]
            self._edited[key] = kept[_changed_positions(before, after, columns[key].type)]

    @property
    def n_statements(self) -> int:
        """The number of vertices that are written one by one."""
        return len(self._added) + len(self._rewired) + len(self._removed_ids)

    @property
    def n_values(self) -> int:
        """The number of values that are set in bulk."""
        return len(self._moved) + sum(len(rows) for rows in self._edited.values())

    def write(self) -> None:
        """Change the tables, inside the caller's transaction."""
        tables = self._tables
        vertices = self._new.vertices
        ids = vertices.ids
        for key, column in self._columns.items():
            tables.define(key, column)
        for key, values in labels_and_properties(vertices):
            rows = self._edited[key]
            if len(rows):
                tables.set_values(key, ids[rows], values.iloc[rows])
        if len(self._moved):
            tables.set_coordinates(ids[self._moved], np.asarray(vertices.points)[self._moved])
        if len(self._added):
            tables.add_vertices(vertices.take(self._added, square=False))
        tables.remove_arcs(ids[self._rewired])
        tables.remove_vertices(self._removed_ids)
        sources = np.union1d(self._rewired, self._added)
        arcs = self._new.arcs.take(sources)
        tables.add_arcs(np.repeat(ids[sources], arcs.sizes), ids[arcs.targets], arcs.lengths)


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
