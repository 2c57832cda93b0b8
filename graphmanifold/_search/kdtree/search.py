"""The kd-tree's searches, on threads."""

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.formulas import Formula, ceiling
from graphmanifold._search.kdtree.descent import MIXED, descend_all, label_nodes
from graphmanifold._search.kdtree.ranges import search_ranges
from graphmanifold._search.kdtree.sweep import make_pool, sweep_nearest, sweep_within
from graphmanifold._search.kdtree.tree import LEAF, build_tree
from graphmanifold._search.lists import Exclusions, Keep, NeighborLists, Pairs, empty_lists, excluding

_SWEEP_UP_TO = 200
"""The largest k for the sweep, whose ranking is quadratic in k."""


class TreeSearch:
    has_tree = True

    def __init__(self, formula: Formula, points: Matrix) -> None:
        self.formula = formula
        self.points = plain(points)
        self.tree = build_tree(self.points)
        self.order = self.tree.order
        self.rows = np.arange(len(self.order), dtype=np.int32)
        self.leaves = len(self.tree.starts) - 1
        self.unlabelled = np.full(2 * self.leaves, MIXED, np.int32)

    def points_scanned(self) -> float:
        """How many points a typical search for 10 neighbours looks at."""
        sample = self.order[:: len(self.order) // 32 + 1]
        return self._redo(sample, empty_lists(len(sample), 10)) / len(sample) * len(self.order) / self.leaves

    def nearest(
        self, queries: Matrix, exclusions: Exclusions, lists: NeighborLists, order: np.ndarray, is_grouped: bool
    ) -> None:
        """Fill the lists of some queries, in the given order. Where labels mark groups, whole nodes are passed over."""
        node_labels, points = self.unlabelled, plain(queries)
        if is_grouped:
            node_labels = np.empty_like(node_labels)
            label_nodes(self.tree, exclusions.labels, node_labels)

        def work(start: int, stop: int) -> None:
            descend_all(self.formula, self.tree, node_labels, points, order[start:stop], exclusions, lists)

        run_chunks(work, len(order), 2**15 // (lists.rows.shape[1] + 8), "Searching")

    def all_nearest(self, k: int) -> NeighborLists:
        """The k nearest others of every point."""
        n, starts = len(self.order), self.tree.starts
        lists, done = NeighborLists(np.empty((n, k), np.int32), np.empty((n, k))), np.zeros(n, bool)

        def work(first: int, last: int) -> None:
            if k <= _SWEEP_UP_TO:
                probe = empty_lists(1, k)
                self._redo(self.order[starts[first] :][:1], probe)
                reach = 1.5 * ceiling(self.formula, probe.lengths[0, -1])
                sweep_nearest(self.formula, self.tree, first, last, reach, make_pool(self.tree, 8192), lists, done)
            span = slice(starts[first], starts[last])
            rows = self.order[span][~done[span]]
            rest = empty_lists(len(rows), k)
            self._redo(rows, rest)
            lists.rows[rows], lists.lengths[rows] = rest

        run_chunks(work, self.leaves, min(2**13 // (k + 8), max(self.leaves // 8, 32)), "Searching")
        return lists

    def all_within(self, radii: np.ndarray, usual: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each point to the others within its radius. A point has about `usual`."""
        if radii.min() == radii.max():
            self._sweep_within(float(radii[0]), usual, keep)
        else:
            self._ranges(self.points, self.order, radii, usual, lambda pairs: keep(_without_loops(pairs)))

    def within(self, queries: Matrix, radii: np.ndarray, usual: float, keep: Keep) -> None:
        """Pass to `keep` the arcs from each query to the points within its radius. A query has about `usual`."""
        self._ranges(plain(queries), np.arange(len(radii), dtype=np.int32), radii, usual, keep)

    def _ranges(self, queries: np.ndarray, order: np.ndarray, radii: np.ndarray, usual: float, keep: Keep) -> None:
        def work(start: int, stop: int) -> None:
            room = int((stop - start) * usual) + LEAF
            while start < stop:
                found = Pairs.empty(room)
                done, count = search_ranges(self.formula, self.tree, queries, order[start:stop], radii, found)
                keep(Pairs(*(array[:count].copy() for array in found)))
                start += done
                room = min(2 * room, max(room, len(self.order) + LEAF))  # until any one query fits

        run_chunks(work, len(order), 2**16 / usual, "Searching")

    def _sweep_within(self, radius: float, usual: float, keep: Keep) -> None:
        def work(first: int, last: int) -> None:
            capacity, room = 8192, int((last - first) * LEAF * (usual + 1) * 1.25)
            while True:
                found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
                pool = make_pool(self.tree, capacity)
                count = sweep_within(self.formula, self.tree, first, last, radius, pool, found)
                if 0 <= count < room:
                    return keep(Pairs(*found).where(slice(count)))
                capacity, room = (8 * capacity, room) if count < 0 else (capacity, count + 1)

        run_chunks(work, self.leaves, int(2**12 / (usual + 8)), "Searching")

    def _redo(self, rows: np.ndarray, lists: NeighborLists) -> int:
        """Fill one list for each of some of the points, and return the number of leaves scanned."""
        queries = np.arange(len(rows), dtype=np.int32)
        exclusions = excluding(self.rows, rows)
        return descend_all(self.formula, self.tree, self.unlabelled, self.points[rows], queries, exclusions, lists)


def _without_loops(pairs: Pairs) -> Pairs:
    return pairs.where(pairs.sources != pairs.targets)


def plain(points: Matrix) -> np.ndarray:
    """Sparse points come here only if they have so few columns that this is smaller than the tree."""
    return points.toarray() if sparse.issparse(points) else points
