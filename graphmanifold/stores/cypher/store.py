"""A graph that lives in Ladybug."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import InputTypeError
from graphmanifold.stores.base import GraphStore
from graphmanifold.stores.cypher.engine import import_ladybug
from graphmanifold.stores.cypher.private import PrivateDatabase
from graphmanifold.stores.cypher.shared import SharedDatabase


class LadybugStore(GraphStore):
    """A graph as `Point` nodes and `NEIGHBOR` relationships in Ladybug.

    Parameters
    ----------
    connection : ladybug.Connection, optional
        It stays yours, and is not closed with the graph. Each commit is one transaction on it. Two more tables,
        `GraphPiece` and `GraphSeal`, hold what it takes to open the graph again. By default the store makes a
        database of its own, in memory.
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
        self._database: GraphStore = PrivateDatabase() if connection is None else SharedDatabase(connection, overwrite)

    # The methods are described in `GraphStore`.

    def create(self, snapshot: Snapshot) -> None:
        self._database.create(snapshot)

    def load(self, read_only: bool) -> Snapshot:
        return self._database.load(read_only)

    def validate(self, delta: Delta) -> None:
        self._database.validate(delta)

    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        self._database.commit(deltas, result)

    def revision(self) -> int:
        return self._database.revision()

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        return self._database.query(cypher, parameters)

    def close(self) -> None:
        self._database.close()
