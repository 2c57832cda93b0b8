"""One change of a graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from graphmanifold._state.edge_properties import EdgeValues, edge_records
from graphmanifold._state.pairs import NO_PAIRS
from graphmanifold._state.properties import Part, dropping
from graphmanifold._state.vertices import Moved, Vertex, Vertices, point_at, property_records, vertex_records

_NO_COLUMNS = pd.DataFrame()


@dataclass(frozen=True, eq=False)
class Delta:
    """One change of a graph, in ids. Each changed neighbourhood is given whole, so its size is that of the change.

    Parameters
    ----------
    added : Vertices or None
        The new vertices.
    removed : ndarray of int64
        The rising ids of the deleted vertices. Their arcs go with them.
    rewired : ndarray of int64
        The rising ids of the vertices, old or new, whose arcs are replaced.
    sizes : ndarray of int64
        The number of arcs that each rewired vertex now has.
    targets : ndarray of int64
        The id at the end of each of those arcs, vertex after vertex, nearest first.
    lengths : ndarray of float64
        The length of each of those arcs.
    builder : Builder or None
        The builder after the change. It differs from the one before when a parameter settles.
    next_id : int
        The id that the next new vertex will get.
    edit : tuple, optional
        New property values for living vertices: their `ids`, a `frame`, and the `kind` of the edit, which is "whole"
        if the columns are replaced with their types, and otherwise "some".
    moved : tuple, optional
        New coordinates for living vertices: their rising `ids`, and the `points`.
    dropped : tuple, default=()
        The names of the properties that all vertices lose.
    ended : ndarray of shape (n_ended, 2), optional
        The ids u < v of each edge that is gone, and so loses its properties. Those at deleted vertices are among them.
        It is None if no edge is gone, and may be None while edges have no properties.
    edge_edit : tuple, optional
        New property values for edges: their `pairs` of ids u < v, a `frame`, and a `kind` as in `edit`.
    dropped_from_edges : tuple, default=()
        The names of the properties that all edges lose.

    See Also
    --------
    GraphStore : Commits deltas.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> class Printing(gm.MemoryStore):
    ...     def commit(self, deltas, result):
    ...         print(deltas[0].rewired, list(deltas[0].arc_records()))
    ...         super().commit(deltas, result)
    >>> gm.NeighborhoodGraph([[0], [1], [3]], gm.KNN(1), store=Printing()).delete(1)
    [0 2] [(0, 2, 3.0), (2, 0, 3.0)]
    """

    added: Vertices | None
    removed: np.ndarray
    rewired: np.ndarray
    sizes: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray
    builder: Any
    next_id: int
    edit: Part | None = None
    moved: Moved | None = None
    dropped: tuple[Any, ...] = ()
    ended: np.ndarray | None = None
    edge_edit: EdgeValues | None = None
    dropped_from_edges: tuple[Any, ...] = ()

    @property
    def changes_points(self) -> bool:
        """Whether a vertex comes, goes or moves."""
        return self.added is not None or self.moved is not None or len(self.removed) > 0

    @classmethod
    def of_edit(cls, edit: Part | None, builder: Any, next_id: int) -> Self:
        """Make a change that leaves the vertices and the arcs alone.

        Parameters
        ----------
        edit : tuple or None
            The new property values.
        builder : Builder or None
            The graph's builder.
        next_id : int
            The id that the next new vertex will get.

        Returns
        -------
        Delta
            The change.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Delta.of_edit(None, None, next_id=5).removed
        array([], dtype=int64)
        """
        none = np.empty(0, np.int64)
        return cls(None, none, none, none, none, np.empty(0), builder, next_id, edit)

    def vertex_records(self) -> Iterator[Vertex]:
        """Go through the new vertices.

        Yields
        ------
        Vertex
            Its id, label, point and properties.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.Delta.of_edit(None, None, next_id=5).vertex_records())
        []
        """
        if self.added is not None:
            yield from vertex_records(self.added, square=False)

    def arc_records(self) -> Iterator[tuple[int, int, float]]:
        """Go through all the arcs that the rewired vertices now have.

        Yields
        ------
        tuple
            The id of the source, the id of the target, and the length.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.Delta(None, [], [4], [2], [7, 1], [0.5, 2.0], None, next_id=8).arc_records())
        [(4, 7, 0.5), (4, 1, 2.0)]
        """
        columns = np.repeat(self.rewired, self.sizes), self.targets, self.lengths
        yield from zip(*(np.asarray(column).tolist() for column in columns), strict=True)

    def edit_records(self) -> Iterator[tuple[int, dict[Any, Any]]]:
        """Go through the vertices whose properties are edited.

        Yields
        ------
        tuple
            The id, and a dict of the new values. The vertex keeps its other properties.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.Delta.of_edit(None, None, next_id=5).edit_records())
        []
        """
        if self.edit is not None:
            yield from zip(self.edit.ids.tolist(), property_records(self.edit.frame), strict=True)

    def move_records(self) -> Iterator[tuple[int, Any]]:
        """Go through the vertices that move.

        Yields
        ------
        tuple
            The id, and the new point.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.Delta.of_edit(None, None, next_id=5).move_records())
        []
        """
        if self.moved is not None:
            for row, id in enumerate(self.moved.ids.tolist()):
                yield id, point_at(self.moved.points, row)

    def ended_records(self) -> Iterator[tuple[int, int]]:
        """Go through the edges that are gone, whose properties end.

        Yields
        ------
        tuple
            The ids u < v. The edge may have had no values.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.Delta.of_edit(None, None, next_id=5).ended_records())
        []
        """
        if self.ended is not None:
            yield from map(tuple, self.ended.tolist())

    def edge_edit_records(self) -> Iterator[tuple[int, int, dict[Any, Any]]]:
        """Go through the edges whose properties are edited.

        Yields
        ------
        tuple
            The ids u < v, and a dict of the new values. The edge keeps its other properties.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> list(gm.Delta.of_edit(None, None, next_id=5).edge_edit_records())
        []
        """
        yield from edge_records(self.edge_edit)


def property_parts(delta: Delta) -> Iterator[Part]:
    """The property values that a delta brings, in the order in which they apply."""
    if delta.added is not None:
        yield Part(delta.added.ids, delta.added.properties, "new")
    if delta.dropped:
        yield dropping(delta.dropped)
    if delta.edit is not None:
        yield delta.edit


def edge_parts(delta: Delta) -> Iterator[EdgeValues]:
    """The same for the properties of edges. An edge that ends is like a new vertex: it has no values."""
    if delta.ended is not None:
        yield EdgeValues(delta.ended, _NO_COLUMNS, "new")
    if delta.dropped_from_edges:
        yield EdgeValues(NO_PAIRS, dropping(delta.dropped_from_edges).frame, "drop")
    if delta.edge_edit is not None:
        yield delta.edge_edit
