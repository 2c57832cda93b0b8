"""`Points`: what a builder is given."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.arcs import Arcs
from graphmanifold._core.csr import positions_among, read_only
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.tables import Table, read_table
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.arguments import check_k, check_labels, check_pairs, check_radii, check_rows, check_selection
from graphmanifold._search.copies import first_equal_rows
from graphmanifold._search.found import Found, first, lists_among, lists_within, tree_among
from graphmanifold._search.lists import DELETED, OUTSIDE, NeighborLists, empty_lists, excluding
from graphmanifold._search.methods import Search, choose_search
from graphmanifold._search.metric_names import make_metric
from graphmanifold._search.metrics import Coordinates, Metric, Minkowski
from graphmanifold._search.overlay import OverlaidRows, holding
from graphmanifold._search.ranges import arcs_within
from graphmanifold._search.sphere import UnitRows
from graphmanifold._search.subspace import SubspaceSearch
from graphmanifold.errors import InputError, InputTypeError

_documented = shared_docs(
    k="""
    k : int
        The number of neighbours, at least 0.
    """,
    queries="""
    queries : Points
        Other points under the same metric, such as those of `as_queries`.
    """,
    radius="""
    radius : float or array-like of float, default=inf
        The greatest length of a neighbour: one for all queries, or one for each.
    """,
    selection="""
    rows : array-like of int, array-like of bool or slice
        Some of the points, in any order.
    """,
    lists="""
    NeighborLists
        The named pair of ``rows`` (int32) and ``lengths`` (float64). Each has one line for each query, nearest
        first. A place for which there is no neighbour holds the row 2³¹ − 1, which `Arcs.from_lists` drops.
    """,
    bad_rows="""
    OutOfRangeError
        If a row is negative or too large.
    InputTypeError
        If the rows are not integers.
    """,
    too_large="""
    TooLargeError
        If the result cannot fit in memory.
    """,
    example="""
    >>> import graphmanifold as gm
    >>> points = gm.Points([[0], [1], [3], [7]])
    """,
)

_LEAST_SECOND_WIDTH = 32
"""Without a kd-tree, wide lists cost little more than narrow ones. So a second search finds at least this many
neighbours, and twice those that were asked for, which spares a third."""


class _Source(NamedTuple):
    """The points from which others were taken, and the rising rows that those have there."""

    points: "Points"
    rows: np.ndarray


@_documented
class Points:
    """Points under a metric, with exact searches for their neighbours.

    This is what the methods of a `Builder` are given. A point is named by its row, from 0 to ``len(points) - 1``.
    Every search lists neighbours by length and then by row, and every length is the one that `lengths` gives. So the
    result does not depend on the number of threads, or on the method: a kd-tree [1]_ in low dimension, and otherwise
    all pairs. The points remember their widest lists of neighbours, so a second call of `nearest` seldom searches.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The points, or a square matrix of distances if the metric is ``"precomputed"``.
    metric : str or callable, default="euclidean"
        Any metric that `NeighborhoodGraph` takes.
    metric_params : dict, default=None
        The parameters of the metric.

    Attributes
    ----------
    coordinates : array-like
        The rows in the form that the metric measures. They are shared, so do not change them.
    metric : Metric
        The metric. Its ``names`` are those by which a user can ask for it.
    is_exact : bool
        Whether `nearest` finds the very nearest. It is False inside `Approximate`.

    Raises
    ------
    InputError
        If X does not hold finite numbers, or the metric is unknown or undefined for some rows.

    See Also
    --------
    Builder : Turns points into arcs.
    Arcs : The arcs out of each row, nearest first.

    References
    ----------
    .. [1] J. H. Friedman, J. L. Bentley and R. A. Finkel, "An algorithm for finding best matches in logarithmic
       expected time", ACM Transactions on Mathematical Software 3(3), 1977.

    Examples
    --------
    $example
    >>> rows, lengths = points.nearest(1)
    >>> rows.ravel().tolist(), lengths.ravel().tolist()
    ([1, 0, 1, 2], [1.0, 1.0, 2.0, 4.0])
    """

    coordinates: Coordinates
    metric: Metric
    is_exact = True
    _dask_values: np.ndarray | None = None
    """The values of the points, if they came in a Dask array."""
    _source: _Source | None = None
    """Set if these are most of some other points, whose lists and index then serve these too."""

    def __init__(self, X: Any, metric: Any = "euclidean", metric_params: Mapping[str, Any] | None = None) -> None:
        measure = make_metric(metric, metric_params or {})
        self._read(measure.admit(read_table(X, measure.allows_missing)), measure)

    @staticmethod
    def from_table(table: Table, metric: Metric) -> "Points":
        """Make points of a table that the library has read already. Users call `Points` itself.

        Parameters
        ----------
        table : Table
            The checked values.
        metric : Metric
            The metric, such as that of other points.

        Returns
        -------
        Points
            The rows of the table.

        Examples
        --------
        >>> from graphmanifold._core.inputs.tables import read_table
        >>> len(Points.from_table(read_table([[0], [1]]), make_metric("euclidean", {})))
        2
        """
        points = Points.__new__(Points)
        points._read(table, metric)
        return points

    @staticmethod
    def _from_coordinates(coordinates: Coordinates, metric: Metric) -> "Points":
        points = Points.__new__(Points)
        points.coordinates = coordinates
        points.metric = metric
        return points

    def _read(self, table: Table, metric: Metric) -> None:
        self.coordinates = metric.coordinates(table)
        self.metric = metric
        if table.remote is not None:
            self._dask_values = table.values

    def __len__(self) -> int:
        return int(self.coordinates.shape[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return Points._from_coordinates, (self.coordinates, self.metric)

    @property
    def vectors(self) -> np.ndarray | None:
        """A read-only array whose Euclidean geometry is that of `squares`, or None if there is no such array."""
        is_flat = self.metric.is_squared or self.metric.is_euclidean
        return read_only(self.coordinates) if is_flat and isinstance(self.coordinates, np.ndarray) else None

    @property
    def has_tree(self) -> bool:
        """Whether searches run on a tree, where a small radius saves work."""
        return len(self) > 0 and self._searcher._search.has_tree

    @property
    def order(self) -> np.ndarray:
        """The rows in an order that keeps near points together where it can, which is kind to the cache."""
        if self._source is not None and self._searcher is not self:
            source, rows = self._source
            order = positions_among(rows, len(source))[source.order]
            return order[order >= 0]
        return self._search.order.copy() if len(self) else np.empty(0, np.int32)

    @_documented
    def take(self, rows: Any) -> "Points":
        """Select some of the points.

        Parameters
        ----------
        $selection

        Returns
        -------
        Points
            Those points, numbered anew from 0.

        Raises
        ------
        $bad_rows

        Examples
        --------
        $example
        >>> points.take([3, 0]).lengths(0, 1).item()
        7.0
        """
        rows = check_selection(rows, len(self))
        taken = Points._from_coordinates(self.coordinates[rows], self.metric)
        if self._dask_values is not None and 2 * len(rows) > len(self):
            taken._dask_values = self._dask_values[rows]
        if self.is_exact and 2 * len(rows) > len(self) and (rows[1:] > rows[:-1]).all():
            taken._source = _Source(self, rows.copy())
        return taken

    @_documented
    def as_queries(self, X: Any) -> "Points":
        """Make other rows comparable with these points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows, with the columns in the order of these points. Under the precomputed metric, each holds its
            distances to the points.

        Returns
        -------
        Points
            The queries, for `nearest_to`, `within_of` and `lengths`.

        Raises
        ------
        InputError
            If X has another number of columns, or the metric is undefined for some of its rows.

        Examples
        --------
        $example
        >>> points.lengths(0, 3, points.as_queries([[5]])).item()
        2.0
        """
        table = X if isinstance(X, Table) else read_table(X, self.metric.allows_missing)
        if sparse.issparse(self.coordinates):
            table = Table(sparse.csr_array(table.values.astype(np.float64)), table.index, table.columns)
        elif sparse.issparse(table.values) and isinstance(self.coordinates, np.ndarray | UnitRows | OverlaidRows):
            table = Table(table.values.toarray(), table.index, table.columns)
        return self._comparable(Points.from_table(table, self.metric))

    @_documented
    def lengths(self, u: Any, v: Any, queries: "Points | None" = None) -> np.ndarray:
        """Measure between any rows.

        Parameters
        ----------
        u, v : int or array-like of int
            The rows at the two ends. They broadcast against each other.
        queries : Points, default=None
            If given, `u` holds rows of these.

        Returns
        -------
        ndarray of float64
            The lengths, in the broadcast shape.

        Raises
        ------
        $bad_rows

        Examples
        --------
        $example
        >>> points.lengths(1, [0, 2, 3]).tolist()
        [1.0, 2.0, 6.0]
        """
        queries = self if queries is None else self._comparable(queries)
        u = check_rows("u", u, len(queries))
        v = check_rows("v", v, len(self))
        ends = np.empty((2, *np.broadcast(u, v).shape), np.int32)
        ends[0] = u
        ends[1] = v
        return self._measure(queries, ends[0].ravel(), ends[1].ravel()).reshape(ends.shape[1:])

    @_documented
    def squares(self, lengths: Any) -> np.ndarray:
        """Turn lengths into squared distances, as the law of cosines needs them.

        Parameters
        ----------
        lengths : array-like of float
            Lengths under this metric.

        Returns
        -------
        ndarray
            Their squares. Under the cosine, correlation and squared Euclidean metrics, the lengths themselves.

        Examples
        --------
        $example
        >>> points.squares([2.0, 3.0]).tolist()
        [4.0, 9.0]
        """
        return np.asarray(lengths) if self.metric.is_squared else np.square(lengths)

    @_documented
    def arcs(self, u: Any, v: Any) -> Arcs:
        """Make well-formed arcs from any pairs of rows.

        Parameters
        ----------
        u, v : int or array-like of int
            The sources and the targets. They broadcast against each other.

        Returns
        -------
        Arcs
            The arcs with their lengths, without repeats and loops.

        Raises
        ------
        $bad_rows

        Examples
        --------
        $example
        >>> arcs = points.arcs(2, [0, 1, 1, 2])
        >>> arcs.targets.tolist(), arcs.lengths.tolist()
        ([1, 0], [2.0, 3.0])
        """
        u = check_rows("u", u, len(self))
        v = check_rows("v", v, len(self))
        keys = np.unique(u.astype(np.int64) << 32 | v)
        u, v = keys >> 32, keys & 0xFFFFFFFF
        is_arc = u != v
        u, v = u[is_arc], v[is_arc]
        return Arcs.from_pairs(len(self), u, v, self.lengths(u, v))

    @_documented
    def nearest(self, k: int) -> NeighborLists:
        """Find each point's k nearest others, or all others if they are fewer.

        Parameters
        ----------
        $k

        Returns
        -------
        NeighborLists
            The named pair of ``rows`` (int32) and ``lengths`` (float64), each of the shape (n, min(k, n − 1)), nearest
            first.

        Raises
        ------
        InputError
            If k is negative or not an integer.
        $too_large

        Examples
        --------
        $example
        >>> points.nearest(2).rows.tolist()
        [[1, 2], [0, 2], [1, 0], [2, 1]]
        """
        lists = self._shared_nearest(k)
        is_kept = lists.rows.shape[1] <= max(self._found.most_kept, self._found.width)
        return NeighborLists(lists.rows.copy(), lists.lengths.copy()) if is_kept else lists

    @_documented
    def nearest_to(self, queries: "Points", k: int, radius: Any = np.inf) -> NeighborLists:
        """Find the k nearest of these points to each query, or all points if they are fewer.

        Parameters
        ----------
        $queries
        $k
        $radius

        Returns
        -------
        $lists

        Raises
        ------
        InputError
            If the queries have another metric or width, k is negative, or a radius is negative or NaN.
        $too_large

        Examples
        --------
        $example
        >>> points.nearest_to(points.as_queries([[6]]), 2).rows.tolist()
        [[3, 2]]
        """
        queries = self._comparable(queries)
        k = min(check_k(k, len(self)), len(self))
        _require_lists(len(queries), k)
        lists = empty_lists(len(queries), k, check_radii(radius, len(queries)))
        if lists.rows.size:
            exclusions = excluding(self._rows, np.full(len(queries), OUTSIDE))
            order = np.arange(len(queries), dtype=np.int32)
            # A view, so that the points themselves are searched as any other queries are.
            self._search.nearest(queries.coordinates[:], exclusions, lists, order, is_grouped=False)
        return lists

    @_documented
    def nearest_other(
        self, rows: Any, k: int, labels: Any = None, radius: Any = np.inf, without: Any = None
    ) -> NeighborLists:
        """Find the k nearest to some of the points, among those of another group.

        Parameters
        ----------
        $selection
        $k
        labels : array-like of shape (n,), default=None
            The group of every point. By default each point is a group of its own.
        $radius
        without : sparse matrix of shape (n, n), default=None
            Its stored entries are pairs to pass over.

        Returns
        -------
        $lists

        Raises
        ------
        $bad_rows
        InputError
            If k is negative, a radius is negative or NaN, or an argument has another shape.
        $too_large

        Examples
        --------
        $example
        >>> points.nearest_other([0, 3], 1, labels=["a", "a", "b", "b"]).rows.tolist()
        [[2], [1]]
        """
        n = len(self)
        rows = check_selection(rows, n)
        k = check_k(k, n)
        if labels is not None:
            labels = check_labels(labels, n)
        if without is not None:
            without = check_pairs(without, n)
        _require_lists(len(rows), k)
        radii = check_radii(radius, len(rows))
        if labels is None and without is None and k <= self._found.width:
            return lists_within(self._found.lists, rows, k, radii)
        return self._search_others(rows, k, radii, labels, without)

    @_documented
    def within(self, radius: Any) -> Arcs:
        """Find the arcs from each point to the others within its radius.

        The memory is that of the arcs, however unevenly the points are spread.

        Parameters
        ----------
        radius : float or array-like of shape (n,)
            The greatest length of an arc: one for all points, or one for the arcs out of each.

        Returns
        -------
        Arcs
            An arc from i to every other j with ``lengths(i, j) <= radius[i]``. With one radius, each has its reverse.

        Raises
        ------
        InputError
            If a radius is negative or NaN, or their number is wrong.
        $too_large

        Examples
        --------
        $example
        >>> points.within(2).sizes.tolist()
        [1, 2, 1, 0]
        >>> points.within([3, 0, 0, 4]).targets.tolist()
        [1, 2, 2]
        """
        return arcs_within(self, None, check_radii(radius, len(self)))

    @_documented
    def within_of(self, queries: "Points", radius: Any) -> Arcs:
        """Find the arcs from each query to the points within its radius.

        Parameters
        ----------
        $queries
        radius : float or array-like of shape (n_queries,)
            The greatest length of an arc: one for all queries, or one for each.

        Returns
        -------
        Arcs
            One row for each query. The targets are rows of these points.

        Raises
        ------
        InputError
            If the queries have another metric or width, a radius is negative or NaN, or their number is wrong.
        $too_large

        Examples
        --------
        $example
        >>> points.within_of(points.as_queries([[2.5]]), 2).targets.tolist()
        [2, 1]
        """
        queries = self._comparable(queries)
        return arcs_within(self, queries, check_radii(radius, len(queries)))

    def originals(self) -> np.ndarray:
        """Find the first of each point's copies, which are the points at length zero from it.

        Returns
        -------
        ndarray of shape (n,)
            The least row among each point and its copies.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Points([[5], [1], [5]]).originals().tolist()
        [0, 1, 0]
        """
        return self._originals.copy()

    def _measure(self, queries: "Points", u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The lengths from some queries to some of these points, for two vectors of rows that have been checked."""

        def work(start: int, stop: int) -> np.ndarray:
            sources = holding(queries.coordinates, u[start:stop])
            return self.metric.pairs(*sources, *holding(self.coordinates, v[start:stop]))

        pairs_per_task = 2**22 // self.metric.cost(self.coordinates)
        if 0 < len(u) <= pairs_per_task:
            return work(0, len(u))
        out = np.empty(len(u))

        def fill(start: int, stop: int) -> None:
            out[start:stop] = work(start, stop)

        run_chunks(fill, len(u), pairs_per_task)
        return out

    def _shared_nearest(self, k: int, is_held: bool = False) -> NeighborLists:
        """As `nearest` but without a copy, for a caller that will not write. `is_held` says that it keeps the lists."""
        if not self.is_exact:
            return self.nearest(k)
        n = len(self)
        k = min(check_k(k, n), max(n - 1, 0))
        _require_lists(n, k)
        lists = self._found.lists
        if k > lists.rows.shape[1]:
            lists = self._find_nearest(k)
            self._found.keep(lists, is_held)
        return first(lists, k)

    def _find_nearest(self, k: int) -> NeighborLists:
        """Lists of at least k neighbours, which is more than are known."""
        source = self._source
        if source is not None and k <= source.points._found.width:
            lists = lists_among(source.points._found.lists, source.rows, k)
            short = np.flatnonzero(lists.rows[:, -1] == NO_NEIGHBOR).astype(np.int32)
            lists.rows[short], lists.lengths[short] = self._search_others(short, k, np.full(len(short), np.inf))
            return lists
        if self._found.width and not self.has_tree:
            wider = min(max(2 * k, _LEAST_SECOND_WIDTH), self._found.most_kept, len(self) - 1)
            k = max(k, wider)
        return self._search.all_nearest(k)

    def _search_others(
        self,
        rows: np.ndarray,
        k: int,
        radii: np.ndarray,
        labels: np.ndarray | None = None,
        without: sparse.csr_array | None = None,
    ) -> NeighborLists:
        """The search of `nearest_other`, with arguments that have been checked."""
        lists = empty_lists(len(rows), k, radii)
        if not lists.rows.size:
            return lists
        is_grouped = labels is not None
        labels = self._rows if labels is None else labels
        if self._source is not None and self._searcher is not self and without is None:
            source, source_rows = self._source
            source_labels = np.full(len(source), DELETED, np.int32)
            source_labels[source_rows] = labels
            lists = source._search_others(source_rows[rows], k, radii, source_labels)
            is_found = lists.rows != NO_NEIGHBOR
            lists.rows[is_found] = np.searchsorted(source_rows, lists.rows[is_found])
            return lists
        exclusions = excluding(labels, labels[rows], without, rows)
        order = np.argsort(self._places[rows]).astype(np.int32)
        self._search.nearest(self.coordinates[rows], exclusions, lists, order, is_grouped)
        return lists

    @property
    def _has_subspace_index(self) -> bool:
        return len(self) > 0 and isinstance(self._searcher._search, SubspaceSearch)

    @property
    def _searcher(self) -> "Points":
        """These points or their source, whichever has the index to use. A kd-tree is cheap, and is made anew."""
        source = self if self._source is None else self._source.points
        return source if "_search" in vars(source) and not source._search.has_tree else self

    def _comparable(self, queries: Any) -> "Points":
        """The queries in the form of these points, dense or sparse. Raise if no length between them is defined."""
        if not isinstance(queries, Points):
            raise InputTypeError(f"queries must be Points, not {type(queries).__name__}. Use points.as_queries(X).")
        theirs, ours = queries.metric.names[0], self.metric.names[0]
        if theirs != ours:
            raise InputError(f"The queries have the {theirs} metric, and the points {ours}. Use points.as_queries(X).")
        coordinates = queries.coordinates
        width = self.coordinates.shape[1]
        if coordinates.shape[1] != width:
            raise InputError(f"The queries have {coordinates.shape[1]} columns, but the points have {width}.")
        if sparse.issparse(coordinates) == sparse.issparse(self.coordinates):
            return queries
        if sparse.issparse(coordinates):
            return Points._from_coordinates(coordinates.toarray(), self.metric)
        return Points._from_coordinates(sparse.csr_array(np.asarray(coordinates, np.float64)), self.metric)

    @cached_property
    def _found(self) -> Found:
        found = Found(len(self), getattr(self.coordinates, "nbytes", 0))
        if self._source is not None and self._source.points._found.tree is not None:
            found.tree = tree_among(self._source.points._found.tree, self._source.rows)
        return found

    @cached_property
    def _originals(self) -> np.ndarray:
        if isinstance(self.metric, Minkowski):
            if not self._found.width:
                return first_equal_rows(self.coordinates)
            least = self._rows.copy()
            repeated = np.flatnonzero(self._found.lists.lengths[:, 0] == 0)  # only these need be compared
            if len(repeated):
                least[repeated] = repeated[first_equal_rows(self.coordinates[repeated])]
            return least
        if self.metric.allows_missing:  # rows that agree wherever both have a value need not be the same point
            return first_equal_rows(np.nan_to_num(self.coordinates, nan=np.inf))
        nearest = Arcs.from_lists(*self._shared_nearest(1))
        to_copies = nearest.where(nearest.lengths == 0)
        least = self._rows.copy()
        least[to_copies.sources] = np.minimum(to_copies.sources, to_copies.targets)
        while not np.array_equal(least, least[least]):  # under rounding, a copy's copy need not be a copy
            least = least[least]
        return least

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int32)

    @cached_property
    def _places(self) -> np.ndarray:
        """The place of each row in `order`."""
        places = np.empty_like(self._rows)
        places[self._search.order] = self._rows
        return places

    @cached_property
    def _search(self) -> Search:
        return choose_search(self.metric, self.coordinates, self._dask_values)


def _require_lists(n: int, k: int) -> None:
    require_memory(12.0 * n * k, f"{k:,} neighbours for each of {n:,} points", "Use a smaller k or radius.")
