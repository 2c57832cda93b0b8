"""How the components merge as a builder's k or the radius grows.

Over the radius, that is single linkage (Gower and Ross, 1969). A kNN graph only gains edges as k grows, so one
union-find serves all k. Other builders are run for each k, on neighbours that the points remember.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._algorithms.union_find import UnionFind
from graphmanifold._core import Arcs
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_choice, check_integer
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold._state.pairs import cut_pairs, pairs_within
from graphmanifold.builders import KMST, KNN, Approximate, Builder, Epsilon, KVertexConnected, PrunedKNN
from graphmanifold.builders.approximate import rule_of
from graphmanifold.builders.base import check_is_builder, choose_parameters, run_builder
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph

_FIRST_K = 32
_GROWTH = 4
_MOST_ARCS = 2**24
"""Without `max_k`, k grows by `_GROWTH` while the graph is in pieces, up to this many arcs, which take 200 MB."""
_ALWAYS_CONNECTED = PrunedKNN, KMST, KVertexConnected
"""These hold a spanning tree at every k."""


@dataclass(frozen=True, eq=False)
class Profile:
    """The components under a builder for each k, or of `Epsilon(radius)` at 0 and at each radius where they change.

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
    builder : Builder or None, default=None
        The builder whose k or radius was varied, or None if the graph's own arcs were profiled.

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
    builder: Builder | None = None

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
        >>> frame = gm.connectivity_profile(gm.NeighborhoodGraph([[0], [1], [5], [6]], gm.KNN(1))).to_frame()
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
def connectivity_profile(
    graph: NeighborhoodGraph, over: str | None = None, max_k: int | None = None, *, builder: Builder | None = None
) -> Profile:
    """Count the components and the size of the largest, for every k of the graph's builder or for every radius.

    The builder keeps its other parameters, and the pairs that `without_edges` removed stay out. A graph of edges alone,
    or one whose builder has no k, gives its own arcs: the k shortest of each vertex. Points with no builder, and
    `Epsilon` over k, are profiled under `KNN`.

    Parameters
    ----------
    $graph
    over : {"k", "radius"}, optional
        By default the radius under `Epsilon`, unless `max_k` is given, and otherwise k. All radii come from one minimum
        spanning tree [1]_.
    max_k : int, optional
        The largest k. By default 32, and for `KNN` four times as many while the graph is in pieces, up to 16 million
        arcs. A builder that must be run for each k stops at its own k, or goes on until it connects, up to 32.
    builder : Builder, optional
        Profile this builder on the graph's points, in place of the graph's own.

    Returns
    -------
    Profile
        The counts at each value, and the smallest value that connects the graph.

    Raises
    ------
    $graph_error
    InputError
        If `over` is neither choice, or `max_k` is not a positive integer, or is given with ``over="radius"``.
    UnsupportedError
        If `builder` is given, and the graph has no points.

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
    >>> graph = gm.NeighborhoodGraph([[0], [1], [3], [10], [11], [13]], gm.KNN(2))
    >>> profile = gm.connectivity_profile(graph)
    >>> profile.components, profile.largest, profile.connecting
    (array([2, 2, 1, 1, 1]), array([3, 3, 6, 6, 6]), 3)
    >>> gm.connectivity_profile(graph, builder=gm.KNN(mutual=True)).components
    array([4, 2, 1, 1, 1])
    >>> gm.connectivity_profile(graph, over="radius")
    Profile(connected from radius=7)
    """
    if max_k is not None:
        max_k = check_integer("max_k", max_k)
    if over is not None:
        over = check_choice("over", over, ("k", "radius"))
    if over == "radius" and max_k is not None:
        raise InputError('max_k belongs to over="k". The profile over the radius is always whole.')
    with snapshot_of(graph) as snapshot:
        is_own = builder is None
        if builder is None:
            builder = snapshot.builder
        else:
            snapshot.points_for("The profile of a builder")
            check_is_builder(builder)
        has_radius = isinstance(rule_of(builder), Epsilon)
        if over == "radius" or (has_radius and over is None and max_k is None):
            return _profile_over_radius(snapshot)
        if snapshot.points is None:
            return _profile_of_ranks(snapshot.arcs, max_k)
        if builder is None or has_radius:
            builder = KNN()
        if not _has_k(builder):
            return _profile_of_ranks(snapshot.arcs if is_own else _arcs_under(builder, snapshot), max_k)
        return profile_over_k(snapshot, builder, max_k)


def profile_over_k(snapshot: Snapshot, builder: Builder, max_k: int | None) -> Profile:
    """The profile of a builder that has a k, by the cheapest method that suits it."""
    n = len(snapshot.ids)
    kind = type(rule_of(builder))
    if n < 2 or (kind in _ALWAYS_CONNECTED and not len(snapshot.removed_pairs)):
        values = _values_up_to(max_k or _FIRST_K, n)
        profile = Profile("k", values, np.full(len(values), min(n, 1)), np.full(len(values), n))
    elif kind is KNN:
        profile = _profile_of_knn(snapshot, builder, max_k)
    else:
        profile = _profile_of_builds(snapshot, choose_parameters(builder, _points_of(snapshot)), max_k)
    return replace(profile, builder=clone(builder, safe=False))


