"""What a graph holds, and its vertices. The other parts of `NeighborhoodGraph` build on this one."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core.csr import read_only
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.labels import is_one_label, read_labels
from graphmanifold._core.inputs.properties import matching
from graphmanifold._core.inputs.tables import listing
from graphmanifold._state import Snapshot, Version
from graphmanifold._state.difference import have_edges
from graphmanifold.builders import Builder
from graphmanifold.builders._updating.changes import ChangePlanner
from graphmanifold.errors import InputError, InputTypeError, UnknownIdError
from graphmanifold.graph.geodesics import Tables
from graphmanifold.graph.history import History, check_is_unused
from graphmanifold.stores import GraphStore, MemoryStore
from graphmanifold.stores.cypher import Mirror


class GraphBase:
    """The history is the graph. All else that it holds is a cache, which follows the history when it is next used."""

    def _start(self, history: History, n_jobs: int | None) -> None:
        self._history = history
        self._n_jobs = n_jobs
        self._planner = ChangePlanner()
        self._geodesic_tables = Tables()
        self._mirror = Mirror()

    @classmethod
    def _of(cls, snapshot: Snapshot, store: GraphStore | None, n_jobs: int | None) -> Self:
        """A new graph with the contents of a snapshot."""
        graph = cls.__new__(cls)
        graph._start(new_history(snapshot, store), n_jobs)
        return graph

    def _snapshot_to_keep(self) -> Snapshot:
        """The graph now, for a new graph or file, which must not give out the ids of undone transactions either."""
        with self._history.lock:
            return replace(self.frozen(), next_id=self._history.next_id)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is a graph of its own, in memory."""
        return self._of, (self._snapshot_to_keep(), None, self._n_jobs)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        snapshot = self.frozen()
        parts = [
            _counted(len(snapshot.ids), "vertex", "vertices"),
            _counted(snapshot.arcs.undirected.nnz // 2, "edge", "edges"),
            _counted(len(np.unique(component_labels(snapshot.arcs))), "component", "components"),
        ]
        if snapshot.vertices.points is not None:
            parts += [f"builder={snapshot.builder!r}", f"metric={snapshot.metric!r}"]
        return f"NeighborhoodGraph({', '.join(parts)})"

    def frozen(self) -> Snapshot:
        """Take the graph as it is now. Later changes do not reach the result.

        Returns
        -------
        Snapshot
            It shares the graph's arrays, so do not write to them.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).frozen().arcs.targets
        array([1, 0, 1], dtype=int32)
        """
        with self._history.lock:
            return self._history.version.snapshot

    @property
    def ids(self) -> np.ndarray:
        """The rising ids of the vertices, as a read-only array."""
        return read_only(self._history.version.ids)

    @property
    def labels(self) -> pd.Index:
        """The label of each row: from the index of the DataFrame that it came in, or else its id."""
        return self.frozen().labels.copy(deep=True)

    @property
    def points(self) -> Any:
        """The points in their own dtype: a read-only array, a copy of the sparse matrix, or None."""
        points = self.frozen().vertices.points
        return read_only(points) if isinstance(points, np.ndarray) else copy.deepcopy(points)

    @property
    def properties(self) -> pd.DataFrame:
        """A copy of the properties, in row order, with the labels as its index."""
        snapshot = self.frozen()
        return snapshot.vertices.properties.copy(deep=True).set_axis(snapshot.labels.copy(deep=True))

    @property
    def builder(self) -> Builder | None:
        """A copy of the builder, in which a parameter left as None has its value once the graph has had 500 points."""
        builder = self._history.version.builder
        return None if builder is None else clone(builder)

    @property
    def metric(self) -> Any:
        """The name of the metric, or the function."""
        return self._history.version.base.metric

    @property
    def removed_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids u < v of the pairs that `without_edges` has removed, which no edge will join."""
        pairs = self.frozen().removed_pairs
        return pairs[:, 0].copy(), pairs[:, 1].copy()

    def find(self, labels: Any) -> np.ndarray:
        """Find the vertices that have some labels.

        The first call hashes the graph's labels. Later ones take no pass over the graph, even after a change.

        Parameters
        ----------
        labels : label or array-like of labels
            Entries of the index that the points came with. A tuple is one label.

        Returns
        -------
        ndarray of int64
            The id of each, in their order; for a single label, a single id.

        Raises
        ------
        UnknownIdError
            If no vertex has one of the labels.
        InputError
            If several vertices have one of the labels.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph.from_edges(["JFK", "JFK"], ["ORD", "LAX"]).find(["LAX", "JFK"])
        array([2, 0])
        """
        wanted = read_labels(labels)
        with self._history.lock:
            counts, ids = self._history.version.look_up(wanted)
        if not counts.all():
            raise UnknownIdError(f"The graph has no vertex with {listing('label', wanted[counts == 0].unique())}.")
        refuse_shared_labels(wanted, counts)
        return ids[0] if is_one_label(labels) else ids

    def rows(self, ids: Any) -> np.ndarray:
        """Find where vertices are in the graph's matrices.

        Parameters
        ----------
        ids : int or array-like of int
            The vertices.

        Returns
        -------
        ndarray of int
            The row of each, in the shape of `ids`.

        Raises
        ------
        UnknownIdError
            If an id names no living vertex.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1))
        >>> graph.delete(0)
        >>> graph.rows([2, 1])
        array([1, 0])
        """
        return find_rows(self.ids, ids)

    def select(self, where: Any) -> np.ndarray:
        """Find the vertices that have some properties.

        Parameters
        ----------
        where : dict or callable
            A value or a list of values for each property, with None for a missing one. Or a function from the frame
            of `properties` to a mask.

        Returns
        -------
        ndarray of int64
            Their rising ids.

        Raises
        ------
        InputError
            If a property is not known, or the function returns no mask of the rows.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0, 1], [1, 2], properties={"age": [30, 40, 50]})
        >>> graph.select({"age": [30, 50]}), graph.select(lambda frame: frame["age"] > 45)
        (array([0, 2]), array([2]))
        """
        vertices = self.frozen().vertices
        return vertices.ids[matching(vertices.properties, where)]


def new_history(snapshot: Snapshot, store: GraphStore | None) -> History:
    """Put a new graph into a store, by default one in memory."""
    store = MemoryStore() if store is None else store
    if not isinstance(store, GraphStore):
        raise InputTypeError(f"store must be a GraphStore such as SQLiteStore(path), not {store!r}.")
    check_is_unused(store)
    store.create(snapshot)
    return History(store, snapshot, read_only=False)


def refuse_shared_labels(labels: pd.Index, counts: np.ndarray) -> None:
    """A label is a key only if at most one vertex has it. `counts` tells how many have each."""
    if np.any(counts > 1):
        raise InputError(
            f"The graph repeats {listing('label', labels[counts > 1].unique())}, which cannot name one vertex. "
            "graph.ids[graph.labels.isin(labels)] gives the ids of all that have it."
        )


def require_edges(version: Version, pairs: np.ndarray) -> None:
    """Refuse pairs of ids unless an edge joins each."""
    find_rows(version.ids, pairs)
    is_edge = have_edges(version.overlay, pairs)
    if not is_edge.all():
        u, v = pairs[is_edge.argmin()]
        raise InputError(f"The graph has no edge between the ids {u} and {v}.")


def _counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"
