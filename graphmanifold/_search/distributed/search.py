"""The client's side of a search on Dask.

Each block is first searched by itself, which gives every point a radius. Then blocks meet. If they are cells, a point
goes only to those that are within its radius, and most meetings do not take place. Otherwise each two meet once, and
one product serves both ends of a pair. Tasks run in waves, each from the radii that the earlier ones left.

The blocks are cut from the values that the client gathered, never from the user's Dask array. Even a persisted array
is computed again when a worker is lost, and after a merge or a shuffle it would then hold other rows.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from graphmanifold._costs.search import LEAST_PAIRS_FOR_DASK
from graphmanifold._runtime.fork import cached_property
from graphmanifold._search.distributed import tasks
from graphmanifold._search.distributed.blocks import CellBlocks, ConsecutiveBlocks, most_rows
from graphmanifold._search.lists import Exclusions, Keep, NeighborLists, Pairs, empty_lists, excluding
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold._search.norms import Norm
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.scan import offer_pairs

Item = TypeVar("Item")

_TASKS_PER_THREAD = 4
"""The size of a wave."""


class _Task(NamedTuple):
    """A delayed search, and the rows that its sources and its targets stand for."""

    result: Any
    sources: np.ndarray
    targets: np.ndarray


class _Workers(NamedTuple):
    """The blocks, as the workers hold them during one search."""

    blocks: ConsecutiveBlocks | CellBlocks
    coordinates: list[Any]
    searches: list[Any]


class TaskSearch(TileSearch):
    """Runs the large searches on Dask's current scheduler, and the small ones here.

    `values` are the rows of which `points` are coordinates. `choose` makes the search of one process. `subspace_norm`
    is the metric's norm if a subspace index suits the points.
    """

    def __init__(
        self,
        metric: Metric,
        points: Coordinates,
        values: np.ndarray,
        choose: Callable[[Metric, Coordinates], Any],
        subspace_norm: Norm | None,
    ) -> None:
        super().__init__(metric, points)
        self._values = values
        self._choose = choose
        self._subspace_norm = subspace_norm

    @cached_property
    def _local(self) -> Any:
        return self._choose(self.metric, self.points)

    def all_nearest(self, k: int) -> NeighborLists:
        """The k nearest others of every point."""
        from dask import compute, delayed

        lists = empty_lists(self.n, k)
        with self._on_workers() as workers:
            rows = [delayed(block) for block in workers.blocks.rows]
            found = [delayed(tasks.nearest_inside)(*block, k) for block in zip(workers.searches, rows, strict=True)]
            if not workers.blocks.has_bounds:
                found = self._after_meetings(workers.coordinates, rows, found)
            for block, result in zip(workers.blocks.rows, compute(*found), strict=True):
                lists.rows[block], lists.lengths[block] = result
            if workers.blocks.has_bounds:
                everyone = excluding(self.rows, self.rows)
                _run(self._visits(workers, lists), lambda pairs: offer_pairs(lists, everyone, *pairs))
        return lists

    def nearest(
        self, queries: Coordinates, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries. If they are many, each share of them goes to each block."""
        from dask import delayed

        if len(order) * self.n < LEAST_PAIRS_FOR_DASK:
            self._local.nearest(queries, exclusions, lists, order, is_grouped)
            return
        shares = ConsecutiveBlocks(len(order), most_rows(len(order), queries.shape[1], 1)).rows
        sent = [delayed(queries[share], traverse=False) for share in shares]

        def visits(workers: _Workers) -> Iterator[_Task]:
            for search, rows in zip(workers.searches, workers.blocks.rows, strict=True):
                for share, block in zip(shares, sent, strict=True):
                    excluded = delayed(_among(exclusions.of(share), rows), traverse=False)
                    arguments = np.arange(len(share)), lists.rows.shape[1], lists.lengths[share, -1], excluded
                    yield _Task(delayed(tasks.nearest_in)(search, block, *arguments), share, rows)

        with self._on_workers() as workers:
            _run(visits(workers), lambda pairs: offer_pairs(lists, exclusions, *pairs))

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius. It can refuse after any wave."""
        from dask import delayed

        is_symmetric = radii.min() == radii.max()

        def visits(workers: _Workers) -> Iterator[_Task]:
            for i, j, chosen in _visitors(workers, radii):
                if i < j or not is_symmetric:
                    sources = workers.blocks.rows[i][chosen]
                    arguments = workers.searches[j], workers.coordinates[i], chosen, radii[sources], degree
                    yield _Task(delayed(tasks.within)(*arguments), sources, workers.blocks.rows[j])

        with self._on_workers() as workers:
            own = zip(workers.searches, workers.blocks.rows, strict=True)
            inside = delayed(tasks.within_inside)
            _run((_Task(inside(search, radii[rows], degree), rows, rows) for search, rows in own), keep)
            _run(visits(workers), lambda pairs: keep(pairs.arcs_within(radii) if is_symmetric else pairs))

    def within(self, queries: Coordinates, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius."""
        self._local.within(queries, radii, degree, keep)

    def _visits(self, workers: _Workers, lists: NeighborLists) -> Iterator[_Task]:
        from dask import delayed

        radii = lists.lengths[:, -1]
        for i, j, chosen in _visitors(workers, radii):
            sources = workers.blocks.rows[i][chosen]
            arguments = workers.searches[j], workers.coordinates[i], chosen, lists.rows.shape[1], radii[sources], None
            yield _Task(delayed(tasks.nearest_in)(*arguments), sources, workers.blocks.rows[j])

    def _after_meetings(self, coordinates: list[Any], rows: list[Any], lists: list[Any]) -> list[Any]:
        """The delayed lists of each block, once each two have met. They are merged on the workers after each wave."""
        from dask import delayed

        count = len(coordinates)
        for wave in _waves((i, i + gap) for gap in range(1, count) for i in range(count - gap)):
            blocks = [delayed(tasks.Block)(*block) for block in zip(coordinates, rows, lists, strict=True)]
            found = [[own] for own in lists]
            for i, j in wave:
                meeting = delayed(tasks.nearest_between)(self.metric, blocks[i], blocks[j])
                found[i].append(meeting[0])
                found[j].append(meeting[1])
            lists = [delayed(tasks.merged)(*parts) if len(parts) > 1 else parts[0] for parts in found]
        return lists

    @contextmanager
    def _on_workers(self) -> Iterator[_Workers]:
        """Send the blocks once. Dask would warn of a large graph, but the points are in ours on purpose."""
        from dask import config, delayed, persist

        size = most_rows(self.n, self.points.shape[1], _thread_count())
        blocks: ConsecutiveBlocks | CellBlocks
        if self._subspace_norm is None:
            blocks = ConsecutiveBlocks(self.n, size)
        else:
            blocks = CellBlocks(self._subspace_norm, self.points, size)
        values = [delayed(self._values[rows], traverse=False) for rows in blocks.rows]
        coordinates = [delayed(tasks.coordinates_of)(self.metric, block) for block in values]
        searches = [delayed(tasks.search_of)(self._choose, self.metric, block) for block in coordinates]
        with config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            yield _Workers(blocks, *persist(coordinates, searches))


