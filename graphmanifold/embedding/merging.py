"""Take the copies and near copies out of a graph, so that they crowd no neighbourhood."""

import weakref
from dataclasses import replace

import numpy as np

from graphmanifold._algorithms.near_copies import near_copies_of_distinct
from graphmanifold._core import Arcs
from graphmanifold._search import Points
from graphmanifold._search.metrics import Minkowski
from graphmanifold._state.pairs import cut_pairs
from graphmanifold.builders.base import run_builder, updater_of
from graphmanifold.embedding.distinct_graph import DistinctGraph
from graphmanifold.embedding.rewiring import keep_rows, note_repair
from graphmanifold.embedding.working_graph import WorkingGraph

_subsets: weakref.WeakKeyDictionary[Points, tuple[np.ndarray, Points]] = weakref.WeakKeyDictionary()
"""The last subset that was taken of some points, so that all graphs of those points share it and its search."""


def merge_copies(graph: WorkingGraph, last: WorkingGraph | None) -> WorkingGraph:
    """The graph of the distinct points. In an update it is changed from that of the last fit, where it can be."""
    if graph.points is None or not _may_have_copies(graph):
        return graph
    originals = graph.points.originals()
    kept = np.flatnonzero(originals == np.arange(graph.n_rows))
    if len(kept) == graph.n_rows:
        return graph
    rows = np.searchsorted(kept, originals)
    points = _subset(graph.points, kept)
    removed_pairs = _pass_on_removed_pairs(graph, originals)
    if graph.builder is None:
        arcs = _contract(graph.arcs, rows, graph.arcs.lengths)
    else:
        distinct = None if last is None else last.cache.pop("distinct", None)  # an update that fails leaves none
        if distinct is None or not distinct.follow(graph.builder, graph.ids, rows, kept, points):
            distinct = DistinctGraph(graph.builder, graph.ids, rows, points)
        graph.cache["distinct"] = distinct
        arcs = cut_pairs(distinct.arcs, graph.ids[kept], removed_pairs)
    merged = replace(graph, arcs=arcs, points=points, rows=rows, ids=graph.ids[kept])
    return note_repair(merged, "copies", len(rows) - len(kept))


def thin_near_copies(graph: WorkingGraph, n_components: int) -> WorkingGraph:
    """The graph of one reading for each site. The other readings are placed afterwards, as new points are."""
    all_points = graph.require_points()
    originals = near_copies_of_distinct(all_points, graph.arcs).originals
    kept = np.flatnonzero(originals == np.arange(graph.n_rows))
    if len(kept) == graph.n_rows or len(kept) <= n_components + 1:
        return graph
    sites = np.searchsorted(kept, originals)
    points = _subset(all_points, kept)
    removed_pairs = _pass_on_removed_pairs(graph, originals)
    if graph.builder is None:
        arcs = _contract(graph.arcs, sites, _lengths_between_originals(all_points, graph.arcs, originals))
    else:
        arcs = cut_pairs(run_builder(graph.builder, points), graph.ids[kept], removed_pairs)
    return note_repair(keep_rows(graph, kept, points, arcs), "near_copies", graph.n_rows - len(kept))


def _may_have_copies(graph: WorkingGraph) -> bool:
    """An exact built-in builder joins copies, so a shortest arc of length zero betrays them. Else hashing must."""
    arcs = graph.arcs
    joins_copies = graph.builder is not None and updater_of(graph.builder) is not None
    if not joins_copies and isinstance(graph.require_points().metric, Minkowski):
        return arcs.n_rows > 0
    return not arcs.lengths[arcs.offsets[:-1][arcs.sizes > 0]].all()


def _subset(points: Points, kept: np.ndarray) -> Points:
    known = _subsets.get(points)
    if known is None or not np.array_equal(known[0], kept):
        known = kept, points.take(kept)
        _subsets[points] = known
    return known[1]


def _contract(arcs: Arcs, groups: np.ndarray, lengths: np.ndarray) -> Arcs:
    """The arcs between groups of rows, for a graph that has no builder to draw new ones."""
    sources = groups[arcs.sources]
    targets = groups[arcs.targets]
    is_arc = sources != targets
    return Arcs.empty(groups.max() + 1).adding(sources[is_arc], targets[is_arc], lengths[is_arc])


def _lengths_between_originals(points: Points, arcs: Arcs, originals: np.ndarray) -> np.ndarray:
    """Given lengths need not be the metric's, so each changes in the proportion that the metric's does."""
    before = points.lengths(arcs.sources, arcs.targets)
    after = points.lengths(originals[arcs.sources], originals[arcs.targets])
    return arcs.lengths * np.divide(after, before, out=np.ones(len(arcs)), where=before > 0)


def _pass_on_removed_pairs(graph: WorkingGraph, originals: np.ndarray) -> np.ndarray:
    """A pair of ids that the user has removed now stands for that of its originals. The cache keeps it for bridges."""
    pairs = graph.ids[originals[np.searchsorted(graph.ids, graph.cache["removed_pairs"])]]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    graph.cache["removed_pairs"] = pairs
    return pairs
