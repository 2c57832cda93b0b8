"""Points and their metric: who is nearest, who is within a radius, who is nearest with another label."""

from graphmanifold.search.lists import Lists
from graphmanifold.search.metrics import Metric, make_metric
from graphmanifold.search.points import Points

__all__ = ["Lists", "Metric", "Points", "make_metric"]
