"""`graph.last_change`."""

import numpy as np

from graphmanifold._core.difference import Edges, edges_only_in, positions_in
from graphmanifold._core.inputs.ids import are_among
from graphmanifold._runtime.fork import cached_property
from graphmanifold._state import Version
from graphmanifold._state.difference import EdgeDifference, edge_difference, moved_ids, rows_differ

_LARGEST_LOCAL_SHARE = 0.1
"""Where a larger share of the vertices is touched, merging the two whole graphs costs less than sorting their arcs."""

_FEW_VERTICES = 40
"""The arcs of so few are always sorted, since folding an overlay has a higher fixed cost."""


class Change:
    """The net effect of one change or transaction, as `NeighborhoodGraph.last_change` gives it.

    Reading it takes time in proportion to the change. An edge whose length a move has changed is among both the
    removed and the added edges, with its old and its new length.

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
        self._deltas = after.deltas_since(before)  # None if a pass over the graph came between them anyway

    def __repr__(self) -> str:
        vertices = f"{len(self.inserted):,} inserted, {len(self.deleted):,} deleted"
        if len(self.moved):
            vertices += f", {len(self.moved):,} moved"
        return f"Change({vertices}, {len(self.added_edges.u):,} edges added, {len(self.removed_edges.u):,} removed)"

    @property
    def inserted(self) -> np.ndarray:
        """The rising ids of the new vertices."""
        ids = self._after.ids
        return ids[np.searchsorted(ids, self._before.next_id) :].copy()

    @property
    def deleted(self) -> np.ndarray:
        """The rising ids of the vertices that are gone."""
        if self._deltas is None:
            return np.setdiff1d(self._before.ids, self._after.ids, assume_unique=True)
        ids = _union([delta.removed for delta in self._deltas])
        return ids[ids < self._before.next_id]

    @cached_property
    def moved(self) -> np.ndarray:
        """The rising ids of the vertices that have stayed, and are at another point."""
        if self._deltas is None:
            return moved_ids(self._before.snapshot, self._after.snapshot)
        ids = _union([delta.moved.ids for delta in self._deltas if delta.moved is not None])
        ids = ids[(ids < self._before.next_id) & are_among(self._after.ids, ids)]
        if not len(ids):
            return ids
        return ids[rows_differ(self._before.overlay.points_of(ids), self._after.overlay.points_of(ids))]

    @cached_property
    def added_edges(self) -> Edges:
        """The new edges, as the ids `u` and `v` and the `lengths`."""
        local = self._local_difference
        return _only_in(self._after, self._before) if local is None else local.added()

    @cached_property
    def removed_edges(self) -> Edges:
        """The edges that are gone, in the same form."""
        local = self._local_difference
        return _only_in(self._before, self._after) if local is None else local.removed()

    @cached_property
    def _local_difference(self) -> EdgeDifference | None:
        """The edges around the vertices that the deltas have touched, unless the whole graphs are to be compared."""
        if self._deltas is None:
            return None
        touched = _union([ids for delta in self._deltas for ids in (delta.rewired, delta.removed)])
        if len(touched) > max(_LARGEST_LOCAL_SHARE * len(self._after.ids), _FEW_VERTICES):
            return None
        new_arcs = self._after.overlay.arcs_from(touched[are_among(self._after.ids, touched)])
        return edge_difference(self._before, touched, new_arcs)


def _union(arrays: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.empty(0, np.int64), *arrays]))


def _only_in(one: Version, other: Version) -> Edges:
    matrices = one.snapshot.arcs.undirected, other.snapshot.arcs.undirected
    u, v, lengths = edges_only_in(*matrices, positions_in(one.ids, other.ids))
    return Edges(one.ids[u], one.ids[v], lengths)
