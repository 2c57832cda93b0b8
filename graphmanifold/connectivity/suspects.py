"""Short circuits: edges whose ends are far apart along the manifold.

They come in bundles, which hide each other, and alone. A bundle shows by its detours in the `PrunedKNN` graph, which
lacks it. A lone edge may pass `PrunedKNN`'s rule for gaps, but it shows by its detour in the graph itself.
"""

from typing import NamedTuple, Self

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_flag, check_number
from graphmanifold._search import Points
from graphmanifold.builders import PrunedKNN
from graphmanifold.connectivity.detours import bound_detours, share_neighbors
from graphmanifold.connectivity.parts import Blocks
from graphmanifold.connectivity.reading import reading
from graphmanifold.graph import NeighborhoodGraph

MIN_DETOUR = 6.0
_CANDIDATES = 22
"""`PrunedKNN`'s k on curves and sheets. With more it lets noisy bundles through, and with fewer it tears at gaps."""
_VOUCHERS = 3
"""An edge whose ends chose this many of the same points in the `PrunedKNN` graph is sound."""
_SCORING = 2**21
"""The vertices that all searches for the suspects' scores settle together."""


class Suspects(NamedTuple):
    """Edges u < v, the most suspect first."""

    u: np.ndarray
    v: np.ndarray
    score: np.ndarray


def short_circuits(graph: NeighborhoodGraph, min_detour: float = MIN_DETOUR, *, use_points: bool = True) -> Suspects:
    """The edges that seem to leave the manifold, the most suspect first. A clean graph has none.

    An edge's score is its *detour*: the shortest other path between its ends, over its own length. The path runs in a
    `PrunedKNN` graph of the distinct points, if that lacks the edge; or, for an edge on no triangle, in the graph
    itself. The cost is about that of building the `PrunedKNN` graph. Where suspects times vertices exceed two
    million, a score may be only a lower bound.

    Parameters
    ----------
    graph : NeighborhoodGraph
    min_detour : float
        Edges with a higher score than this are returned. Lower it, down to 1, for a longer ranking. Among m
        edges on no triangle, some have a long detour by chance, so for them it is raised by the factor 1 + ½·log₁₀ m.
    use_points : bool
        If False, or if the graph has no points, only edges on no triangle are scored. That needs no search, but it
        misses bundles, and in a sparse graph it may take a gap in the sample for a fold.

    Returns
    -------
    u, v, score : arrays
        ``graph.without_edges(u, v)`` is the graph without them.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(1000, noise=0.5)
    >>> u, v, score = gm.short_circuits(gm.NeighborhoodGraph(X, gm.KNN(12)))
    >>> len(u) > 0, bool(abs(truth[u, 0] - truth[v, 0]).min() > 20)  # each jumps to another turn
    (True, True)
    """
    min_detour, use_points = check_number("min_detour", min_detour, least=1), check_flag("use_points", use_points)
    with reading(graph) as frozen:
        points = frozen.points if use_points else None
        u, v, score = find_suspects(frozen.arcs, None if points is None else Distinct.of(points), min_detour)[0]
        return Suspects(frozen.ids[u], frozen.ids[v], score)


class Distinct(NamedTuple):
    """Points without their copies, which would crowd each other's neighbours out."""

    points: Points
    rows: np.ndarray
    """For each of all the points, its row among the distinct ones."""

    @classmethod
    def of(cls, points: Points) -> Self:
        originals = points.originals() if len(points) else np.empty(0, np.int32)
        is_first = originals == np.arange(len(points))
        rows = (np.cumsum(is_first, dtype=np.int32) - 1)[originals]
        return cls(points if is_first.all() else points.take(np.flatnonzero(is_first)), rows)


def find_suspects(arcs: Arcs, distinct: Distinct | None, min_detour: float) -> tuple[Suspects, bool]:
    """The suspects, in rows, and whether pruning removes them all."""
    doubts, bundled, is_squared = arcs, Suspects(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)), False
    if distinct is not None and len(arcs):
        is_squared = distinct.points.metric.is_squared
        doubts, bundled = _against_pruning(arcs, distinct, min_detour)
    if len(bundled.u):  # they would be a short way round for the others
        marked = Arcs.from_edges(arcs.n_rows, *bundled)
        arcs, doubts = (some.where(~marked.has(some.sources, some.targets)) for some in (arcs, doubts))
    lone = _lone(arcs, doubts, is_squared, min_detour)
    return _ranked(*map(np.concatenate, zip(bundled, lone, strict=True))), not len(lone.u)


