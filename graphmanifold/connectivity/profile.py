"""How the components merge as k or the radius grows. Over the radius, that is single linkage (Gower and Ross, 1969)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._algorithms.union_find import UnionFind
from graphmanifold._core import Arcs
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_choice, check_integer
from graphmanifold._search import Points
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph

_FIRST_K = 32
_GROWTH = 4
_MOST_ARCS = 2**24
"""Without `max_k`, k grows by `_GROWTH` while the graph is in pieces, up to this many arcs, which take 200 MB."""
_TREE_NEIGHBORS = 8
"""The spanning tree starts from this many neighbours of each point. It is exact for any number."""


@dataclass(frozen=True, eq=False)
class Profile:
    """The components of `KNN(k)` for each k, or of `Epsilon(radius)` at 0 and at each radius where they change.

    Parameters
    ----------
    over : {"k", "radius"}
        What the values are.
    values : ndarray of shape (n_values,)
        The values of k or of the radius, rising.
    components : ndarray of shape (n_values,)
        The number of components at each value.
    largest : ndarray of shape (n_values,)
        The number of vertices in the largest component at each value.

    See Also
    --------
    connectivity_profile : The function that returns one.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> profile = gm.connectivity_profile(gm.NeighborhoodGraph([[0], [1], [3]]), over="radius")
    >>> profile.values, profile.components
    (array([0., 1., 2.]), array([3, 2, 1]))
    """

    over: str
    values: np.ndarray
    components: np.ndarray
    largest: np.ndarray

    @property
    def connecting(self) -> float | None:
        """The smallest value that connects the graph, or None if none of these does."""
        enough = self.values[self.components <= 1]
        return enough[0].item() if len(enough) else None

    def to_frame(self) -> pd.DataFrame:
        """Give the profile as a table.

        Returns
        -------
        DataFrame
            The columns "components" and "largest", indexed by the values.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> frame = gm.connectivity_profile(gm.NeighborhoodGraph([[0], [1], [5], [6]])).to_frame()
        >>> frame["components"].to_dict()
        {1: 2, 2: 1, 3: 1}
        """
        index = pd.Index(self.values, name=self.over)
        return pd.DataFrame({"components": self.components, "largest": self.largest}, index)

    def __repr__(self) -> str:
        if self.connecting is None:
            return f"Profile(still {self.components[-1]:,} components at {self.over}={self.values[-1]:g})"
        return f"Profile(connected from {self.over}={self.connecting:g})"


@shared_docs(**GRAPH_DOCS)
def connectivity_profile(graph: NeighborhoodGraph, over: str = "k", max_k: int | None = None) -> Profile:
    """Count the components and the size of the largest, for every k or radius, without building those graphs.

    The graph gives its points and metric; its builder plays no part. A graph of edges alone gives its own arcs: the k
    shortest of each vertex, or those within the radius.

    Parameters
    ----------
    $graph
    over : {"k", "radius"}, default="k"
        All k come from one search for the largest, and all radii from one minimum spanning tree [1]_.
    max_k : int, optional
        The largest k. By default 32, and four times as many while the graph is in pieces, up to 16 million arcs.

    Returns
    -------
    Profile
        The counts at each value, and the smallest value that connects the graph.

    Raises
    ------
    $graph_error
    InputError
        If `over` is neither choice, or `max_k` is not a positive integer, or is given with ``over="radius"``.

    See Also
    --------
    components : The components of the graph itself.

    References
    ----------
    .. [1] J. Gower and G. Ross, "Minimum spanning trees and single linkage cluster analysis", Applied Statistics
       18(1), 1969.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0], [1], [3], [10], [11], [13]])
    >>> profile = gm.connectivity_profile(graph)
    >>> profile.components, profile.largest, profile.connecting
    (array([2, 2, 1, 1, 1]), array([3, 3, 6, 6, 6]), 3)
    >>> gm.connectivity_profile(graph, over="radius")
    Profile(connected from radius=7)
    """
    if max_k is not None:
        max_k = check_integer("max_k", max_k)
    over = check_choice("over", over, ("k", "radius"))
    if over == "radius" and max_k is not None:
        raise InputError('max_k belongs to over="k". The profile over the radius is always whole.')
    with snapshot_of(graph) as snapshot:
        arcs = snapshot.arcs
        points = snapshot.points
        if over == "radius":
            edges = arcs.edges() if points is None else spanning_forest(points, points.nearest(_TREE_NEIGHBORS))
            return _profile_over_radius(arcs.n_rows, *edges)
        if points is None:
            return _profile_over_k(arcs, max_k)
        if max_k is not None:
            return profile_of_nearest(points, max_k)
        k = _FIRST_K
        profile = profile_of_nearest(points, k)
        while profile.connecting is None and _GROWTH * k * len(points) <= _MOST_ARCS:
            k *= _GROWTH
            profile = profile_of_nearest(points, k)
        return profile


def profile_of_nearest(points: Points, max_k: int) -> Profile:
    """The profile of `KNN(k)` up to `max_k`."""
    return _profile_over_k(Arcs.from_lists(*points.nearest(max_k)), max_k)


def _profile_over_k(arcs: Arcs, max_k: int | None) -> Profile:
    """The profile of the first k arcs of each row."""
    last_k = int(arcs.sizes.max(initial=1))
    if max_k is not None:
        last_k = min(last_k, max_k)
    values = np.arange(1, last_k + 1)
    sets = UnionFind(arcs.n_rows)
    rows = np.arange(arcs.n_rows)
    components = []
    largest = []
    for k in values:
        if sets.n_sets > 1:
            rows = rows[arcs.offsets[rows + 1] - arcs.offsets[rows] >= k]
            sets.join(rows, arcs.targets[arcs.offsets[rows] + k - 1])
        components.append(sets.n_sets)
        largest.append(sets.largest)
    return Profile("k", values, np.array(components), np.array(largest))


def _profile_over_radius(n: int, u: np.ndarray, v: np.ndarray, lengths: np.ndarray) -> Profile:
    """The profile of some edges, by Kruskal's method."""
    order = np.argsort(lengths)
    new_sizes = UnionFind(n).join(u[order], v[order])
    is_merge = new_sizes > 0
    # Entry i of these is the state after i merges.
    radii = np.r_[0.0, lengths[order][is_merge]]
    largest = np.maximum.accumulate(np.r_[min(n, 1), new_sizes[is_merge]])
    n_merges = np.flatnonzero(np.diff(radii, append=np.inf))  # the last state at each radius
    return Profile("radius", radii[n_merges], n - n_merges, largest[n_merges])
