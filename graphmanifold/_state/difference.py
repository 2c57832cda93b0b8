"""What differs between two moments of a graph, found from the neighbourhoods that were replaced."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.difference import Edges, positions_in
from graphmanifold._core.inputs.ids import are_among
from graphmanifold._state.delta import Delta
from graphmanifold._state.overlay import ArcList, Overlay, joined_arcs
from graphmanifold._state.pairs import are_listed, as_pairs, number_pairs
from graphmanifold._state.snapshot import Snapshot
from graphmanifold._state.version import Version


class EdgeDifference(NamedTuple):
    """Sorted pairs of ids, with the length of each before and after. It is infinite where there is no edge."""

    pairs: np.ndarray
    old_lengths: np.ndarray
    new_lengths: np.ndarray

    def added(self) -> Edges:
        """The edges that are new, or have a new length."""
        return self._where_changed(self.new_lengths)

    def removed(self) -> Edges:
        """The edges that are gone, or have lost their old length."""
        return self._where_changed(self.old_lengths)

    def _where_changed(self, lengths: np.ndarray) -> Edges:
        chosen = np.isfinite(lengths) & (self.old_lengths != self.new_lengths)
        return Edges(self.pairs[chosen, 0], self.pairs[chosen, 1], lengths[chosen])


def edge_difference(before: Version, touched: np.ndarray, new_arcs: ArcList) -> EdgeDifference:
    """The edges around the rising ids whose arcs were replaced by `new_arcs`, the deleted vertices among them.

    An edge changes only with one of its arcs. Its other arc may leave a vertex that was not touched, and then holds
    the edge at both moments.
    """
    overlay = before.overlay
    old_arcs = overlay.arcs_from(touched[are_among(before.ids, touched)])
    others = np.setdiff1d(np.concatenate([old_arcs.targets, new_arcs.targets]), touched)
    around = overlay.arcs_from(others)
    leads_back = are_among(touched, around.targets)
    standing = ArcList(*(column[leads_back] for column in around))
    moments = [joined_arcs([arcs, standing]) for arcs in (old_arcs, new_arcs)]
    pairs, numbers = number_pairs([as_pairs(arcs.sources, arcs.targets) for arcs in moments])
    lengths = np.full((2, len(pairs)), np.inf)
    for moment, arcs in enumerate(moments):
        np.minimum.at(lengths[moment], numbers[moment], arcs.lengths)
    return EdgeDifference(pairs, lengths[0], lengths[1])


def ended_pairs(before: Version, delta: Delta) -> np.ndarray | None:
    """The edges that a delta ends, as `Delta.ended` holds them."""
    new_arcs = ArcList(np.repeat(delta.rewired, delta.sizes), delta.targets, delta.lengths)
    difference = edge_difference(before, np.union1d(delta.rewired, delta.removed), new_arcs)
    ended = difference.pairs[np.isinf(difference.new_lengths)]
    return ended if len(ended) else None


def have_edges(overlay: Overlay, pairs: np.ndarray) -> np.ndarray:
    """A mask of the pairs of living ids that an edge joins."""
    arcs = overlay.arcs_from(np.unique(pairs))
    return are_listed(pairs, as_pairs(arcs.sources, arcs.targets))


def moved_ids(old: Snapshot, new: Snapshot) -> np.ndarray:
    """The rising ids that are in both snapshots, at different points. Precomputed distances cannot move."""
    old_points, new_points = old.vertices.points, new.vertices.points
    if old_points is None or new_points is None or old_points is new_points or old.is_precomputed:
        return old.ids[:0]
    new_rows = positions_in(old.ids, new.ids)
    old_rows = np.flatnonzero(new_rows >= 0)
    return old.ids[old_rows[rows_differ(old_points[old_rows], new_points[new_rows[old_rows]])]]


def rows_differ(one: Any, other: Any) -> np.ndarray:
    """A mask of the rows in which two matrices of one shape differ. Two missing values are the same."""
    if sparse.issparse(one) or sparse.issparse(other):
        return np.diff((sparse.csr_array(one) != sparse.csr_array(other)).indptr) > 0
    differs = one != other
    rows = np.flatnonzero(differs.any(axis=1))
    differs[rows] &= ~(np.isnan(one[rows]) & np.isnan(other[rows]))
    return differs.any(axis=1)
