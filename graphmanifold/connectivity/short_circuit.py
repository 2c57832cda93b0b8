"""Short circuits (Balasubramanian and Schwartz, 2002): edges whose ends are far apart along the manifold.

Two tests find them, from the graph's own edges and a few lengths, with no search for neighbours. Each takes doubtful
edges out of the graph, and measures their detours in the skeleton that is left.

- *Weak edges* have few short paths beside them. They are taken out at once.
- *Bundles* are each other's short paths. The skeleton grows from the surest edges, and never reaches them.

Clusters touch in many places, and each contact has a long detour. So an edge must also fold the graph. Without points,
only *lone edges* are tested, which are on no triangle.
"""

import numpy as np

from graphmanifold._algorithms.biconnected import BiconnectedComponents
from graphmanifold._algorithms.detours import count_short_paths
from graphmanifold._algorithms.near_copies import shortest_arcs
from graphmanifold._algorithms.shortest_paths.near_far import distances_from
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_flag, check_number
from graphmanifold.connectivity.detour_search import (
    NO_SHORT_CIRCUITS,
    ShortCircuits,
    are_cleared,
    as_arcs,
    long_detours,
    ranked,
)
from graphmanifold.connectivity.sites import SiteGraph, lengths_at_rank
from graphmanifold.connectivity.skeleton import Criterion, Skeleton
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.graph import NeighborhoodGraph

MIN_DETOUR = 6.0
"""The default score above which an edge is reported."""
_SURE_RANK = 5
"""The skeleton starts from arcs to so many nearest. In thin data they must be mutual, and their patches overlap."""
_PATCH_SIZE = 12
_SURE_OVERLAP = 0.45
"""The least Jaccard index of the patches of a sure edge. Two outliers that meet between two sheets have less."""
_WEAK_SHARE = 6
"""A weak edge has no more short paths beside it than the median degree over this."""
_WEAK_DETOUR = 0.5
"""Distances concentrate in many dimensions, so a weak edge that folds the graph needs only this share of the score."""
_FOLDING_SHARE = 0.04
"""An edge folds the graph if it takes this share off the mean geodesic, which contacts of clusters seldom do."""
_DETOUR_PER_SHARE = 8
"""Few of all paths can use one edge, so its detour is at least this many times what it takes off their mean."""


