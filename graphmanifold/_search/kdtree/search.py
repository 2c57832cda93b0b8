"""The kd-tree's searches, on threads."""

import numpy as np

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._costs.search import SWEEP_MOST_NEIGHBORS
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.kdtree.descent import descend_all, label_nodes
from graphmanifold._search.kdtree.ranges import search_ranges
from graphmanifold._search.kdtree.sweep import POOL_IS_FULL, make_pool, sweep_nearest, sweep_within
from graphmanifold._search.kdtree.tree import LEAF_SIZE, build_tree
from graphmanifold._search.lists import MIXED, Exclusions, Keep, NeighborLists, Pairs, empty_lists, excluding
from graphmanifold._search.norms import Norm, reduced_limit

_POOL_CAPACITY = 8192


class TreeSearch:
    """Exact search on a kd-tree. It has the methods of `TileSearch`."""

    has_tree = True

    def __init__(self, norm: Norm, points: Matrix) -> None:
        self.norm = norm
        self.points = as_dense(points)
        self.tree = build_tree(self.points)
        self.order = self.tree.order
        self.rows = np.arange(len(self.order), dtype=np.int32)
        self.leaves = len(self.tree.starts) - 1
        self._all_mixed = np.full(2 * self.leaves, MIXED, np.int32)

    def points_scanned(self) -> float:
        """How many points a typical search for 10 neighbours looks at."""
        n = len(self.order)
        sample = self.order[:: n // 32 + 1]
        leaves_scanned = self._descend(sample, empty_lists(len(sample), 10))
        return leaves_scanned / len(sample) * n / self.leaves

    def nearest(
        self, queries: Matrix, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries, in the given order. Where labels mark groups, whole nodes are passed over."""
        points = as_dense(queries)
        node_labels = self._all_mixed
        if is_grouped:
            node_labels = np.empty_like(node_labels)
            label_nodes(self.tree, exclusions.labels, node_labels)

        def work(start: int, stop: int) -> None:
            descend_all(self.norm, self.tree, node_labels, points, order[start:stop], exclusions, lists)

        queries_per_task = 2**15 // (lists.rows.shape[1] + 8)
        if len(order) <= queries_per_task:  # a single query takes less time than the setting up of tasks
            work(0, len(order))
        else:
            run_chunks(work, len(order), queries_per_task, "Searching")

    def all_nearest(self, k: int) -> NeighborLists:
        """The k nearest others of every point: by a sweep, and by a descent for each point that it leaves undone."""
        n = len(self.order)
        lists = NeighborLists(np.empty((n, k), np.int32), np.empty((n, k)))
        done = np.zeros(n, bool)

        def work(first: int, last: int) -> None:
            places = slice(self.tree.starts[first], self.tree.starts[last])
            rows = self.order[places]
            if k <= SWEEP_MOST_NEIGHBORS:
                limit = self._guess_limit(rows[:1], k)
                pool = make_pool(self.tree, _POOL_CAPACITY)
                sweep_nearest(self.norm, self.tree, first, last, limit, pool, lists, done)
            undone = rows[~done[places]]
            found = empty_lists(len(undone), k)
            self._descend(undone, found)
            lists.rows[undone], lists.lengths[undone] = found

        leaves_per_task = min(2**13 // (k + 8), max(self.leaves // 8, 32))
        run_chunks(work, self.leaves, leaves_per_task, "Searching")
        return lists

    def all_within(self, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius. A point has about `degree`."""
        if radii.min() == radii.max():
            self._sweep_within(float(radii[0]), degree, keep)
        else:
            self._search_ranges(self.points, self.order, radii, degree, lambda pairs: keep(_without_loops(pairs)))

    def within(self, queries: Matrix, radii: np.ndarray, degree: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius. A query has about `degree`."""
        order = np.arange(len(radii), dtype=np.int32)
        self._search_ranges(as_dense(queries), order, radii, degree, keep)

    def _search_ranges(
        self, queries: np.ndarray, order: np.ndarray, radii: np.ndarray, degree: float, keep: Keep
    ) -> None:
        room_for_any_query = len(self.order) + LEAF_SIZE

        def work(start: int, stop: int) -> None:
            room = int((stop - start) * degree) + LEAF_SIZE
            while start < stop:
                found = Pairs.empty(room)
                done, count = search_ranges(self.norm, self.tree, queries, order[start:stop], radii, found)
                keep(Pairs(*(array[:count].copy() for array in found)))  # copies, which free the spare room
                start += done
                if room < room_for_any_query:
                    room *= 2

        run_chunks(work, len(order), 2**16 / degree, "Searching")

    def _sweep_within(self, radius: float, degree: float, keep: Keep) -> None:
        def work(first: int, last: int) -> None:
            capacity = _POOL_CAPACITY
            room = int((last - first) * LEAF_SIZE * (degree + 1) * 1.25)
            while True:
                found = Pairs.empty(room)
                count = sweep_within(self.norm, self.tree, first, last, radius, make_pool(self.tree, capacity), found)
                if count == POOL_IS_FULL:
                    capacity *= 8
                elif count >= room:
                    room = count + 1
                else:
                    return keep(found.where(slice(count)))

        run_chunks(work, self.leaves, 2**12 / (degree + 8), "Searching")

    def _guess_limit(self, rows: np.ndarray, k: int) -> float:
        """A reduced length that takes in somewhat more than k points around the one given row."""
        found = empty_lists(1, k)
        self._descend(rows, found)
        return 1.5 * reduced_limit(self.norm, found.lengths[0, -1])

    def _descend(self, rows: np.ndarray, lists: NeighborLists) -> int:
        """Fill one list for each of some of the points, and return the number of leaves scanned."""
        queries = np.arange(len(rows), dtype=np.int32)
        exclusions = excluding(self.rows, rows)
        return descend_all(self.norm, self.tree, self._all_mixed, self.points[rows], queries, exclusions, lists)


def _without_loops(pairs: Pairs) -> Pairs:
    return pairs.where(pairs.sources != pairs.targets)


def as_dense(points: Matrix) -> np.ndarray:
    """Sparse points come here only if they have so few columns that this is smaller than the tree."""
    return points if isinstance(points, np.ndarray) else points.toarray()
