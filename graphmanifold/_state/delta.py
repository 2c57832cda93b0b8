"""One change of a graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphmanifold._state.properties import Part
from graphmanifold._state.vertices import Vertex, Vertices, property_records, vertex_records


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


def property_parts(delta: Delta) -> Iterator[Part]:
    """The property values that a delta brings, in the order in which they apply."""
    if delta.added is not None:
        yield Part(delta.added.ids, delta.added.properties, "new")
    if delta.edit is not None:
        yield delta.edit
