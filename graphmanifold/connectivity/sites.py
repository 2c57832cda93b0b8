"""A graph among its sites, and what its arcs tell about the points without another search.

A *site* is a point with its copies and near copies, which would crowd each other's neighbours out. One row stands for
it and holds its arcs. The other rows have none, so nothing is renumbered and no coordinate is copied.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.near_copies import find_near_copies
from graphmanifold._core import Arcs
from graphmanifold._runtime.fork import cached_property
from graphmanifold._search import Points
from graphmanifold.builders.dimension import NEIGHBORS, intrinsic_dimension

_SAMPLE = 256
"""The sites at which the dimension is estimated."""
_BALL_SIZE = 2 * NEIGHBORS
"""A ball of this many vertices holds nearly all of the `NEIGHBORS` nearest to its centre."""
_LARGEST_BALL = 4 * NEIGHBORS
"""Of a larger ball, only so many vertices are measured: those at the fewest hops, and on the most paths."""
_MOST_HOPS = 12
"""Enough to fill a ball on a curve with three neighbours to each side."""
_EARLIER_HOP = 2**10
"""The weight of a vertex grows by this factor with each hop that it was reached earlier."""
_THICK_DIMENSION = 3.0
"""Heavy noise raises the dimension of a sheet to about 2.7."""
_RADIUS_RANK = 12
"""A neighbourhood of this size is the unit of length around a point, however many more arcs it has."""
_LEAST_INVERSE = 1e-3
"""It caps the dimension at 1,000 where all neighbours are equally far."""


@dataclass(frozen=True, eq=False)
class SiteGraph:
    """Points, with the arcs between their sites."""

    points: Points
    originals: np.ndarray
    """For each row, the row that stands for its site."""
    arcs: Arcs

    @classmethod
    def of(cls, points: Points, arcs: Arcs) -> Self:
        """Merge each site of a graph into one row."""
        originals = find_near_copies(points, arcs).originals if len(points) else np.empty(0, np.int32)
        return cls(points, originals, between_sites(arcs, originals))

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that stand for a site."""
        return np.flatnonzero(self.originals == np.arange(len(self.originals)))

    @cached_property
    def edges(self) -> Arcs:
        """Both arcs of every edge, by rising target, with lengths that add up along a path."""
        edges = self.arcs.both_ways()
        return Arcs._unchecked(edges.offsets, edges.targets, self.distances(edges.lengths))

    @cached_property
    def sources(self) -> np.ndarray:
        """For each arc of `edges`, the row that it leaves."""
        return self.edges.sources

    @cached_property
    def reverses(self) -> np.ndarray:
        """For each arc of `edges`, the number of its reverse."""
        return self.edges.matrix(np.arange(len(self.edges))).T.tocsr().data

    @cached_property
    def radii(self) -> np.ndarray:
        """For each row, the distance along its arc of rank `_RADIUS_RANK`, or along its last; 0 if it has none."""
        return self.distances(lengths_at_rank(self.arcs, _RADIUS_RANK))

    @cached_property
    def dimension(self) -> float:
        """Levina and Bickel's estimate, from the nearest sites within a few hops of a sample."""
        centres = sample_of(self.rows, _SAMPLE)
        owners, members = balls(self.arcs, centres)
        if len(members) <= NEIGHBORS / 2 * len(centres):  # the graph is too sparse to lead to the neighbours
            return intrinsic_dimension(self.points)
        distances = self.distances(self.points.lengths(centres[owners], members))
        nearest = Arcs.from_pairs(len(centres), owners, members, distances)
        nearest = nearest.where((nearest.ranks < NEIGHBORS) & (nearest.lengths > 0))
        farthest = nearest.lengths[nearest.offsets[nearest.sources + 1] - 1]
        n_terms = len(nearest) - int(np.count_nonzero(nearest.sizes))
        return 1 / max(float(np.log(farthest / nearest.lengths).sum()) / max(n_terms, 1), _LEAST_INVERSE)

    @property
    def is_thick(self) -> bool:
        """Whether the points have more dimensions than a noisy sheet."""
        return self.dimension >= _THICK_DIMENSION

    def without(self, pairs: Arcs) -> Self:
        """The same sites, without some arcs."""
        return replace(self, arcs=self.arcs.where(~pairs.has(self.arcs.sources, self.arcs.targets)))

    def spans(self, u: np.ndarray, v: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Any detour is long beside a very short edge, so an edge counts as no shorter than the radii at its ends."""
        return np.maximum(distances, np.minimum(self.radii[u], self.radii[v]))

    def distances(self, lengths: np.ndarray) -> np.ndarray:
        """Cosine and its kin are squares, which do not add up along a path. These are their roots."""
        return np.sqrt(lengths) if self.points.metric.is_squared else lengths


def between_sites(arcs: Arcs, originals: np.ndarray) -> Arcs:
    """The shortest arc from each site to each other one, between the rows that stand for them."""
    is_merged = originals != np.arange(len(originals))
    if not is_merged.any():
        return arcs
    is_merged[originals[is_merged]] = True
    sources = arcs.sources
    is_moved = is_merged[sources] | is_merged[arcs.targets]
    moved = np.flatnonzero(is_moved)
    moved = moved[originals[sources[moved]] != originals[arcs.targets[moved]]]
    moved = moved[np.argsort(arcs.lengths[moved], kind="stable")]
    return arcs.where(~is_moved).adding(originals[sources[moved]], originals[arcs.targets[moved]], arcs.lengths[moved])


def lengths_at_rank(arcs: Arcs, rank: int | np.ndarray) -> np.ndarray:
    """For each row, the length of its arc of some rank from 1, or of its last; 0 if it has none."""
    sizes = arcs.sizes
    lengths = np.zeros(arcs.n_rows)
    lengths[sizes > 0] = arcs.lengths[(arcs.offsets[:-1] + np.minimum(sizes, rank) - 1)[sizes > 0]]
    return lengths


def sample_of(rows: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of some rows, the same at every call."""
    return np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)


def balls(arcs: Arcs, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of the number of a centre and another vertex near it. A ball grows hop by hop, until it is large enough."""
    shape = len(centres), arcs.n_rows
    reached = sparse.csr_array((np.ones(len(centres)), (np.arange(len(centres)), centres)), shape)
    for _ in range(_MOST_HOPS):
        entries = reached.tocoo()
        is_growing = np.diff(reached.indptr)[entries.row] <= _BALL_SIZE
        if not is_growing.any():
            break
        onward = arcs.take(entries.col[is_growing])
        owners = np.repeat(entries.row[is_growing], onward.sizes)
        reached = _EARLIER_HOP * reached + sparse.csr_array((np.ones(len(onward)), (owners, onward.targets)), shape)
    entries = reached.tocoo()
    ranked = Arcs.from_pairs(len(centres), entries.row, entries.col, 1 / entries.data)
    ranked = ranked.where((ranked.ranks <= _LARGEST_BALL) & (ranked.targets != centres[ranked.sources]))
    return ranked.sources, ranked.targets
