"""For a store that keeps one row for each vertex and arc: all the rest of a graph, as one small value."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphmanifold._core import Arcs
from graphmanifold._state import Delta, EdgeValues, Snapshot, Vertex, Vertices
from graphmanifold._state.delta import property_parts
from graphmanifold._state.edge_properties import edge_table
from graphmanifold._state.labels import joined_labels, unrounded
from graphmanifold._state.pairs import are_edges, pairs_within
from graphmanifold._state.properties import Part, combine
from graphmanifold._state.snapshot import edge_properties_after, settings_after
from graphmanifold._state.vertices import stack_points
from graphmanifold.errors import FormatError
from graphmanifold.stores.framing import dumps, loads
from graphmanifold.stores.records import FORMAT, check_format, read_snapshot, snapshot_fields


class Schema:
    """All of a graph but its vertices and arcs: the builder, the metric, the next id, the revision and the types.

    It also holds the pairs that `without_edges` has removed. A store keeps it as bytes beside its rows, brings it up to
    date at each commit, and lets it assemble the snapshot.

    Parameters
    ----------
    snapshot : Snapshot
        The graph to describe.

    See Also
    --------
    graphmanifold.GraphStore : The interface of a store.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> snapshot = gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen()
    >>> schema = gm.stores.Schema.from_bytes(gm.stores.Schema(snapshot).to_bytes())
    >>> schema.assemble(snapshot.vertex_records(), snapshot.arc_records()).edges()
    (array([0]), array([1]), array([2.]))
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._empty = replace(
            snapshot.among(np.empty(0, np.int64)),
            builder=snapshot.builder,
            removed_pairs=snapshot.removed_pairs,
        )

    def to_bytes(self) -> bytes:
        """Encode the schema. The builder and a metric function are stored by name, never as code.

        Returns
        -------
        bytes
            What `from_bytes` reads, in this release and in later ones.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> b"KNN" in gm.stores.Schema(gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen()).to_bytes()
        True
        """
        return dumps(snapshot_fields(self._empty) | {"format": FORMAT})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Decode a schema.

        Parameters
        ----------
        data : bytes
            What `to_bytes` gave.

        Returns
        -------
        Schema
            The schema.

        Raises
        ------
        FormatError
            If the data is damaged, or of a newer format.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> data = gm.stores.Schema(gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen()).to_bytes()
        >>> gm.stores.Schema.from_bytes(data).assemble([], []).next_id
        2
        """
        fields = loads(data)
        check_format(fields["format"], "The schema")
        return cls(read_snapshot(fields))

    def after(self, deltas: Sequence[Delta]) -> Self:
        """Follow some changes, at a cost that is that of the changes.

        Parameters
        ----------
        deltas : sequence of Delta
            Those of one commit.

        Returns
        -------
        Schema
            The schema afterwards. Types have widened to hold the new values.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> schema = gm.stores.Schema(gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen())
        >>> schema.after([gm.Delta.of_edit(None, gm.KNN(1), next_id=9)]).assemble([], []).next_id
        9
        """
        old = self._empty
        points = old.vertices.points
        labels = old.labels
        for added in (delta.added for delta in deltas if delta.added is not None):
            points = stack_points([points, added.points])[:0]
            labels = _common_labels(labels, added.properties.index)
        for moved in (delta.moved for delta in deltas if delta.moved is not None):
            points = stack_points([points, moved.points])[:0]
        parts = [Part(old.ids, old.vertices.properties, "new")]
        parts += [part for delta in deltas for part in property_parts(delta)]
        vertices = Vertices(old.ids, points, combine(parts, old.ids, labels))
        edge_properties = edge_properties_after(old.edge_properties, deltas)
        return type(self)(
            replace(old, vertices=vertices, edge_properties=edge_properties, **settings_after(old, deltas))
        )

    def assemble(
        self,
        vertices: Iterable[Vertex],
        arcs: Iterable[tuple[int, int, float]],
        edges: Iterable[tuple[int, int, dict[Any, Any]]] = (),
    ) -> Snapshot:
        """Put a graph together from its rows.

        Parameters
        ----------
        vertices : iterable of Vertex
            Or plain tuples of the id, the label, the point and the properties, in any order.
        arcs : iterable of tuple
            The id of the source, the id of the target and the length of each arc, in any order.
        edges : iterable of tuple, default=()
            The ids u < v and the dict of properties of each edge that has some, in any order.

        Returns
        -------
        Snapshot
            What `GraphStore.load` returns.

        Raises
        ------
        FormatError
            If an arc has an end that is no vertex, or if a pair that is no edge has properties.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> schema = gm.stores.Schema(gm.NeighborhoodGraph.from_edges([0], [1]).frozen())
        >>> schema.assemble([(1, 1, None, {}), (0, 0, None, {})], [(0, 1, 2.5), (1, 0, 2.5)]).edges()
        (array([0]), array([1]), array([2.5]))
        """
        records = sorted((Vertex(*vertex) for vertex in vertices), key=lambda vertex: vertex.id)
        ids = np.array([vertex.id for vertex in records], np.int64)
        assembled = Vertices(ids, self._points(records, ids), self._properties(records))
        snapshot = replace(self._empty, vertices=assembled, arcs=_arcs_among(ids, arcs))
        return replace(snapshot, edge_properties=self._edge_properties(list(edges), snapshot))

    def _edge_properties(self, records: list[tuple[int, int, dict[Any, Any]]], graph: Snapshot) -> EdgeValues | None:
        empty = self._empty.edge_properties
        if empty is None:
            return None
        pairs = np.array([(u, v) for u, v, _ in records], np.int64).reshape(-1, 2)
        if not (pairs_within(pairs, graph.ids).all() and are_edges(graph.arcs, graph.ids, pairs).all()):
            raise FormatError("The store holds properties of a pair that is no edge. Delete those of ended_records.")
        return edge_table([EdgeValues(pairs, _frame([values for _, _, values in records], empty.frame))])

    def _points(self, records: list[Vertex], ids: np.ndarray) -> Any:
        empty = self._empty.vertices.points
        if empty is None or not records:
            return empty
        if self._empty.is_precomputed:  # a row still holds the distances to vertices that were deleted since
            rows = (vertex.point for vertex in records)
            return np.array([distances[np.isin(others, ids)] for others, distances in rows], empty.dtype)
        return stack_points([empty, *(vertex.point.reshape(1, -1) for vertex in records)])

    def _properties(self, records: list[Vertex]) -> pd.DataFrame:
        empty = self._empty.vertices.properties
        frame = _frame([vertex.properties for vertex in records], empty)
        return frame.set_axis(_labels([vertex.label for vertex in records], empty.index))


def _frame(records: list[dict[Any, Any]], empty: pd.DataFrame) -> pd.DataFrame:
    """A row for each dict, with the columns and the types of an empty frame."""
    columns = {}
    for position, (name, dtype) in enumerate(empty.dtypes.items()):
        columns[position] = _column([record.get(name, np.nan) for record in records], dtype)
    return pd.DataFrame(columns, pd.RangeIndex(len(records))).set_axis(empty.columns, axis=1)


def _common_labels(empty: pd.Index, new: pd.Index) -> pd.Index:
    """An empty index of the type that both have. Where they have none, it is of objects, and `_labels` infers one."""
    names = empty.names if empty.names == new.names else [None] * empty.nlevels
    if empty.dtype == new.dtype and empty.nlevels == new.nlevels:
        return empty.set_names(names)
    if isinstance(empty.dtype, pd.DatetimeTZDtype) and isinstance(new.dtype, pd.DatetimeTZDtype):
        return joined_labels([empty, new[:1]])[:0]
    return pd.Index([], object, name=names[0] if len(names) == 1 else None)


def _labels(values: list[Any], empty: pd.Index) -> pd.Index:
    if isinstance(empty, pd.MultiIndex):
        return pd.MultiIndex.from_tuples(values, names=empty.names)
    if empty.dtype == object:
        labels = pd.Index(values, name=empty.name, tupleize_cols=False)
        return unrounded(labels, values) if labels.dtype.kind == "f" else labels
    return pd.Index(_column(values, empty.dtype), name=empty.name)


def _column(values: list[Any], dtype: Any) -> pd.Series:
    column = pd.Series(np.fromiter(values, object, len(values)), dtype=object)
    return column if dtype == np.dtype(object) else column.where(column.notna(), None).astype(dtype)


def _arcs_among(ids: np.ndarray, arcs: Iterable[tuple[int, int, float]]) -> Arcs:
    table = np.fromiter(map(tuple, arcs), [("source", np.int64), ("target", np.int64), ("length", np.float64)])
    if not (np.isin(table["source"], ids).all() and np.isin(table["target"], ids).all()):
        raise FormatError("The store holds an arc with an end that is no vertex.")
    sources = np.searchsorted(ids, table["source"])
    targets = np.searchsorted(ids, table["target"])
    return Arcs.from_pairs(len(ids), sources, targets, table["length"])
