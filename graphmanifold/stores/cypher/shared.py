"""A graph in a user's Ladybug database, beside their own tables.

`Point` and `NEIGHBOR` show the graph to Cypher. They lose dtypes, the builder and the order of arcs, so `GraphPiece`
and `GraphSeal` also keep the records of docs/format.md, from which the graph is opened. A commit writes all four.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import GraphExistsError, GraphNotFoundError, StoreError
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Tables
from graphmanifold.stores.framing import Seal, pieces_of
from graphmanifold.stores.log import LEAST_LOG, Commit, Contents, LogStore
from graphmanifold.stores.records import FORMAT, check_format, damaged

_OUR_TABLES = "NEIGHBOR", "Point", "GraphPiece", "GraphSeal"
"""In an order in which they can be dropped."""
_PIECE_BYTES = 2**17
"""Well below the 256 kB in which Ladybug allocates memory for values."""
_LOG_PER_SNAPSHOT_IN_MEMORY = 4
"""In memory, each compaction costs a snapshot's space for good. At this ratio that adds a quarter to the log's own."""


class _LastPiece(NamedTuple):
    number: int
    token: int | None
    format: int


_NO_PIECE = _LastPiece(number=0, token=None, format=0)


class SharedDatabase(LogStore):
    """What a `LadybugStore` with a connection does."""

    def __init__(self, connection: Any, overwrite: bool) -> None:
        super().__init__("the Ladybug database")
        self._engine = Engine(connection)
        self._overwrite = overwrite
        self._tables: Tables | None = None  # None unless a graph is open
        self._read_token: int | None = None

    def load(self, read_only: bool) -> Snapshot:
        snapshot = super().load(read_only)
        if self._tables is None or not read_only:
            tables = Tables(self._engine, snapshot)
            tables.adopt()
            self._tables = tables
        return snapshot

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        if self._tables is None or self._engine.is_forked:
            return None
        expected = self._read_token if self._position is None else self._open_position().token
        if self._token() != expected:
            raise StoreError("Another writer has changed the Ladybug database. Open the graph again.")
        return run_query(self._engine, cypher, parameters)

    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        engine = self._engine
        tables = Tables(engine, snapshot)
        with engine.transaction():
            self._drop_earlier_graph()
            engine.run(
                "CREATE NODE TABLE GraphPiece(number INT64 PRIMARY KEY, revision INT64, format INT64, data BLOB)"
            )
            tables.create(snapshot)
            self._put(commit, _NO_PIECE)
        self._tables = tables

    def _read(self, for_writing: bool) -> Contents:
        engine = self._engine
        with engine.transaction("READ ONLY"):
            present = self._present_tables()
            if "GraphPiece" not in present:
                raise GraphNotFoundError("The Ladybug database holds no graph.")
            rows = engine.run("MATCH (p:GraphPiece) RETURN p.number, p.revision, p.format, p.data")
            seals = engine.run("MATCH (s:GraphSeal) RETURN s.size, s.checksum") if "GraphSeal" in present else []
        if not rows:
            raise damaged(self._place, "the table GraphPiece is empty")
        rows.sort(key=lambda row: row[0])
        numbers, tokens, formats, pieces = zip(*rows, strict=True)
        check_format(max(formats), self._place)
        has_gap = numbers[-1] - numbers[0] != len(numbers) - 1
        if has_gap or (max(formats) > 1 and len(seals) != 1):
            raise damaged(self._place, "a piece or the seal is missing")
        self._read_token = tokens[-1]
        stream = np.frombuffer(bytearray().join(pieces), np.uint8)
        return Contents(tokens[-1], stream, Seal(*seals[0]) if seals else None)

    def _write(self, commit: Commit, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        tables = self._tables
        assert tables is not None
        columns = tables.columns
        try:
            with self._engine.transaction():
                last = self._last_piece()
                self._check_token(last.token)
                tables.apply(deltas, result)
                self._put(commit, last)
        except BaseException:
            if self._token() != commit.token:  # an interrupt can come after the commit
                tables.columns = columns
            raise

    def _is_due_for_compaction(self, log_weight: int, log_size: int, snapshot_size: int) -> bool:
        """A database in memory never frees a deleted row, so there a compaction saves no space, only time to open."""
        if self._engine.is_in_memory:
            return log_size > max(_LOG_PER_SNAPSHOT_IN_MEMORY * snapshot_size, LEAST_LOG)
        return log_weight > max(snapshot_size, LEAST_LOG)

    def _check_is_usable(self) -> None:
        self._engine.check_process()

    def _token(self) -> int | None:
        return self._last_piece().token

    def _release(self) -> None:
        self._tables = None

    def _drop_earlier_graph(self) -> None:
        """Free the names of our tables, or refuse to."""
        taken = self._present_tables()
        if taken and "GraphPiece" not in taken:
            raise GraphExistsError(f"The database has a table {taken[0]} of its own. Rename it, or use another.")
        if taken and not self._overwrite:
            raise GraphExistsError(
                "The database holds a graph already. Give its LadybugStore to NeighborhoodGraph.open, or pass "
                "overwrite=True to replace it."
            )
        for name in taken:
            self._engine.run(f"DROP TABLE {name}")

    def _put(self, commit: Commit, last: _LastPiece) -> None:
        """Write the records and their seal. The same transaction brings format 1 to the present one."""
        engine = self._engine
        seal = commit.seal
        if last.format < FORMAT:
            engine.run("CREATE NODE TABLE GraphSeal(number INT64 PRIMARY KEY, size INT64, checksum INT64)")
        # In a database in memory, each SET would keep tens of kilobytes for good.
        engine.run("MATCH (s:GraphSeal) DELETE s")
        fields = f"number: {last.number + 1:d}, size: {seal.size:d}, checksum: {seal.checksum:d}"
        engine.run(f"CREATE (:GraphSeal {{{fields}}})")
        if commit.is_compaction:
            engine.run("MATCH (p:GraphPiece) DELETE p")
        statement = f"CREATE (:GraphPiece {{number: $number, revision: $token, format: {FORMAT}, data: $data}})"
        for number, piece in enumerate(pieces_of(commit.records, _PIECE_BYTES), last.number + 1):
            engine.run(statement, number=number, token=commit.token, data=piece)

    def _last_piece(self) -> _LastPiece:
        rows = self._engine.run(
            "MATCH (p:GraphPiece) RETURN p.number, p.revision, p.format ORDER BY p.number DESC LIMIT 1"
        )
        return _LastPiece(*rows[0]) if rows else _NO_PIECE

    def _present_tables(self) -> list[str]:
        """Return those of our tables that the database has."""
        names = {name.lower() for [name] in self._engine.run("CALL show_tables() RETURN name")}
        return [name for name in _OUR_TABLES if name.lower() in names]
