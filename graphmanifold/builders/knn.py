"""The k nearest neighbours."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_flag, check_integer
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._costs import updates
from graphmanifold._search import NeighborLists, Points
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import NearestTable, RebuildNeeded, Updater
from graphmanifold.builders.base import Builder, built_in


class KNNUpdater(Updater):
    worthwhile = updates.KNN_BATCH

    def __init__(self, builder: "KNN", live: DynamicPoints, arcs: Arcs) -> None:
        self.mutual, k = builder.mutual, int(builder.k)
        if k >= live.living:
            raise RebuildNeeded
        known = None if self.mutual else NeighborLists(arcs.targets.reshape(-1, k), arcs.lengths.reshape(-1, k))
        self.live, self.table = live, NearestTable(live, k, known)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.live.remove(removed)
        self.live.revive(added)
        stale = self.table.stale(added, removed)
        before = self.table.rows[stale]
        self.table.renew(stale)
        if not self.mutual:
            return stale
        chosen = np.concatenate([before, self.table.rows[stale]]).ravel()  # they may gain or lose their way back
        return np.concatenate([stale, chosen[chosen != NO_NEIGHBOR]])

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        arcs = self.table.arcs_of(slots)
        return arcs.where(self.table.lists(arcs.targets, slots[arcs.sources], self.table.k)) if self.mutual else arcs


@built_in(updater=KNNUpdater)
class KNN(Builder, stored_name="KNN"):
    """Arcs from each point to its k nearest. The graph may be disconnected, and may hold short circuits.

    Parameters
    ----------
    k : int
        It never counts the point itself. With k points or fewer, each takes all the others.
    mutual : bool
        Keep only the pairs that chose each other.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1)).edges()
    (array([0, 1]), array([1, 2]), array([1., 4.]))
    >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(1, mutual=True)).edges()
    (array([0]), array([1]), array([1.]))
    """

    def __init__(self, k: int = 10, mutual: bool = False) -> None:
        self.k = k
        self.mutual = mutual

    def build(self, points: Points) -> Arcs:
        k, mutual = check_integer("k", self.k), check_flag("mutual", self.mutual)
        arcs = Arcs.from_lists(*points.nearest(k))
        return arcs.where(arcs.has(arcs.targets, arcs.sources)) if mutual else arcs

    def updater(self) -> type[Updater]:
        return KNNUpdater

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """The k nearest. With `mutual`: the nearest, and those of the others that would choose the query too."""
        nearest = Arcs.from_lists(*points.nearest_to(queries, self.k))
        if not self.mutual:
            return nearest
        rows, places = np.unique(nearest.targets, return_inverse=True)
        reach = points.nearest_other(rows, min(self.k, len(points))).lengths[:, -1]
        return nearest.where((nearest.ranks == 0) | (nearest.lengths < reach[places]))
