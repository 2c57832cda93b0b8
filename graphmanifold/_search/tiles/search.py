"""Brute-force search by filter and refine, over tiles and on threads.

Cheap bounds from a float32 matrix product make a shortlist, and only the shortlist is measured. Unlike the usual
search by matrix products, ours is exact: a query that the bounds cannot vouch for is done again with float64 bounds.
Memory is that of the lists, and of one tile for each thread.
"""

import math
import threading
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._costs.search import PRODUCT_SPEEDUP, SCAN_COST, tile_side
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.jaccard import Jaccard
from graphmanifold._search.lists import (
    OUTSIDE,
    Exclusions,
    Keep,
    NeighborLists,
    Pairs,
    clear,
    empty_lists,
    entries,
    excluding,
)
from graphmanifold._search.metrics import Coordinates, Metric, Minkowski
from graphmanifold._search.norms import L1, L2, Norm
from graphmanifold._search.pairwise import Pairwise
from graphmanifold._search.tiles.bounds import ExactBounds, JaccardBounds, Operand, ProductBounds
from graphmanifold._search.tiles.scan import Tile, keep_lowest, offer_pairs, pairs_within

Bounds = ExactBounds | ProductBounds

_TASK_COST = 2**24
"""The nanoseconds of one task: short enough that Ctrl-C is prompt."""
_MOST_FLOAT32_COLUMNS = 10**5
"""With more terms than this, the error of a float32 product is too large for its bound to rule out much."""


