"""k minimum spanning trees (Yang, 2005)."""

import numpy as np

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._costs import updates
from graphmanifold._runtime.progress import progress
from graphmanifold._search import Points
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import Forests, Updater
from graphmanifold.builders.base import Builder, built_in


class KMSTUpdater(Updater):
    worthwhile = updates.KMST_BATCH

    def __init__(self, builder: "KMST", live: DynamicPoints, arcs: Arcs) -> None:
        self.forests = Forests(live, spanning_forests(live.points, int(builder.k)), int(builder.k))

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.forests.update(added, removed)
        return self.forests.links.take_touched()

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        return self.forests.links.arcs_of(slots)


@built_in(updater=KMSTUpdater)
class KMST(Builder, stored_name="KMST"):
    """The union of k trees, each the minimum spanning forest of the pairs that the earlier ones left.

    With more than k points the graph is k-edge-connected, whatever the data. It has at most k(n − 1) edges.

    Parameters
    ----------
    k : int
        The number of trees.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.NeighborhoodGraph([[0], [1], [50], [52]], gm.KMST(1)).edges()
    (array([0, 1, 2]), array([1, 2, 3]), array([ 1., 49.,  2.]))
    """

    def __init__(self, k: int = 3) -> None:
        self.k = k

    def build(self, points: Points) -> Arcs:
        trees = spanning_forests(points, check_integer("k", self.k))
        return Arcs.from_edges(len(points), *map(np.concatenate, zip(*trees, strict=True)))

    def updater(self) -> type[Updater]:
        return KMSTUpdater

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """The k nearest: the edges that the query would get for certain, and no others."""
        return Arcs.from_lists(*points.nearest_to(queries, self.k))


def spanning_forests(points: Points, k: int) -> list[Edges]:
    """The k trees, or fewer if the pairs run out. One search for the nearest points serves them all."""
    n, nearest = len(points), points.nearest(3 * k + 5)
    trees, taken = [spanning_forest(points, nearest)], None
    with progress("Spanning trees", k - 1) as advance:
        while len(trees) < k and len(trees[-1].u):
            last = trees[-1].pattern(n)
            taken = last if taken is None else taken + last
            trees.append(spanning_forest(points, nearest, without=taken))
            advance(1)
    return trees
