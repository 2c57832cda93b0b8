"""Short circuits (Balasubramanian and Schwartz, 2002): edges whose ends are far apart along the manifold.

They come in bundles, which hide each other, and alone. A bundle shows by its detours in the `PrunedKNN` graph, which
lacks it. A lone edge may pass `PrunedKNN`'s rule for gaps, but it shows by its detour in the graph itself. Either way,
counting common neighbours clears nearly all edges first, and only the *doubtful* rest need a search.
"""

from typing import NamedTuple, Self

import numpy as np

from graphmanifold._algorithms.biconnected import BiconnectedComponents
from graphmanifold._algorithms.detours import bound_detours, share_neighbors
from graphmanifold._core import Arcs
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_flag, check_number
from graphmanifold._search import Points
from graphmanifold.builders import PrunedKNN
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.graph import NeighborhoodGraph

MIN_DETOUR = 6.0
"""The default score above which an edge is reported."""
_PRUNED_K = 22
"""`PrunedKNN`'s k on curves and sheets. With more it lets noisy bundles through, and with fewer it tears at gaps."""
_COMMON_NEIGHBORS = 3
"""An edge whose ends chose this many of the same points in the `PrunedKNN` graph is sound."""

# The vertices that all searches of one round may settle together.
_CLEARING_BUDGET = 2**22
_LEAST_CLEARING = 64
"""The first round clears the pairs that have a short path. Each search gets at least this many."""
_PROVING_BUDGET = 2**24
_PROVING_PASSES = 256
"""The second shows which detours are long. It gets this many for each vertex of the graph, if that is more."""
_SCORING_BUDGET = 2**22
"""The third measures those. An edge may come twice, so this serves two million edges times vertices."""


class ShortCircuits(NamedTuple):
    """Edges that seem to leave the manifold, the highest score first.

    Parameters
    ----------
    u, v : ndarray of shape (n_edges,)
        Their ends, with u < v.
    score : ndarray of shape (n_edges,)
        The shortest other path between the ends, over the edge's length.

    See Also
    --------
    short_circuits : The function that returns these.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> ring = gm.NeighborhoodGraph.from_edges([0, 1, 2, 3], [1, 2, 3, 0])
    >>> gm.short_circuits(ring, min_detour=2).score
    array([3., 3., 3., 3.])
    """

    u: np.ndarray
    v: np.ndarray
    score: np.ndarray


@shared_docs(**GRAPH_DOCS)
def short_circuits(
    graph: NeighborhoodGraph, min_detour: float = MIN_DETOUR, *, use_points: bool = True
) -> ShortCircuits:
    """Find the edges that seem to leave the manifold. A clean graph has none.

    One such edge can fold an embedding [1]_. An edge's score is its *detour*: the shortest other path between its ends,
    over its own length. The path runs in a `PrunedKNN` graph of the distinct points, if that lacks the edge; or, for an
    edge on no triangle, in the graph itself.

    Parameters
    ----------
    $graph
    min_detour : float, default=6.0
        Edges with a higher score than this are returned. Lower it, down to 1, for a longer ranking. Among m
        edges on no triangle, some have a long detour by chance, so for them it is raised by the factor 1 + ½·log₁₀ m.
    use_points : bool, default=True
        If False, or if the graph has no points, only edges on no triangle are scored. That needs no search, but it
        misses bundles, and in a sparse graph it may take a gap in the sample for a fold.

    Returns
    -------
    u, v : ndarray of shape (n_edges,)
        The ids of their ends, with u < v. ``graph.without_edges(u, v)`` is the graph without them.
    score : ndarray of shape (n_edges,)
        Their detours, falling.

    Raises
    ------
    $graph_error
    InputError
        If `min_detour` is not a number of at least 1, or `use_points` is not a bool.

    See Also
    --------
    PrunedKNN : A builder that is made to avoid such edges.
    diagnose : This and the other checks of a graph.

    Notes
    -----
    The cost is about that of building the `PrunedKNN` graph. Where the edges found times the vertices exceed two
    million, a score may be only a lower bound.

    References
    ----------
    .. [1] M. Balasubramanian and E. Schwartz, "The Isomap algorithm and topological stability", Science 295, 2002.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(1000, noise=0.5)
    >>> u, v, score = gm.short_circuits(gm.NeighborhoodGraph(X, gm.KNN(12)))
    >>> len(u) > 0, bool(abs(truth[u, 0] - truth[v, 0]).min() > 20)  # each jumps to another layer of the roll
    (True, True)
    """
    min_detour = check_number("min_detour", min_detour, least=1)
    use_points = check_flag("use_points", use_points)
    with snapshot_of(graph) as snapshot:
        points = snapshot.points if use_points else None
        distinct = None if points is None else DistinctPoints.of(points)
        found, _ = find_short_circuits(snapshot.arcs, distinct, min_detour)
        return ShortCircuits(snapshot.ids[found.u], snapshot.ids[found.v], found.score)


