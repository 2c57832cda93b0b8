"""`SQLiteStore`.

It uses SQLite's rollback journal and not its write-ahead log. So between two commits the file alone is the whole graph
and nobody holds a lock of SQLite's: a copy of it is a backup, another process finds nothing to clean up, and a forked
child inherits no stale state.
"""

import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._runtime.fork import ForkGuard
from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import GraphExistsError, GraphNotFoundError, InputTypeError, StoreError
from graphmanifold.stores.framing import encode_record
from graphmanifold.stores.log import Commit, Contents, LogStore, Tail
from graphmanifold.stores.sqlite import locks, tables
from graphmanifold.stores.sqlite.connection import connect, end_wal, explained, first_value, reader_options, transaction

_MOST_FREE = 0.6
"""A file with a larger share of free pages is shrunk when it is closed."""


class SQLiteStore(LogStore):
    """A graph in a file. Each change or transaction is one atomic commit, and is on the disk when it returns.

    A file has one writer at a time, and any number of readers. The whole graph is also held in memory.

    Parameters
    ----------
    path : str or path-like
        The file. Its folder must exist.
    overwrite : bool, default=False
        Whether a new graph may replace the one in the file. A file that is not a graph is never replaced.

    Attributes
    ----------
    path : pathlib.Path
        The absolute path of the file.

    See Also
    --------
    NeighborhoodGraph.save : Writes a graph to such a file.
    NeighborhoodGraph.open : Opens one.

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

    _piece_bytes = tables.PIECE_BYTES

    def __init__(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(f"path must be a string or a path, not {path!r:.60}.")
        if path in ("", ":memory:"):
            raise InputTypeError(f"path must name a file, not {path!r}. For a graph in memory, give no store.")
        self.path = Path(path).expanduser().resolve()
        super().__init__(repr(str(self.path)))
        self._overwrite = check_flag("overwrite", overwrite)
        self._writer: _Writer | None = None

    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        if not self.path.parent.is_dir():
            raise GraphNotFoundError(f"The folder of {self._place} does not exist. Make it first.")
        with explained(self._place):
            self._writer = _Writer(self.path, self._place)
            if self.path.stat().st_size == 1:  # SQLite takes such a file for an empty database
                raise tables.not_ours(self._place)
            with self._reading() as db:
                self._check_is_free(db)
        with self._writer.transaction() as db:
            self._check_is_free(db)
            tables.clear(db)
            tables.write_commit(db, commit)
            self._write_attachment(db)

    def _write_attachment(self, db: sqlite3.Connection) -> None:
        """A new graph ends the attachment of the one that it replaces."""
        tables.write_attachment(db, encode_record({}))

    def _read_contents(self, db: sqlite3.Connection) -> Contents:
        return tables.read_contents(db, self._place)

    def _read(self, for_writing: bool) -> Contents:
        self._check_exists()
        with explained(self._place):
            if for_writing:
                self._writer = _Writer(self.path, self._place)
            with self._reading() as db:
                return self._read_contents(db)

    def _read_tail(self, number: int) -> Tail:
        self._check_exists()
        with explained(self._place), self._reading() as db:
            return tables.read_tail(db, self._place, number)

    def _check_exists(self) -> None:
        if not self.path.is_file():
            raise GraphNotFoundError(f"There is no file {self._place}.")

    def _write(self, commit: Commit, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        assert self._writer is not None
        with self._writer.transaction() as db:
            self._check_token(tables.last_token(db))
            tables.write_commit(db, commit)

    def _token(self) -> int | None:
        assert self._writer is not None
        with self._writer.transaction() as db:
            return tables.last_token(db)

    def _check_is_usable(self) -> None:
        if self._writer is not None:
            self._writer.check_is_ours()

    def _release(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """Each read has a connection of its own, so it finds a file that was put in the place of the last one."""
        with closing(connect(self.path, reader_options(self.path))) as db, transaction(db, "DEFERRED"):
            yield db

    def _check_is_free(self, db: sqlite3.Connection) -> None:
        if tables.holds_graph(db, self._place) and not self._overwrite:
            raise GraphExistsError(
                f"{self._place} holds a graph already. Open it with NeighborhoodGraph.open, or pass overwrite=True to "
                "replace it."
            )


class StoreWithAttachment(SQLiteStore):
    """Writes and reads one more record, such as a fitted embedder, in the same transaction as the whole graph."""

    def __init__(self, path: Any, attachment: dict[str, Any] | None = None, *, overwrite: bool = False) -> None:
        super().__init__(path, overwrite=overwrite)
        self.attachment = attachment
        self._record = encode_record(attachment or {})  # what cannot be stored is refused before the file is touched

    def _write_attachment(self, db: sqlite3.Connection) -> None:
        tables.write_attachment(db, self._record)

    def _read_contents(self, db: sqlite3.Connection) -> Contents:
        contents = super()._read_contents(db)
        self.attachment = tables.read_attachment(db, self._place)
        return contents


class _Writer:
    """The locks and the connection of the one process that may write. The file is not touched until a commit."""

    def __init__(self, path: Path, place: str) -> None:
        self._path = path
        self._place = place
        self._fork = ForkGuard()
        self._db: sqlite3.Connection | None = None
        self._held = ExitStack()
        self.close = weakref.finalize(self, _close_unless_forked, self._held, self._fork)
        is_new = not path.exists()
        if is_new:
            path.touch()
        self._locks = locks.WriterLocks(path, place)
        if is_new:
            self._held.callback(locks.remove_if_empty, path)
        self._held.callback(self._locks.close)
        self._identity = path.stat()

    def check_is_ours(self) -> None:
        """Refuse a commit that would be lost, or would clash with the parent's."""
        if self._fork.is_forked:
            raise StoreError(
                f"{self._place} was opened before this process was forked, so the graph can only be read here. "
                "Close it in the parent, and open it in the child."
            )
        if not self._path.exists() or not os.path.samestat(self._path.stat(), self._identity):
            raise StoreError(f"{self._place} was moved or deleted, so this change was undone. Use save for a new file.")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """One exclusive transaction."""
        with explained(self._place):
            db = self._db or self._connect()
            with self._locks.exclusive(), transaction(db, "IMMEDIATE"):
                yield db

    def _connect(self) -> sqlite3.Connection:
        end_wal(self._path)
        with self._locks.exclusive():
            self._db = connect(self._path, self._locks.uri_options)
        self._held.callback(_disconnect, self._db, self._locks)
        return self._db


def _disconnect(db: sqlite3.Connection, held: locks.DescriptionLocks | locks.SidecarLock) -> None:
    """Give free pages back. Reading them first undoes what a write that the system refused has left half done."""
    with closing(db), suppress(sqlite3.Error, StoreError), held.exclusive():
        if first_value(db, "PRAGMA freelist_count") > _MOST_FREE * first_value(db, "PRAGMA page_count"):
            db.execute("VACUUM")


def _close_unless_forked(held: ExitStack, fork: ForkGuard) -> None:
    """A forked child leaves its parent's file alone."""
    if not fork.is_forked:
        held.close()