def _thread_count() -> int:
    """That of the current `distributed.Client`, or else of this machine."""
    from dask import base, system

    client: Any = getattr(base.get_scheduler(), "__self__", None)
    return max(sum(client.nthreads().values()), 1) if hasattr(client, "nthreads") else system.CPU_COUNT


def _visitors(workers: _Workers, radii: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """(i, j, positions) for the points of block i that may have a neighbour in another block j."""
    for i, rows in enumerate(workers.blocks.rows):
        for j, chosen in enumerate(workers.blocks.visitors(i, radii[rows])):
            if i != j and len(chosen):
                yield i, j, chosen


def _waves(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Enough at a time to keep every thread busy."""
    remaining = iter(items)
    size = _TASKS_PER_THREAD * _thread_count()
    while wave := list(itertools.islice(remaining, size)):
        yield wave


def _run(searches: Iterable[_Task], keep: Keep) -> None:
    """Compute some tasks in waves. A task is made only when its wave starts."""
    from dask import compute

    for wave in _waves(searches):
        for task, (u, v, lengths) in zip(wave, compute(*(task.result for task in wave)), strict=True):
            keep(Pairs(task.sources[u], task.targets[v], np.array(lengths)))


def _among(exclusions: Exclusions, rows: np.ndarray) -> Exclusions:
    """What some queries pass over among the rising rows of one block, in that block's numbers."""
    positions = np.searchsorted(rows, exclusions.rows)
    is_inside = rows.take(positions, mode="clip") == exclusions.rows
    n_before = np.concatenate([[0], np.cumsum(is_inside)])
    start, stop = n_before[exclusions.start], n_before[exclusions.stop]
    return Exclusions(exclusions.labels[rows], exclusions.own, start, stop, positions[is_inside].astype(np.int32))
