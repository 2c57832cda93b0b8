"""Approximate neighbours in high dimension: faiss cuts the space into cells, and each point looks in the nearest few.

Inside those cells the search is the exact one, so every length is true and only some neighbours are missed.
"""

import threading
from typing import Any

import numpy as np

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.threads import run_chunks, run_each, run_interruptibly, thread_count
from graphmanifold._search.arguments import check_k
from graphmanifold._search.lists import NeighborLists, empty_lists, entries, excluding
from graphmanifold._search.points import Points
from graphmanifold._search.sphere import UnitRows
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.scan import offer_pairs
from graphmanifold.errors import UnsupportedError

_FEWEST = 10_000
"""Below this many points the exact search is as fast."""
_SAMPLE = 1000


class ApproximatePoints(Points):
    """Points whose `nearest` finds at least about the share `recall` of the true neighbours."""

    is_exact = False

    def __init__(self, points: Points, recall: float) -> None:
        self.coordinates = points.coordinates
        self.metric = points.metric
        self.exact = points
        self.recall = recall
        self.faiss = _import_faiss()
        if points.vectors is None and not isinstance(points.coordinates, UnitRows):
            raise UnsupportedError("Approximate search needs dense points, and the Euclidean or cosine metric or kin.")

    @property
    def _search(self) -> Any:
        return self.exact._search

    def nearest(self, k: int) -> NeighborLists:
        """The number of cells to look in is the least that reaches the recall on a sample, with a margin."""
        n = len(self)
        k = check_k(k, n)
        if not k or n < max(_FEWEST, 100 * k) or self.has_tree:
            return self.exact.nearest(k)
        cells, random = _Cells(self.coordinates, self.faiss), np.random.default_rng(0)
        homes, sample = cells.nearest(np.arange(n), 1).ravel(), random.choice(n, _SAMPLE, replace=False)
        turns = np.argsort(cells.nearest(sample, cells.count), axis=1)  # when each sampled point comes to each cell
        needed = np.take_along_axis(turns, homes[self.exact.nearest_other(sample, k).rows], axis=1)
        margin = 1.5 * np.sqrt(self.recall * (1 - self.recall) / _SAMPLE)
        probes = 1 + int(np.quantile(needed, min(self.recall + margin, 1), method="higher"))
        if probes > cells.count / 4:
            return self.exact.nearest(k)
        lists, visits = empty_lists(n, k), cells.nearest(np.arange(n), probes)
        members = _groups(homes, np.arange(n, dtype=np.int32), cells.count)
        self._look(members, members, lists)  # the home cell first, which gives the other looks a short radius
        visitors, turn = np.nonzero(visits != homes[:, None])
        self._look(_groups(visits[visitors, turn], visitors.astype(np.int32), cells.count), members, lists)
        short = np.flatnonzero(lists.rows[:, -1] == NO_NEIGHBOR)
        lists.rows[short], lists.lengths[short] = self.exact.nearest_other(short, k)
        return lists

    def _look(self, visitors: list[np.ndarray], members: list[np.ndarray], lists: NeighborLists) -> None:
        """Whatever the order of the cells, each list ends as the k nearest of all that its point has seen."""
        lock, everyone = threading.Lock(), excluding(self._rows, self._rows)

        def work(cell: int) -> None:
            search = TileSearch(self.metric, self.coordinates[members[cell]])
            for rows in np.array_split(visitors[cell], len(visitors[cell]) // 2**13 + 1):
                found = empty_lists(len(rows), lists.rows.shape[1], lists.lengths[rows, -1])
                search.nearest(self.coordinates[rows], excluding(members[cell], rows), found, rows, False)
                u, v, lengths = entries(found)
                with lock:
                    offer_pairs(lists, everyone, rows[u], members[cell][v], lengths)

        run_each(work, [cell for cell, rows in enumerate(members) if len(rows) and len(visitors[cell])], "Searching")


class _Cells:
    """k-means on a sample. Points are centred and scaled before they become float32."""

    def __init__(self, points: np.ndarray, faiss: Any) -> None:
        self.points, self.count = points, int(np.sqrt(len(points)))
        sample = points[np.sort(np.random.default_rng(0).choice(len(points), 40 * self.count, replace=False))]
        self.centre = np.median(sample, axis=0)
        self.scale = float(np.median(np.abs(sample - self.centre).max(axis=1))) or 1.0
        self.centroids = _k_means(faiss, self._small(sample), self.count)

    def nearest(self, rows: np.ndarray, count: int) -> np.ndarray:
        """For some points, the nearest cells, in order."""
        halves = np.einsum("ij,ij->i", self.centroids, self.centroids) / 2

        def work(start: int, stop: int) -> np.ndarray:
            gaps = halves - self._small(self.points[rows[start:stop]]) @ self.centroids.T
            if count == 1:
                return gaps.argmin(axis=1)[:, None].astype(np.int32)
            cells = np.argpartition(gaps, count - 1, axis=1)[:, :count]
            return np.take_along_axis(cells, np.take_along_axis(gaps, cells, 1).argsort(axis=1), 1).astype(np.int32)

        return np.concatenate(run_chunks(work, len(rows), 1024, "Finding cells"))

    def _small(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.centre) / self.scale).clip(-1e12, 1e12).astype(np.float32)


def _k_means(faiss: Any, sample: np.ndarray, count: int) -> np.ndarray:
    """The centroids of a sample.

    OpenMP keeps a pool of workers for each thread that calls it. After a fork, the pool of the main thread has lost
    its workers and waits for them for ever. So faiss runs on a new thread, which gets a new pool.
    """
    threads = thread_count()

    def train() -> np.ndarray:
        faiss.omp_set_num_threads(threads)  # for this thread alone
        means = faiss.Kmeans(sample.shape[1], count, niter=10, seed=0)
        means.train(sample)
        return means.centroids

    return run_interruptibly(train, "Finding cells")


def _groups(cells: np.ndarray, rows: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each cell, in their order."""
    order = np.argsort(cells.astype(np.uint16), kind="stable")  # a radix sort; there are only √n cells
    return np.split(rows[order], np.cumsum(np.bincount(cells, minlength=count))[:-1])


def _import_faiss() -> Any:
    try:
        import faiss
    except ImportError:
        raise ImportError('Approximate search needs faiss. Install it with: pip install "graphmanifold[ann]"') from None
    return faiss