def _against_pruning(arcs: Arcs, distinct: Distinct, min_detour: float) -> tuple[Arcs, Suspects]:
    """The arcs that the `PrunedKNN` graph does not vouch for, and those of them that it has only a long way round."""
    points, rows = distinct
    k, is_thin = PrunedKNN().settings(points)
    pruned = PrunedKNN(_CANDIDATES if is_thin else k, is_thin).build(points)
    if len(points) == len(rows):
        is_sound = share_neighbors(pruned, arcs, _VOUCHERS, points.order)
    else:  # each copy gets the list of its original
        is_sound = share_neighbors(pruned.take(rows), arcs, _VOUCHERS)
    doubts = arcs.where(~is_sound)
    u, v = doubts.sources, doubts.targets
    a, b = rows[u], rows[v]
    lacking = np.flatnonzero(~(pruned.has(a, b) | pruned.has(b, a) | (a == b)))
    u, v, a, b = (ends[lacking] for ends in (u, v, a, b))
    pruned, lengths = _additive(pruned, points.metric.is_squared), np.sqrt(points.squares(points.lengths(a, b)))
    # A path along the arcs clears an edge too, so a clean graph seldom needs the costly undirected one.
    left = _uncleared(pruned, a, b, min_detour * lengths)
    if len(left):
        pruned = pruned.both_ways()
    found, scores = _far(pruned, a[left], b[left], lengths[left], min_detour)
    return doubts, _ranked(u[left[found]], v[left[found]], scores)


def _lone(arcs: Arcs, doubts: Arcs, is_squared: bool, min_detour: float) -> Suspects:
    """The doubtful edges that are on no triangle, are no bridge, and have a long detour in the graph itself."""
    doubts = doubts.where(~share_neighbors(arcs, doubts, 1))
    graph = _additive(arcs.both_ways(), is_squared) if len(doubts) else doubts
    doubts = _additive(doubts.where(~share_neighbors(graph, doubts, 1)), is_squared)
    u, v = doubts.sources, doubts.targets
    min_detour *= 1 + np.log10(max(len(u), 1)) / 2  # of many such edges, some have a long detour by chance
    # Any way round is long beside a very short edge, so an edge counts as no shorter than the usual one at its ends.
    around = graph.take(np.r_[u, v])
    usual = np.bincount(around.sources, around.lengths, around.n_rows) / around.sizes
    lengths = np.maximum(doubts.lengths, usual.reshape(2, -1).min(axis=0))
    left = _uncleared(graph, u, v, min_detour * lengths)
    if len(left):
        a, b = Blocks.of(arcs).bridges()
        left = left[~Arcs.from_edges(arcs.n_rows, a, b, np.zeros(len(a))).has(u[left], v[left])]
    found, scores = _far(graph, u[left], v[left], lengths[left], min_detour)
    return _ranked(u[left[found]], v[left[found]], scores)


def _uncleared(graph: Arcs, a: np.ndarray, b: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The numbers of the pairs for which a short search finds no path within their limit."""
    return np.flatnonzero(bound_detours(graph, a, b, max(2**22 // max(len(a), 1), 64), limits)[1] > limits)


def _far(
    graph: Arcs, a: np.ndarray, b: np.ndarray, lengths: np.ndarray, min_detour: float
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the pairs that are shown to have a long detour, and their scores.

    The searches share a budget that is linear in the graph. Only a graph with no local shape exhausts it.
    """
    most = max(2**24, 256 * graph.n_rows) // max(len(a), 1)
    least = bound_detours(graph, a, b, most, min_detour * lengths)[0]
    found = np.flatnonzero((least > min_detour * lengths) & (lengths > 0))
    exact = bound_detours(graph, a[found], b[found], 2 * _SCORING // max(len(found), 1))[0]  # an edge may come twice
    return found, np.maximum(least[found], exact) / lengths[found]


def _ranked(u: np.ndarray, v: np.ndarray, scores: np.ndarray) -> Suspects:
    """Each edge once, with its highest score."""
    u, v = np.minimum(u, v), np.maximum(u, v)
    order = np.lexsort((v, u, -scores))
    order = order[np.sort(np.unique(u[order].astype(np.int64) << 32 | v[order], return_index=True)[1])]
    return Suspects(u[order], v[order], scores[order])


def _additive(arcs: Arcs, is_squared: bool) -> Arcs:
    """Cosine and its kin are squares, which do not add up along a path."""
    return Arcs(arcs.offsets, arcs.targets, np.sqrt(arcs.lengths)) if is_squared else arcs
