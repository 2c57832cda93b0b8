"""The tile search as Dask tasks, for points that came in a Dask array.

A task runs the local search between two blocks of rows. The lists of a block pass from one task to the next, with their
last lengths as the radius, so only lists travel back and nothing is ever n × n.

The blocks are cut from the values that the client gathered, never from the user's Dask array. Even a persisted array
is computed again when a worker is lost, and after a merge or a shuffle it would then hold other rows.
"""

import math
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._costs.search import LEAST_PAIRS_FOR_DASK
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search.lists import OUTSIDE, Exclusions, Keep, NeighborLists, Pairs, empty_lists, entries, excluding
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold._search.tiles.scan import offer_pairs
from graphmanifold._search.tiles.search import TileSearch

_LEAST_BLOCKS = 8
_MOST_BLOCK_BYTES = 2**27
_MOST_BLOCK_ROWS = 2**16


class TaskSearch(TileSearch):
    """Runs the large searches on Dask's current scheduler. `values` are the rows of which `points` are coordinates."""

    def __init__(self, metric: Metric, points: Coordinates, values: np.ndarray) -> None:
        from dask import delayed

        super().__init__(metric, points)
        rows_that_fit = _MOST_BLOCK_BYTES // (8 * points.shape[1])
        self.block_rows = max(min(math.ceil(self.n / _LEAST_BLOCKS), rows_that_fit, _MOST_BLOCK_ROWS), 1)
        self.spans = self._spans(self.n)
        self.blocks = [delayed(_prepare)(metric, delayed(values[span], traverse=False)) for span in self.spans]

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """One chain of tasks for each block of queries. Each chain starts at another block of points."""
        from dask import compute, delayed

        if queries is not self.points and queries.shape[0] * self.n < LEAST_PAIRS_FOR_DASK:
            return super().nearest(queries, exclusions, lists, order, is_grouped)
        labels = [delayed(exclusions.labels[span]) for span in self.spans]
        query_spans = self._spans(len(order))
        chains = []
        for i, span in enumerate(query_spans):
            block = self.blocks[i] if queries is self.points else delayed(queries[span], traverse=False)
            excluded = delayed(_compact(exclusions, span), traverse=False)
            radii = lists.lengths[span, -1].copy()
            chain = delayed(empty_lists)(len(radii), lists.rows.shape[1], radii)
            for step in range(len(self.blocks)):
                j = (i + step) % len(self.blocks)
                first = self.spans[j].start
                chain = delayed(_visit)(self.metric, chain, block, excluded, self.blocks[j], labels[j], first)
            chains.append(chain)
        with _sending_points():
            results = compute(*chains)
        for span, found in zip(query_spans, results, strict=True):
            lists.rows[span], lists.lengths[span] = found

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """One band of tasks at a time, so that `keep` can refuse too many arcs before all are made."""
        from dask import compute, delayed, persist

        with _sending_points():
            blocks = persist(*self.blocks)  # so that they are sent once, and not for each band
        for i, span in enumerate(self.spans):
            band = [
                delayed(_within)(self.metric, blocks[i], radii[span], block, radii[other])
                for block, other in zip(blocks[i:], self.spans[i:], strict=True)
            ]
            for other, (u, v, lengths) in zip(self.spans[i:], compute(*band), strict=True):
                pairs = Pairs(u + span.start, v + other.start, lengths)
                keep(pairs.where(pairs.sources < pairs.targets).arcs_within(radii))

    def _spans(self, n: int) -> list[slice]:
        return [slice(start, start + self.block_rows) for start in range(0, n, self.block_rows)]


def _sending_points() -> AbstractContextManager[Any]:
    """Inside, Dask does not warn of a large graph. The points are in ours on purpose, and the user cannot help it."""
    from dask import config

    return config.set({"distributed.admin.large-graph-warning-threshold": "1PB"})


def _compact(exclusions: Exclusions, span: slice) -> Exclusions:
    """What some queries pass over, without what concerns the others. The labels travel with the blocks of points."""
    sizes = exclusions.stop[span] - exclusions.start[span]
    stops = np.cumsum(sizes)
    places = np.arange(sizes.sum()) + np.repeat(exclusions.stop[span] - stops, sizes)
    no_labels = np.empty(0, np.int32)
    return Exclusions(no_labels, exclusions.own[span].copy(), stops - sizes, stops, exclusions.rows[places])


def _prepare(metric: Metric, block: np.ndarray) -> Coordinates:
    return metric.coordinates(Table(np.array(block, order="C")))[:]


def _visit(
    metric: Metric,
    lists: NeighborLists,
    queries: Coordinates,
    excluded: Exclusions,
    block: Coordinates,
    labels: np.ndarray,
    first: int,
) -> NeighborLists:
    """Merge into the lists the nearest in one block of points, which starts at the row `first`.

    The arguments are copied, since they may arrive read-only, and a task may be run again after a worker is lost.
    """
    lists = NeighborLists(*map(np.array, lists))
    excluded = Exclusions(*map(np.array, excluded))
    exclusions = excluded._replace(labels=np.array(labels), rows=excluded.rows - np.int32(first))
    n_queries, k = lists.rows.shape
    found = empty_lists(n_queries, k, lists.lengths[:, -1])
    order = np.arange(n_queries, dtype=np.int32)
    with use_threads(1):
        # A view, so that a block is not taken for its own mirror image, which holds only for a search of all.
        TileSearch(metric, block).nearest(queries[:], exclusions, found, order, is_grouped=False)
    u, v, lengths = entries(found)
    nobody = excluding(np.zeros(first + len(labels)), np.full(n_queries, OUTSIDE))
    offer_pairs(lists, nobody, u, v + np.int32(first), lengths)
    return lists


def _within(
    metric: Metric, queries: Coordinates, query_radii: np.ndarray, block: Coordinates, radii: np.ndarray
) -> Pairs:
    """The pairs between two blocks that are within the radius of either end."""
    pieces = [Pairs.empty(0)]

    def keep_the_rest(found: Pairs) -> None:
        pairs = found.reversed()
        pieces.append(pairs.where(pairs.lengths > query_radii[pairs.sources]))

    with use_threads(1):
        TileSearch(metric, block).within(queries, np.array(query_radii), 0, pieces.append)
        if radii.max() > query_radii.min():
            TileSearch(metric, queries).within(block, np.array(radii), 0, keep_the_rest)
    return Pairs.joined(pieces)
