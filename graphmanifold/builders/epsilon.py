"""All neighbours within a radius."""

from typing import Self

import numpy as np
from sklearn.base import clone

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_number
from graphmanifold._costs import updates
from graphmanifold._search import Points
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold.builders._updating import Links, Updater
from graphmanifold.builders.base import Builder, built_in


class EpsilonUpdater(Updater):
    worthwhile = updates.EPSILON_BATCH

    @classmethod
    def can_follow(cls, builder: "Epsilon") -> bool:
        return builder.radius is not None

    def __init__(self, builder: "Epsilon", live: DynamicPoints, arcs: Arcs) -> None:
        self.live, self.radius, self.links = live, builder._radius(live.points), Links(arcs, tags=0)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.live.remove(removed)
        self.live.revive(added)
        self.links.admit(len(self.live))
        self.links.remove(*self.links.around(removed)[:2])
        if len(added):
            u, v, lengths = self.live.near(added, self.radius)
            self.links.add(u[u > v], v[u > v], lengths[u > v])
        return self.links.take_touched()

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        return self.links.arcs_of(slots)


@built_in(updater=EpsilonUpdater)
class Epsilon(Builder, stored_name="Epsilon"):
    """An edge for every pair whose length is at most `radius`.

    A radius that would make more edges than fit in memory is refused before they are made.

    Parameters
    ----------
    radius : float or None
        None takes the smallest radius that connects the graph: the longest edge of the minimum spanning tree.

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

    def choose(self, points: Points) -> Self:
        if self.radius is not None:
            return self
        return clone(self).set_params(radius=float(spanning_forest(points, points.nearest(8)).lengths.max(initial=0)))

    def build(self, points: Points) -> Arcs:
        return points.within(self._radius(points))

    def updater(self) -> type[Updater] | None:
        return None if self.radius is None else EpsilonUpdater

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """The points within the radius, or the nearest one if there is none."""
        within = points.within_of(queries, self._radius(points))
        lonely = np.flatnonzero(within.sizes == 0)
        rows, lengths = points.nearest_to(queries.take(lonely), 1)
        return within.adding(lonely, rows.ravel(), lengths.ravel())

    def _radius(self, points: Points) -> float:
        return check_number("radius", self.choose(points).radius)
