"""`Points`: what a builder is given."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphmanifold._core.arcs import Arcs
from graphmanifold._core.csr import read_only
from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.arguments import check_radii
from graphmanifold._search.copies import first_equal_rows
from graphmanifold._search.formulas import Squares
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.lazy import UnitRows
from graphmanifold._search.lists import NeighborLists, empty_lists, excluding
from graphmanifold._search.metrics import Coordinates, Metric, Minkowski, Quadratic, make_metric
from graphmanifold._search.ranges import arcs_within
from graphmanifold._search.stretched import StretchedSearch
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.tasks import TaskSearch


class Points:
    """Points under a metric, with exact searches that speak rows.

    Every search lists neighbours by (length, row), and every length is the one that `lengths` gives. So the result
    does not depend on the search method, which is chosen from the data, or on the number of threads.
    """

    is_exact = True

    def __init__(self, coordinates: Coordinates, metric: Metric, remote: Any = None) -> None:
        self._remote = remote
        self.coordinates = coordinates
        """The rows in the form that the metric measures. Shared: do not change them."""
        self.metric = metric

    @classmethod
    def from_table(cls, table: Table, metric: Metric) -> Self:
        return cls(metric.coordinates(table), metric, table.remote)

    def __len__(self) -> int:
        return int(self.coordinates.shape[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.coordinates, self.metric)

    @property
    def vectors(self) -> np.ndarray | None:
        """A read-only array whose Euclidean geometry is that of `squares`, or None if the metric has none."""
        is_flat = self.metric.is_squared or self.metric.is_euclidean
        return read_only(self.coordinates) if is_flat and isinstance(self.coordinates, np.ndarray) else None

    @property
    def has_tree(self) -> bool:
        """Whether searches run on a tree, where a small radius saves work."""
        return self.search.has_tree

    @property
    def order(self) -> np.ndarray:
        """The rows in an order that keeps near points together where it can, which is kind to the cache."""
        return self.search.order.copy() if len(self) else np.empty(0, np.int32)

    def take(self, rows: Any) -> Self:
        """Some of the points."""
        return type(self)(self.coordinates[rows], self.metric)

    def as_queries(self, table: Table) -> Self:
        """Other rows, made comparable with these points."""
        if sparse.issparse(self.coordinates):
            table = Table(sparse.csr_array(table.values.astype(np.float64)), table.index, table.columns)
        elif sparse.issparse(table.values) and isinstance(self.coordinates, np.ndarray | UnitRows):
            table = Table(table.values.toarray(), table.index, table.columns)
        return self.from_table(table, self.metric)

    def lengths(self, u: Any, v: Any, queries: Self | None = None) -> np.ndarray:
        """The length between the rows u and v, which broadcast. With `queries`, u counts among those."""
        queries = self if queries is None else queries
        shape = np.broadcast_shapes(np.shape(u), np.shape(v))
        u, v = (np.array(np.broadcast_to(rows, shape), np.int32).ravel() for rows in (u, v))
        if len(u) and (min(u.min(), v.min()) < 0 or u.max() >= len(queries) or v.max() >= len(self)):
            raise IndexError(f"A row is out of range for {len(self)} points.")
        out = np.empty(len(u))

        def work(start: int, stop: int) -> None:
            out[start:stop] = self.metric.pairs(queries.coordinates, u[start:stop], self.coordinates, v[start:stop])

        run_chunks(work, len(u), 2**22 // self.metric.cost(self.coordinates))
        return out.reshape(shape)

    def squares(self, lengths: np.ndarray) -> np.ndarray:
        """Lengths as squared distances, for the law of cosines. Cosine and its kin are squares already."""
        return lengths if self.metric.is_squared else lengths * lengths

    def arcs(self, u: Any, v: Any) -> Arcs:
        """The arcs from the rows u to the rows v, which broadcast. Repeats and loops are dropped."""
        keys = np.unique(np.asarray(u, np.int64) << 32 | np.asarray(v, np.int64))
        u, v = keys >> 32, keys & 0xFFFFFFFF
        u, v = u[u != v], v[u != v]
        return Arcs.from_pairs(len(self), u, v, self.lengths(u, v))

    def nearest(self, k: int) -> NeighborLists:
        """The rows and lengths of each point's k nearest others, or of all others if they are fewer."""
        k = max(min(k, len(self) - 1), 0)
        _require_lists(len(self), k)
        return self.search.all_nearest(k) if k else empty_lists(len(self), 0)

    def nearest_to(self, queries: Self, k: int, radius: float = np.inf) -> NeighborLists:
        """The k nearest of these points to each query, within a radius."""
        k = min(k, len(self))
        _require_lists(len(queries), k)
        lists = empty_lists(len(queries), k, radius)
        if lists.rows.size:
            exclusions = excluding(self._rows, np.full(len(queries), -1))
            self.search.nearest(
                queries.coordinates[:], exclusions, lists, np.arange(len(queries), dtype=np.int32), False
            )
        return lists

    def nearest_other(
        self,
        rows: np.ndarray,
        k: int,
        labels: np.ndarray | None = None,
        radius: float | np.ndarray = np.inf,
        without: sparse.csr_array | None = None,
    ) -> NeighborLists:
        """The k nearest to some of the points, within a radius, among those that have another label.

        By default each point has a label of its own. The pairs stored in `without`, whose indices must be sorted,
        are passed over.
        """
        lists = empty_lists(len(rows), k, radius)
        if lists.rows.size:
            labels = self._rows if labels is None else np.asarray(labels)
            if labels.dtype != np.int32 or labels.min() < 0:  # the kernels keep negative labels for themselves
                labels = np.unique(labels, return_inverse=True)[1]
            exclusions = excluding(labels, labels[rows], without, rows)
            order = np.argsort(self._places[rows]).astype(np.int32)
            self.search.nearest(self.coordinates[rows], exclusions, lists, order, labels is not self._rows)
        return lists

    def within(self, radius: float | np.ndarray) -> Arcs:
        """The arcs from each point to the others within its radius. Refused if they cannot fit in memory."""
        radii = check_radii(radius, len(self))
        return arcs_within(self, None, radii)

    def within_of(self, queries: Self, radius: float | np.ndarray) -> Arcs:
        """The arcs from each query to the points within its radius."""
        radii = check_radii(radius, len(queries))
        return arcs_within(self, queries, radii)

    def originals(self) -> np.ndarray:
        """For each point, the first of its copies: the points at length zero from it."""
        return self._originals.copy()

    @cached_property
    def _originals(self) -> np.ndarray:
        if isinstance(self.metric, Minkowski):
            return first_equal_rows(self.coordinates)
        arcs = Arcs.from_lists(*self.nearest(1))
        arcs, first = arcs.where(arcs.lengths == 0), self._rows.copy()
        first[arcs.sources] = np.minimum(arcs.sources, arcs.targets)
        while not np.array_equal(first, first[first]):
            first = first[first]
        return first

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int32)

    @cached_property
    def _places(self) -> np.ndarray:
        places = np.empty_like(self._rows)
        places[self.search.order] = self._rows
        return places

    @cached_property
    def search(self) -> TreeSearch | TileSearch:
        """A tree in low dimension. In between, a tree is tried: the data may have fewer dimensions than columns."""
        n, d = self.coordinates.shape
        if isinstance(self.metric, Minkowski):
            if d <= 4:
                return TreeSearch(self.metric.formula, self.coordinates)
            if d <= 64 and n >= 200 * d and not sparse.issparse(self.coordinates):
                tree = TreeSearch(self.metric.formula, self.coordinates)
                tile_cost = 0.15 + d * (0.016 if isinstance(self.metric.formula, Squares) else 0.1)
                if tree.points_scanned() * (2 + 0.3 * d) < n / 2 * tile_cost:  # nanoseconds for each point
                    return tree
        if self._remote is not None:
            return TaskSearch(self.metric, self.coordinates, self._remote)
        if isinstance(self.metric, Quadratic) and self.metric.error < 1e-6:
            euclidean = make_metric("euclidean", {})
            return StretchedSearch(self.metric, self.coordinates, lambda images: Points(images, euclidean).search)
        return TileSearch(self.metric, self.coordinates)


def _require_lists(n: int, k: int) -> None:
    require_memory(12.0 * n * k, f"{k:,} neighbours for each of {n:,} points", "Use a smaller k or radius.")
