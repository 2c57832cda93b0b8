"""The part of `NeighborhoodGraph` that speaks to databases: opening, saving and Cypher."""

import contextlib
from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from graphmanifold._core.inputs.parameters import check_flag, check_n_jobs
from graphmanifold._state import Snapshot
from graphmanifold.builders import Builder
from graphmanifold.graph.base import GraphBase
from graphmanifold.graph.history import History, check_is_unused, users_of
from graphmanifold.stores import GraphStore, SQLiteStore
from graphmanifold.stores.cypher.query import read_query
from graphmanifold.stores.restorer import Restorer
from graphmanifold.stores.sqlite.store import StoreWithAttachment


class GraphStorage(GraphBase):
    """All stores are treated alike."""

    _restorer: Restorer
    """Only a graph that was opened has one."""

    @classmethod
    def open(
        cls,
        source: Any,
        *,
        read_only: bool = False,
        builder: Builder | None = None,
        metric: Any = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Open the graph in a store, with no rebuild. Each change is then committed to it.

        Parameters
        ----------
        source : str, path-like or GraphStore
            A file that `save` or a `SQLiteStore` wrote, or any store.
        read_only : bool, default=False
            Read the last commit, also while a writer has the store, and refuse changes. `refresh` reads later ones.
        builder : Builder, optional
            A store holds no code, so a builder of your own must be given again.
        metric : callable, optional
            So must a metric function of your own.
        n_jobs : int, optional
            The number of threads. By default all cores, within threadpoolctl's limit.

        Returns
        -------
        NeighborhoodGraph
            Close it, or use it in a ``with`` block, to let another writer in.

        Raises
        ------
        GraphNotFoundError
            If there is no graph.
        FormatError
            If the file is damaged, is not a graph, or is of a newer format.
        StoreError
            If another writer has it open.
        InputError
            If `builder` or `metric` is missing, or is not the one that built the graph.

        Examples
        --------
        >>> import tempfile
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm.NeighborhoodGraph([[0], [1]], gm.KNN(1)).save(f"{folder}/pair.db")
        ...     with gm.NeighborhoodGraph.open(f"{folder}/pair.db") as graph:
        ...         graph.insert([[5]])
        array([2])
        """
        n_jobs = check_n_jobs(n_jobs)
        read_only = check_flag("read_only", read_only)
        store = source if isinstance(source, GraphStore) else SQLiteStore(source)
        restorer = Restorer(builder, metric)
        users = users_of(store)
        with users.lock, contextlib.ExitStack() as on_failure:
            if read_only:
                users.in_step = None
            else:
                check_is_unused(store)
            on_failure.callback(users.release, read_only)
            history = History(store, restorer.snapshot(store.load(read_only)), read_only)
            on_failure.pop_all()
        graph = cls.__new__(cls)
        graph._start(history, n_jobs)
        graph._restorer = restorer
        return graph

    def refresh(self) -> None:
        """Catch up with the last commit of the store, in a graph that was opened read-only.

        Only the commits since the last call are read, and `last_change` then shows their net effect. The graph is read
        whole if the store no longer has those commits, or if another graph has taken its place. A graph that can be
        changed is always up to date, and is left as it is.

        Raises
        ------
        GraphNotFoundError
            If the graph is gone. After this error or another, the graph is as it was.
        FormatError
            If the store is damaged.
        StoreError
            If the graph is closed.

        See Also
        --------
        open : Opens a graph, with ``read_only=True`` beside its writer.

        Examples
        --------
        >>> import tempfile
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     with gm.NeighborhoodGraph([[0], [1]], gm.KNN(1), store=gm.SQLiteStore(f"{folder}/g.db")) as writer:
        ...         reader = gm.NeighborhoodGraph.open(f"{folder}/g.db", read_only=True)
        ...         _ = writer.insert([[5]])
        ...         reader.refresh()
        >>> reader.last_change
        Change(1 inserted, 0 deleted, 1 edges added, 0 removed)
        """
        history = self._history
        with history.lock:
            if history.read_only and history.refresh(self._restorer):
                mirror = self._mirror  # it compares everything, while the other caches take it for the same graph
                self._start(history, self._n_jobs)
                self._mirror = mirror

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        """Write the graph to a SQLite file, atomically. Later changes do not reach the file.

        Parameters
        ----------
        path : str or path-like
            The file. Its folder must exist.
        overwrite : bool, default=False
            Whether to replace a graph that the file holds. A file that is not a graph is never replaced.

        Raises
        ------
        GraphExistsError
            If the file holds a graph, and `overwrite` is False.
        InputTypeError
            If a label or a property has no stored form.

        Examples
        --------
        >>> import tempfile
        >>> import graphmanifold as gm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm.NeighborhoodGraph([[0], [1]], gm.KNN(1)).save(f"{folder}/pair.db")
        ...     len(gm.NeighborhoodGraph.open(f"{folder}/pair.db", read_only=True))
        2
        """
        with contextlib.closing(SQLiteStore(path, overwrite=overwrite)) as store:
            store.create(self._snapshot_to_keep())

    def close(self) -> None:
        """Close the store, as the end of a ``with`` block does. The graph can still be read.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1]], gm.KNN(1))
        >>> graph.close()
        >>> len(graph)
        2
        """
        with self._history.lock, contextlib.closing(self._mirror):
            self._history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def query(self, cypher: str, parameters: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Answer one Cypher statement that only reads. It needs the extra `cypher`.

        A vertex is a `Point` with its `id`, `row_label` and properties. An arc is a `NEIGHBOR` with its `length` and
        the properties of its edge, so a pattern without an arrow follows edges.

        Parameters
        ----------
        cypher : str
            The statement.
        parameters : dict, optional
            The values that it names as ``$name``. Pass values from others this way, never in the text.

        Returns
        -------
        DataFrame
            One column for each item that the statement returns.

        Raises
        ------
        QueryError
            If the statement is not valid, or would write.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1))
        >>> graph.query("MATCH (a:Point)-[:NEIGHBOR]->(:Point {id: $id}) RETURN a.id ORDER BY a.id", {"id": 1})
           a.id
        0     0
        1     2
        """
        values = read_query(cypher, parameters)
        history = self._history
        with history.lock:
            answer = history.store.query(cypher, values) if history.is_committed else None
            if answer is not None and (not history.read_only or history.store.revision() == history.version.revision):
                return answer
            history.show_in(self._mirror)
            return self._mirror.query(cypher, values)


def save_with_attachment(snapshot: Snapshot, attachment: dict[str, Any], path: Any, overwrite: bool = False) -> None:
    """Write a graph and some named values to a file, atomically. Later changes of the graph there keep the values."""
    with contextlib.closing(StoreWithAttachment(path, attachment, overwrite=overwrite)) as store:
        store.create(snapshot)


def read_with_attachment(
    path: Any, builder: Builder | None = None, metric: Any = None
) -> tuple[Snapshot, dict[str, Any] | None]:
    """Read the last commit of a file, and the values that were saved with it or with an earlier one, if any."""
    with contextlib.closing(StoreWithAttachment(path)) as store:
        snapshot = Restorer(builder, metric).snapshot(store.load(read_only=True))
        return snapshot, store.attachment
