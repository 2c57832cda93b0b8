"""Every point's k nearest neighbours, kept up to date by reverse nearest-neighbour queries."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search import NeighborLists
from graphmanifold._search.dynamic import DynamicPoints, with_capacity


class NearestTable:
    """The k nearest of each slot, nearest first, in `rows` and `lengths`.

    A point's *reach* is the last length in its list. The list changes only if a point within that reach comes or goes.
    """

    def __init__(self, dynamic: DynamicPoints, k: int, known: NeighborLists | None = None) -> None:
        """`known` spares the search, if the caller has the lists already."""
        n = len(dynamic)
        nearest = dynamic.points._shared_nearest(k) if known is None else known
        width = nearest.rows.shape[1]
        self.dynamic = dynamic
        self.k = k
        self.rows = np.full((n, k), NO_NEIGHBOR, np.int32)
        self.lengths = np.full((n, k), np.inf)
        self.rows[:, :width] = nearest.rows
        self.lengths[:, :width] = nearest.lengths
        dynamic.set_radii(np.arange(n, dtype=np.int32), self.lengths[:, -1], self.rows[:, -1])

    def stale(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """The slots whose lists a change alters, the new ones among them. The `DynamicPoints` must have the change."""
        n = len(self.dynamic)
        self.rows = with_capacity(self.rows, n, NO_NEIGHBOR)
        self.lengths = with_capacity(self.lengths, n)
        changed, owners, lengths = self.dynamic.near(np.concatenate([added, removed]))
        # A point exactly at the reach counts only if it does not come after the last entry.
        is_stale = (lengths < self.lengths[owners, -1]) | (changed <= self.rows[owners, -1])
        return np.unique(np.concatenate([owners[is_stale], added]))

    def renew(self, slots: np.ndarray) -> None:
        """Search again for the nearest of some slots."""
        self.rows[slots], self.lengths[slots] = self.dynamic.nearest(slots, self.k)
        self.dynamic.set_radii(slots, self.lengths[slots, -1], self.rows[slots, -1])

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        """The lists of some slots, as arcs."""
        return Arcs._from_found(self.rows[slots], self.lengths[slots])

    def first(self, count: int) -> NeighborLists:
        """A view of the first `count` entries of every list."""
        return NeighborLists(self.rows[:, :count], self.lengths[:, :count])

    def lists(self, u: np.ndarray, v: np.ndarray, count: int) -> np.ndarray:
        """Whether each v is among the `count` nearest of its u."""
        return (self.rows[u, :count] == v[:, None]).any(axis=1)