def _profile_of_knn(snapshot: Snapshot, builder: Builder, max_k: int | None) -> Profile:
    """Start from the builder's own k, whose lists exist, and search for more only while the graph is in pieces."""
    n = len(snapshot.ids)
    last_k = max_k or _FIRST_K
    k = min(_k_of(builder), last_k)
    profile = _profile_of_lists(snapshot, builder, k)
    while profile.connecting is None and k < n - 1:
        if k < last_k:
            k = last_k
        elif max_k is None and _GROWTH * k * n <= _MOST_ARCS:
            k *= _GROWTH
        else:
            break
        profile = _profile_of_lists(snapshot, builder, k)
    values = _values_up_to(max(k, last_k), n)
    known = np.minimum(values, len(profile.values)) - 1  # nothing changes once the graph is connected
    return Profile("k", values, profile.components[known], profile.largest[known])


def _profile_of_lists(snapshot: Snapshot, builder: Builder, max_k: int) -> Profile:
    """The profile of a plain or mutual `KNN`, from one search."""
    is_mutual = _parameter_of(builder, "mutual")
    is_own = repr(builder) == repr(snapshot.builder) and not len(snapshot.removed_pairs)
    if is_own and not is_mutual and max_k <= _k_of(builder):
        return _profile_of_ranks(snapshot.arcs, max_k)
    lists = run_builder(_with(builder, k=max_k, mutual=False), _points_of(snapshot))
    if not is_mutual and not len(snapshot.removed_pairs):
        return _profile_of_ranks(lists, max_k)

    # From here on, the length of an arc is the least k that draws it.
    steps = cut_pairs(Arcs(lists.offsets, lists.targets, lists.ranks + 1.0), snapshot.ids, snapshot.removed_pairs)
    matrix = steps.matrix(steps.lengths)
    if is_mutual:
        matrix = matrix.maximum(matrix.T).multiply(matrix.minimum(matrix.T) > 0)
    entries = matrix.tocoo()
    merges = _profile_of_edges(lists.n_rows, entries.row, entries.col, entries.data)
    values = _values_up_to(max_k, lists.n_rows)
    states = np.searchsorted(merges.values, values, "right") - 1
    return Profile("k", values, merges.components[states], merges.largest[states])


def _profile_of_builds(snapshot: Snapshot, builder: Builder, max_k: int | None) -> Profile:
    """Build the graph for each k. The largest goes first, so that its search serves the others."""
    n = len(snapshot.ids)
    own_k = _k_of(builder)
    sizes = {}

    def build(k: int) -> None:
        sizes[k] = np.bincount(component_labels(_arcs_under(_with(builder, k=k), snapshot)))

    for k in _values_up_to(max_k or own_k, n)[::-1].tolist():
        try:
            build(k)
        except ValueError:  # a builder may refuse a small k
            if not sizes or k >= own_k:
                raise
            break
    while max_k is None and len(sizes[max(sizes)]) > 1 and max(sizes) < min(_FIRST_K, n - 1):
        build(max(sizes) + 1)
    values = sorted(sizes)
    components = [len(sizes[k]) for k in values]
    largest = [sizes[k].max() for k in values]
    return Profile("k", np.array(values), np.array(components), np.array(largest))


def _profile_of_ranks(arcs: Arcs, max_k: int | None) -> Profile:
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


def _profile_over_radius(snapshot: Snapshot) -> Profile:
    n = len(snapshot.ids)
    if snapshot.points is None:
        return _profile_of_edges(n, *snapshot.arcs.edges())
    without = None
    if len(snapshot.removed_pairs):
        pairs = snapshot.removed_pairs[pairs_within(snapshot.removed_pairs, snapshot.ids)]
        u, v = np.searchsorted(snapshot.ids, pairs).T
        without = Arcs.from_edges(n, u, v, np.ones(len(u))).undirected
    profile = _profile_of_edges(n, *spanning_forest(snapshot.points, without=without))
    return replace(profile, builder=Epsilon())


def _profile_of_edges(n: int, u: np.ndarray, v: np.ndarray, lengths: np.ndarray) -> Profile:
    """The profile of some edges, by Kruskal's method."""
    order = np.argsort(lengths)
    new_sizes = UnionFind(n).join(u[order], v[order])
    is_merge = new_sizes > 0
    # Entry i of these is the state after i merges.
    radii = np.r_[0.0, lengths[order][is_merge]]
    largest = np.maximum.accumulate(np.r_[min(n, 1), new_sizes[is_merge]])
    n_merges = np.flatnonzero(np.diff(radii, append=np.inf))  # the last state at each radius
    return Profile("radius", radii[n_merges], n - n_merges, largest[n_merges])


def _values_up_to(max_k: int, n: int) -> np.ndarray:
    """The values of k from 1, as far as n points allow."""
    return np.arange(1, max(min(max_k, n - 1), 1) + 1)


def _points_of(snapshot: Snapshot) -> Points:
    return snapshot.points_for("The profile of a builder")


def _arcs_under(builder: Builder, snapshot: Snapshot) -> Arcs:
    return cut_pairs(run_builder(builder, _points_of(snapshot)), snapshot.ids, snapshot.removed_pairs)


def _has_k(builder: Builder) -> bool:
    return "k" in (rule_of(builder) or builder).get_params(deep=False)


def _k_of(builder: Builder) -> int:
    """The builder's k, or the usual largest one if it leaves that open."""
    return check_integer("k", _parameter_of(builder, "k") or _FIRST_K)


def _parameter_of(builder: Builder, name: str) -> object:
    return getattr(rule_of(builder), name)


def _with(builder: Builder, **params: object) -> Builder:
    """A copy with other values for some parameters of its rule, which `Approximate` may wrap."""
    changed: Builder = clone(builder, safe=False)
    prefix = ""
    inner = changed
    while isinstance(inner, Approximate):
        prefix += "builder__"
        inner = inner._inner()
    return changed.set_params(**{prefix + name: value for name, value in params.items()})
