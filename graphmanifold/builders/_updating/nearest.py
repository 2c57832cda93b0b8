"""Every point's k nearest, kept up to date."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search import NeighborLists
from graphmanifold._search.dynamic import DynamicPoints, with_capacity


class NearestTable:
    """A list changes only if it held a deleted point, or if a new one comes within its reach: its last length."""

    def __init__(self, live: DynamicPoints, k: int, known: NeighborLists | None = None) -> None:
        self.live, self.k = live, k
        self.rows, self.lengths = empty = NeighborLists(
            np.full((len(live), k), NO_NEIGHBOR, np.int32), np.full((len(live), k), np.inf)
        )
        for whole, part in zip(empty, known or live.points.nearest(k), strict=True):
            whole[:, : part.shape[1]] = part
        live.set_reach(np.arange(len(live), dtype=np.int32), self.lengths[:, -1])

    def stale(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """The living slots whose lists the change reaches, once `live` has it. A new point loses every tie."""
        self.rows, self.lengths = (
            with_capacity(self.rows, len(self.live), NO_NEIGHBOR),
            with_capacity(self.lengths, len(self.live)),
        )
        changed, others, lengths = self.live.near(np.concatenate([added, removed]))
        is_stale = (lengths < self.lengths[others, -1]) | (changed <= self.rows[others, -1])
        return np.unique(np.concatenate([others[is_stale], added]))

    def renew(self, slots: np.ndarray) -> None:
        self.rows[slots], self.lengths[slots] = self.live.nearest(slots, self.k)
        self.live.set_reach(slots, self.lengths[slots, -1])

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        return Arcs.from_lists(self.rows[slots], self.lengths[slots])

    def lists(self, u: np.ndarray, v: np.ndarray, first: int) -> np.ndarray:
        """Whether each v is among the `first` nearest of its u."""
        return (self.rows[u, :first] == v[:, None]).any(axis=1)
