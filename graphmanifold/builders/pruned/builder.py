"""`PrunedKNN`, and how it chooses its parameters. The rule is our own, and its steps are in `rule.py`."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.base import clone

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_flag, check_integer
from graphmanifold._search import Points
from graphmanifold.builders.base import Builder, builder_docs, built_in
from graphmanifold.builders.dimension import MANY_POINTS, intrinsic_dimension
from graphmanifold.builders.pruned.closure import reachable_from_nearest
from graphmanifold.builders.pruned.rule import TRUSTED, prune
from graphmanifold.builders.pruned.updater import PrunedUpdater

_WIDE_K = 30
"""The k for curves and surfaces. Pruning removes the short circuits that so many neighbours would bring."""

_NARROW_K = 12
"""The k for high dimension, or for many points."""

_DIMENSIONS = 2.5, 3.5
"""Between these, k falls from wide to narrow. In thick data triangles close everywhere, so pruning removes little."""

_SIZES = 25_000, MANY_POINTS
"""Between these numbers of points too: wide patches gain little there, and their matrices outgrow memory."""


class Settings(NamedTuple):
    """The parameters of a `PrunedKNN`, with none left to choose."""

    k: int
    mutual: bool


@built_in(updater=PrunedUpdater)
class PrunedKNN(Builder, stored_name="PrunedKNN"):
    """Nearest neighbours that can be reached along the manifold.

    This is the default builder. Its graph is always connected, and nearly free of short circuits.

    1. The candidates are each point's k nearest.
    2. Accept the minimum spanning tree and the edges to the 5 nearest. Acceptance is undirected.
    3. Accept every candidate whose ends share an accepted neighbour, until nothing changes.
    4. Accept each candidate that crosses a mere gap: behind both its ends, accepted candidates go straight on for
       at least its own length. Repeat step 3.

    A row holds its accepted candidates, its edges in the tree, and its arcs from step 2.

    Parameters
    ----------
    k : int or None, default=None
        The number of candidates of each point. None takes 30 on curves and sheets. That falls steadily to 12 as the
        intrinsic dimension rises from 2.5 to 3.5, or the number of points from 25,000 to 100,000.
    mutual : bool or None, default=None
        Whether step 2 takes only pairs that are among each other's 5 nearest. None means True.

    See Also
    --------
    KNN : All the candidates.
    short_circuits : Find the doubtful edges of any graph.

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

    @builder_docs
    def choose(self, points: Points) -> Self:
        """Replace a k of None, and then a `mutual` of None, by values that suit the points' number and dimension.

        $choose

        Examples
        --------
        >>> import numpy as np
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph(np.random.default_rng(0).normal(size=(500, 8)), gm.PrunedKNN()).builder
        PrunedKNN(k=12, mutual=True)
        """
        if self.k is not None:
            return self
        mutual = True if self.mutual is None else self.mutual
        return clone(self).set_params(k=_suitable_k(points), mutual=mutual)

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find the candidates and the spanning tree, and keep the arcs that the rule accepts.

        $build

        Raises
        ------
        InputError
            If `k` is not a positive integer or None, or `mutual` is not a bool or None.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [50], [52]], gm.PrunedKNN(1)).neighbors(1)
        array([0, 2, 3])
        """
        k, mutual = self.settings(points)
        if len(points) < 2:
            return Arcs.empty(len(points))
        nearest = points.nearest(max(k, TRUSTED))
        return prune(points, nearest, k, mutual, spanning_forest(points, nearest))

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join each new point to its nearest, and to those of its k nearest that this one reaches among them.

        So a new point stays on one fold.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.GraphTransformer(gm.PrunedKNN(2)).fit([[0], [1], [5]]).transform([[7]]).toarray()
        array([[0., 6., 2.]])
        """
        candidates = Arcs.from_lists(*points.nearest_to(queries, self.settings(points).k))
        return candidates.where(reachable_from_nearest(candidates, arcs))

    def settings(self, points: Points) -> Settings:
        """Tell the values that `k` and `mutual` have for some points, also where they were left as None.

        Parameters
        ----------
        points : Points
            The points, as a builder is given them.

        Returns
        -------
        tuple of (int, bool)
            The named fields `k` and `mutual`.

        Raises
        ------
        InputError
            If a parameter is not valid.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> class Unpruned(gm.Builder):
        ...     def build(self, points):
        ...         return gm.KNN(gm.PrunedKNN().settings(points).k).build(points)
        >>> gm.NeighborhoodGraph(gm.datasets.s_curve(300)[0], Unpruned()).neighborhoods().nnz
        9000
        """
        chosen = self.choose(points)
        k = check_integer("k", chosen.k)
        mutual = chosen.mutual is None or check_flag("mutual", chosen.mutual)
        return Settings(k, mutual)


def _suitable_k(points: Points) -> int:
    """The smaller of the k that suits the number of points and the k that suits their dimension."""
    k = np.interp(len(points), _SIZES, (_WIDE_K, _NARROW_K))
    if k > _NARROW_K:
        k = min(k, np.interp(intrinsic_dimension(points), _DIMENSIONS, (_WIDE_K, _NARROW_K)))
    return round(k)