class TileSearch:
    """Exact search over all pairs."""

    has_tree = False

    def __init__(self, metric: Metric, points: Coordinates) -> None:
        self.metric = metric
        self.points = points
        self.n = points.shape[0]
        self.rows = np.arange(self.n, dtype=np.int32)
        self.order = self.rows
        self._norm = _norm_with_products(metric, points)
        pair_cost: float = metric.cost(points)
        if self._norm is not None and not sparse.issparse(points):
            pair_cost /= PRODUCT_SPEEDUP
        self._side = tile_side(pair_cost, is_compiled=not isinstance(metric, Pairwise))
        self._pairs_per_task = _TASK_COST / (pair_cost + SCAN_COST)

    @cached_property
    def _fine_bounds(self) -> Bounds:
        if isinstance(self.metric, Jaccard):
            return JaccardBounds(self.metric, self.points)
        if self._norm is None:
            return ExactBounds(self.metric, self.points)
        return ProductBounds(self._norm, self.points, np.float64)

    @cached_property
    def _quick_bounds(self) -> Bounds:
        if self._norm is None or sparse.issparse(self.points) or self.points.shape[1] > _MOST_FLOAT32_COLUMNS:
            return self._fine_bounds
        return ProductBounds(self._norm, self.points, np.float32)

    def all_nearest(self, k: int) -> NeighborLists:
        """The k nearest others of every point."""
        lists = empty_lists(self.n, k)
        self.nearest(self.points, excluding(self.rows, self.rows), lists, self.order, is_grouped=False)
        return lists

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries. If labels mark groups, the tiles inside one group are skipped."""
        bounds = self._quick_bounds
        fill = partial(self._keep_lowest_bounds, bounds, queries, exclusions, is_grouped)
        if bounds.is_exact:
            fill(lists)
        else:
            self._filter_and_refine(fill, bounds.limits, queries, exclusions, lists)

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius. Only a tree needs their `degree`."""
        bounds = self._bounds_for(radii)
        limits = bounds.limits(radii)
        exclusions = excluding(self.rows, self.rows)

        def scan(tile: Tile) -> None:
            # Each pair is measured once, so on the diagonal too it must pass if either end has it within its radius.
            u, v = pairs_within(tile._replace(is_mirrored=True), limits, exclusions)
            is_upper = u < v
            keep(self._measured(self.points, u[is_upper], v[is_upper]).arcs_within(radii))

        self._scan_tiles(bounds, bounds.points, scan)

    def within(self, queries: Coordinates, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius."""
        bounds = self._bounds_for(radii)
        limits = bounds.limits(radii)
        exclusions = excluding(self.rows, np.full(len(radii), OUTSIDE))

        def scan(tile: Tile) -> None:
            u, v = pairs_within(tile, limits, exclusions)
            if len(u):
                keep(self._measured(queries, u, v).within(radii))

        self._scan_tiles(bounds, bounds.operand(queries), scan)

    def candidates(self, queries: Coordinates, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's own radius."""
        bounds = self._quick_bounds
        operand = bounds.operand(queries)
        limits = bounds.limits(np.maximum(radii, 0))
        n_queries = queries.shape[0]

        def work(start: int, stop: int) -> np.ndarray:
            columns = slice(start, stop)
            products = bounds.products(operand, slice(0, n_queries), columns)
            tile_bounds = operand.halves[:, None] + bounds.points.halves[columns] - products
            u, v = np.nonzero(tile_bounds <= limits[columns])
            return np.array([u, v + start], np.int32)

        columns_per_task = min(self._pairs_per_task / (n_queries + 16), 2**20 / n_queries)
        u, v = np.concatenate(run_chunks(work, self.n, columns_per_task), axis=1)
        return u, v

    def _bounds_for(self, radii: np.ndarray) -> Bounds:
        """The quick bounds, unless their rounding is so large beside a typical radius that they rule out little."""
        bounds = self._quick_bounds
        if not isinstance(bounds, ProductBounds):
            return bounds
        (typical_limit,) = bounds.limits(np.quantile(radii, [0.5], method="lower"))
        return self._fine_bounds if bounds.usual_error > typical_limit / 8 else bounds

    def _measured(self, queries: Coordinates, u: np.ndarray, v: np.ndarray) -> Pairs:
        return Pairs(u, v, self.metric.pairs(queries, u, self.points, v))

    def _filter_and_refine(
        self,
        fill_shortlists: Callable[[NeighborLists], None],
        limits_of: Callable[[np.ndarray], np.ndarray],
        queries: Coordinates,
        exclusions: Exclusions,
        lists: NeighborLists,
    ) -> None:
        """`fill_shortlists` ranks pairs by a bound, which never exceeds `limits_of` the pair's length."""
        n_queries, k = lists.rows.shape
        shortlists = empty_lists(n_queries, self._shortlist_width(k), limits_of(lists.lengths[:, -1]))
        fill_shortlists(shortlists)
        order = self.order if queries is self.points else np.arange(n_queries, dtype=np.int32)
        self._measure_shortlists(shortlists, queries, exclusions, lists, order)
        # A point that is not on a full shortlist has a bound of at least the last one there.
        is_full = shortlists.rows[:, -1] != NO_NEIGHBOR
        may_be_nearer = shortlists.lengths[:, -1] <= limits_of(lists.lengths[:, -1])
        doubted = np.flatnonzero(is_full & may_be_nearer)
        if len(doubted):
            found = NeighborLists(lists.rows[doubted], lists.lengths[doubted])
            self._measure_close_calls(queries[doubted], exclusions.of(doubted), found)
            lists.rows[doubted], lists.lengths[doubted] = found

    def _shortlist_width(self, k: int) -> int:
        """With some to spare, so that few queries are left in doubt."""
        return k + 3 + k // 8

    def _measure_shortlists(
        self,
        shortlists: NeighborLists,
        queries: Coordinates,
        exclusions: Exclusions,
        lists: NeighborLists,
        order: np.ndarray,
    ) -> None:
        """Offer each shortlist to its list. Queries that follow each other in `order` should share neighbours."""

        def measure(start: int, stop: int) -> None:
            chosen = order[start:stop]
            u, v, _ = entries(NeighborLists(shortlists.rows[chosen], shortlists.lengths[chosen]))
            offer_pairs(lists, exclusions, *self._measured(queries, chosen[u], v))

        run_chunks(measure, len(order), 2**22 // (shortlists.rows.shape[1] * self.metric.cost(self.points)))

    def _keep_lowest_bounds(
        self, bounds: Bounds, queries: Coordinates, exclusions: Exclusions, is_grouped: bool, lists: NeighborLists
    ) -> None:
        """Fill the lists with bounds in the place of lengths."""
        operand = bounds.points if queries is self.points else bounds.operand(queries)
        limits = lists.lengths[:, -1].astype(operand.halves.dtype)
        locks = {start: threading.RLock() for start in range(0, len(limits), self._side)}

        def scan(tile: Tile) -> None:
            # A mirrored tile writes the lists of its columns too. They come after its rows, so locks cannot cross.
            also_written = tile.first_column if tile.is_mirrored else tile.first_row
            with locks[tile.first_row], locks[also_written]:
                keep_lowest(tile, limits, exclusions, lists)

        self._scan_tiles(bounds, operand, scan, exclusions if is_grouped else None)

    def _measure_close_calls(self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists) -> None:
        """Measure every pair that float64 bounds cannot rule out: for ties, and for tight clusters far apart."""
        clear(lists)
        bounds = self._fine_bounds
        operand = bounds.operand(queries)
        limits = np.empty(len(operand.halves))

        def work(start: int, stop: int) -> None:
            rows = slice(start, stop)
            for column in range(0, self.n, self._side):
                radii = lists.lengths[rows, -1]
                # Columns come in rising order, so a list that is full of copies is final.
                is_final = (radii == 0) & (lists.rows[rows, -1] != NO_NEIGHBOR)
                limits[rows] = np.where(is_final, -np.inf, bounds.limits(radii))
                u, v = pairs_within(self._tile(bounds, operand, rows, column), limits, exclusions)
                offer_pairs(lists, exclusions, *self._measured(queries, u, v))

        queries_per_task = min(max(self._pairs_per_task / self.n, 64), 256)
        run_chunks(work, len(limits), queries_per_task, "Checking close calls")

    def _tile(self, bounds: Bounds, queries: Operand, rows: slice, first_column: int) -> Tile:
        columns = slice(first_column, min(first_column + self._side, self.n))
        return Tile(
            products=bounds.products(queries, rows, columns),
            first_row=rows.start,
            first_column=first_column,
            row_halves=queries.halves[rows],
            column_halves=bounds.points.halves[columns],
            is_mirrored=queries is bounds.points and rows.start != first_column,
        )

    def _scan_tiles(
        self, bounds: Bounds, queries: Operand, scan: Callable[[Tile], None], groups: Exclusions | None = None
    ) -> None:
        """Scan all tiles, or only the upper triangle if the queries are the points.

        Tiles go band by band, so that threads rarely share rows. The bands of the triangle are its diagonals, which
        gives sorted data tight limits at once. Otherwise they are the columns of tiles, in a shuffled order.
        """
        side = self._side
        n_queries = len(queries.halves)
        is_triangle = queries is bounds.points
        height = math.ceil(n_queries / side)
        width = math.ceil(self.n / side)
        band_sizes = np.arange(height, 0, -1) if is_triangle else np.full(width, height)
        band_starts = np.cumsum(band_sizes) - band_sizes
        shuffled = np.random.default_rng(0).permutation(width)

        def work(start: int, stop: int) -> None:
            for number in range(start, stop):
                band = int(np.searchsorted(band_starts, number, "right")) - 1
                i = number - int(band_starts[band])
                j = i + band if is_triangle else int(shuffled[band])
                rows = slice(i * side, min((i + 1) * side, n_queries))
                columns = slice(j * side, (j + 1) * side)
                if groups is None or not _are_one_group(groups.own[rows], groups.labels[columns]):
                    scan(self._tile(bounds, queries, rows, columns.start))

        n_tiles = int(band_sizes.sum())
        tiles_per_task = min(self._pairs_per_task / side**2, max(n_tiles / 16, 2))
        run_chunks(work, n_tiles, tiles_per_task, "Searching")


def _are_one_group(own: np.ndarray, labels: np.ndarray) -> bool:
    return bool(own[0] == labels[0] and (own == own[0]).all() and (labels == own[0]).all())


def _norm_with_products(metric: Metric, points: Coordinates) -> Norm | None:
    """The metric's norm, if `ProductBounds` can bound it on these points."""
    if not isinstance(metric, Minkowski):
        return None
    has_products = isinstance(metric.norm, L2) or (isinstance(metric.norm, L1) and sparse.issparse(points))
    return metric.norm if has_products else None
