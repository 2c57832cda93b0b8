"""What an update knows of the last fit."""

from dataclasses import dataclass, field

import numpy as np

from graphmanifold._core.difference import edges_only_in, positions_in
from graphmanifold._runtime.fork import cached_property
from graphmanifold._state import Snapshot
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.working_graph import WorkingGraph
from graphmanifold.errors import InputError


@dataclass(frozen=True, eq=False)
class WarmStart:
    """The last solution, as `update` and `partial_fit` hand it to `Embedder.solve`.

    Points are matched by id. The parameters may have changed since, so the last solution may have another number of
    axes. If the update fails, the last solution stays in use: do not write to its arrays.

    Parameters
    ----------
    graph : WorkingGraph
        The graph that is to be embedded now.
    last_graph : WorkingGraph
        The graph of the last fit.
    last_solution : Solution
        Its solution.
    displaced_ids : ndarray of int, default=empty
        The vertices that were moved away from all their neighbours. They count as new points.

    Examples
    --------
    >>> import numpy as np
    >>> import graphmanifold as gm
    >>> from graphmanifold.embedding import Solution, WarmStart, WorkingGraph
    >>> def path(n):
    ...     rows = np.arange(n)
    ...     return WorkingGraph(gm.Arcs.from_edges(n, rows[:-1], rows[1:], np.ones(n - 1)), None, None, rows, rows)
    >>> start = WarmStart(path(4), path(3), Solution(np.array([[0.0], [1.0], [2.0]])))
    >>> start.last_rows, start.changed_rows, start.coordinates.ravel()
    (array([ 0,  1,  2, -1]), array([2, 3]), array([0., 1., 2., 2.]))
    """

    graph: WorkingGraph
    last_graph: WorkingGraph
    last_solution: Solution
    displaced_ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @cached_property
    def last_rows(self) -> np.ndarray:
        """For each row of `graph`, its row in `last_graph`, or −1 if the point is new or displaced."""
        rows = positions_in(self.graph.ids, self.last_graph.ids)
        displaced = positions_in(self.displaced_ids, self.graph.ids)
        rows[displaced[displaced >= 0]] = -1
        return rows

    @cached_property
    def changed_rows(self) -> np.ndarray:
        """The rising rows of `graph` that are new, or at which an edge came, went or changed its length."""
        edges = self.graph.arcs.undirected
        last_edges = self.last_graph.arcs.undirected
        present_rows = positions_in(self.last_graph.ids, self.graph.ids)
        added = edges_only_in(edges, last_edges, self.last_rows)
        removed = edges_only_in(last_edges, edges, present_rows)
        ends = np.concatenate([added.u, added.v, present_rows[removed.u], present_rows[removed.v]])
        return np.unique(ends[ends >= 0])

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The last coordinates, carried over to the rows of `graph`. The method may write to this array."""
        return self.carry_over(self.last_solution.coordinates)

    @cached_property
    def eigenvectors(self) -> np.ndarray | None:
        """The last eigenvectors, carried over to the rows of `graph`, or None if there were none."""
        if self.last_solution.eigenvectors is None:
            return None
        return self.carry_over(self.last_solution.eigenvectors)

    def carry_over(self, values: np.ndarray) -> np.ndarray:
        """Carry values from the rows of the last graph over to those of the present one.

        Parameters
        ----------
        values : ndarray of shape (last_graph.n_rows, n_columns)
            Some numbers for each point of the last fit.

        Returns
        -------
        ndarray of shape (graph.n_rows, n_columns)
            A point that stayed keeps its values. A new point takes the mean over those targets of its arcs that
            stayed, or zero if none did.

        Raises
        ------
        InputError
            If `values` has another shape.

        Examples
        --------
        >>> def velocities(start):
        ...     return start.carry_over(start.last_solution.state["velocities"])
        """
        if values.ndim != 2 or len(values) != self.last_graph.n_rows:
            raise InputError(f"values must have the shape ({self.last_graph.n_rows}, n_columns), not {values.shape}.")
        has_stayed = self.last_rows >= 0
        new_rows = np.flatnonzero(~has_stayed)
        carried = values[self.last_rows].astype(np.result_type(values, np.float32), copy=False)
        carried[new_rows] = 0
        new_arcs = self.graph.arcs.take(new_rows)
        to_stayed = new_arcs.matrix(has_stayed[new_arcs.targets].astype(float), self.graph.n_rows)
        carried[new_rows] = to_stayed @ carried / np.maximum(to_stayed.sum(axis=1), 1)[:, None]
        return carried


def displaced_ids(old: Snapshot, new: Snapshot) -> np.ndarray:
    """The vertices that have other coordinates, and none of their old arcs. Their last place is no guide to the next.

    Points are compared last, and only where the shortest arc has changed, so there is no pass over points or arcs.
    """
    old_points, points = old.vertices.points, new.vertices.points
    if old_points is None or points is None or new.is_precomputed or old_points.shape[1] != points.shape[1]:
        return new.ids[:0]
    old_rows = positions_in(new.ids, old.ids)
    rows = np.flatnonzero((old_rows >= 0) & (_shortest_lengths(new) != _shortest_lengths(old)[old_rows]))
    if len(rows):
        n_changed_entries = (points[rows] != old_points[old_rows[rows]]).sum(axis=1)
        rows = rows[np.ravel(n_changed_entries) > 0]
    if len(rows):
        arcs = new.arcs.take(rows)
        old_targets = old_rows[arcs.targets]
        has_stayed = old_targets >= 0
        sources = rows[arcs.sources[has_stayed]]
        rows = np.setdiff1d(rows, sources[old.arcs.has(old_rows[sources], old_targets[has_stayed])])
    return new.ids[rows]


def _shortest_lengths(snapshot: Snapshot) -> np.ndarray:
    """The length of each row's shortest arc, and infinity if it has none."""
    arcs = snapshot.arcs
    has_arcs = arcs.sizes > 0
    lengths = np.full(arcs.n_rows, np.inf)
    lengths[has_arcs] = arcs.lengths[arcs.offsets[:-1][has_arcs]]
    return lengths
