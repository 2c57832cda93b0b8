"""Points and their metric: who is nearest, who is within a radius, who is nearest with another label."""

from graphmanifold._search.lists import NeighborLists
from graphmanifold._search.metrics import Metric, make_metric
from graphmanifold._search.points import Points

__all__ = ["Metric", "NeighborLists", "Points", "make_metric"]