@shared_docs(**GRAPH_DOCS)
def short_circuits(
    graph: NeighborhoodGraph, min_detour: float = MIN_DETOUR, *, use_points: bool = True
) -> ShortCircuits:
    """Find the edges that seem to leave the manifold. A clean graph has none.

    One such edge can fold an embedding [1]_. An edge's score is its *detour*: the shortest other path between its ends,
    over its own length. The path avoids the other doubtful edges, so a bundle cannot hide. An edge must also fold
    the graph, by taking 4% off the mean geodesic, which contacts between clusters seldom do. An edge that only crosses
    a gap in the sample is not reported. Removing all the edges that are found with the points splits no component.

    Parameters
    ----------
    $graph
    min_detour : float, default=6.0
        The score that an edge needs. One with few short paths beside it needs half of this. Lower it, down to 1, for a
        longer ranking: the required fold falls with it, to nothing.
    use_points : bool, default=True
        If False, or if the graph has no points, only edges on no triangle are scored, and they need not fold the graph.
        Among m of them, some have a long detour by chance, so `min_detour` is raised by the factor 1 + ½·log₁₀ m. That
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
    The cost is some passes over the edges, with no search for neighbours. Where the edges found times the vertices
    exceed two million, a score may be only a lower bound.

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
        sites = None if points is None else SiteGraph.of(points, snapshot.arcs)
        found = find_short_circuits(snapshot.arcs, sites, min_detour)
        return ShortCircuits(snapshot.ids[found.u], snapshot.ids[found.v], found.score)


def find_short_circuits(arcs: Arcs, sites: SiteGraph | None, min_detour: float) -> ShortCircuits:
    """The short circuits, in rows. One may hide another, so the tests are repeated without those that were found."""
    if sites is None:
        return _lone_edges(arcs.both_ways(), min_detour)
    rounds = [NO_SHORT_CIRCUITS]
    found = _first_found(sites, min_detour)
    while len(found.u):
        rounds.append(found)
        sites = sites.without(as_arcs(arcs.n_rows, found.u, found.v))
        found = _first_found(sites, min_detour)
    found = ranked(*map(np.concatenate, zip(*rounds, strict=True)))
    return _between_readings(found, arcs, sites.originals)


def _first_found(sites: SiteGraph, min_detour: float) -> ShortCircuits:
    """What the first test finds that finds any."""
    if not len(sites.arcs):
        return NO_SHORT_CIRCUITS
    edges = sites.edges
    geodesics = distances_from(CSR.packed(edges.offsets, edges.targets, edges.lengths), int(edges.sizes.argmax()))
    least_share = _FOLDING_SHARE * min((min_detour - 1) / (MIN_DETOUR - 1), 1)
    least_detour = _DETOUR_PER_SHARE * least_share * geodesics[np.isfinite(geodesics)].mean()
    found = _weak_edges(sites, Criterion(_WEAK_DETOUR * min_detour, least_detour, least_share))
    if len(found.u):
        return found
    return _bundles(sites, Criterion(min_detour, least_detour, least_share))


def _bundles(sites: SiteGraph, criterion: Criterion) -> ShortCircuits:
    skeleton = Skeleton(sites, _are_sure(sites))
    skeleton.close()
    skeleton.reconnect()
    skeleton.close()
    return skeleton.grow(criterion)


def _are_sure(sites: SiteGraph) -> np.ndarray:
    """For each arc of the edges, whether the skeleton starts from it."""
    edges = sites.edges
    reaches = sites.distances(lengths_at_rank(sites.arcs, _SURE_RANK))
    is_near = edges.lengths <= np.repeat(reaches, edges.sizes)
    if sites.is_thick:
        return is_near | is_near[sites.reverses]
    is_sure = is_near & is_near[sites.reverses]
    patches = shortest_arcs(sites.arcs, _PATCH_SIZE)
    pairs = edges.where(is_sure)
    n_common = count_short_paths(patches, pairs, _PATCH_SIZE, order=sites.points.order) + 2  # with the ends themselves
    sizes = patches.sizes + 1
    is_sure[is_sure] = n_common >= _SURE_OVERLAP * (sizes[pairs.sources] + sizes[pairs.targets] - n_common)
    return is_sure


def _weak_edges(sites: SiteGraph, criterion: Criterion) -> ShortCircuits:
    edges = sites.edges
    degrees = edges.sizes
    enough = int(np.median(degrees[degrees > 0])) // _WEAK_SHARE + 1
    reaches = sites.distances(lengths_at_rank(sites.arcs, sites.arcs.sizes))
    is_one_sided = edges.lengths > np.repeat(reaches, degrees)
    n_paths = count_short_paths(edges, edges.where(is_one_sided), enough, most_hops=3, order=sites.points.order)
    weak = np.flatnonzero(is_one_sided)[n_paths < enough]
    if not len(weak):
        return NO_SHORT_CIRCUITS
    is_trusted = np.ones(len(edges), bool)
    is_trusted[weak] = False
    is_trusted[sites.reverses[weak]] = False
    skeleton = Skeleton(sites, is_trusted)
    skeleton.reconnect()
    return skeleton.judge(criterion)


def _lone_edges(edges: Arcs, min_detour: float) -> ShortCircuits:
    """The edges that are on no triangle, are no bridge, and have a long detour in the graph itself."""
    pairs = edges.where(edges.sources < edges.targets)
    lone = pairs.where(count_short_paths(edges, pairs, 1) == 0)
    u, v = lone.sources, lone.targets
    min_detour *= 1 + np.log10(max(len(u), 1)) / 2  # of many such edges, some have a long detour by chance
    # Any detour is long beside a very short edge, so an edge counts as no shorter than the usual one at its ends.
    lengths = np.maximum(lone.lengths, np.minimum(_mean_lengths(edges, u), _mean_lengths(edges, v)))
    limits = min_detour * lengths
    doubts = np.flatnonzero(~are_cleared(edges, u, v, limits))
    if len(doubts):
        bridges = as_arcs(edges.n_rows, *BiconnectedComponents.of_edges(edges).bridges())
        doubts = doubts[~bridges.has(u[doubts], v[doubts])]
    return long_detours(edges, u[doubts], v[doubts], lengths[doubts], limits[doubts])


def _mean_lengths(graph: Arcs, rows: np.ndarray) -> np.ndarray:
    """The mean length of the arcs out of each of some rows, none of which is empty."""
    own = graph.take(rows)
    return np.bincount(own.sources, own.lengths, own.n_rows) / own.sizes


def _between_readings(found: ShortCircuits, arcs: Arcs, originals: np.ndarray) -> ShortCircuits:
    """The graph's own edges that run between the sites of each short circuit."""
    if not len(found.u):
        return found
    scores = Arcs.from_edges(arcs.n_rows, *found)
    own = arcs.where(scores.has(originals[arcs.sources], originals[arcs.targets]))
    u, v = own.sources, own.targets
    return ranked(u, v, scores.matrix(scores.lengths)[originals[u], originals[v]])
