"""`PrunedKNN`, and how it chooses its parameters. The rule is our own, and its steps are in `rule.py`."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.base import clone

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_flag, check_integer
from graphmanifold._search import Points
from graphmanifold.builders.base import Builder, builder_docs, built_in
from graphmanifold.builders.dimension import MANY_POINTS, intrinsic_dimension
from graphmanifold.builders.pruned.closure import reachable_from_nearest
from graphmanifold.builders.pruned.rule import STORED_NAME, prune
from graphmanifold.builders.pruned.surroundings import list_width
from graphmanifold.builders.pruned.updater import PrunedUpdater

_K_BY_DIMENSION = (2.4, 3.2, 8.0), (30, 12, 10)
"""Some dimensions, and the k for each, with straight lines between them.

On curves and sheets, pruning removes the short circuits that wide patches would bring. Once the data is thick,
triangles close everywhere and pruning removes little, so k must be small itself.
"""

_K_BY_SIZE = (25_000, MANY_POINTS), (30, 12)
"""The same for the largest k by the number of points. Wide patches gain little on many, and outgrow memory."""


class Settings(NamedTuple):
    """The parameters of a `PrunedKNN`, with none left to choose."""

    k: int
    mutual: bool


@built_in(updater=PrunedUpdater)
class PrunedKNN(Builder, stored_name=STORED_NAME):
    """Nearest neighbours that can be reached along the manifold.

    This is the default builder. Its graph is always connected, and nearly free of short circuits.

    1. The candidates are each point's k nearest, less those that tie with the next one.
    2. Accept the pairs that are among each other's 5 to 7 nearest, unless one is an outlier of thick or noisy data.
    3. Accept the shortest edges that join the components which this leaves.
    4. Accept every candidate whose ends share an accepted neighbour, until nothing changes.
    5. On curves and sheets, accept each candidate that crosses a mere gap: behind both its ends, accepted candidates
       go straight on for at least its own length. Repeat step 4.

    A row holds its accepted candidates, and its arcs from steps 2 and 3.

    Parameters
    ----------
    k : int or None, default=None
        The number of candidates of each point. None takes 30 on curves and sheets, and steadily fewer as the
        intrinsic dimension rises: 12 at 3.2, and 10 from 8 on. The largest k also falls from 30 at 25,000 points to 12
        at 100,000.
    mutual : bool or None, default=None
        With False, step 2 accepts the edges to every point's 5 nearest, whatever the other end. None means True.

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
        PrunedKNN(k=10, mutual=True)
        """
        if self.k is not None:
            return self
        mutual = True if self.mutual is None else self.mutual
        return clone(self).set_params(k=_suitable_k(points), mutual=mutual)

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find the candidates, and keep the arcs that the rule accepts.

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
        return prune(points, points._shared_nearest(list_width(k)), k, mutual)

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
    for_size = np.interp(len(points), *_K_BY_SIZE)
    for_dimension = np.interp(intrinsic_dimension(points), *_K_BY_DIMENSION)
    return round(min(for_size, for_dimension))
