"""The part of `NeighborhoodGraph` that changes it. Each change is checked, becomes a `Delta`, and joins the history."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.frames import persist_together
from graphmanifold._core.inputs.ids import find_rows, read_ids
from graphmanifold._core.inputs.properties import has_labels, read_edit, read_properties
from graphmanifold._core.inputs.tables import Matrix, read_rows
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import make_metric
from graphmanifold._state import Delta, Version, Vertices
from graphmanifold._state.properties import Part
from graphmanifold.errors import InputError, UnsupportedError
from graphmanifold.graph.base import GraphBase
from graphmanifold.graph.change import Change

_LARGEST_ID = np.iinfo(np.int64).max


class GraphEditing(GraphBase):
    """A change is made whole or not at all."""

    def insert(self, X: Any, properties: Any = None) -> np.ndarray:
        """Add points. The graph is then the one that a fresh build would give.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame or Series
            One row for each new point; a Series is one row. Columns that have names are matched by name.
        properties : DataFrame or dict of columns, optional
            Their properties. A single value stands for all rows, and a property that is left out is missing.

        Returns
        -------
        ndarray of int64
            The ids of the new vertices.

        Raises
        ------
        InputError
            If X is not valid, or does not have the graph's columns.
        UnsupportedError
            If the graph has no builder, or has precomputed distances.
        StoreError
            If the store cannot commit the change.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1]], gm.KNN(1))
        >>> graph.insert([[5], [6]], {"batch": "second"})
        array([2, 3])
        """
        X, properties = persist_together(X, properties)
        with self._history.lock:
            version = self._version_with_builder("insert")
            base = version.base
            if base.is_precomputed:
                raise UnsupportedError(
                    "insert needs points, and this graph has precomputed distances. Build a new one."
                )
            table = read_rows(X, cast(Matrix, base.vertices.points).shape[1], base.columns)
            ids = self._new_ids(table.values.shape[0])
            added = Vertices(ids, table.values, read_properties(properties, table.index, ids))
            if len(added):
                make_metric(base.metric, base.metric_params).coordinates(table)  # refuses what it cannot measure
            self._change(version, added if len(added) else None, removed=ids[:0])
            return ids.copy()

    def delete(self, ids: Any) -> None:
        """Remove vertices. The graph is then the one that a fresh build would give.

        Parameters
        ----------
        ids : int or array-like of int
            The vertices. Their ids are never used again.

        Raises
        ------
        UnknownIdError
            If an id names no living vertex.
        UnsupportedError
            If the graph has no builder.
        StoreError
            If the store cannot commit the change.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1))
        >>> graph.delete(1)
        >>> graph.edges()
        (array([0]), array([2]), array([5.]))
        """
        with self._history.lock:
            version = self._version_with_builder("delete")
            removed = np.unique(read_ids(ids))
            find_rows(version.ids, removed)
            self._change(version, None, removed)

    def set_properties(self, properties: Any, ids: Any = None) -> None:
        """Add or change properties.

        Parameters
        ----------
        properties : DataFrame or dict of columns
            A DataFrame or Series is matched by label, and other columns follow the order of `ids`. A single value
            stands for all rows. A 2-d array under "name", such as an embedding, becomes name_0, name_1 and so on.
        ids : int or array-like of int, optional
            The vertices to change. By default whole columns are replaced, and take the type of the new values.

        Raises
        ------
        InputError
            If the values do not match the vertices.

        Examples
        --------
        >>> import numpy as np
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph.from_edges([0, 1], [1, 2])
        >>> graph.set_properties({"y": np.eye(3, 2)})
        >>> graph.set_properties({"seen": True}, ids=[1])
        >>> graph.properties
           y_0  y_1  seen
        0  1.0  0.0  <NA>
        1  0.0  1.0  True
        2  0.0  0.0  <NA>
        """
        with self._history.lock:
            version = self._history.version_to_change()
            chosen = version.ids if ids is None else version.ids[find_rows(version.ids, ids).ravel()]
            if ids is not None and len(np.unique(chosen)) < len(chosen):
                raise InputError("ids has repeats. Give each vertex one value.")
            labels = version.snapshot.labels[self.rows(chosen)] if has_labels(properties) else pd.Index(chosen)
            edit = Part(chosen, read_edit(properties, labels), "whole" if ids is None else "some")
            self._history.apply(Delta.of_edit(edit, version.builder, self._history.next_id))
            self._planner.skip(version, self._history.version)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Self]:
        """Make several changes as one: an exception inside undoes them all.

        Reads inside see the changes, and other threads wait until it ends. Transactions nest, and only the outermost
        commits. Ids that were given out inside are not given again, even if it is undone.

        Yields
        ------
        NeighborhoodGraph
            The graph itself.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1]], gm.KNN(1))
        >>> with graph.transaction():
        ...     _ = graph.insert([[5]])
        ...     graph.delete(0)
        >>> graph.ids
        array([1, 2])
        """
        with self._history.transaction():
            yield self

    @property
    def last_change(self) -> Change:
        """The vertices and edges that the last insert, delete or transaction added and removed."""
        return Change(*self._history.last_change)

    def _version_with_builder(self, job: str) -> Version:
        version = self._history.version_to_change()
        if version.builder is None:
            version.base.points_for(job)
            raise UnsupportedError(f"{job} needs a builder, and this graph has none. Call with_builder first.")
        return version

    def _new_ids(self, count: int) -> np.ndarray:
        first = self._history.next_id
        if first + count > _LARGEST_ID:
            raise InputError(f"The ids have reached {first:,}, and may not pass {_LARGEST_ID:,}. Build a new graph.")
        return first + np.arange(count)

    def _change(self, version: Version, added: Vertices | None, removed: np.ndarray) -> None:
        if added is None and not len(removed):
            self._history.apply_nothing()
            return
        next_id = self._history.next_id + len(added or ())
        with use_threads(self._n_jobs):
            delta = self._planner.plan(version, added, removed, next_id)
        self._history.apply(delta)
        self._planner.confirm(self._history.version)
