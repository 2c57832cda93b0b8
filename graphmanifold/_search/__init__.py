"""Points and their metric: who is nearest, who is within a radius, who is nearest with another label.

`points` is the front. Behind it, `kdtree` searches in low dimension and `tiles` in high dimension, and both take their
lengths from one of the `metrics`. `dynamic` follows inserts and deletes.
"""

from graphmanifold._search.lists import NeighborLists
from graphmanifold._search.metric_names import make_metric
from graphmanifold._search.metrics import Metric
from graphmanifold._search.points import Points

__all__ = ["Metric", "NeighborLists", "Points", "make_metric"]
