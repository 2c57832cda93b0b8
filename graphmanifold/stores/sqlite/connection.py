"""Connections to a SQLite file, and SQLite's errors in our words."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from graphmanifold.errors import FormatError, StoreError
from graphmanifold.stores.records import damaged

PATIENCE = 60.0
"""The seconds for which a reader waits for a commit to end, and a commit for the readers."""

POLL_SECONDS = 0.0005

_SIGNS_OF_DAMAGE = "SQLITE_CORRUPT", "SQLITE_IOERR_SHORT_READ", "SQLITE_ERROR", "SQLITE_TOOBIG", "SQLITE_MISMATCH"
"""Our statements are valid, so an error in one means that the tables are not what they were."""


def file_uri(path: PurePath) -> str:
    r"""The URI of an absolute path. SQLite takes no host in it, so that of a Windows network path is part of the path.

    >>> from pathlib import PureWindowsPath
    >>> file_uri(PureWindowsPath(r"\\server\share\a b.db")), file_uri(PureWindowsPath(r"C:\g.db"))
    ('file:////server/share/a%20b.db', 'file:///C:/g.db')
    """
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


def connect(path: PurePath, options: str) -> sqlite3.Connection:
    """A connection whose commits are on the disk when they return. `options` are those of the URI."""
    address = f"{file_uri(path)}?{options}"
    db = sqlite3.connect(address, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=True)
    try:
        db.executescript(
            "PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; "
            "PRAGMA secure_delete = FAST"
        )
    except BaseException:
        db.close()
        raise
    return db


def reader_options(path: Path) -> str:
    """The options of a reader's URI. It may write, since it has to undo what a killed writer left half done.

    A writer of format 1 kept a write-ahead log instead. A connection that may write would move that into the file when
    it closes, and any other would rebuild its index.
    """
    if not Path(f"{path}-wal").exists():
        return "mode=rw"
    return "mode=ro&readonly_shm=1" if Path(f"{path}-shm").exists() else "mode=ro"


def end_wal(path: Path) -> None:
    """Move a write-ahead log of format 1 into its file. Only SQLite's own locks can, and they wait for no reader."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            with closing(connect(path, "mode=rw")) as db:
                db.execute("PRAGMA journal_mode = DELETE")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        time.sleep(POLL_SECONDS)


def first_value(db: sqlite3.Connection, statement: str) -> Any:
    """The first value of a statement's result, or None."""
    rows = db.execute(statement).fetchall()
    return rows[0][0] if rows else None


@contextmanager
def transaction(db: sqlite3.Connection, kind: str) -> Iterator[None]:
    """Commit at the end, unless something is raised."""
    try:
        db.execute(f"BEGIN {kind}")
        yield
        db.execute("COMMIT")
    finally:
        db.rollback()


@contextmanager
def explained(place: str) -> Iterator[None]:
    """Raise SQLite's errors and the system's as `StoreError`, and signs of damage as `FormatError`."""
    try:
        yield
    except StoreError:
        raise
    except UnicodeDecodeError as error:  # SQLite's message quotes a damaged name
        raise damaged(place, "the names of its tables are garbled") from error
    except (sqlite3.Error, OSError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_NOTADB":
            raise FormatError(f"{place} is not a graphmanifold file, or its start is damaged.") from error
        if name.startswith(_SIGNS_OF_DAMAGE) or "decode" in str(error):
            raise damaged(place, error) from error
        cure = "Another process is using it." if name.startswith("SQLITE_BUSY") else "Is the disk full or read-only?"
        raise StoreError(f"SQLite failed on {place}: {error}. Nothing was changed. {cure}") from error
