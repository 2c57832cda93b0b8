"""The part of `NeighborhoodGraph` that changes its points. A change is checked, and joins the history as a `Delta`."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.frames import persist_together
from graphmanifold._core.inputs.ids import find_rows, read_ids
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import Matrix, Table, listing, read_rows
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import make_metric
from graphmanifold._search.metric_names import allows_missing
from graphmanifold._state import Moved, Snapshot, Version, Vertices
from graphmanifold._state.properties import Part
from graphmanifold.errors import InputError, UnsupportedError
from graphmanifold.graph.base import GraphBase, refuse_shared_labels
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
            table = _read_points(X, version.base, "insert")
            ids = self._new_ids(table.values.shape[0])
            added = Vertices(ids, table.values, read_properties(properties, table.index, ids))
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

    def move(self, ids: Any, X: Any) -> None:
        """Give vertices new coordinates. The graph is then the one that a fresh build would give.

        Each keeps its id, label and properties, and an edge that stays keeps its properties too.

        Parameters
        ----------
        ids : int or array-like of int
            Distinct vertices.
        X : array-like, sparse matrix, DataFrame or Series
            One row for each of `ids`, in their order; for a single id it may be flat. Columns that have names are
            matched by name. The labels of the rows are not read: `upsert` matches by those.

        Raises
        ------
        UnknownIdError
            If an id names no living vertex.
        InputError
            If an id repeats, or if X is not valid or does not have a row for each id and the graph's columns.
        UnsupportedError
            If the graph has no builder, or has precomputed distances.
        StoreError
            If the store cannot commit the change.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1))
        >>> graph.move([0], [[7]])
        >>> graph.edges()
        (array([0, 1]), array([2, 2]), array([2., 4.]))
        """
        with self._history.lock:
            version = self._version_with_builder("move")
            chosen = version.ids[find_rows(version.ids, ids)]
            if not chosen.ndim and _is_flat(X):
                X = [X]
            chosen = chosen.ravel()
            points = _read_points(X, version.base, "move").values
            if points.shape[0] != len(chosen):
                raise InputError(f"X has {points.shape[0]:,} rows, but there are {len(chosen):,} ids.")
            rising, first, counts = np.unique(chosen, return_index=True, return_counts=True)
            if len(rising) < len(chosen):
                raise InputError(f"ids repeats {listing('id', rising[counts > 1])}. Give each vertex one point.")
            self._change(version, None, rising[:0], Moved(rising, points[first]) if len(rising) else None)

    def upsert(self, X: Any, properties: Any = None) -> np.ndarray:
        """Move the points whose labels the graph has, and insert the others, as one change.

        Parameters
        ----------
        X : DataFrame or Series
            One row for each point, with its label in the index; a Series is one row, labelled by its name. An array
            or a sparse matrix takes its labels from the index of `properties`.
        properties : DataFrame or dict of columns, optional
            Values for all these rows. A vertex that is moved keeps the properties that are left out.

        Returns
        -------
        ndarray of int64
            The id of each row of X.

        Raises
        ------
        InputError
            If X is not valid or has no labels, or if one of its labels repeats, in X or in the graph. Also if both have
            times as labels, and only one has a time zone.
        UnsupportedError
            If the graph has no builder, or has precomputed distances.
        StoreError
            If the store cannot commit the change.

        Examples
        --------
        >>> import pandas as pd
        >>> import graphmanifold as gm
        >>> graph = gm.NeighborhoodGraph(pd.DataFrame({"x": [0, 1]}, ["a", "b"]), gm.KNN(1))
        >>> graph.upsert(pd.DataFrame({"x": [9, 3]}, ["c", "a"]))
        array([2, 0])
        """
        X, properties = persist_together(X, properties)
        with self._history.lock:
            version = self._version_with_builder("upsert")
            table = _read_points(X, version.base, "upsert")
            frame = _labelled_properties(properties, table, version.base.labels)
            counts, ids = version.look_up(frame.index)
            refuse_shared_labels(frame.index, counts)
            new = np.flatnonzero(counts == 0)
            known = np.flatnonzero(counts)
            known = known[np.argsort(ids[known])]
            if np.any(np.diff(ids[known]) == 0):  # such as a period, and the same period as text
                raise InputError("X has two labels that name the same vertex. Give each vertex one point.")
            ids[new] = self._new_ids(len(new))
            added = Vertices(ids[new], table.values[new], frame.iloc[new]) if len(new) else None
            moved = Moved(ids[known], table.values[known]) if len(known) else None
            edit = None
            if len(known) and len(frame.columns):
                edit = Part(ids[known], frame.iloc[known].reset_index(drop=True), "some")
            self._change(version, added, np.empty(0, np.int64), moved, edit)
            return ids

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
        """The vertices and edges that the last change or transaction added, moved and removed."""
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

    def _change(
        self,
        version: Version,
        added: Vertices | None,
        removed: np.ndarray,
        moved: Moved | None = None,
        edit: Part | None = None,
    ) -> None:
        if added is None and moved is None and not len(removed):
            self._history.apply_nothing()
            return
        next_id = self._history.next_id + len(added or ())
        with use_threads(self._n_jobs):
            delta = self._planner.plan(version, added, removed, next_id, moved)
        if edit is not None:
            delta = replace(delta, edit=edit)
        result = version.after(delta)
        self._planner.confirm(result)
        self._history.apply(delta, result)  # last, so that nothing can fail after the commit


def _read_points(X: Any, base: Snapshot, job: str) -> Table:
    """Further points for a graph, in its columns, which its metric can measure."""
    if base.is_precomputed:
        raise UnsupportedError(f"{job} needs points, and this graph has precomputed distances. Build a new one.")
    table = read_rows(X, cast(Matrix, base.vertices.points).shape[1], base.columns, allows_missing(base.metric))
    if table.values.shape[0]:
        make_metric(base.metric, base.metric_params).coordinates(table)  # refuses what it cannot measure
    return table


def _is_flat(X: Any) -> bool:
    """Whether X is one point as a plain sequence of numbers."""
    if isinstance(X, np.ndarray):
        return X.ndim == 1
    return isinstance(X, list | tuple) and all(map(np.isscalar, X))


def _labelled_properties(properties: Any, table: Table, labels: pd.Index) -> pd.DataFrame:
    """The properties of the rows of a table, whose index holds a distinct label that the user gave to each."""
    rows = np.arange(table.values.shape[0])
    frame = read_properties(properties, table.index, rows)
    has_own_index = isinstance(properties, pd.DataFrame) and not isinstance(properties.index, pd.RangeIndex)
    if table.index is None and not has_own_index and len(rows) and frame.index.equals(pd.Index(rows)):
        raise InputError("upsert matches rows by label, and X has no labels. Pass a DataFrame, or use insert or move.")
    frame = frame.set_axis(_spelled_like(labels, frame.index))
    if not frame.index.is_unique:
        repeated = frame.index[frame.index.duplicated()].unique()
        raise InputError(f"X repeats {listing('label', repeated)}. Give each vertex one point.")
    return frame


def _spelled_like(labels: pd.Index, given: pd.Index) -> pd.Index:
    """Some labels in the form of the graph's, so that a known one is not taken for new, now or at a later upsert."""
    if labels.nlevels > 1 and len(set(labels.names)) == given.nlevels and set(labels.names) == set(given.names):
        return given.reorder_levels(labels.names)
    if not isinstance(labels, pd.DatetimeIndex) or not len(given):
        return given
    if given.inferred_type in ("string", "date"):
        with contextlib.suppress(ValueError):  # text that is no time is a label like any other
            given = pd.DatetimeIndex([pd.Timestamp(label, tz=labels.tz) for label in given], name=given.name)
    if isinstance(given, pd.DatetimeIndex) and (given.tz is None) != (labels.tz is None):
        raise InputError(
            f"The graph's labels have the time zone {labels.tz}, and those of X have {given.tz}, so none can match. "
            "Use tz_localize on X."
        )
    return given
