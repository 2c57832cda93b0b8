"""A graph in memory."""

from collections.abc import Callable, Sequence

from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import GraphNotFoundError, InputError
from graphmanifold.stores.base import GraphStore


class MemoryStore(GraphStore):
    """The default store. It shares the graph's own arrays, so it costs no time and no memory.

    See Also
    --------
    SQLiteStore : Keeps a graph in a file.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> store = gm.MemoryStore()
    >>> gm.NeighborhoodGraph([[0], [1]], gm.KNN(1), store=store).close()
    >>> gm.NeighborhoodGraph.open(store).ids
    array([0, 1])
    """

    _result: Callable[[], Snapshot] | None = None

    # The methods are described in `GraphStore`.

    def create(self, snapshot: Snapshot) -> None:
        if self._result is not None:
            raise InputError("This store holds a graph already. Give each graph a store of its own.")
        self._result = lambda: snapshot

    def load(self, read_only: bool) -> Snapshot:
        if self._result is None:
            raise GraphNotFoundError("This store holds no graph.")
        return self._result()

    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        self._result = result
