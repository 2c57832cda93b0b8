"""The part of `NeighborhoodGraph` that speaks to databases: opening, saving and Cypher."""

import contextlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.parameters import check_flag, check_n_jobs
from graphmanifold._state import Snapshot
from graphmanifold.builders import Builder
from graphmanifold.errors import FormatError
from graphmanifold.graph.base import GraphBase
from graphmanifold.graph.history import History, check_is_unused
from graphmanifold.stores import GraphStore, SQLiteStore
from graphmanifold.stores.cypher.query import read_query
from graphmanifold.stores.names import restore
from graphmanifold.stores.sqlite.store import StoreWithAttachment


class GraphStorage(GraphBase):
    """All stores are treated alike."""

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
            Read the last commit, also while a writer has the store, and refuse changes.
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
        check_is_unused(store)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(store.close)
            snapshot = restore(_checked(store.load(read_only)), builder, metric)
            on_failure.pop_all()
        graph = cls.__new__(cls)
        graph._start(History(store, snapshot, read_only), n_jobs)
        return graph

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

        A vertex is a `Point` with its `id`, `row_label` and properties. An arc is a `NEIGHBOR` with its `length`, so
        a pattern without an arrow follows edges.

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
        with self._history.lock:
            answer = self._history.store.query(cypher, values) if self._history.is_committed else None
            return self._mirror.query(self.frozen(), cypher, values) if answer is None else answer


def save_with_attachment(snapshot: Snapshot, attachment: dict[str, Any], path: Any, overwrite: bool = False) -> None:
    """Write a graph and some named values to a file, atomically. Later changes of the graph there keep the values."""
    with contextlib.closing(StoreWithAttachment(path, attachment, overwrite=overwrite)) as store:
        store.create(snapshot)


def read_with_attachment(
    path: Any, builder: Builder | None = None, metric: Any = None
) -> tuple[Snapshot, dict[str, Any] | None]:
    """Read the last commit of a file, and the values that were saved with it or with an earlier one, if any."""
    with contextlib.closing(StoreWithAttachment(path)) as store:
        snapshot = restore(_checked(store.load(read_only=True)), builder, metric)
        return snapshot, store.attachment


def _checked(snapshot: Snapshot) -> Snapshot:
    """Kernels trust every row that they are given, so what a store gives back is checked first."""
    if not isinstance(snapshot, Snapshot):
        raise FormatError(f"The store's load must return a Snapshot, not {type(snapshot).__name__}.")
    try:
        _check_shapes(snapshot)
    except (ValueError, IndexError) as error:
        raise FormatError(f"The stored graph is damaged: {error}. Restore it from a copy.") from error
    return snapshot


def _check_shapes(snapshot: Snapshot) -> None:
    arcs = snapshot.arcs
    points: Any = snapshot.vertices.points
    n = len(snapshot.ids)
    if sparse.issparse(points):
        points.check_format()
    if {arcs.n_rows, len(snapshot.labels), n if points is None else points.shape[0]} != {n}:
        raise ValueError("its arrays differ in length")
    if len(arcs) and arcs.targets.view(np.uint32).max() >= n:
        raise ValueError("an arc leads to no vertex")
    if n and (np.any(np.diff(snapshot.ids) <= 0) or int(snapshot.ids[-1]) >= snapshot.next_id):
        raise ValueError("its ids are out of order")
