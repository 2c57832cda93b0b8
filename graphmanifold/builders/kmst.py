"""The union of k edge-disjoint minimum spanning trees (Yang, 2005), and its updater.

The paper sorts all pairs. We find the same trees one after another by Borůvka's method, from searches for neighbours.
"""

import numpy as np

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._costs import updates
from graphmanifold._runtime.progress import progress
from graphmanifold._search import Points
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import SpanningForests, Updater
from graphmanifold.builders._updating.spanning_forests import union_of
from graphmanifold.builders.base import Builder, builder_docs, built_in


def disjoint_forests(points: Points, k: int) -> list[Edges]:
    """k forests, each the minimum spanning forest of the pairs that the earlier ones left; fewer if those run out."""
    if k == 1:
        return [spanning_forest(points)]
    # One search serves all forests. Its width changes only the speed: each forest takes about two edges of a point.
    nearest = points._shared_nearest(3 * k + 5)
    forests = [spanning_forest(points, nearest)]
    taken = None
    with progress("Spanning trees", k - 1) as advance:
        while len(forests) < k and len(forests[-1].u):
            newest = forests[-1].pattern(len(points))
            taken = newest if taken is None else taken + newest
            forests.append(spanning_forest(points, nearest, without=taken))
            advance(1)
    return forests


class KMSTUpdater(Updater):
    """The arcs do not say to which forest each belongs, so it starts by finding the forests again."""

    largest_batch_share = updates.KMST_BATCH

    def __init__(self, builder: "KMST", dynamic: DynamicPoints, arcs: Arcs) -> None:
        k = int(builder.k)
        self.forests = SpanningForests(dynamic, disjoint_forests(dynamic.points, k), k)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.forests.update(added, removed)
        return self.forests.adjacency.take_touched()

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        return self.forests.adjacency.arcs_of(slots)


@built_in(updater=KMSTUpdater)
class KMST(Builder, stored_name="KMST"):
    """The union of k trees, each the minimum spanning forest of the pairs that the earlier ones left.

    With more than k points the graph is k-edge-connected, whatever the data: it stays connected when any k − 1 edges
    are removed. It has at most k(n − 1) edges.

    Parameters
    ----------
    k : int, default=3
        The number of trees. With 1, the graph is the minimum spanning tree.

    See Also
    --------
    KVertexConnected : A graph that also survives the loss of any k − 1 points.

    References
    ----------
    .. [1] L. Yang, "Building k edge-disjoint spanning trees of minimum total length for isometric data embedding",
       IEEE Transactions on Pattern Analysis and Machine Intelligence, 2005.
    .. [2] D. Zhao and L. Yang, "Incremental isometric embedding of high-dimensional data using connected neighborhood
       graphs", IEEE Transactions on Pattern Analysis and Machine Intelligence, 2009.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.NeighborhoodGraph([[0], [1], [50], [52]], gm.KMST(1)).edges()
    (array([0, 1, 2]), array([1, 2, 3]), array([ 1., 49.,  2.]))
    """

    def __init__(self, k: int = 3) -> None:
        self.k = k

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find both arcs of every edge of the k trees.

        $build

        Raises
        ------
        InputError
            If `k` is not a positive integer.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> len(gm.NeighborhoodGraph(gm.datasets.s_curve(101)[0], gm.KMST(2)).edges()[0])
        200
        """
        return union_of(len(points), disjoint_forests(points, check_integer("k", self.k)))

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join each new point to its k nearest. An insert would give it these edges for certain.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.KMST(2)).fit([[0], [1], [5]]).transform([[7]]).toarray()
        array([[0., 6., 2.]])
        """
        return Arcs.from_lists(*points.nearest_to(queries, self.k))
