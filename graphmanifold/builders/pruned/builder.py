"""`PrunedKNN`."""

from typing import Self

from sklearn.base import clone

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_flag, check_integer
from graphmanifold._search import Points
from graphmanifold.builders._updating import Updater
from graphmanifold.builders.base import Builder, built_in
from graphmanifold.builders.dimension import intrinsic_dimension
from graphmanifold.builders.pruned.closure import reachable_from_first
from graphmanifold.builders.pruned.rule import TRUSTED, prune
from graphmanifold.builders.pruned.updater import PrunedUpdater

_THIN_BELOW = 3.0
_PLENTY = 100_000
"""From this many points on, wide patches gain little, and their matrices outgrow memory."""


@built_in(updater=PrunedUpdater)
class PrunedKNN(Builder, stored_name="PrunedKNN"):
    """Nearest neighbours that can be reached along the manifold. Always connected, and nearly free of short circuits.

    1. The candidates are each point's k nearest.
    2. Accept the minimum spanning tree and the edges to the 5 nearest. Acceptance is undirected.
    3. Accept every candidate whose ends share an accepted neighbour, until nothing changes.
    4. Accept each candidate that crosses a mere gap: behind both its ends, accepted candidates go straight on for
       at least its own length. Repeat step 3.

    A row holds its accepted candidates, its edges in the tree, and its arcs from step 2.

    Parameters
    ----------
    k : int or None
        None takes 30 for fewer than 100,000 points whose intrinsic dimension is below 3, and otherwise 12.
    mutual : bool or None
        Whether step 2 takes only pairs that are among each other's 5 nearest. None means True, except where k is
        None too and the dimension is 3 or more: there mutual pairs are scarce, and would leave little but the tree.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(600, noise=0.3)
    >>> graph = gm.NeighborhoodGraph(X)
    >>> graph.builder
    PrunedKNN(k=30, mutual=True)
    >>> u, v, _ = graph.edges()
    >>> bool(abs(truth[u, 0] - truth[v, 0]).max() < 15)  # no edge jumps to the next turn, which is 30 or more away
    True
    """

    def __init__(self, k: int | None = None, mutual: bool | None = None) -> None:
        self.k = k
        self.mutual = mutual

    def choose(self, points: Points) -> Self:
        if self.k is not None:
            return self
        is_thin = intrinsic_dimension(points) < _THIN_BELOW
        return clone(self).set_params(
            k=30 if is_thin and len(points) < _PLENTY else 12, mutual=is_thin if self.mutual is None else self.mutual
        )

    def build(self, points: Points) -> Arcs:
        k, mutual = self.settings(points)
        if len(points) < 2:
            return Arcs.empty(len(points))
        nearest = points.nearest(max(k, TRUSTED))
        return prune(points, nearest, k, mutual, spanning_forest(points, nearest))

    def updater(self) -> type[Updater] | None:
        return None if self.k is None else PrunedUpdater

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """The nearest point, and those of the k nearest that it reaches along edges among them."""
        candidates = Arcs.from_lists(*points.nearest_to(queries, self.settings(points)[0]))
        return candidates.where(reachable_from_first(candidates, arcs))

    def settings(self, points: Points) -> tuple[int, bool]:
        """The values of `k` and `mutual` for these points."""
        chosen = self.choose(points)
        return check_integer("k", chosen.k), chosen.mutual is None or check_flag("mutual", chosen.mutual)
