"""The ε-neighbourhood graph, which joins all pairs within a radius, and its updater."""

from typing import Self

import numpy as np
from sklearn.base import clone

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_number
from graphmanifold._costs import updates
from graphmanifold._search import Points
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import DynamicGraph, Updater
from graphmanifold.builders.base import Builder, builder_docs, built_in


class EpsilonUpdater(Updater):
    """A point's coming or going changes only its own edges."""

    largest_batch_share = updates.EPSILON_BATCH

    @classmethod
    def can_follow(cls, builder: "Epsilon") -> bool:
        return builder.radius is not None

    def __init__(self, builder: "Epsilon", dynamic: DynamicPoints, arcs: Arcs) -> None:
        self.dynamic = dynamic
        self.radius = builder._radius(dynamic.points)
        self.adjacency = DynamicGraph(arcs, tags=0)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.dynamic.remove(removed)
        self.dynamic.activate(added)
        self.adjacency.admit(len(self.dynamic))
        self.adjacency.isolate(removed)
        if len(added):
            u, v, lengths = self.dynamic.near(added, self.radius)
            if len(added) > 1:  # a pair of two new points is found from both ends
                once = (u > v) | ~np.isin(v, added)
                u, v, lengths = u[once], v[once], lengths[once]
            self.adjacency.add(u, v, lengths)
        return self.adjacency.take_touched()

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        return self.adjacency.arcs_of(slots)


@built_in(updater=EpsilonUpdater)
class Epsilon(Builder, stored_name="Epsilon"):
    """An edge for every pair whose length is at most `radius`.

    A radius that would make more edges than fit in memory is refused before they are made.

    Parameters
    ----------
    radius : float or None, default=None
        The greatest length of an edge, in the units of the metric. None takes the smallest radius that connects the
        graph, which is the longest edge of the minimum spanning tree.

    See Also
    --------
    KNN : A fixed number of neighbours, which suits unevenly spread points better.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.Epsilon(1)).edges()
    (array([0]), array([1]), array([1.]))
    >>> gm.NeighborhoodGraph([[0], [1], [5]], gm.Epsilon()).edges()
    (array([0, 1]), array([1, 2]), array([1., 4.]))
    """

    def __init__(self, radius: float | None = None) -> None:
        self.radius = radius

    @builder_docs
    def choose(self, points: Points) -> Self:
        """Replace a radius of None by the smallest one that connects the points.

        $choose

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[2 * x] for x in range(500)], gm.Epsilon()).builder
        Epsilon(radius=2.0)
        """
        if self.radius is not None:
            return self
        tree = spanning_forest(points)
        return clone(self).set_params(radius=float(tree.lengths.max(initial=0)))

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find both arcs of every pair within the radius.

        $build

        Raises
        ------
        InputError
            If `radius` is negative or not a finite number.
        TooLargeError
            If the arcs would not fit in memory.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> len(gm.NeighborhoodGraph([[0], [1], [5]], gm.Epsilon(4)).edges()[0])
        2
        """
        return points.within(self._radius(points))

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join each new point to the points within the radius, or to the nearest one if there is none.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.Epsilon(4)).fit([[0], [1], [5]]).transform([[-1], [20]]).toarray()
        array([[ 1.,  2.,  0.],
               [ 0.,  0., 15.]])
        """
        within = points.within_of(queries, self._radius(points))
        isolated = np.flatnonzero(within.sizes == 0)
        nearest = points.nearest_to(queries.take(isolated), 1)
        return within.adding(isolated, nearest.rows.ravel(), nearest.lengths.ravel())

    def _radius(self, points: Points) -> float:
        return check_number("radius", self.choose(points).radius)
