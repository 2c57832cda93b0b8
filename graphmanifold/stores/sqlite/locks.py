"""The writer's locks: one that keeps other writers out for as long as it is open, and one for each commit.

SQLite takes POSIX locks, and a process loses all of those on a file when it closes any descriptor of that file, as a
checksum or a backup does. Another process may then take a commit that is under way for a crashed one, and undo it. On
Linux the writer therefore takes SQLite's locks itself, as *open file description* locks, which only their own
descriptor can drop. Windows' locks are of that kind anyway.
"""

import os
import sqlite3
import struct
import sys
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from graphmanifold._runtime.fork import in_forked_child
from graphmanifold.errors import StoreError
from graphmanifold.stores.sqlite.connection import PATIENCE, POLL_SECONDS

if sys.platform == "linux":
    import fcntl

# The bytes that SQLite locks are part of its file format: https://sqlite.org/fileformat.html#the_lock_byte_page
_PENDING_BYTE = range(2**30, 2**30 + 1)
"""Keeps new readers out, so that a stream of them cannot starve the writer."""
_ALL_BYTES = range(2**30, 2**30 + 512)
_WRITER_BYTE = range(2**30 + 512, 2**30 + 513)
"""Our own, just behind SQLite's."""


def _taken(place: str) -> StoreError:
    return StoreError(f"{place} is open in another writer. Close that graph first, or open it with read_only=True.")


class DescriptionLocks:
    """Open file description locks on the database itself. The system frees them if the process dies."""

    uri_options = "mode=rw&vfs=unix-none"
    """The connection takes no locks of its own, so it may be used only inside `exclusive`."""

    def __init__(self, path: Path, place: str) -> None:
        self._place = place
        self._file = path.open("r+b", buffering=0)
        _OPEN_FILES.add(self._file)
        if not self._try(fcntl.F_WRLCK, _WRITER_BYTE):
            self._file.close()
            raise _taken(place)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Wait for the readers to finish, and keep all others out."""
        deadline = time.monotonic() + PATIENCE
        try:
            for span in _PENDING_BYTE, _ALL_BYTES:
                while not self._try(fcntl.F_WRLCK, span):
                    if time.monotonic() > deadline:
                        raise StoreError(f"Another process keeps {self._place} locked. Nothing was changed.")
                    time.sleep(POLL_SECONDS)
            yield
        finally:
            self._try(fcntl.F_UNLCK, _ALL_BYTES)

    def close(self) -> None:
        """Unlock first: a child that is just being started may still share the descriptor."""
        self._try(fcntl.F_UNLCK, _WRITER_BYTE)
        self._file.close()

    def _try(self, kind: int, span: range) -> bool:
        request = struct.pack("hhqqi4x", kind, os.SEEK_SET, span.start, len(span), 0)  # struct flock
        try:
            fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, request)
        except BlockingIOError:
            return False
        return True


class SidecarLock:
    """On other systems SQLite locks each commit, and the writer holds an empty database beside the file."""

    uri_options = "mode=rw"

    def __init__(self, path: Path, place: str) -> None:
        self._path = path.with_name(f"{path.name}-lock")
        self._db = sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            self._db.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise _taken(place) from None
            raise

    def exclusive(self) -> AbstractContextManager[None]:
        """SQLite does it."""
        return nullcontext()

    def close(self) -> None:
        """Release the lock, and remove its file."""
        self._db.close()
        remove_if_empty(self._path)


def remove_if_empty(path: Path) -> None:
    """Remove a file that holds nothing, if that can be done."""
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()


def _close_inherited() -> None:
    """A forked child shares its parent's locks, and would keep them after the parent's death."""
    for file in list(_OPEN_FILES):
        file.close()


_OPEN_FILES: weakref.WeakSet = weakref.WeakSet()
WriterLocks: type[DescriptionLocks | SidecarLock] = SidecarLock
if sys.platform == "linux":
    WriterLocks = DescriptionLocks
    in_forked_child(_close_inherited)
