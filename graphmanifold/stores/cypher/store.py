"""A graph that lives in Ladybug."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._state import Snapshot
from graphmanifold.errors import GraphExistsError, GraphNotFoundError, InputTypeError, StoreError
from graphmanifold.stores.cypher.engine import Engine, import_ladybug
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Tables
from graphmanifold.stores.logged import Commit, LoggedStore
from graphmanifold.stores.records import FORMAT, check_format, pieces_of

_OURS = "NEIGHBOR", "Point", "GraphPiece"
_PIECE = 2**17


class LadybugStore(LoggedStore):
    """A graph as `Point` nodes and `NEIGHBOR` relationships in Ladybug. Each commit is one transaction there.

    Parameters
    ----------
    connection : ladybug.Connection, optional
        It stays yours, and is not closed with the graph. A third table, `GraphPiece`, holds what it takes to
        open the graph again. By default the store makes a database of its own, in memory.
    overwrite : bool
        Whether a new graph may replace the one in the database. Tables of your own are never replaced.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> with gm.NeighborhoodGraph([[0], [1]], gm.KNN(1), store=gm.LadybugStore()) as graph:
    ...     _ = graph.insert([[5]])
    ...     graph.query("MATCH (:Point {id: 2})-[r:NEIGHBOR]->(b) RETURN b.id, r.length")
       b.id  r.length
    0     1       4.0
    """

    def __init__(self, connection: Any = None, *, overwrite: bool = False) -> None:
        if not isinstance(connection, (import_ladybug().Connection, type(None))):
            raise InputTypeError(f"connection must be a ladybug.Connection or None, not {connection!r:.60}.")
        super().__init__("the Ladybug database")
        self._overwrite, self._own_revision = check_flag("overwrite", overwrite), 0
        self._shared = None if connection is None else Engine(connection)
        self._tables: Tables | None = None

    def load(self, restore: Callable[[Snapshot], Snapshot], read_only: bool) -> None:
        super().load(restore, read_only)
        assert self._shared is not None
        self._tables = Tables(self._shared, self.version().snapshot)
        self._tables.adopt()

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        """The answer, or None if the database does not show this graph: it is closed, or a transaction is ahead."""
        if self._tables is None or self._is_closed or (self.depth and self._unwritten):
            return None
        if self._revision() != self._mark.revision:
            raise StoreError("Another writer has changed the Ladybug database. Open the graph again.")
        return run_query(self._tables.engine, cypher, parameters)

    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        if (engine := self._shared) is None:
            self._renew(snapshot, commit.revision)
            return
        tables = Tables(engine, snapshot)
        with engine.transaction():
            taken = self._present(engine)
            if taken and "GraphPiece" not in taken:
                raise GraphExistsError(f"The database has a table {taken[0]} of its own. Rename it, or use another.")
            if taken and not self._overwrite:
                raise GraphExistsError(
                    "The database holds a graph already. Give its LadybugStore to NeighborhoodGraph.open, or pass "
                    "overwrite=True to replace it."
                )
            for name in taken:
                engine.run(f"DROP TABLE {name}")
            engine.run(
                "CREATE NODE TABLE GraphPiece(number INT64 PRIMARY KEY, revision INT64, format INT64, data BLOB)"
            )
            tables.create(snapshot)
            self._put(engine, commit)
        self._tables = tables

    def _read(self) -> tuple[int, np.ndarray]:
        if (engine := self._shared) is None or "GraphPiece" not in self._present(engine):
            raise GraphNotFoundError("The Ladybug database holds no graph.")
        rows = engine.run("MATCH (p:GraphPiece) RETURN p.number, p.revision, p.format, p.data")
        rows.sort(key=lambda row: row[0])
        check_format(max((row[2] for row in rows), default=FORMAT), self._place)
        return rows[-1][1] if rows else 0, np.frombuffer(bytearray().join(row[3] for row in rows), np.uint8)

    def _write(self, commit: Commit) -> None:
        tables = self._tables
        assert tables is not None
        if self._shared is None and commit.is_whole:  # Ladybug does not reuse deleted rows, nor grow past its limit
            self._renew(self.version().snapshot, commit.revision)
            return
        columns = tables.columns
        try:
            with tables.engine.transaction():
                self._check_revision()
                tables.apply(commit.deltas, lambda: self.version().snapshot)
                if self._shared is not None:
                    self._put(self._shared, commit)
            self._own_revision = commit.revision
        except BaseException:
            if self._shared is None:  # whether it committed is not known, so start again from what memory has
                self._renew(self._versions[0].snapshot, self._mark.revision)
            elif self._revision() != commit.revision:
                tables.columns = columns
            raise

    def _revision(self) -> int | None:
        return self._own_revision if self._shared is None else self._last(self._shared)[1]

    def _release(self) -> None:
        tables, self._tables = self._tables, None
        if self._shared is None and tables is not None:
            tables.engine.close()

    def _renew(self, snapshot: Snapshot, revision: int) -> None:
        old, tables = self._tables, Tables(Engine.in_memory(snapshot), snapshot)
        tables.create(snapshot)
        self._tables, self._own_revision = tables, revision
        if old is not None:
            old.engine.close()

    def _put(self, engine: Engine, commit: Commit) -> None:
        first = self._last(engine)[0] + 1
        if commit.is_whole:
            engine.run("MATCH (p:GraphPiece) DELETE p")
        statement = f"CREATE (:GraphPiece {{number: $number, revision: $revision, format: {FORMAT}, data: $data}})"
        for number, piece in enumerate(pieces_of(commit.records, _PIECE), first):
            engine.run(statement, number=number, revision=commit.revision, data=piece)

    @staticmethod
    def _last(engine: Engine) -> list[Any]:
        rows = engine.run("MATCH (p:GraphPiece) RETURN p.number, p.revision ORDER BY p.number DESC LIMIT 1")
        return rows[0] if rows else [0, None]

    @staticmethod
    def _present(engine: Engine) -> list[str]:
        names = {name.lower() for [name] in engine.run("CALL show_tables() RETURN name")}
        return [name for name in _OURS if name.lower() in names]
