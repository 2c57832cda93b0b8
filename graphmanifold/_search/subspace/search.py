"""An inverted-file index that is exact: k-means cells in a principal subspace, and bounds that say which to skip.

The index only shortlists, as the tiles do, so every length is the metric's own. Stopped early, it is the approximate
search. It takes about 4 bytes for each point and axis of the subspace, of which there are at most 256.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from graphmanifold._core.csr import read_only
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._costs.search import subspace_cells, subspace_cost
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.lists import (
    MIXED,
    OUTSIDE,
    Exclusions,
    Keep,
    NeighborLists,
    Pairs,
    clear,
    empty_lists,
    excluding,
)
from graphmanifold._search.metrics import Coordinates, Minkowski
from graphmanifold._search.norms import reduced_limits
from graphmanifold._search.subspace.cells import Cells
from graphmanifold._search.subspace.projection import Projected, Projection
from graphmanifold._search.subspace.scan import COUNTS, Batch, Members, Results, reached_members, visit_cells
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.scan import offer_pairs

_BATCH = 384
"""The queries of one task. Near ones go together, since they need the same cells."""
_NEAR_CELLS = 4
"""After its own cell, a query visits this many of the nearest, which leaves it a short reach for all the others."""
_UNIT_ROUNDOFF = 2.0**-24
_UNDERFLOW = 2.0**-110


class SubspaceSearch(TileSearch):
    """Exact search among dense points under a metric whose norm is Euclidean."""

    metric: Minkowski

    def __init__(self, metric: Minkowski, points: Coordinates) -> None:
        super().__init__(metric, points)
        self._projection = Projection(points)
        self._projected = self._projection(points)
        self._cells = Cells(self._projected.head, subspace_cells(self.n))
        self.order = self._cells.order
        self._projected = Projected(*(array[self.order] for array in self._projected))
        self._is_rounded = not isinstance(points, np.ndarray)
        self._members = self._make_members()

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries."""
        fill = partial(self._keep_lowest_estimates, queries, exclusions, is_grouped, 1.0)
        self._filter_and_refine(fill, self._limits, queries, exclusions, lists)

    def approximate_nearest(self, k: int, greed: float) -> NeighborLists:
        """Each point's k nearest in the cells that are within `greed` times its reach."""
        exclusions = excluding(self.rows, self.rows)
        shortlists = empty_lists(self.n, k)
        self._keep_lowest_estimates(self.points, exclusions, False, greed, shortlists)
        lists = empty_lists(self.n, k)
        self._measure_shortlists(shortlists, self.points, exclusions, lists, self.order)
        return lists

    def greed_to_find(self, rows: np.ndarray, lists: NeighborLists) -> np.ndarray:
        """For each of the true neighbours of some points, a greed at which the search is sure to find it."""
        cell_of_row = np.empty(self.n, np.int32)
        cell_of_row[self.order] = np.repeat(np.arange(len(self._cells)), np.diff(self._cells.offsets))
        distances = self._cells.distances(self._projection(self.points[rows]).head)
        needed = np.take_along_axis(distances, cell_of_row[lists.rows], axis=1)
        return np.clip(needed / np.sqrt(self._limits(lists.lengths[:, -1]))[:, None], 0, 1)

    def cost(self, rows: np.ndarray, k: int, greed: float = 1.0) -> float:
        """The nanoseconds that one query takes, from the pairs that reach each step for some of the points."""
        shortlists = empty_lists(len(rows), k)
        counts = self._keep_lowest_estimates(self.points[rows], excluding(self.rows, rows), False, greed, shortlists)
        widths = self._members.head.shape[1], self._members.tail.shape[1], self.points.shape[1]
        return subspace_cost(counts["heads"].sum(), counts["tails"].sum(), counts["estimates"].sum(), *widths) / len(
            rows
        )

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius."""
        self._range_search(self.points, excluding(self.rows, self.rows), radii, degree, keep)

    def within(self, queries: Coordinates, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius."""
        self._range_search(queries, excluding(self.rows, np.full(len(radii), OUTSIDE)), radii, degree, keep)

    def candidates(self, queries: Coordinates, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's own radius."""
        limits = self._limits(np.maximum(radii, 0))
        found = [np.empty(0, np.int32)] * len(queries)

        def search(batch: Batch) -> None:
            for i, query in enumerate(batch.queries):
                found[query] = reached_members(self._members, batch, i, limits, 0, len(self._cells))

        self._for_batches(queries, search, size=8)
        return np.repeat(np.arange(len(found), dtype=np.int32), list(map(len, found))), np.concatenate(found)

    def _make_members(self) -> Members:
        cells = self._cells
        head = self._projected.head - np.repeat(cells.centroids, np.diff(cells.offsets), axis=0)
        shrink = 1 - 2 * (head.shape[1] + 16) * _UNIT_ROUNDOFF
        full = self._rounded_points() if self._is_rounded else self.points
        return Members(
            rows=self.order,
            offsets=cells.offsets,
            centroids=cells.centroids,
            head=head,
            halves=np.einsum("ij,ij->i", head, head) * np.float32(shrink / 2),
            tail=self._projected.tail,
            full=read_only(full),
            scale=full.dtype.type(self._projection.scale),
            shrink=shrink,
            stretch=1 + 2 * self._projection.error + 1e-4,  # and for the sums over the tail, and limits in float32
        )

    def _rounded_points(self) -> np.ndarray:
        """Unit rows that are computed when they are read, in float32."""
        rounded = np.empty(self.points.shape, np.float32)

        def work(start: int, stop: int) -> None:
            rounded[start:stop] = self.points[start:stop]

        run_chunks(work, self.n, 2**19 // rounded.shape[1])
        return rounded

    def _limits(self, lengths: np.ndarray) -> np.ndarray:
        """No estimate of a pair within a length is above this, and nor is its true, scaled square."""
        squares = np.empty(len(lengths))
        reduced_limits(self.metric.norm, np.ascontiguousarray(lengths), squares)
        if self._is_rounded:
            squares = (np.sqrt(squares) + 4 * _UNIT_ROUNDOFF) ** 2
        with np.errstate(over="ignore"):
            squares *= self._projection.scale**2 * (1 + 2 * (self.points.shape[1] + 16) * _UNIT_ROUNDOFF)
        return squares + _UNDERFLOW

    def _shortlist_width(self, k: int) -> int:
        """Estimates are nearly the lengths themselves, so one more shows whether there is a tie."""
        return k + 1

    def _keep_lowest_estimates(
        self, queries: Coordinates, exclusions: Exclusions, is_grouped: bool, greed: float, lists: NeighborLists
    ) -> np.ndarray:
        """Fill the lists with estimates in the place of lengths. Return the `COUNTS` of each batch."""
        cell_labels = self._cell_labels(exclusions.labels if is_grouped else None)
        last_rows = np.full(len(lists.rows), NO_NEIGHBOR, np.int32)
        counts = []

        def search(batch: Batch) -> None:
            results = Results(lists, False, last_rows, np.empty((0, 2), np.int32), np.zeros(1, COUNTS))
            rounds = np.repeat([[-np.inf], [-1.0], [np.inf], [np.inf]], len(batch.queries), axis=1)
            if len(self._cells) > _NEAR_CELLS:
                rounds[2] = np.partition(batch.cell_distances.T, _NEAR_CELLS)[:, _NEAR_CELLS]
            visit_cells(self._members, batch, exclusions, cell_labels, rounds, max(greed, 1e-9), results)
            counts.append(results.counts)

        self._for_batches(queries, search)
        return np.concatenate(counts)

    def _measure_close_calls(self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists) -> None:
        """Measure every pair within the last length. A list that is full of copies needs only those of lower rows."""
        radii = lists.lengths[:, -1].copy()
        last_rows = np.where(radii == 0, lists.rows[:, -1], NO_NEIGHBOR).astype(np.int32)
        clear(lists)
        degree = 2.0 * lists.rows.shape[1]
        self._range_search(
            queries, exclusions, radii, degree, lambda pairs: offer_pairs(lists, exclusions, *pairs), last_rows
        )

    def _range_search(
        self,
        queries: Coordinates,
        exclusions: Exclusions,
        radii: np.ndarray,
        degree: float,
        keep: Keep,
        last_rows: np.ndarray | None = None,
    ) -> None:
        limits = empty_lists(len(radii), 1, self._limits(radii))
        wanted = np.full(len(radii), NO_NEIGHBOR, np.int32) if last_rows is None else last_rows
        cell_labels = self._cell_labels(None)

        def search(batch: Batch) -> None:
            rounds = np.repeat([[-np.inf], [np.inf]], len(batch.queries), axis=1)
            room = math.ceil(8 * degree * len(batch.queries))
            while True:
                results = Results(limits, True, wanted, np.empty((room, 2), np.int32), np.zeros(1, COUNTS))
                visit_cells(self._members, batch, exclusions, cell_labels, rounds, 1.0, results)
                room = int(results.counts["pairs"][0])
                if room <= len(results.pairs):
                    break
            u, v = results.pairs[:room].T.copy()
            keep(self._measured(queries, u, v).within(radii) if room else Pairs.empty(0))

        self._for_batches(queries, search)

    def _cell_labels(self, labels: np.ndarray | None) -> np.ndarray:
        """The label that all the members of each cell have, or `MIXED`. A query skips the cells of its own group."""
        if labels is None:
            return np.full(len(self._cells), MIXED, np.int32)
        in_order = labels[self.order]
        lowest = np.minimum.reduceat(in_order, self._cells.offsets[:-1])
        highest = np.maximum.reduceat(in_order, self._cells.offsets[:-1])
        return np.where(lowest == highest, lowest, MIXED).astype(np.int32)

    def _for_batches(self, queries: Coordinates, search: Callable[[Batch], None], size: int = _BATCH) -> None:
        """Call `search` on threads, for batches that cover the queries."""
        if queries is self.points:
            numbers, projected, full = self.order, self._projected, self._members.full
        else:
            projected = self._projection(queries)
            numbers = np.argsort(self._cells.homes(projected.head), kind="stable").astype(np.int32)
            projected = Projected(*(array[numbers] for array in projected))
            full = read_only(np.ascontiguousarray(queries[:]))

        def work(start: int, stop: int) -> None:
            head, tail, errors = (array[start:stop] for array in projected)
            search(Batch(numbers[start:stop], head, tail, errors, full, self._cells.distances(head).T.copy()))

        run_chunks(work, len(numbers), min(size, max(len(numbers) / 4, 16)), "Searching")
