"""The graph database abstraction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from graphmanifold._state import Delta, Snapshot


class GraphStore(ABC):
    """Keeps one graph: it is given a snapshot, commits deltas, and gives a snapshot back.

    Write `create`, `load` and `commit`; the other methods have defaults. The graph itself holds its present state in
    memory, and looks after transactions and rollback. It calls its store from one thread at a time.

    See Also
    --------
    check_store : Tests a store.
    graphmanifold.stores.Schema : Helps a store that keeps one row for each vertex and arc.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> class ListStore(gm.GraphStore):
    ...     def __init__(self):
    ...         self.first, self.log = None, []
    ...     def create(self, snapshot):
    ...         if self.first is not None:
    ...             raise gm.errors.GraphExistsError("The store holds a graph already.")
    ...         self.first = snapshot
    ...     def load(self, read_only):
    ...         return self.first.after(self.log)
    ...     def commit(self, deltas, result):
    ...         self.log.extend(deltas)
    >>> store = ListStore()
    >>> with gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1), store=store) as graph:
    ...     graph.delete(0)
    >>> gm.NeighborhoodGraph.open(store).ids
    array([1, 2])
    """

    @abstractmethod
    def create(self, snapshot: Snapshot) -> None:
        """Start to keep a graph, atomically. Raise if the store holds one already.

        Parameters
        ----------
        snapshot : Snapshot
            The whole graph.
        """

    @abstractmethod
    def load(self, read_only: bool) -> Snapshot:
        """Read the graph as of the last commit.

        Parameters
        ----------
        read_only : bool
            Whether the caller will only read, so that the store need not keep other writers out.

        Returns
        -------
        Snapshot
            The whole graph.
        """

    @abstractmethod
    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        """Keep all of some changes, or none of them. If this raises, the graph asks `revision` which it was.

        Parameters
        ----------
        deltas : sequence of Delta
            The changes, oldest first. There is at least one.
        result : callable
            Returns the snapshot that they lead to, for a store that wants it. That costs a pass over the graph.
        """

    def revision(self) -> int:
        """Tell how many deltas have been committed. By default this loads the graph.

        Returns
        -------
        int
            The `revision` of the snapshot that `load` would give.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> store = gm.MemoryStore()
        >>> gm.NeighborhoodGraph([[0], [1]], store=store).delete(0)
        >>> store.revision()
        1
        """
        return self.load(read_only=True).revision

    def deltas_since(self, revision: int) -> Sequence[Delta] | None:
        """Give a reader the changes that it lacks, if the store still has them.

        Parameters
        ----------
        revision : int
            That of the snapshot that `load` last gave, plus the number of deltas that this method has given since.

        Returns
        -------
        sequence of Delta or None
            All later deltas up to the end of a commit, oldest first. None, the default, has the reader `load` again.
            It is also the answer if another graph has taken the place of the one that was loaded.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> class Recording(gm.MemoryStore):
        ...     log = ()
        ...     def commit(self, deltas, result):
        ...         super().commit(deltas, result)
        ...         self.log += tuple(deltas)
        ...     def deltas_since(self, revision):
        ...         return self.log[revision:]
        >>> store = Recording()
        >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1), store=store).delete(2)
        >>> [delta.removed for delta in store.deltas_since(0)]
        [array([2])]
        """
        return None

    def validate(self, delta: Delta) -> None:  # noqa: B027 (optional)
        """Refuse at once a change inside a transaction that `commit` would refuse later. By default all pass.

        Parameters
        ----------
        delta : Delta
            The change.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.MemoryStore().validate(gm.Delta.of_edit(None, None, next_id=5))
        """

    def query(self, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame | None:
        """Answer a Cypher query on the last commit, if the store can.

        Parameters
        ----------
        cypher : str
            One statement that only reads.
        parameters : dict
            The values that it names.

        Returns
        -------
        DataFrame or None
            The answer. None, the default, leaves the query to the graph's own copy in Ladybug.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.MemoryStore().query("RETURN 1", {}) is None
        True
        """
        return None

    def close(self) -> None:  # noqa: B027 (optional)
        """Release files and connections. It may be called more than once.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.MemoryStore().close()
        """