class DistinctPoints(NamedTuple):
    """Points without their copies, which would crowd each other's neighbours out."""

    points: Points
    rows: np.ndarray
    """For each of all the points, its row among the distinct ones."""

    @classmethod
    def of(cls, points: Points) -> Self:
        """Keep the first of each set of equal points."""
        originals = points.originals() if len(points) else np.empty(0, np.int32)
        is_original = originals == np.arange(len(points))
        new_rows = np.cumsum(is_original, dtype=np.int32) - 1
        distinct = points if is_original.all() else points.take(np.flatnonzero(is_original))
        return cls(distinct, new_rows[originals])


def find_short_circuits(arcs: Arcs, distinct: DistinctPoints | None, min_detour: float) -> tuple[ShortCircuits, bool]:
    """The short circuits, in rows, and whether pruning removes them all."""
    if distinct is None or not len(arcs):
        lone = _lone_edges(arcs, arcs, is_squared=False, min_detour=min_detour)
        return lone, not len(lone.u)
    doubtful, bundled = _bundled_edges(arcs, distinct, min_detour)
    if len(bundled.u):  # they would be a short path round for the others
        arcs = _without_edges(arcs, bundled.u, bundled.v)
        doubtful = _without_edges(doubtful, bundled.u, bundled.v)
    lone = _lone_edges(arcs, doubtful, distinct.points.metric.is_squared, min_detour)
    return _ranked(*map(np.concatenate, zip(bundled, lone, strict=True))), not len(lone.u)


def _bundled_edges(arcs: Arcs, distinct: DistinctPoints, min_detour: float) -> tuple[Arcs, ShortCircuits]:
    """The arcs that the `PrunedKNN` graph leaves in doubt, and those of them that have a long detour in it."""
    points, rows = distinct
    k, is_thin = PrunedKNN().settings(points)
    pruned = PrunedKNN(_PRUNED_K if is_thin else k, is_thin).build(points)
    if len(points) == len(rows):
        is_sound = share_neighbors(pruned, arcs, _COMMON_NEIGHBORS, points.order)
    else:  # each copy gets the list of its original
        is_sound = share_neighbors(pruned.take(rows), arcs, _COMMON_NEIGHBORS)
    doubtful = arcs.where(~is_sound)

    u, v = doubtful.sources, doubtful.targets
    a, b = rows[u], rows[v]
    is_in_pruned = pruned.has(a, b) | pruned.has(b, a) | (a == b)
    u, v, a, b = (ends[~is_in_pruned] for ends in (u, v, a, b))
    lengths = np.sqrt(points.squares(points.lengths(a, b)))
    pruned = _with_additive_lengths(pruned, points.metric.is_squared)
    # A path along the arcs clears an edge too, so a clean graph seldom needs the costly undirected one.
    uncleared = _uncleared(pruned, a, b, min_detour * lengths)
    if len(uncleared):
        pruned = pruned.both_ways()
    long, scores = _long_detours(pruned, a[uncleared], b[uncleared], lengths[uncleared], min_detour)
    found = uncleared[long]
    return doubtful, _ranked(u[found], v[found], scores)


