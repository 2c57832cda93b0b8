"""What has been found about one set of points, so that nothing is searched for twice.

Neighbours have one order, by length and then by row. So the k nearest are the first k of any wider list, and a result
never depends on what was found before it.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import positions_among
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search.lists import NeighborLists, empty_lists

MOST_KEPT = 64
"""The most neighbours that are kept for a point. No built-in job asks for more by default."""
_FREE_BYTES = 2**28
"""The lists may take this much memory, or as much as the coordinates if that is more."""
_BYTES_PER_NEIGHBOR = 12


class ApproximateLists(NamedTuple):
    """Lists that may miss some neighbours, with the recall that was asked for."""

    recall: float
    lists: NeighborLists


class Found:
    """The widest exact lists so far, and the minimum spanning tree. Nobody may write to their arrays.

    Each attribute is replaced whole, so a thread sees either the old value or the new one.
    """

    def __init__(self, n: int, coordinate_bytes: int) -> None:
        self.lists = empty_lists(n, 0)
        self.tree: Edges | None = None
        self.approximate: ApproximateLists | None = None
        """The last approximate search. It answers only the very same request."""
        affordable = max(_FREE_BYTES, coordinate_bytes) // (_BYTES_PER_NEIGHBOR * max(n, 1))
        self.most_kept = min(MOST_KEPT, affordable)

    @property
    def width(self) -> int:
        """The number of neighbours that are known for each point."""
        return int(self.lists.rows.shape[1])

    def keep(self, lists: NeighborLists, is_held: bool = False) -> None:
        """Keep as much of some exact lists as the bound allows. Those that a graph holds as its arcs cost nothing."""
        width = lists.rows.shape[1]
        if not is_held:
            width = min(width, self.most_kept)
        if width > self.width:
            self.lists = lists if width == lists.rows.shape[1] else first(lists, width)


def first(lists: NeighborLists, k: int) -> NeighborLists:
    """The first k of each list, in arrays such as a search gives. They are copied only if need be."""
    return NeighborLists(*(np.require(array[:, :k], requirements=["C", "W"]) for array in lists))


def lists_within(lists: NeighborLists, rows: np.ndarray, k: int, radii: np.ndarray) -> NeighborLists:
    """New lists for some rows, with those of their first k neighbours that are within their radius."""
    lengths = lists.lengths[rows, :k]
    targets = np.where(lengths <= radii[:, None], lists.rows[rows, :k], np.int32(NO_NEIGHBOR))
    return NeighborLists(targets, np.minimum(lengths, radii[:, None]))


def lists_among(lists: NeighborLists, rows: np.ndarray, k: int) -> NeighborLists:
    """The first k neighbours that some rising rows have among themselves, renumbered. A list may be left short."""
    targets = positions_among(rows, len(lists.rows))[lists.rows[rows]]
    is_inside = targets >= 0
    counts = np.cumsum(is_inside, axis=1, dtype=np.int32)
    owners, places = np.nonzero(is_inside & (counts <= k))
    ranks = counts[owners, places] - 1
    among = empty_lists(len(rows), k)
    among.rows[owners, ranks] = targets[owners, places]
    among.lengths[owners, ranks] = lists.lengths[rows[owners], places]
    return among


def tree_among(tree: Edges, rows: np.ndarray) -> Edges | None:
    """The minimum spanning tree of some rising rows, if the tree of all points joins them without the others.

    So it does for the distinct points, since every copy is a leaf on its original.
    """
    positions = positions_among(rows, len(tree.u) + 1)
    u, v = positions[tree.u], positions[tree.v]
    is_inside = (u >= 0) & (v >= 0)
    if np.count_nonzero(is_inside) < len(rows) - 1:
        return None
    return Edges(u[is_inside], v[is_inside], tree.lengths[is_inside])
