"""A graph in one SQLite file."""

import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._state import Snapshot
from graphmanifold.errors import FormatError, GraphExistsError, GraphNotFoundError, InputTypeError, StoreError
from graphmanifold.stores.logged import Commit, LoggedStore
from graphmanifold.stores.records import FORMAT, check_format, pieces_of

APPLICATION_ID = int.from_bytes(b"GMNF", "big")
_PIECE = 2**20
_PATIENCE = 10.0  # seconds to wait for a reader while the journal's mode changes


class SQLiteStore(LoggedStore):
    """A graph in a file. Each change or transaction is one atomic commit, and is on the disk when it returns.

    A file has one writer at a time, and any number of readers. The whole graph is also held in memory.

    Parameters
    ----------
    path : str or path
    overwrite : bool
        Whether a new graph may replace the one in the file. A file that is not a graph is never replaced.

    Examples
    --------
    >>> import tempfile
    >>> import graphmanifold as gm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with gm.NeighborhoodGraph([[0], [1]], gm.KNN(1), store=gm.SQLiteStore(f"{folder}/g.db")) as graph:
    ...         _ = graph.insert([[5]])
    ...     gm.NeighborhoodGraph.open(f"{folder}/g.db", read_only=True).ids
    array([0, 1, 2])
    """

    def __init__(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(f"path must be a string or a path, not {path!r:.60}.")
        if path in ("", ":memory:"):
            raise InputTypeError(f"path must name a file, not {path!r}. For a graph in memory, give no store.")
        self.path, self._overwrite = Path(path).expanduser().resolve(), check_flag("overwrite", overwrite)
        super().__init__(repr(str(self.path)))
        self._held, self._process = ExitStack(), os.getpid()
        self._is_logging = False  # the write-ahead log starts at the first change, so that `save` writes only once
        weakref.finalize(self, _release_in, self._process, self._held)

    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        if not self.path.parent.is_dir():
            raise GraphNotFoundError(f"The folder of {self._place} does not exist. Make it first.")
        with self._explained():
            self._lock()
            if not self.path.exists():
                self._held.callback(_remove_if_empty, self.path)
            self._connect("rwc")
            with self._transaction("IMMEDIATE"):
                if not self._holds_graph():
                    self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
                    self._db.execute("CREATE TABLE pieces (number INTEGER PRIMARY KEY, revision INTEGER, data BLOB)")
                elif not self._overwrite:
                    raise GraphExistsError(
                        f"{self._place} holds a graph already. Open it with NeighborhoodGraph.open, or pass "
                        "overwrite=True to replace it."
                    )
                self._put(commit)

    def _read(self) -> tuple[int, np.ndarray]:
        if not self.path.is_file():
            raise GraphNotFoundError(f"There is no file {self._place}.")
        with self._explained():
            if not self._read_only:
                self._lock()
            self._connect("rw")  # also for a reader, which may have to undo what a killed writer left half done
            with self._transaction("DEFERRED"):
                if not self._holds_graph():
                    raise FormatError(f"{self._place} is empty: it is truncated, or its graph was never committed.")
                revision = self._revision()
                stream, end = np.empty(self._ask("SELECT sum(length(data)) FROM pieces") or 0, np.uint8), 0
                for (piece,) in self._db.execute("SELECT CAST(data AS BLOB) FROM pieces ORDER BY number"):
                    stream[end : (end := end + len(piece))] = np.frombuffer(piece, np.uint8)
        if self._read_only:
            self._release()
        return revision or 0, stream

    def _write(self, commit: Commit) -> None:
        if os.getpid() != self._process:
            raise StoreError(f"{self._place} was opened by another process. A forked child may only read the graph.")
        if not self.path.exists():
            raise StoreError(f"{self._place} was moved or deleted, so this change was undone. Use save for a new file.")
        with self._explained():
            if not self._is_logging:
                self._held.callback(self._put_to_rest, self._db)
                self._is_logging = self._ask("PRAGMA journal_mode = WAL") is not None
            with self._transaction("IMMEDIATE"):
                self._check_revision()
                self._put(commit)

    def _revision(self) -> int | None:
        with self._explained():
            return self._ask("SELECT revision FROM pieces ORDER BY number DESC LIMIT 1")

    def _release(self) -> None:
        _release_in(self._process, self._held)

    def _put(self, commit: Commit) -> None:
        if commit.is_whole:
            self._db.execute("DELETE FROM pieces")
        rows = ((commit.revision, piece) for piece in pieces_of(commit.records, _PIECE))
        self._db.executemany("INSERT INTO pieces (revision, data) VALUES (?, ?)", rows)

    def _lock(self) -> None:
        """The writer holds an empty database beside the file. The system frees that if the process dies."""
        path = self.path.with_name(f"{self.path.name}-lock")
        lock = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise StoreError(
                f"{self._place} is open in another writer. Close that graph first, or open it with read_only=True."
            ) from None
        self._held.callback(_remove_if_empty, path)
        self._held.callback(lock.close)

    def _connect(self, mode: str) -> None:
        address = f"{self.path.as_uri()}?mode={mode}"
        self._db = sqlite3.connect(address, _PATIENCE, isolation_level=None, check_same_thread=False, uri=True)
        self._held.callback(self._disconnect, self._db)
        self._db.executescript(
            "PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; "
            f"PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = {2**22}; PRAGMA query_only = {self._read_only}"
        )

    @staticmethod
    def _disconnect(db: sqlite3.Connection) -> None:
        """After a write that the system refused, it is the next read that undoes what is half done."""
        with closing(db), suppress(sqlite3.Error):
            db.executescript("PRAGMA busy_timeout = 0; PRAGMA schema_version")

    @staticmethod
    def _put_to_rest(db: sqlite3.Connection) -> None:
        """Without a write-ahead log, the file can be read from a read-only disk. All is committed, so this may fail."""
        with suppress(sqlite3.Error):
            db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            free, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("freelist_count", "page_count"))
            if free > 0.6 * size:
                db.execute("VACUUM")

    def _holds_graph(self) -> bool:
        """False for an empty database. Anything else that is not ours is refused."""
        owner = self._ask("PRAGMA application_id")
        if owner == APPLICATION_ID:
            check_format(self._ask("PRAGMA user_version"), self._place)
        elif owner or self._ask("SELECT count(*) FROM sqlite_master") or self.path.stat().st_size == 1:
            raise FormatError(f"{self._place} is not a graphmanifold file: it holds other data. Give another path.")
        return bool(owner)

    def _ask(self, statement: str) -> Any:
        rows = self._db.execute(statement).fetchall()
        return rows[0][0] if rows else None

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        try:
            self._db.execute(f"BEGIN {kind}")
            yield
            self._db.execute("COMMIT")
        finally:
            self._db.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_NOTADB":
                raise FormatError(f"{self._place} is not a graphmanifold file, or its start is damaged.") from error
            if name.startswith("SQLITE_CORRUPT") or "no such" in str(error):
                raise FormatError(f"{self._place} is truncated or damaged: {error}. Restore it from a copy.") from error
            cure = "Another writer is using it." if name.startswith("SQLITE_BUSY") else "Is the disk full or read-only?"
            raise StoreError(f"SQLite failed on {self._place}: {error}. Nothing was changed. {cure}") from error


def _release_in(process: int, held: ExitStack) -> None:
    """A forked child leaves its parent's file and lock alone."""
    if os.getpid() == process:
        held.close()


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()
