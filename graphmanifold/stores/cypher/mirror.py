"""A copy of a graph in an in-memory Ladybug database, which answers Cypher for the stores that cannot.

The copy catches up at each query, by writing the deltas that the graph has gathered for it in a `Backlog`. Where no
deltas lead from the copy to the graph, as after a rollback or a reload, a comparison of the two snapshots makes one.
The copy is only a cache: whenever it is in doubt it is dropped, and the next query loads a new one.
"""

from typing import Any, NamedTuple, Self

import pandas as pd

from graphmanifold._state import Delta, Snapshot, Version
from graphmanifold.stores.cypher.difference import delta_between
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Tables
from graphmanifold.stores.cypher.worker import run_in_worker

_BULK_SPEEDUP = 16
"""A vertex that is rewired or removed takes a statement of its own, which costs about as much as loading this many."""
_MIN_REWIRED_FOR_RELOAD = 200
"""Opening a database costs about as much as this many statements."""
_MIN_GARBAGE_FOR_RELOAD = 4000
_MAX_GARBAGE_PER_VERTEX = 2
"""Ladybug does not reuse deleted rows. Reloading at a fixed ratio bounds the memory, at a constant cost per change."""


class Backlog(NamedTuple):
    """The deltas since the version that a copy shows, and what it costs to write them."""

    start: Version
    deltas: tuple[Delta, ...] = ()
    n_statements: int = 0
    """The number of vertices that are written one by one."""
    garbage: int = 0
    """The same, and as many as the values that are set in bulk are worth."""

    def after(self, delta: Delta) -> Self | None:
        """The backlog with one more delta, or None once a new load would be cheaper."""
        n_statements = len(delta.rewired) + len(delta.removed) + 1
        n_values = sum(edit.frame.size for edit in (delta.edit, delta.edge_edit) if edit is not None)
        if delta.moved is not None:
            n_values += len(delta.moved.ids)
        longer = self._replace(
            deltas=(*self.deltas, delta),
            n_statements=self.n_statements + n_statements,
            garbage=self.garbage + n_statements + n_values // _BULK_SPEEDUP,
        )
        n_vertices = len(self.start.ids)
        is_small = longer.n_statements <= max(n_vertices // _BULK_SPEEDUP, _MIN_REWIRED_FOR_RELOAD)
        return longer if is_small and longer.garbage <= _room_for_garbage(n_vertices) else None


class _Copy(NamedTuple):
    """Some tables, the version that they show, and how much more garbage they may gather."""

    tables: Tables
    version: Version
    room: int


class Mirror:
    """Answers queries about any version of one graph. A forked child loads a copy of its own."""

    def __init__(self) -> None:
        self._copy: _Copy | None = None

    def show(self, version: Version, backlog: Backlog | None) -> None:
        """Make the copy show a version. The backlog, if there is one, leads to that version."""
        copy = self._copy
        if copy is None or copy.version is not version or copy.tables.engine.is_forked:
            run_in_worker(lambda: self._update(version, backlog))

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
        """Answer a query that has passed `read_query`, after `show`."""
        assert self._copy is not None
        return run_query(self._copy.tables.engine, cypher, parameters)

    def close(self) -> None:
        """Free the copy. A later query loads a new one."""
        copy = self._copy
        self._copy = None
        if copy is not None:
            copy.tables.engine.close()

    def _update(self, version: Version, backlog: Backlog | None) -> None:
        old = self._copy
        self._copy = None  # a copy whose update fails is dropped
        if old is not None and not old.tables.engine.is_forked:
            self._copy = _caught_up(old, version, backlog)
            if self._copy is None:
                old.tables.engine.close()
        if self._copy is None:
            self._copy = _Copy(_load_tables(version.snapshot), version, _room_for_garbage(len(version.ids)))


def _load_tables(snapshot: Snapshot) -> Tables:
    """Load a graph into a new database in memory."""
    tables = Tables(Engine.in_memory(snapshot), snapshot)
    tables.create(snapshot)
    return tables


def _room_for_garbage(n_vertices: int) -> int:
    return max(_MAX_GARBAGE_PER_VERTEX * n_vertices, _MIN_GARBAGE_FOR_RELOAD)


def _caught_up(copy: _Copy, version: Version, backlog: Backlog | None) -> _Copy | None:
    """Bring a copy up to date. Return None if a new load is needed, or is cheaper."""
    tables = copy.tables
    if backlog is not None and backlog.start is copy.version:
        result = None if tables.keeps_types(backlog.deltas) else version.snapshot
        if result is not None and not tables.only_gains_columns(result):
            return None
    else:
        result = version.snapshot
        delta = delta_between(copy.version.snapshot, result, tables)
        backlog = None if delta is None else Backlog(copy.version).after(delta)
    if backlog is None or backlog.garbage > copy.room:
        return None
    with tables.engine.transaction():
        tables.apply(backlog.deltas, result)
    return _Copy(tables, version, copy.room - backlog.garbage)