def _lone_edges(arcs: Arcs, doubtful: Arcs, is_squared: bool, min_detour: float) -> ShortCircuits:
    """The doubtful edges that are on no triangle, are no bridge, and have a long detour in the graph itself."""
    doubtful = doubtful.where(~share_neighbors(arcs, doubtful, 1))
    if not len(doubtful):  # which spares the undirected graph
        return _ranked(doubtful.sources, doubtful.targets, doubtful.lengths)
    graph = _with_additive_lengths(arcs.both_ways(), is_squared)
    doubtful = doubtful.where(~share_neighbors(graph, doubtful, 1))
    doubtful = _with_additive_lengths(doubtful, is_squared)
    u, v = doubtful.sources, doubtful.targets
    min_detour *= 1 + np.log10(max(len(u), 1)) / 2  # of many such edges, some have a long detour by chance
    # Any detour is long beside a very short edge, so an edge counts as no shorter than the usual one at its ends.
    usual = np.minimum(_mean_lengths(graph, u), _mean_lengths(graph, v))
    lengths = np.maximum(doubtful.lengths, usual)

    uncleared = _uncleared(graph, u, v, min_detour * lengths)
    if len(uncleared):
        bridges = _as_arcs(arcs.n_rows, *BiconnectedComponents.of(arcs).bridges())
        uncleared = uncleared[~bridges.has(u[uncleared], v[uncleared])]
    long, scores = _long_detours(graph, u[uncleared], v[uncleared], lengths[uncleared], min_detour)
    found = uncleared[long]
    return _ranked(u[found], v[found], scores)


def _uncleared(graph: Arcs, a: np.ndarray, b: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The numbers of the pairs for which a short search finds no path within their limit."""
    budget = max(_CLEARING_BUDGET // max(len(a), 1), _LEAST_CLEARING)
    return np.flatnonzero(bound_detours(graph, a, b, budget, limits).upper > limits)


def _long_detours(
    graph: Arcs, a: np.ndarray, b: np.ndarray, lengths: np.ndarray, min_detour: float
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the pairs that are shown to have a long detour, and their scores.

    The searches share a budget that is linear in the graph. Only a graph with no local shape exhausts it.
    """
    limits = min_detour * lengths
    budget = max(_PROVING_BUDGET, _PROVING_PASSES * graph.n_rows) // max(len(a), 1)
    proven = bound_detours(graph, a, b, budget, limits).lower
    long = np.flatnonzero((proven > limits) & (lengths > 0))
    measured = bound_detours(graph, a[long], b[long], _SCORING_BUDGET // max(len(long), 1)).lower
    return long, np.maximum(proven[long], measured) / lengths[long]


def _ranked(u: np.ndarray, v: np.ndarray, scores: np.ndarray) -> ShortCircuits:
    """Each edge once, with its highest score."""
    u, v = np.minimum(u, v), np.maximum(u, v)
    order = np.lexsort((v, u, -scores))
    codes = u[order].astype(np.int64) << 32 | v[order]
    _, first_places = np.unique(codes, return_index=True)
    order = order[np.sort(first_places)]
    return ShortCircuits(u[order], v[order], scores[order])


def _mean_lengths(graph: Arcs, rows: np.ndarray) -> np.ndarray:
    """The mean length of the arcs out of each of some rows, none of which is empty."""
    own = graph.take(rows)
    return np.bincount(own.sources, own.lengths, own.n_rows) / own.sizes


def _as_arcs(n: int, u: np.ndarray, v: np.ndarray) -> Arcs:
    """Both arcs of some edges, for looking pairs up."""
    return Arcs.from_edges(n, u, v, np.zeros(len(u)))


def _without_edges(arcs: Arcs, u: np.ndarray, v: np.ndarray) -> Arcs:
    return arcs.where(~_as_arcs(arcs.n_rows, u, v).has(arcs.sources, arcs.targets))


def _with_additive_lengths(arcs: Arcs, is_squared: bool) -> Arcs:
    """Cosine and its kin are squares, which do not add up along a path."""
    return Arcs(arcs.offsets, arcs.targets, np.sqrt(arcs.lengths)) if is_squared else arcs
