"""A graph in memory, shown in a Ladybug database that only the store uses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from graphmanifold._state import Delta, Snapshot
from graphmanifold.stores.cypher.mirror import BULK_SPEEDUP, is_cheaper_to_update, load_tables
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Tables
from graphmanifold.stores.cypher.worker import run_in_worker
from graphmanifold.stores.memory import MemoryStore


class _Copy(NamedTuple):
    """Some tables, and how far they are behind the last commit."""

    tables: Tables
    n_vertices: int
    """At the time of loading."""
    pending: tuple[Delta, ...] = ()
    n_statements: int = 0
    """The number of vertices that the pending deltas rewire or remove."""
    garbage: int = 0
    """The same since the time of loading."""


class PrivateDatabase(MemoryStore):
    """What a `LadybugStore` without a connection does.

    A query first writes the deltas that were committed since the last one, so unlike a `Mirror` it never compares whole
    snapshots. The tables are only a cache: whenever they are in doubt they are dropped, and the next query loads them.
    """

    def __init__(self) -> None:
        self._copy: _Copy | None = None
        self._is_closed = False

    def load(self, read_only: bool) -> Snapshot:
        self._is_closed = False
        return super().load(read_only)

    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        copy = self._take_copy()
        super().commit(deltas, result)
        if copy is None:
            return
        n_written = sum(len(delta.rewired) + len(delta.removed) + 1 for delta in deltas)
        n_edited = sum(delta.edit.frame.size for delta in deltas if delta.edit is not None)
        n_statements = copy.n_statements + n_written
        garbage = copy.garbage + n_written + n_edited // BULK_SPEEDUP
        if is_cheaper_to_update(n_statements, garbage, copy.n_vertices):
            self._copy = copy._replace(pending=(*copy.pending, *deltas), n_statements=n_statements, garbage=garbage)
        else:
            copy.tables.engine.close()

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        if self._is_closed:
            return None
        tables = run_in_worker(self._updated_tables)
        return run_query(tables.engine, cypher, parameters)

    def close(self) -> None:
        self._is_closed = True
        copy = self._take_copy()
        if copy is not None:
            copy.tables.engine.close()

    def _updated_tables(self) -> Tables:
        copy = self._take_copy()
        if copy is None or copy.tables.engine.is_forked:
            snapshot = self.load(read_only=True)
            copy = _Copy(load_tables(snapshot), len(snapshot.vertices))
        elif copy.pending:
            with copy.tables.engine.transaction():
                copy.tables.apply(copy.pending, lambda: self.load(read_only=True))
        self._copy = copy._replace(pending=(), n_statements=0)
        return copy.tables

    def _take_copy(self) -> _Copy | None:
        """Return the copy and forget it, so that it stays dropped if the caller fails or is interrupted."""
        copy = self._copy
        self._copy = None
        return copy
