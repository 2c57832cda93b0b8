"""The tile search as Dask tasks, for points that came in a Dask array.

A task runs the local search between two blocks of rows. The lists of a block pass from one task to the next, with their
last lengths as the radius, so only lists travel back and nothing is ever n × n.
"""

from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search.lists import Exclusions, Keep, NeighborLists, Pairs, empty_lists, entries, excluding
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold._search.tiles.scan import offer_pairs
from graphmanifold._search.tiles.search import TileSearch

_LOCAL_PAIRS = 2**24
"""A search for chosen points that has fewer pairs than this stays on the client, where it is done sooner."""


class TaskSearch(TileSearch):
    def __init__(self, metric: Metric, points: Coordinates, array: Any) -> None:
        from dask import delayed

        super().__init__(metric, points)
        self.height = max(min(-(-self.n // 8), 2**27 // (8 * points.shape[1]), 2**16), 1)  # of a block
        array = (array.compute_chunk_sizes() if np.isnan(array.shape).any() else array).rechunk((self.height, -1))
        self.blocks = [delayed(_prepare)(metric, block) for block in array.to_delayed().ravel()]

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        from dask import compute, delayed

        if queries is not self.points and queries.shape[0] * self.n < _LOCAL_PAIRS:
            return super().nearest(queries, exclusions, lists, order, is_grouped)
        starts = range(0, self.n, self.height)
        labels = [delayed(exclusions.labels[start : start + self.height]) for start in starts]
        spans, chains = [slice(start, start + self.height) for start in range(0, len(order), self.height)], []
        for i, span in enumerate(spans):
            block = self.blocks[i] if queries is self.points else delayed(queries[span], traverse=False)
            own = delayed(_compact(exclusions, span), traverse=False)
            chain = delayed(_start)(lists.rows.shape[1], lists.lengths[span, -1].copy())
            for turn in range(len(starts)):
                j = (i + turn) % len(starts)
                chain = delayed(_visit)(self.metric, chain, block, own, self.blocks[j], labels[j], starts[j])
            chains.append(chain)
        for span, found in zip(spans, compute(*chains), strict=True):
            lists.rows[span], lists.lengths[span] = found

    def all_within(self, radii: np.ndarray, usual: float, keep: Keep) -> None:
        """One band of tasks at a time, so that `keep` can refuse too many arcs before all are made."""
        from dask import compute, delayed

        starts = range(0, self.n, self.height)
        spans = [radii[start : start + self.height] for start in starts]
        for i, block in enumerate(self.blocks):
            later = range(i, len(starts))
            band = [delayed(_within)(self.metric, block, spans[i], self.blocks[j], spans[j]) for j in later]
            for j, (u, v, lengths) in zip(later, compute(*band), strict=True):
                pairs = Pairs(u + starts[i], v + starts[j], lengths)
                pairs = pairs.where(pairs.sources < pairs.targets)
                keep(Pairs.joined([pairs.within(radii), pairs.reversed().within(radii)]))


def _compact(exclusions: Exclusions, span: slice) -> tuple[np.ndarray, ...]:
    """What some queries pass over, without what concerns the others."""
    sizes = exclusions.stop[span] - exclusions.start[span]
    stops = np.cumsum(sizes)
    rows = exclusions.rows[np.arange(sizes.sum()) + np.repeat(exclusions.stop[span] - stops, sizes)]
    return exclusions.own[span].copy(), stops - sizes, stops, rows


def _prepare(metric: Metric, block: np.ndarray) -> Coordinates:
    return metric.coordinates(Table(np.array(block, order="C")))[:]


def _start(k: int, radii: np.ndarray) -> NeighborLists:
    return empty_lists(len(radii), k, radii)


def _visit(
    metric: Metric,
    lists: NeighborLists,
    queries: Coordinates,
    own: tuple[np.ndarray, ...],
    block: Coordinates,
    labels: np.ndarray,
    first: int,
) -> NeighborLists:
    """New lists, since a task may be run again after a worker is lost."""
    lists, (theirs, start, stop, rows) = NeighborLists(*map(np.array, lists)), map(np.array, own)
    found, order = _start(lists.rows.shape[1], lists.lengths[:, -1]), np.arange(len(theirs), dtype=np.int32)
    with use_threads(1):
        exclusions = Exclusions(np.array(labels), theirs, start, stop, rows - np.int32(first))
        # A view, so that a block is not taken for its own mirror image, which holds only for a search of all.
        TileSearch(metric, block).nearest(queries[:], exclusions, found, order, False)
    u, v, lengths = entries(found)
    nobody = excluding(np.zeros(first + len(labels)), np.ones(len(theirs)))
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
