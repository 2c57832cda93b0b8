"""The *skeleton* of a graph: the edges that are trusted to lie along the manifold.

Short circuits come in bundles, in which each is the short detour of the others. So all doubtful edges are taken out at
once, and those with a short detour are put back, as in ORC-ManL (Saidi, Hickok and Blumberg, 2025). Ours counts common
neighbours in place of the curvature, puts edges back until nothing changes, and keeps those that cross a mere gap.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.union_find import UnionFind
from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold.builders.pruned.closure import close_triangles
from graphmanifold.connectivity.detour_search import (
    NO_SHORT_CIRCUITS,
    ShortCircuits,
    are_cleared,
    as_arcs,
    long_detours,
    proven_bounds,
)
from graphmanifold.connectivity.folding import are_folding
from graphmanifold.connectivity.loops import closes_loop
from graphmanifold.connectivity.sites import SiteGraph, balls

_CLOSURE_TOLERANCE = 0.003
"""The closure stops once a sweep changes this share of the rows. The searches for detours clear the rest."""
_STRAIGHT_COSINE = 0.95
"""The manifold goes straight on behind an end if a point lies within 18° of the edge's line, and far enough."""
_BEHIND = 2.0
"""Far enough is this many times the edge's span, which is more than the depth of the noise on a sheet."""
_SPARSE_END = 1.25
"""An end whose radius is this many times the mean around it is an outlier, and no rim of a gap."""
_CURVE_DIMENSION = 1.5
"""On a curve, the rim of a gap has neighbours on one side only, so its radius tells nothing."""
_LARGE_PART = 0.02
"""A part with this share of the sites is joined where it comes closest to another, not just by its shortest edge."""
_MOST_CONTACTS = 64
"""Only so many of the shortest edges between large parts are examined for that."""
_PATCH_SIZE = 16
_GOOD_GAIN = 0.9
"""A round of short searches that clears less than this share of the doubts is not worth repeating."""


class Criterion(NamedTuple):
    """What makes a doubtful edge a short circuit. It must meet all of this."""

    min_detour: float
    """Its detour is more than this many times its length."""
    least_detour: float
    """Its detour is longer than this."""
    least_share: float
    """It takes more than this share off the mean geodesic."""


