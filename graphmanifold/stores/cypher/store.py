"""A graph that lives in Ladybug."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import GraphExistsError, GraphNotFoundError, InputTypeError, StoreError
from graphmanifold.stores.cypher.engine import Engine, import_ladybug
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Tables
from graphmanifold.stores.framing import Seal, pieces_of
from graphmanifold.stores.log import Commit, Contents, LogStore
from graphmanifold.stores.records import FORMAT, check_format, damaged

_OUR_TABLES = "NEIGHBOR", "Point", "GraphPiece", "GraphSeal"
_PIECE_BYTES = 2**17


class LadybugStore(LogStore):
    """A graph as `Point` nodes and `NEIGHBOR` relationships in Ladybug. Each commit is one transaction there.

    Parameters
    ----------
    connection : ladybug.Connection, optional
        It stays yours, and is not closed with the graph. Two more tables, `GraphPiece` and `GraphSeal`, hold what it
        takes to open the graph again. By default the store makes a database of its own, in memory.
    overwrite : bool, default=False
        Whether a new graph may replace the one in the database. Tables of your own are never replaced.

    See Also
    --------
    NeighborhoodGraph.query : Answers Cypher, on any store.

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
        self._overwrite = check_flag("overwrite", overwrite)
        self._shared = None if connection is None else Engine(connection)
        self._tables: Tables | None = None
        self._read_token: int | None = None
        self._own: tuple[int, Callable[[], Snapshot]] | None = None  # without a connection: the last commit

    def load(self, read_only: bool) -> Snapshot:
        if self._shared is None and self._own is not None and read_only:
            return self._own[1]()
        snapshot = super().load(read_only)
        if self._tables is None and self._shared is not None:
            tables = Tables(self._shared, snapshot)
            tables.adopt()
            self._tables = tables
        return snapshot

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        if self._tables is None:
            return None
        expected = self._read_token if self._position is None else self._open_position().token
        if self._token() != expected:
            raise StoreError("Another writer has changed the Ladybug database. Open the graph again.")
        return run_query(self._tables.engine, cypher, parameters)

    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        engine = self._shared
        if engine is None:
            self._renew(commit.token, lambda: snapshot)
            return
        tables = Tables(engine, snapshot)
        with engine.transaction():
            taken = _present(engine)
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

    def _read(self, for_writing: bool) -> Contents:
        engine = self._shared
        if engine is None or "GraphPiece" not in _present(engine):
            raise GraphNotFoundError("The Ladybug database holds no graph.")
        with engine.transaction("READ ONLY"):
            rows = engine.run("MATCH (p:GraphPiece) RETURN p.number, p.revision, p.format, p.data")
            has_seal = "GraphSeal" in _present(engine)
            seals = engine.run("MATCH (s:GraphSeal) RETURN s.size, s.checksum") if has_seal else []
        if not rows:
            raise damaged(self._place, "the table GraphPiece is empty")
        numbers, tokens, versions, pieces = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
        check_format(max(versions), self._place)
        if numbers[-1] - numbers[0] != len(numbers) - 1 or (max(versions) > 1 and len(seals) != 1):
            raise damaged(self._place, "a piece or the seal is missing")
        self._read_token = tokens[-1]
        return Contents(
            tokens[-1], np.frombuffer(bytearray().join(pieces), np.uint8), Seal(*seals[0]) if seals else None
        )

    def _write(self, commit: Commit, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        tables = self._tables
        assert tables is not None
        if self._shared is None and commit.is_compaction:  # Ladybug does not reuse deleted rows
            self._renew(commit.token, result)
            return
        columns = tables.columns
        try:
            with tables.engine.transaction():
                self._check_token(self._token())
                tables.apply(deltas, result)
                if self._shared is not None:
                    self._put(self._shared, commit)
            if self._shared is None:
                self._own = commit.token, result
        except BaseException:
            if self._own is not None:  # whether it committed is not known, so start again from what memory has
                self._renew(*self._own)
            elif self._token() != commit.token:
                tables.columns = columns
            raise

    def _token(self) -> int | None:
        if self._shared is None:
            return None if self._own is None else self._own[0]
        return _last_piece(self._shared)[1]

    def _release(self) -> None:
        tables, self._tables = self._tables, None
        if self._shared is None and tables is not None:
            tables.engine.close()

    def _renew(self, token: int, result: Callable[[], Snapshot]) -> None:
        """Load a graph into a new database of the store's own."""
        old = self._tables
        tables = Tables(Engine.in_memory(result()), result())
        tables.create(result())
        self._tables, self._own = tables, (token, result)
        if old is not None:
            old.engine.close()

    def _put(self, engine: Engine, commit: Commit) -> None:
        """Write the records and their seal. The same transaction brings format 1 to the present one."""
        first, _, version = _last_piece(engine)
        if version < FORMAT:
            engine.run("CREATE NODE TABLE GraphSeal(number INT64 PRIMARY KEY, size INT64, checksum INT64)")
            engine.run("CREATE (:GraphSeal {number: 1, size: $size, checksum: $checksum})", **commit.seal._asdict())
        else:
            engine.run("MATCH (s:GraphSeal) SET s.size = $size, s.checksum = $checksum", **commit.seal._asdict())
        if commit.is_compaction:
            engine.run("MATCH (p:GraphPiece) DELETE p")
        statement = f"CREATE (:GraphPiece {{number: $number, revision: $token, format: {FORMAT}, data: $data}})"
        for number, piece in enumerate(pieces_of(commit.records, _PIECE_BYTES), first + 1):
            engine.run(statement, number=number, token=commit.token, data=piece)


def _last_piece(engine: Engine) -> list[Any]:
    """Its number, the token of its commit, and its format."""
    rows = engine.run("MATCH (p:GraphPiece) RETURN p.number, p.revision, p.format ORDER BY p.number DESC LIMIT 1")
    return rows[0] if rows else [0, None, 0]


def _present(engine: Engine) -> list[str]:
    """Those of our tables that the database has."""
    names = {name.lower() for [name] in engine.run("CALL show_tables() RETURN name")}
    return [name for name in _OUR_TABLES if name.lower() in names]
