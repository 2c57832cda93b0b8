"""The k-nearest-neighbour graph, plain or mutual, and its updater."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_flag, check_integer
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._costs import updates
from graphmanifold._search import NeighborLists, Points
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import NearestTable, RebuildNeeded, Updater
from graphmanifold.builders.base import Builder, builder_docs, built_in, updater_of


def mutual_arcs(arcs: Arcs) -> Arcs:
    """The arcs whose reverse is an arc too."""
    return arcs.where(arcs.has(arcs.targets, arcs.sources))


class KNNUpdater(Updater):
    """Searches again for the lists that held a deleted point, or that a new point enters."""

    largest_batch_share = updates.KNN_BATCH

    def __init__(self, builder: "KNN", dynamic: DynamicPoints, arcs: Arcs) -> None:
        k = int(builder.k)
        if k >= dynamic.n_active:  # the lists are not full, so they have no reach
            raise RebuildNeeded
        known = None
        if not builder.mutual:
            known = NeighborLists(arcs.targets.reshape(-1, k), arcs.lengths.reshape(-1, k))
        self.mutual = builder.mutual
        self.dynamic = dynamic
        self.table = NearestTable(dynamic, k, known)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.dynamic.remove(removed)
        self.dynamic.activate(added)
        stale = self.table.stale(added, removed)
        old_lists = self.table.rows[stale]
        self.table.renew(stale)
        if not self.mutual:
            return stale
        # A point that enters or leaves a list may gain or lose its own arc to the owner of that list.
        listed = np.concatenate([old_lists, self.table.rows[stale]]).ravel()
        return np.concatenate([stale, listed[listed != NO_NEIGHBOR]])

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        arcs = self.table.arcs_of(slots)
        if not self.mutual:
            return arcs
        return arcs.where(self.table.lists(arcs.targets, slots[arcs.sources], self.table.k))


@built_in(updater=KNNUpdater)
class KNN(Builder, stored_name="KNN"):
    """Arcs from each point to its k nearest neighbours.

    This is the graph that other libraries build, and the fastest to build. It may be disconnected, and may hold short
    circuits. Of points that are equally near, the one with the smaller id is taken.

    Parameters
    ----------
    k : int, default=10
        The number of neighbours. It never counts the point itself. With k points or fewer, each takes all the others.
    mutual : bool, default=False
        Keep only the pairs that chose each other.

    See Also
    --------
    PrunedKNN : Nearest neighbours without the short circuits, and always connected.
    Epsilon : All neighbours within a radius.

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

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find the arcs from each point to its k nearest.

        $build

        Raises
        ------
        InputError
            If `k` is not a positive integer, or `mutual` is not a bool.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> len(gm.NeighborhoodGraph([[0], [1], [5]], gm.KNN(2)).edges()[0])
        3
        """
        k = check_integer("k", self.k)
        mutual = check_flag("mutual", self.mutual)
        arcs = Arcs.from_lists(*points._shared_nearest(k, is_held=not mutual))
        return mutual_arcs(arcs) if mutual else arcs

    def _share_lists(self, points: Points, arcs: Arcs) -> None:
        n = len(points)
        if updater_of(self) is KNNUpdater and not self.mutual and n and (arcs.sizes == min(self.k, n - 1)).all():
            shape = n, len(arcs) // n
            points._found.keep(NeighborLists(arcs.targets.reshape(shape), arcs.lengths.reshape(shape)), is_held=True)

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join each new point to its k nearest.

        With `mutual`, it joins the nearest, and those of the others that would choose it too.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.KNN(2)).fit([[0], [1], [5]]).transform([[7]]).toarray()
        array([[0., 6., 2.]])
        """
        nearest = Arcs.from_lists(*points.nearest_to(queries, self.k))
        if not self.mutual:
            return nearest
        rows, places = np.unique(nearest.targets, return_inverse=True)
        kth_lengths = points.nearest_other(rows, min(self.k, len(points))).lengths[:, -1]
        return nearest.where((nearest.ranks == 0) | (nearest.lengths < kth_lengths[places]))
