"""A graph that lives in Ladybug."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._runtime.fork import fork_safe_lock
from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import InputTypeError
from graphmanifold.stores.base import GraphStore
from graphmanifold.stores.cypher.engine import import_ladybug
from graphmanifold.stores.cypher.shared import SharedDatabase
from graphmanifold.stores.memory import MemoryStore

_LOCKS: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
"""A connection has one transaction at a time, so the stores on it, such as a writer's and a reader's, take turns."""


class LadybugStore(GraphStore):
    """A graph as `Point` nodes and `NEIGHBOR` relationships in Ladybug.

    Parameters
    ----------
    connection : ladybug.Connection, optional
        It stays yours, and is not closed with the graph. Each commit is one transaction on it. Two more tables,
        `GraphPiece` and `GraphSeal`, hold what it takes to open the graph again. By default the graph is in
        memory, as is the database of its own that its first query loads.
    overwrite : bool, default=False
        Whether a new graph may replace the one in the database. Tables of your own are never replaced.

    Raises
    ------
    ImportError
        If Ladybug or pyarrow is not installed.
    InputTypeError
        If `connection` is something else.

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
        overwrite = check_flag("overwrite", overwrite)
        self._database: GraphStore = MemoryStore() if connection is None else SharedDatabase(connection, overwrite)
        self._lock = fork_safe_lock() if connection is None else _LOCKS.setdefault(connection, fork_safe_lock())

    # The methods are described in `GraphStore`.

    def create(self, snapshot: Snapshot) -> None:
        with self._lock:
            self._database.create(snapshot)

    def load(self, read_only: bool) -> Snapshot:
        with self._lock:
            return self._database.load(read_only)

    def deltas_since(self, revision: int) -> Sequence[Delta] | None:
        with self._lock:
            return self._database.deltas_since(revision)

    def validate(self, delta: Delta) -> None:
        with self._lock:
            self._database.validate(delta)

    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        with self._lock:
            self._database.commit(deltas, result)

    def revision(self) -> int:
        with self._lock:
            return self._database.revision()

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        with self._lock:
            return self._database.query(cypher, parameters)

    def close(self) -> None:
        with self._lock:
            self._database.close()
