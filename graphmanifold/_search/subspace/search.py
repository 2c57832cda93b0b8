"""Searches through the subspace index. It only shortlists, as the tiles do, so every length is the metric's own.

An exact search ranks, estimates and verifies. The approximate one is the same, stopped before it verifies.
"""

import math

import numpy as np

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search.lists import OUTSIDE, Exclusions, Keep, NeighborLists, Pairs, clear, empty_lists, excluding
from graphmanifold._search.metrics import Coordinates, Minkowski
from graphmanifold._search.subspace.index import Effort, SubspaceIndex
from graphmanifold._search.subspace.scan import Batch
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.scan import offer_pairs

_FIRST_GREED = 0.2
"""Before it verifies, an exact search ranks with this greed. That finds most neighbours, and so a short reach."""
_MOST_WIDTH_PER_NEIGHBOR = 6
_LOST_BY_WIDTH = 1 / 3
"""Of the neighbours that an approximate search may miss, this share goes to its width, and the rest to its greed."""


class SubspaceSearch(TileSearch):
    """Exact search among dense points under a metric whose norm is Euclidean."""

    def __init__(self, metric: Minkowski, points: Coordinates) -> None:
        super().__init__(metric, points)
        self.index = SubspaceIndex(metric.norm, points)
        self.order = self.index.cells.order

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries."""

        def fill(shortlists: NeighborLists) -> None:
            self._keep_lowest_estimates(queries, exclusions, shortlists, None, is_grouped)

        self._filter_and_refine(fill, self.index.limits, queries, exclusions, lists)

    def approximate_nearest(self, k: int, effort: Effort) -> NeighborLists:
        """Each point's k nearest among those that it ranks."""
        exclusions = excluding(self.rows, self.rows)
        shortlists = empty_lists(self.n, k)
        self._keep_lowest_estimates(self.points, exclusions, shortlists, effort)
        lists = empty_lists(self.n, k)
        self._measure_shortlists(shortlists, self.points, exclusions, lists, self.order)
        return lists

    def effort_for(self, recall: float, rows: np.ndarray, true: NeighborLists) -> Effort | None:
        """The least effort that finds a share of the true neighbours of some points. None if no effort does."""
        k = true.rows.shape[1]
        widest = Effort(greed=1.0, width=_MOST_WIDTH_PER_NEIGHBOR * k)
        ranked = empty_lists(len(rows), widest.width)
        cell_distances = np.empty(true.rows.shape)
        cells = self.index.cells.of_rows()[true.rows]

        def rank(batch: Batch) -> None:
            found = self.index.rank(batch, widest, np.full(len(batch.queries), np.inf)).lists
            ranked.rows[batch.queries], ranked.lengths[batch.queries] = found
            cell_distances[batch.queries] = np.take_along_axis(batch.cell_distances.T, cells[batch.queries], axis=1)

        self.index.map_batches(rank, self.points[rows], excluding(self.rows, rows))
        is_match = true.rows[:, :, None] == ranked.rows[:, None, :]
        ranks = np.where(is_match.any(axis=2), is_match.argmax(axis=2), widest.width)
        ranks[true.lengths == 0] = 0  # any copy is as good as another
        width = int(np.quantile(ranks, 1 - (1 - recall) * _LOST_BY_WIDTH, method="higher")) + 1
        width = min(max(width, k), widest.width)
        reaches = np.sqrt(np.maximum(ranked.lengths[:, [width - 1]], np.finfo(np.float32).tiny))
        greeds = np.where(ranks < width, np.clip(cell_distances / reaches, 1e-6, 1), np.inf)
        greed = float(np.quantile(greeds, recall, method="higher"))
        return Effort(greed, width) if greed < np.inf else None

    def cost(self, rows: np.ndarray, k: int, effort: Effort | None = None) -> float:
        """The nanoseconds that one query takes, from the pairs that reach each step for some of the points."""
        lists = empty_lists(len(rows), k)
        return self._keep_lowest_estimates(self.points[rows], excluding(self.rows, rows), lists, effort) / len(rows)

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius."""
        self._range_search(self.points, excluding(self.rows, self.rows), radii, degree, keep)

    def within(self, queries: Coordinates, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius."""
        self._range_search(queries, excluding(self.rows, np.full(len(radii), OUTSIDE)), radii, degree, keep)

    def candidates(self, queries: Coordinates, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's own radius."""
        limits = self.index.limits(np.maximum(radii, 0))

        def search(batch: Batch) -> np.ndarray:
            positions, rows = np.divmod(np.flatnonzero(self.index.reached(batch, limits)), self.n)
            return np.array([batch.queries[positions], rows], np.int32)

        exclusions = excluding(self.rows, np.full(len(queries), OUTSIDE))
        u, v = np.concatenate(self.index.map_batches(search, queries, exclusions, size=8), axis=1)
        return u, v

    def _shortlist_width(self, k: int) -> int:
        """Estimates are nearly the lengths themselves, so one more shows whether there is a tie."""
        return k + 1

    def _keep_lowest_estimates(
        self,
        queries: Coordinates,
        exclusions: Exclusions,
        lists: NeighborLists,
        effort: Effort | None,
        is_grouped: bool = False,
    ) -> float:
        """Fill the lists with estimates in the place of lengths, and return the cost. Effort None is exact."""
        k = lists.rows.shape[1]

        def search(batch: Batch) -> float:
            limits = lists.lengths[batch.queries, -1]
            ranked = self.index.rank(batch, effort or Effort(_FIRST_GREED, k + k // 4 + 2), limits)
            results = self.index.estimate(batch, ranked, k, limits)
            if effort is None:
                self.index.verify(batch, results)
            lists.rows[batch.queries], lists.lengths[batch.queries] = results.lists
            return self.index.cost(results)

        return sum(self.index.map_batches(search, queries, exclusions, is_grouped))

    def _measure_close_calls(self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists) -> None:
        """Measure every pair within the last length. A list that is full of copies needs only those of lower rows."""
        radii = lists.lengths[:, -1].copy()
        last_rows = np.where(radii == 0, lists.rows[:, -1], NO_NEIGHBOR).astype(np.int32)
        clear(lists)

        def keep(pairs: Pairs) -> None:
            offer_pairs(lists, exclusions, *pairs)

        self._range_search(queries, exclusions, radii, lists.rows.shape[1], keep, last_rows)

    def _range_search(
        self,
        queries: Coordinates,
        exclusions: Exclusions,
        radii: np.ndarray,
        degree: float,
        keep: Keep,
        last_rows: np.ndarray | None = None,
    ) -> None:
        limits = self.index.limits(radii)
        wanted = np.full(len(radii), NO_NEIGHBOR, np.int32) if last_rows is None else last_rows

        def search(batch: Batch) -> None:
            room = math.ceil(8 * degree * len(batch.queries))
            positions, rows = self.index.collect(batch, limits[batch.queries], wanted[batch.queries], room).T.copy()
            if len(rows):
                keep(self._measured(queries, batch.queries[positions], rows).within(radii))

        self.index.map_batches(search, queries, exclusions)