class Skeleton:
    """The edges of a graph, of which some are trusted. Trust only grows."""

    def __init__(self, sites: SiteGraph, is_trusted: np.ndarray) -> None:
        self.sites = sites
        self.edges = sites.edges
        self.sources = sites.sources
        self.is_trusted = is_trusted
        """For each arc of `edges`. Both arcs of an edge agree, except inside a method."""

    def doubts(self) -> np.ndarray:
        """The arcs u < v that are not trusted."""
        arcs = np.flatnonzero(~self.is_trusted)
        return arcs[self.sources[arcs] < self.edges.targets[arcs]]

    def trusted(self) -> Arcs:
        """Both arcs of the trusted edges."""
        return self.edges.where(self.is_trusted)

    def trust(self, arcs: np.ndarray) -> None:
        """Trust some arcs, and their reverses."""
        self.is_trusted[arcs] = True
        self.is_trusted[self.sites.reverses[arcs]] = True

    def close(self) -> None:
        """Trust the edges whose ends share a trusted neighbour."""
        order = self.sites.points.order
        close_triangles(self.edges.offsets, self.edges.targets, self.is_trusted, order, _CLOSURE_TOLERANCE)
        doubted = np.flatnonzero(~self.is_trusted)
        self.is_trusted[doubted] = self.is_trusted[self.sites.reverses[doubted]]

    def reconnect(self) -> None:
        """Trust the shortest edges that join the skeleton's parts, by Kruskal's method. So no cure splits a graph."""
        parts = component_labels(self.trusted())
        doubts = self.doubts()
        doubts = doubts[parts[self.sources[doubts]] != parts[self.edges.targets[doubts]]]
        doubts = doubts[np.argsort(self.edges.lengths[doubts], kind="stable")]
        a, b = parts[self.sources[doubts]], parts[self.edges.targets[doubts]]
        gaps = self.edges.lengths[doubts]
        is_large = np.bincount(parts) >= max(_LARGE_PART * len(self.sites.rows), _PATCH_SIZE)
        for contact in np.flatnonzero(is_large[a] & is_large[b])[:_MOST_CONTACTS]:
            gaps[contact] = self._gap_around(doubts[contact], parts)
        order = np.argsort(gaps, kind="stable")
        is_joining = UnionFind(len(is_large)).join(a[order], b[order]) > 0
        self.trust(doubts[order[is_joining]])

    def _gap_around(self, arc: int, parts: np.ndarray) -> float:
        """The least distance between the patches of an arc's ends, each within its own part."""
        patches = []
        for end in self.sources[arc], self.edges.targets[arc]:
            patch = np.append(end, self.sites.arcs._csr.neighbors(end)[:_PATCH_SIZE])
            patches.append(patch[parts[patch] == parts[end]])
        return float(self.sites.distances(self.sites.points.lengths(patches[0][:, None], patches[1]).min()))

    def judge(self, criterion: Criterion) -> ShortCircuits:
        """The doubts that meet the criterion in the skeleton as it is, once its loops are closed."""
        doubts = self.doubts()
        trusted = self.trusted()
        limits = np.maximum(criterion.min_detour * self.edges.lengths[doubts], criterion.least_detour)
        left = np.arange(len(doubts))
        for test in self._tests(trusted, criterion, by_bundle=True):
            if len(left):
                left = left[~test(self._ends(doubts[left]), limits[left])]
        found = long_detours(trusted, *self._ends(doubts[left]), limits[left])
        if self._close_loops(trusted, found):
            return self.judge(criterion)
        return found

    def grow(self, criterion: Criterion) -> ShortCircuits:
        """Trust each doubt that fails the criterion, with its span for its length, until nothing changes.

        New trust shortens the other detours, so a dearer test waits until the cheaper ones gain little.
        """
        doubts = self.doubts()
        while len(doubts):
            trusted = self.trusted()
            pairs = self._ends(doubts)
            limits = np.maximum(criterion.min_detour * self.sites.spans(*pairs), criterion.least_detour)
            is_sound = np.zeros(len(doubts), bool)
            for number, test in enumerate(self._tests(trusted, criterion, by_bundle=False)):
                left = np.flatnonzero(~is_sound)
                is_sound[left] = test(self._ends(doubts[left]), limits[left])
                if is_sound.mean() > (_GOOD_GAIN if number == 0 else 0):
                    break
            if not is_sound.any():
                found = long_detours(trusted, *pairs, limits)
                if not self._close_loops(trusted, found):
                    return found
            self.trust(doubts[is_sound])
            doubts = doubts[~self.is_trusted[doubts]]
        return NO_SHORT_CIRCUITS

    def _close_loops(self, trusted: Arcs, found: ShortCircuits) -> bool:
        """Trust those of some edges that close a curve into a loop, and tell whether there are any.

        In each component only the edge with the longest detour is tried, since its ends are the nearest to the tips.
        """
        if not len(found.u):
            return False
        detours = found.score * self.sites.distances(self.sites.points.lengths(found.u, found.v))
        order = np.argsort(-detours, kind="stable")
        _, firsts = np.unique(component_labels(trusted)[found.u[order]], return_index=True)
        has_closed = False
        for u, v in zip(found.u[order[firsts]], found.v[order[firsts]], strict=True):
            if closes_loop(self.sites, trusted, u, v):
                self.trust(np.flatnonzero((self.sources == u) & (self.edges.targets == v)))
                has_closed = True
        return has_closed

    def _tests(
        self, trusted: Arcs, criterion: Criterion, by_bundle: bool
    ) -> list[Callable[[Edges, np.ndarray], np.ndarray]]:
        """The tests that can show some edges sound, given the limits of their detours; the cheapest first.

        With `by_bundle`, an edge folds the graph if any edge does to which a chain of shared ends leads.
        """

        def has_near_detour(pairs: Edges, limits: np.ndarray) -> np.ndarray:
            return are_cleared(trusted, pairs.u, pairs.v, limits)

        def has_detour(pairs: Edges, limits: np.ndarray) -> np.ndarray:
            return proven_bounds(trusted, pairs.u, pairs.v, limits).upper <= limits

        def folds_nothing(pairs: Edges, _limits: np.ndarray) -> np.ndarray:
            is_folding = are_folding(trusted, *pairs, criterion.least_share)
            if not by_bundle:
                return ~is_folding
            bundles = component_labels(as_arcs(trusted.n_rows, pairs.u, pairs.v))[pairs.u]
            return ~np.isin(bundles, bundles[is_folding])

        def is_across_gap(pairs: Edges, _limits: np.ndarray) -> np.ndarray:
            return crosses_gap(self.sites, trusted, pairs.u, pairs.v)

        if self.sites.is_thick:  # a long search then reads most of the graph, and landmarks cost less
            return [has_near_detour, folds_nothing, has_detour]
        return [has_near_detour, has_detour, folds_nothing, is_across_gap]

    def _ends(self, arcs: np.ndarray) -> Edges:
        return Edges(self.sources[arcs], self.edges.targets[arcs], self.edges.lengths[arcs])


def crosses_gap(sites: SiteGraph, trusted: Arcs, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Whether each edge crosses a mere gap in the sample: behind both its ends, the manifold goes straight on."""
    lengths = sites.distances(sites.points.lengths(u, v))
    least_depths = _BEHIND * sites.spans(u, v, lengths)
    is_curve = sites.dimension < _CURVE_DIMENSION
    edges = np.arange(len(u))
    for ends, far_ends in (u, v), (v, u):
        owners, behind = balls(trusted, ends[edges])
        tried = edges[owners]
        depths = sites.distances(sites.points.lengths(behind, ends[tried]))
        across = sites.distances(sites.points.lengths(behind, far_ends[tried]))
        # By the law of cosines, this is twice the product of the two sides and the cosine of the turn between them.
        alignments = across**2 - depths**2 - lengths[tried] ** 2
        is_straight = alignments >= 2 * _STRAIGHT_COSINE * depths * lengths[tried]
        usual_radii = np.bincount(owners, sites.radii[behind])[owners] / np.bincount(owners)[owners]
        is_rim = sites.radii[ends[tried]] <= _SPARSE_END * usual_radii
        edges = np.unique(tried[is_straight & (depths >= least_depths[tried]) & (is_rim | is_curve)])
    return np.isin(np.arange(len(u)), edges)
