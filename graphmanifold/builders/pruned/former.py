"""The builder of a stored graph whose arcs were drawn by the first rule of `PrunedKNN`, in graphmanifold 0.1."""

from typing import Any

from graphmanifold._search import Points
from graphmanifold.builders.base import built_in
from graphmanifold.builders.dimension import intrinsic_dimension
from graphmanifold.builders.pruned.builder import PrunedKNN

_FORMER_DEFAULTS: dict[tuple[int | None, bool | None], tuple[float, float]] = {
    (30, True): (0, 3.5),
    (12, False): (2.5, float("inf")),
}
"""The k and `mutual` that the first rule chose below and above a dimension of 3, with room for its other estimate.

A file does not say who chose its values. Any others, or these at another dimension, are taken for the user's.
"""


@built_in(updater=None)
class FormerPrunedKNN(PrunedKNN, stored_name="PrunedKNN"):
    """Marks arcs that the present rule would not draw, and so cannot update. It is stored under the first rule's name.

    It has no updater, so the first change is a rebuild, for which it chooses a `PrunedKNN` in its place.
    """

    def choose(self, points: Points) -> Any:
        """The present builder. What the first rule chose is chosen anew, and what the user gave is kept."""
        dimensions = _FORMER_DEFAULTS.get((self.k, self.mutual))
        if dimensions is not None and dimensions[0] <= intrinsic_dimension(points) < dimensions[1]:
            return PrunedKNN().choose(points)
        return PrunedKNN(self.k, self.mutual).choose(points)
