"""The one module that calls Ladybug. It uses only the names that the package exports."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

import numpy as np
import psutil

from graphmanifold._runtime.fork import ForkGuard
from graphmanifold._state import Snapshot
from graphmanifold.errors import StoreError
from graphmanifold.stores.cypher.worker import run_in_worker

MAX_HOPS = 2**16 - 2
"""Ladybug counts hops in 16 bits. By default it stops at 30, and gives no row for a longer path."""

# The buffer pool is a cap, not an allocation, so these leave ample room for changes and for queries.
_BASE_POOL_BYTES = 2**29
_POOL_BYTES_PER_ARC = 256
_POOL_BYTES_PER_VERTEX = 4096
_POOL_BYTES_PER_PROPERTY_BYTE = 8
_MAX_SHARE_OF_MEMORY = 0.8  # Ladybug's own default

_guards: weakref.WeakKeyDictionary[Any, ForkGuard] = weakref.WeakKeyDictionary()
"""For each database in use, the process that it belongs to."""
_connections: weakref.WeakSet[Any] = weakref.WeakSet()

Result = TypeVar("Result")


def import_ladybug() -> Any:
    """Return the module `ladybug`, or raise an error that says how to install it."""
    try:
        import ladybug
        import pyarrow  # noqa: F401
    except ImportError as error:
        raise ImportError(
            'Cypher needs Ladybug and pyarrow. Install them: pip install "graphmanifold[cypher]"'
        ) from error
    return ladybug


def as_int64(value: int) -> np.ndarray:
    """Return an integer in the form that binds as INT64. A plain 200 binds as UINT8, whose negative is 56."""
    return np.array(value, np.int64)


class Engine:
    """A connection to Ladybug, whose errors become `StoreError`.

    Given a text with parameters, `Connection.execute` caches the prepared statement for ever, with its buffers and its
    Arrow table, and reuses it after the schema has changed. So each statement is prepared here, and freed after use.
    """

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self._guard = _guards.setdefault(connection.database, ForkGuard())
        self._allows_long_paths = False
        self._is_answering = False
        self._interrupt_lock = threading.Lock()
        _connections.add(connection)

    @classmethod
    def in_memory(cls, snapshot: Snapshot) -> Self:
        """Open an empty database with room for a graph."""
        ladybug = import_ladybug()
        pool_bytes = _pool_bytes(snapshot)
        # This must be a power of two. By default each database reserves 8 TB of addresses, and the 16th fails.
        address_bytes = 1 << (pool_bytes // 2).bit_length()
        with _as_store_error():
            database = ladybug.Database(":memory:", buffer_pool_size=pool_bytes, max_db_size=address_bytes)
            engine = cls(ladybug.Connection(database))
        engine._set_max_hops(MAX_HOPS)
        engine._allows_long_paths = True
        return engine

    @property
    def is_forked(self) -> bool:
        """Whether the database belongs to a parent of this process. It then refuses every statement."""
        return self._guard.is_forked

    @property
    def is_in_memory(self) -> bool:
        """Whether the database has no file."""
        return self.connection.database.database_path in ("", ":memory:")

    def close(self) -> None:
        """Close the database, unless it is that of a parent process.

        `Connection.close` is not called: it waits for ever on a call whose bookkeeping Ctrl-C has cut short.
        """
        if not self.is_forked:
            self.connection.database.close()

    def run(self, statement: str, **parameters: Any) -> list[list[Any]]:
        """Run one of our own statements, and return its rows."""

        def execute() -> list[list[Any]]:
            prepared = self._prepare(statement, parameters) if parameters else statement
            with self.connection.execute(prepared, parameters) as result:
                return result.get_all()

        return self._call(execute)

    def run_for_each(self, statement: str, ids: np.ndarray) -> None:
        """Run a statement once for each id, which it names as `$id`."""

        def execute() -> None:
            prepared = self._prepare(statement, {"id": as_int64(ids[0])})
            for id in ids:
                self.connection.execute(prepared, {"id": as_int64(id)}).close()

        if len(ids):
            self._call(execute)

    def load(self, statement: str, columns: Sequence[Any]) -> list[list[Any]]:
        """Run a statement in which `$rows` has the columns c0, c1 and so on. Without rows, nothing is run."""
        import pyarrow

        rows = pyarrow.table({f"c{position}": column for position, column in enumerate(columns)})
        return self.run(statement, rows=rows) if len(rows) else []

    def answer(self, statement: str, parameters: dict[str, Any]) -> Any:
        """Run a user's statement, which `interrupt` can stop, and return its result as an Arrow table."""

        def execute() -> Any:
            prepared = self._prepare(statement, parameters)  # this also refuses a second statement
            self._is_answering = True
            try:
                with self.connection.execute(prepared, parameters) as result:
                    return result.get_as_arrow()
            finally:
                with self._interrupt_lock:
                    self._is_answering = False

        return self._call(execute)

    def interrupt(self) -> None:
        """Stop the user's statement, if one is running. Our own are left to finish, since they may be cleaning up."""
        with self._interrupt_lock:
            if self._is_answering:
                self.connection.interrupt()

    @contextmanager
    def transaction(self, mode: str = "") -> Iterator[None]:
        """Commit the statements of a block together, or none. The mode may be "READ ONLY"."""
        try:
            self.run(f"BEGIN TRANSACTION {mode}")
            yield
            self.run("COMMIT")
        except BaseException:
            with suppress(StoreError):  # a failed statement has ended the transaction already
                self.run("ROLLBACK")
            raise

    @contextmanager
    def long_paths(self) -> Iterator[None]:
        """Allow paths of `MAX_HOPS` inside a block, and then give a user's connection its own setting back."""
        if self._allows_long_paths:
            yield
            return
        [[own_limit]] = self.run("CALL current_setting('var_length_extend_max_depth') RETURN *")
        try:
            self._set_max_hops(MAX_HOPS)
            yield
        finally:
            self._set_max_hops(int(own_limit))

    def _set_max_hops(self, hops: int) -> None:
        self.run(f"CALL var_length_extend_max_depth = {hops}")

    def _prepare(self, statement: str, parameters: dict[str, Any]) -> Any:
        self.connection.init_connection()  # raises if it is closed
        return import_ladybug().PreparedStatement(self.connection, statement, parameters)

    def check_process(self) -> None:
        """Raise `StoreError` in a forked child."""
        if self.is_forked:
            raise StoreError(
                "This Ladybug database was opened before a fork, and only the parent process can use it. "
                'Start processes with the method "spawn", or open the database in the child alone.'
            )

    def _call(self, execute: Callable[[], Result]) -> Result:
        self.check_process()
        with _as_store_error():
            return run_in_worker(execute)


def _pool_bytes(snapshot: Snapshot) -> int:
    """Return the size of the buffer pool for a graph."""
    property_bytes = snapshot.vertices.properties.memory_usage(deep=True).sum()
    wanted = (
        _BASE_POOL_BYTES
        + _POOL_BYTES_PER_ARC * len(snapshot.arcs)
        + _POOL_BYTES_PER_VERTEX * len(snapshot.vertices)
        + _POOL_BYTES_PER_PROPERTY_BYTE * property_bytes
    )
    return int(min(wanted, _MAX_SHARE_OF_MEMORY * psutil.virtual_memory().total))


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise StoreError(f"Ladybug says: {error}") from None


def _abandon_connections() -> None:
    """Keep a forked child from ever freeing the inherited connections and their databases, even at exit.

    Their destructors would wait for threads that only the parent has, and write to the parent's file.
    """
    for connection in _connections:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_abandon_connections)
