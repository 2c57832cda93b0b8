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
from graphmanifold.stores.cypher.syntax import tokens
from graphmanifold.stores.cypher.tables import Tables
from graphmanifold.stores.log import LEAST_LOG, Commit, Contents, Head, LogStore, Tail
from graphmanifold.stores.records import FORMAT, check_format, damaged

_OUR_TABLES = "NEIGHBOR", "Point", "GraphPiece", "GraphSeal"
"""In an order in which they can be dropped."""
_LOG_PER_SNAPSHOT_IN_MEMORY = 4
"""In memory, each compaction costs a snapshot's space for good. At this ratio that adds a quarter to the log's own."""


class _LastPiece(NamedTuple):
    number: int
    token: int | None
    format: int


_NO_PIECE = _LastPiece(number=0, token=None, format=0)


class SharedDatabase(LogStore):
    """What a `LadybugStore` with a connection does."""

    _piece_bytes = 2**17
    """Well below the 256 kB in which Ladybug allocates memory for values."""

    def __init__(self, connection: Any, overwrite: bool) -> None:
        super().__init__("the Ladybug database")
        self._engine = Engine(connection)
        self._overwrite = overwrite
        self._tables: Tables | None = None  # None unless a graph is open for writing

    def load(self, read_only: bool) -> Snapshot:
        snapshot = super().load(read_only)
        if not read_only:
            tables = Tables(self._engine, snapshot)
            tables.adopt()
            self._tables = tables
        return snapshot

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        if self._engine.is_forked:
            return None
        if self._position is None:
            return None if self._bookmark is None else self._query_as_reader(self._bookmark.token, cypher, parameters)
        if self._token() != self._open_position().token:
            raise StoreError("Another writer has changed the Ladybug database. Open the graph again.")
        return run_query(self._engine, cypher, parameters)

    def _query_as_reader(self, seen: int | None, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        """The tables show the reader's commit if that is the last one both before and after the query."""
        if self._token() == seen:
            answer = run_query(self._engine, cypher, parameters)
            if self._token() == seen:
                return answer
        names = {token[0].removeprefix(":").strip().strip("`").lower() for token in tokens(cypher)}
        theirs = sorted(names & self._table_names() - {"point", "neighbor"})
        if theirs:  # the reader's own copy lacks them
            raise StoreError(
                f"Another writer has changed the Ladybug database, so its table {theirs[0]} cannot be read with this "
                "state of the graph. Call refresh first."
            )
        return None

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
        with self._engine.transaction("READ ONLY"):
            head = self._read_head(self._last_piece_of_graph())
            first = 0 if head is None else head.snapshot_start
            rows = self._pieces(f"p.number >= {first:d}")
        if not rows or rows[-1][0] - rows[0][0] != len(rows) - 1:
            raise damaged(self._place, "a piece is missing")
        numbers, commit_tokens, pieces = zip(*rows, strict=True)
        return Contents(numbers, commit_tokens, np.frombuffer(bytearray().join(pieces), np.uint8), head)

    def _read_tail(self, number: int) -> Tail:
        with self._engine.transaction("READ ONLY"):
            last = self._last_piece_of_graph()
            head = self._read_head(last)
            before = self._engine.run(f"MATCH (p:GraphPiece {{number: {number:d}}}) RETURN p.revision")
            condition = f"p.number > {number:d}"
            if head is not None:
                condition += f" AND (p.number < {head.snapshot_start:d} OR p.number >= {head.log_start:d})"
            rows = self._pieces(condition) if last.number > number else []
        pieces = [(number, data) for number, _, data in rows]
        return Tail(before[0][0] if before else None, pieces, last.number, last.token, head)

    def _pieces(self, condition: str) -> list[list[Any]]:
        """Return the number, the token and the data of some pieces, in order."""
        rows = self._engine.run(f"MATCH (p:GraphPiece) WHERE {condition} RETURN p.number, p.revision, p.data")
        return sorted(rows, key=lambda row: row[0])

    def _last_piece_of_graph(self) -> _LastPiece:
        """Refuse a database that holds no graph of a known format."""
        if "GraphPiece" not in self._present_tables():
            raise GraphNotFoundError("The Ladybug database holds no graph.")
        last = self._last_piece()
        if last is _NO_PIECE:
            raise damaged(self._place, "the table GraphPiece is empty")
        check_format(last.format, self._place)
        return last

    def _read_head(self, last: _LastPiece) -> Head | None:
        """Format 1 has none."""
        if "GraphSeal" in self._present_tables():
            rows = self._engine.run(f"MATCH (s:GraphSeal) RETURN {', '.join(f's.{name}' for name in Head._fields)}")
            if len(rows) == 1 and None not in rows[0]:
                return Head(*rows[0])
        elif last.format == 1:
            return None
        raise damaged(self._place, "the seal is missing")

    def _write(self, commit: Commit, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        tables = self._tables
        assert tables is not None
        before = tables.schema
        try:
            with self._engine.transaction():
                last = self._last_piece()
                self._check_token(last.token)
                tables.apply(deltas, None if tables.keeps_types(deltas) else result())
                self._put(commit, last)
        except BaseException:
            if self._token() != commit.token:  # an interrupt can come after the commit
                tables.go_back_to(before)
            raise

    def _is_due_for_compaction(self, log_weight: int, log_size: int, snapshot_size: int) -> bool:
        """A database in memory never frees a deleted row, so there a compaction saves no space, only time to open."""
        if self._engine.is_in_memory:
            return log_size > max(_LOG_PER_SNAPSHOT_IN_MEMORY * snapshot_size, LEAST_LOG)
        return super()._is_due_for_compaction(log_weight, log_size, snapshot_size)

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
        if last.format < FORMAT:
            columns = ", ".join(f"{name} INT64" for name in Head._fields)
            engine.run(f"CREATE NODE TABLE GraphSeal(number INT64 PRIMARY KEY, {columns})")
        # In a database in memory, each SET would keep tens of kilobytes for good.
        engine.run("MATCH (s:GraphSeal) DELETE s")
        fields = ", ".join(f"{name}: {value:d}" for name, value in commit.head._asdict().items())
        engine.run(f"CREATE (:GraphSeal {{number: {last.number + 1:d}, {fields}}})")
        if commit.delete_before is not None:
            engine.run(f"MATCH (p:GraphPiece) WHERE p.number < {commit.delete_before:d} DELETE p")
        statement = f"CREATE (:GraphPiece {{number: $number, revision: $token, format: {FORMAT}, data: $data}})"
        for number, piece in commit.pieces:
            engine.run(statement, number=number, token=commit.token, data=piece)

    def _last_piece(self) -> _LastPiece:
        rows = self._engine.run(
            "MATCH (p:GraphPiece) RETURN p.number, p.revision, p.format ORDER BY p.number DESC LIMIT 1"
        )
        return _LastPiece(*rows[0]) if rows else _NO_PIECE

    def _present_tables(self) -> list[str]:
        """Return those of our tables that the database has."""
        names = self._table_names()
        return [name for name in _OUR_TABLES if name.lower() in names]

    def _table_names(self) -> set[str]:
        """Return the names of all tables, in lower case, since Ladybug ignores case."""
        return {name.lower() for [name] in self._engine.run("CALL show_tables() RETURN name")}
