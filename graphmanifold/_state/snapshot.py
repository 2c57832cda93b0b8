"""A whole graph at one moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphmanifold._core.arcs import Arcs
from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.tables import Table
from graphmanifold._search import Points, make_metric
from graphmanifold._state.delta import Delta, edge_parts, property_parts
from graphmanifold._state.edge_properties import EdgeValues, edge_records, edge_table, take_edges
from graphmanifold._state.labels import joined_labels
from graphmanifold._state.pairs import NO_PAIRS, are_edges, are_listed, cut_pairs, pairs_within, pairs_without
from graphmanifold._state.properties import Part, combine
from graphmanifold._state.vertices import Moved, Vertex, Vertices, stack_points, vertex_records
from graphmanifold.errors import FormatError, UnsupportedError


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A whole graph at one moment. It never changes, and its arrays are shared, so do not write to them.

    Parameters
    ----------
    vertices : Vertices
        The ids, points, labels and properties.
    arcs : Arcs
        The arcs between the rows of `vertices`. `arc_records` gives them in ids.
    columns : pandas.Index or None
        The names of the coordinates, if they came in a table.
    metric : str or callable
        The metric of the points.
    metric_params : dict
        Its parameters.
    builder : Builder or None
        The rule that drew the arcs, if there is one.
    next_id : int
        The id that the next new vertex will get.
    revision : int, default=0
        The number of deltas that have led to this snapshot.
    prepared : Points, optional
        The points, if they have been prepared for search already.
    edge_properties : tuple, optional
        The sorted `pairs` of ids u < v of the edges that have values, and a `frame` with a row for each. None if edges
        have no properties.
    removed_pairs : ndarray of shape (n_pairs, 2), optional
        The sorted ids u < v of the pairs that no arc may join, whatever the builder draws.
    weight_property : str, optional
        The property of the edges that holds their default weights, if those were given.

    See Also
    --------
    NeighborhoodGraph.frozen : Gives a graph's snapshot.
    GraphStore : Keeps one.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0], [1]], gm.KNN(1))
    >>> snapshot = graph.frozen()
    >>> graph.delete(0)
    >>> snapshot.ids
    array([0, 1])
    """

    vertices: Vertices
    arcs: Arcs
    columns: pd.Index | None
    metric: Any
    metric_params: dict[str, Any]
    builder: Any
    next_id: int
    revision: int = 0
    prepared: Points | None = field(default=None, repr=False)
    edge_properties: EdgeValues | None = None
    removed_pairs: np.ndarray = field(default_factory=lambda: NO_PAIRS)
    weight_property: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"prepared": None}

    @property
    def ids(self) -> np.ndarray:
        """The rising ids of the vertices."""
        return self.vertices.ids

    @property
    def labels(self) -> pd.Index:
        """The label of each vertex."""
        return self.vertices.properties.index

    @property
    def is_precomputed(self) -> bool:
        """Whether the points are a square table of distances."""
        return self.metric == "precomputed"

    @property
    def points(self) -> Points | None:
        """The points, prepared for search once; None for a graph of edges alone."""
        if self.prepared is None and self.vertices.points is not None:
            metric = make_metric(self.metric, self.metric_params)
            points = Points.from_table(Table(self.vertices.points), metric)
            if hasattr(self.builder, "_share_lists") and not self.removed_pairs.size:  # the arcs are a builder's own
                self.builder._share_lists(points, self.arcs)
            object.__setattr__(self, "prepared", points)
        return self.prepared

    def points_for(self, job: str) -> Points:
        """Give the points to a job that cannot do without them.

        Parameters
        ----------
        job : str
            Its name, for the error.

        Returns
        -------
        Points
            The points, prepared for search.

        Raises
        ------
        UnsupportedError
            If the graph has edges alone.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> len(gm.NeighborhoodGraph([[0], [1]], gm.KNN(1)).frozen().points_for("counting"))
        2
        """
        if self.points is None:
            raise UnsupportedError(
                f"{job} needs points, and this graph has edges alone. Pass points= to from_sparse or from_edges."
            )
        return self.points

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List the undirected edges, sorted by their ends.

        Returns
        -------
        u, v : ndarray of int64
            The ids at the ends, with u < v.
        lengths : ndarray of float64
            The length of each edge.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen().edges()
        (array([0]), array([1]), array([2.]))
        """
        u, v, lengths = self.arcs.edges()
        return self.ids[u], self.ids[v], lengths

    def vertex_records(self) -> Iterator[Vertex]:
        """Go through the vertices.

        Yields
        ------
        Vertex
            Its id, label, point and properties.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> next(gm.NeighborhoodGraph([[0], [2]], properties={"age": [30, 40]}).frozen().vertex_records())
        Vertex(id=0, label=0, point=array([0]), properties={'age': 30})
        """
        yield from vertex_records(self.vertices, square=self.is_precomputed)

    def arc_records(self) -> Iterator[tuple[int, int, float]]:
        """Go through the arcs.

        Yields
        ------
        tuple
            The id of the source, the id of the target, and the length.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen().arc_records())
        [(0, 1, 2.0), (1, 0, 2.0)]
        """
        columns = self.ids[self.arcs.sources], self.ids[self.arcs.targets], self.arcs.lengths
        yield from zip(*(column.tolist() for column in columns), strict=True)

    def edge_records(self) -> Iterator[tuple[int, int, dict[Any, Any]]]:
        """Go through the edges that have property values.

        Yields
        ------
        tuple
            The ids u < v, and a dict of the values.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen().edge_records())
        []
        """
        yield from edge_records(self.edge_properties)

    def after(self, deltas: Sequence[Delta]) -> Self:
        """Apply some deltas, in one pass over the graph however many they are.

        Parameters
        ----------
        deltas : sequence of Delta
            The changes, oldest first.

        Returns
        -------
        Snapshot
            The graph that they lead to.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> snapshot = gm.NeighborhoodGraph([[0], [2]], gm.KNN(1)).frozen()
        >>> snapshot.after([gm.Delta.of_edit(None, snapshot.builder, next_id=9)]).next_id
        9
        """
        if not deltas:
            return self
        added = [delta.added for delta in deltas if delta.added is not None]
        removed = np.concatenate([delta.removed for delta in deltas])
        moved = [delta.moved for delta in deltas if delta.moved is not None]
        parts = [part for delta in deltas for part in property_parts(delta)]
        vertices = vertices_after(self, added, removed, parts, moved)
        has_same_points = vertices.ids is self.ids
        has_same_arcs = has_same_points and not any(len(delta.rewired) for delta in deltas)
        return replace(
            self,
            vertices=vertices,
            arcs=self.arcs if has_same_arcs else _arcs_after(self, deltas, vertices.ids),
            prepared=self.prepared if has_same_points else None,
            edge_properties=edge_properties_after(self.edge_properties, deltas),
            **settings_after(self, deltas),
        )

    def among(self, rows: np.ndarray) -> Self:
        """Take the subgraph that some rows induce. It has no builder, since none would draw just those arcs.

        Parameters
        ----------
        rows : ndarray of int
            The rising rows.

        Returns
        -------
        Snapshot
            Those vertices, and the arcs between them.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [2], [3]], gm.KNN(1)).frozen().among([1, 2]).edges()
        (array([1]), array([2]), array([1.]))
        """
        vertices = self.vertices.take(rows, square=self.is_precomputed)
        table = self.edge_properties
        return replace(
            self,
            vertices=vertices,
            arcs=self.arcs.among(rows),
            builder=None,
            prepared=None,
            edge_properties=None if table is None else take_edges(table, pairs_within(table.pairs, vertices.ids)),
            removed_pairs=self.removed_pairs[pairs_within(self.removed_pairs, vertices.ids)],
        )


def redrawn(old: Snapshot, arcs: Arcs, removed_pairs: np.ndarray) -> Snapshot:
    """The same vertices with other arcs, less some pairs. The edges that stay keep their properties."""
    arcs = cut_pairs(arcs, old.ids, removed_pairs)
    table = old.edge_properties
    if table is not None:
        table = take_edges(table, are_edges(arcs, old.ids, table.pairs))
    return replace(old, arcs=arcs, edge_properties=table, removed_pairs=removed_pairs)


def settings_after(old: Snapshot, deltas: Sequence[Delta]) -> dict[str, Any]:
    """The small fields of a snapshot after some deltas."""
    loses_weights = old.weight_property is not None and any(
        old.weight_property in delta.dropped_from_edges for delta in deltas
    )
    return {
        "builder": deltas[-1].builder,
        "next_id": deltas[-1].next_id,
        "revision": old.revision + len(deltas),
        "removed_pairs": pairs_without(old.removed_pairs, np.concatenate([delta.removed for delta in deltas])),
        "weight_property": None if loses_weights else old.weight_property,
    }


def edge_properties_after(old: EdgeValues | None, deltas: Sequence[Delta]) -> EdgeValues | None:
    """The properties of the edges after some deltas."""
    parts = [part for delta in deltas for part in edge_parts(delta)]
    if all(part.kind == "new" for part in parts):  # edges have only ended
        if old is None or not parts:
            return old
        return take_edges(old, ~are_listed(old.pairs, np.concatenate([part.pairs for part in parts])))
    return edge_table([EdgeValues(NO_PAIRS, pd.DataFrame()) if old is None else old, *parts])


def vertices_after(
    old: Snapshot, added: Sequence[Vertices], removed: np.ndarray, parts: Sequence[Part], moved: Sequence[Moved] = ()
) -> Vertices:
    """The vertices after some have come, moved and gone. `parts` are all the property values that came meanwhile.

    The array of ids is the old one only if no vertex did any of these.
    """
    ids = old.ids
    points = old.vertices.points
    labels = old.labels
    if added:
        ids = np.concatenate([ids, *(new.ids for new in added)])
        points = stack_points([points, *(new.points for new in added)])
        labels = joined_labels([labels, *(new.properties.index for new in added)])
    if moved:
        ids = ids.copy()
        points = _points_after_moves(ids, points, moved)
    living = Vertices(ids, points, pd.DataFrame(index=labels))
    if len(removed):
        living = living.take(np.flatnonzero(~np.isin(ids, removed)), square=old.is_precomputed)
    first = Part(old.ids, old.vertices.properties, "new")
    return replace(living, properties=combine([first, *parts], living.ids, living.properties.index))


def _points_after_moves(ids: np.ndarray, points: Any, moved: Sequence[Moved]) -> Any:
    """Pool every position of every point, oldest first, and take the last one of each."""
    latest = np.arange(len(ids))
    rows = np.searchsorted(ids, np.concatenate([move.ids for move in moved]))
    np.maximum.at(latest, rows, len(ids) + np.arange(len(rows)))
    return stack_points([points, *(move.points for move in moved)])[latest]


def _arcs_after(old: Snapshot, deltas: Sequence[Delta], ids: np.ndarray) -> Arcs:
    """Pool every version of every neighbourhood, oldest first, and take the last one of each of the living `ids`."""
    owners = np.concatenate([old.ids, *(delta.rewired for delta in deltas)])
    sizes = np.concatenate([[0], old.arcs.sizes, *(delta.sizes for delta in deltas)])
    lengths = np.concatenate([old.arcs.lengths, *(delta.lengths for delta in deltas)])
    new_row_of_old = _rows_or_end(ids, old.ids)
    new_targets = _rows_or_end(ids, np.concatenate([delta.targets for delta in deltas]))
    targets = np.concatenate([new_row_of_old[old.arcs.targets], new_targets])
    order = np.argsort(owners, kind="stable")
    latest = order[np.searchsorted(owners[order], ids, "right") - 1]
    arcs = Arcs(np.cumsum(sizes), targets, lengths).take(latest)
    if arcs.targets.max(initial=-1) >= len(ids):
        raise FormatError("The changes leave an arc to a vertex that does not exist.")
    return arcs


def _rows_or_end(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The row of each wanted id, and the number of rows for one that is not there."""
    rows = positions_in(wanted, ids).astype(np.int32)
    rows[rows < 0] = len(ids)
    return rows
