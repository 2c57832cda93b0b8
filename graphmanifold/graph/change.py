"""`graph.last_change`."""

import numpy as np

from graphmanifold._core.difference import Edges, edges_only_in, positions_in
from graphmanifold._runtime.fork import cached_property
from graphmanifold._state import Version


class Change:
    """The net effect of an insert, a delete or a transaction, as `NeighborhoodGraph.last_change` gives it.

    Parameters
    ----------
    before, after : Version
        The graph at the two moments.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0], [4]], gm.KMST(1))
    >>> _ = graph.insert([[1]])
    >>> graph.last_change
    Change(1 inserted, 0 deleted, 2 edges added, 1 removed)
    >>> graph.last_change.removed_edges
    Edges(u=array([0]), v=array([1]), lengths=array([4.]))
    """

    def __init__(self, before: Version, after: Version) -> None:
        self._before = before
        self._after = after

    def __repr__(self) -> str:
        edges = f"{len(self.added_edges.u):,} edges added, {len(self.removed_edges.u):,} removed"
        return f"Change({len(self.inserted):,} inserted, {len(self.deleted):,} deleted, {edges})"

    @property
    def inserted(self) -> np.ndarray:
        """The rising ids of the new vertices."""
        return np.setdiff1d(self._after.ids, self._before.ids, assume_unique=True)

    @property
    def deleted(self) -> np.ndarray:
        """The rising ids of the vertices that are gone."""
        return np.setdiff1d(self._before.ids, self._after.ids, assume_unique=True)

    @cached_property
    def added_edges(self) -> Edges:
        """The new edges, as the ids `u` and `v` and the `lengths`."""
        return _only_in(self._after, self._before)

    @cached_property
    def removed_edges(self) -> Edges:
        """The edges that are gone, in the same form."""
        return _only_in(self._before, self._after)


def _only_in(one: Version, other: Version) -> Edges:
    matrices = one.snapshot.arcs.undirected, other.snapshot.arcs.undirected
    u, v, lengths = edges_only_in(*matrices, positions_in(one.ids, other.ids))
    return Edges(one.ids[u], one.ids[v], lengths)
