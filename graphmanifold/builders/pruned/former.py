"""The builder of a stored graph whose arcs were drawn by the first rule of `PrunedKNN`, in graphmanifold 0.1."""

from typing import Any

from graphmanifold._search import Points
from graphmanifold.builders.base import built_in
from graphmanifold.builders.pruned.builder import PrunedKNN

_FORMER_DEFAULTS = (30, True), (12, True), (12, False)
"""The values of k and `mutual` that the first rule chose. Given a k, it left a `mutual` of None as it was."""


@built_in(updater=None)
class FormerPrunedKNN(PrunedKNN, stored_name="PrunedKNN"):
    """Marks arcs that the present rule would not draw, and so cannot update. It is stored under the first rule's name.

    It has no updater, so the first change is a rebuild, for which it chooses a `PrunedKNN` in its place.
    """

    def choose(self, points: Points) -> Any:
        """The present builder. What the first rule chose is chosen anew, and what the user gave is kept."""
        was_chosen = (self.k, self.mutual) in _FORMER_DEFAULTS
        successor = PrunedKNN() if was_chosen else PrunedKNN(self.k, self.mutual)
        return successor.choose(points)
