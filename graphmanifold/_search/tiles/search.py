"""Searches over tiles, on threads. Memory is that of the lists, and of one tile for each thread."""

import threading
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.formulas import Absolutes, Squares
from graphmanifold._search.lists import Exclusions, Keep, NeighborLists, Pairs, empty_lists, entries, excluding
from graphmanifold._search.metrics import Coordinates, Function, Metric, Minkowski
from graphmanifold._search.tiles.bounds import Lengths, Products, Side
from graphmanifold._search.tiles.scan import Tile, keep_lowest, offer_pairs, pairs_within

Bounds = Lengths | Products


class TileSearch:
    """Shortlist by cheap bounds, measure the shortlist, and redo each query that the bounds cannot vouch for."""

    has_tree = False

    def __init__(self, metric: Metric, points: Coordinates) -> None:
        self.metric, self.points, self.n = metric, points, points.shape[0]
        self.order = self.rows = np.arange(self.n, dtype=np.int32)
        has_products = Squares | Absolutes if sparse.issparse(points) else Squares
        self.formula = (
            metric.formula if isinstance(metric, Minkowski) and isinstance(metric.formula, has_products) else None
        )
        cost = metric.cost(points) / (1 if self.formula is None or sparse.issparse(points) else 50)
        # A tile on the diagonal measures each pair twice, so the dearer a pair, the smaller the tiles.
        self.size = 512 if cost < (16 if isinstance(metric, Function) else 200) else 128 if cost < 5000 else 32
        self.run = 2**24 / (self.size**2 * (cost + 0.25))  # the tiles in a task

    @cached_property
    def _fine(self) -> Bounds:
        if self.formula is None:
            return Lengths(self.metric, self.points)
        return Products(self.formula, self.points, np.float64)

    @cached_property
    def _quick(self) -> Bounds:
        if self.formula is None or sparse.issparse(self.points) or self.points.shape[1] > 10**5:
            return self._fine
        return Products(self.formula, self.points, np.float32)

    def all_nearest(self, k: int) -> NeighborLists:
        """The k nearest others of every point."""
        lists = empty_lists(self.n, k)
        self.nearest(self.points, excluding(self.rows, self.rows), lists, self.order, False)
        return lists

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries, in any order."""
        shortlist = partial(self._shortlist, self._quick, queries, exclusions)
        if self._quick.is_exact:
            return shortlist(lists)
        self._measure(shortlist, self._quick.key, queries, exclusions, lists)

    def _measure(
        self,
        shortlist: Callable[[NeighborLists], None],
        key: Callable[[np.ndarray], np.ndarray],
        queries: Coordinates,
        exclusions: Exclusions,
        lists: NeighborLists,
    ) -> None:
        """`shortlist` fills lists by a bound, which never exceeds `key` of the pair's length."""
        m, k = lists.rows.shape
        shortlist(short := empty_lists(m, k + 3 + k // 8, key(lists.lengths[:, -1])))

        def measure(start: int, stop: int) -> None:
            u, v, _ = entries(NeighborLists(short.rows[start:stop], short.lengths[start:stop]))
            u += start
            offer_pairs(lists, exclusions, u, v, self.metric.pairs(queries, u, self.points, v))

        run_chunks(measure, m, 2**21 // (short.rows.shape[1] * self.metric.cost(self.points)))
        # A point off the shortlist has a bound of at least the last one there.
        doubted = np.flatnonzero(
            (short.rows[:, -1] != NO_NEIGHBOR) & (short.lengths[:, -1] <= key(lists.lengths[:, -1]))
        )
        if len(doubted):
            redone = empty_lists(len(doubted), k, lists.lengths[doubted, -1])
            self._redo(queries[doubted], exclusions.of(doubted), redone)
            lists.rows[doubted], lists.lengths[doubted] = redone

    def all_within(self, radii: np.ndarray, usual: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius."""
        bounds = self._bounds_for(radii)
        limits = bounds.key(radii)
        exclusions = excluding(self.rows, self.rows)

        def scan(tile: Tile) -> None:
            # Each pair is measured once, so on the diagonal too it must pass if either end has it within its radius.
            u, v = pairs_within(tile._replace(mirror=True), limits, exclusions)
            pairs = self._measured(self.points, u[u < v], v[u < v])
            keep(Pairs.joined([pairs.within(radii), pairs.reversed().within(radii)]))

        self._each_tile(bounds, bounds.points, scan)

    def within(self, queries: Coordinates, radii: np.ndarray, usual: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius."""
        bounds = self._bounds_for(radii)
        limits = bounds.key(radii)
        exclusions = excluding(self.rows, np.full(len(radii), -1))

        def scan(tile: Tile) -> None:
            u, v = pairs_within(tile, limits, exclusions)
            keep(self._measured(queries, u, v).within(radii))

        self._each_tile(bounds, bounds.side(queries), scan)

    def _bounds_for(self, radii: np.ndarray) -> Bounds:
        """The quick bounds, unless their rounding is so large beside a typical radius that they rule out little."""
        bounds = self._quick
        if not isinstance(bounds, Products):
            return bounds
        typical = np.quantile(radii, [0.5], method="lower")
        is_too_coarse = bounds.error * np.quantile(bounds.points.halves, 0.9) > bounds.key(typical)[0] / 8
        return self._fine if is_too_coarse else bounds

    def _measured(self, queries: Coordinates, u: np.ndarray, v: np.ndarray) -> Pairs:
        return Pairs(u, v, self.metric.pairs(queries, u, self.points, v))

    def candidates(self, queries: Coordinates, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's reach."""
        bounds, side = self._quick, self._quick.side(queries)
        limits, rows = bounds.key(np.maximum(reach, 0)), slice(0, queries.shape[0])

        def work(start: int, stop: int) -> np.ndarray:
            lowest = (
                side.halves[:, None] + bounds.points.halves[start:stop] - bounds.tile(side, rows, slice(start, stop))
            )
            return np.add(np.nonzero(lowest <= limits[start:stop]), [[0], [start]])

        step = max(min(self.run * self.size**2 / (rows.stop + 16), 2**20 / rows.stop), 1)
        u, v = np.concatenate(run_chunks(work, self.n, step), axis=1).astype(np.int32)
        return u, v

    def _shortlist(self, bounds: Bounds, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists) -> None:
        side = bounds.points if queries is self.points else bounds.side(queries)
        limits = lists.lengths[:, -1].astype(side.halves.dtype)
        locks = [threading.RLock() for _ in range(0, len(limits), self.size)]

        def scan(tile: Tile) -> None:
            last = tile.first_column if tile.mirror else tile.first_row
            with locks[tile.first_row // self.size], locks[last // self.size]:
                keep_lowest(tile, limits, exclusions, lists)

        self._each_tile(bounds, side, scan)

    def _redo(self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists) -> None:
        """Measure every pair that float64 bounds cannot rule out: for ties, and for tight clusters far apart."""
        bounds, side = self._fine, self._fine.side(queries)
        limits = np.empty(len(side.halves))

        def work(start: int, stop: int) -> None:
            for column in range(0, self.n, self.size):
                last = lists.lengths[start:stop, -1]
                # Columns come in rising order, so a list that is full of copies is final.
                is_final = (last == 0) & (lists.rows[start:stop, -1] != NO_NEIGHBOR)
                limits[start:stop] = np.where(is_final, -np.inf, bounds.key(last))
                u, v = pairs_within(self._tile(bounds, side, slice(start, stop), column), limits, exclusions)
                offer_pairs(lists, exclusions, u, v, self.metric.pairs(queries, u, self.points, v))

        run_chunks(work, len(limits), min(max(self.run * self.size**2 / self.n, 64), 256), "Checking close calls")

    def _tile(self, bounds: Bounds, side: Side, rows: slice, column: int) -> Tile:
        columns = slice(column, min(column + self.size, self.n))
        mirror = side is bounds.points and rows.start != column
        halves = side.halves[rows], bounds.points.halves[columns]
        return Tile(bounds.tile(side, rows, columns), rows.start, column, *halves, mirror)

    def _each_tile(self, bounds: Bounds, side: Side, scan: Callable[[Tile], None]) -> None:
        """Scan all tiles, or only the upper triangle if the queries are the points.

        Tiles go diagonal by diagonal, so that threads rarely share rows, and sorted data gets tight limits at once.
        """
        m, size = len(side.halves), self.size
        height, width = -(-m // size), -(-self.n // size)
        counts = np.arange(height, 0, -1) if side is bounds.points else np.full(width, height)
        ends, shuffled = np.cumsum(counts), np.random.default_rng(0).permutation(width)

        def work(start: int, stop: int) -> None:
            for task in range(start, stop):
                band = int(np.searchsorted(ends, task, "right"))
                i = task - int(ends[band] - counts[band])
                j = i + band if side is bounds.points else int(shuffled[band])
                scan(self._tile(bounds, side, slice(i * size, min((i + 1) * size, m)), j * size))

        run_chunks(work, int(ends[-1]), min(self.run, max(ends[-1] / 16, 2)), "Searching")
