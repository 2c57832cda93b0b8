"""Lower bounds for a tile of pairs.

The bound of query i and point j is ``queries.halves[i] + points.halves[j] - products[i, j]``. It never exceeds the
*limit* of the pair's length, so a pair whose bound is above the limit of a radius is outside that radius.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold._search.norms import L1, Norm, SparseArrays, arrays_of, reduced_limits

_SCALED_BITS = 30
"""Points are scaled to a spread of about 2³⁰, where their squares neither overflow nor underflow in float32."""
_FURTHEST_QUERY = 2.0**45
"""A scaled query is clipped here. That keeps its square finite, and moves it away from none of the points."""


class Operand(NamedTuple):
    """The queries or the points, made ready for products."""

    rows: Any
    halves: np.ndarray
    """Each row's own part of a bound: a little less than half its squared norm."""


class ExactBounds:
    """The lengths themselves, for metrics that have no cheaper bound."""

    is_exact = True

    def __init__(self, metric: Metric, points: Coordinates) -> None:
        self.metric = metric
        self.points = self.operand(points)

    def operand(self, coordinates: Coordinates) -> Operand:
        """Make some rows ready."""
        return Operand(coordinates, np.zeros(coordinates.shape[0]))

    def products(self, queries: Operand, rows: slice, columns: slice) -> np.ndarray:
        """The lengths with a minus sign, since a bound subtracts them."""
        lengths = self.metric.block(queries.rows[rows], self.points.rows[columns])
        return np.negative(lengths, out=lengths)

    def limits(self, lengths: np.ndarray) -> np.ndarray:
        """The highest bound that a pair of each length can have."""
        return lengths


class JaccardBounds(ExactBounds):
    """Jaccard's distances themselves. A sparse product counts the columns that the rows of a tile share."""

    def __init__(self, metric: Metric, points: sparse.csr_array) -> None:
        super().__init__(metric, points)
        self.transposed = points.T.tocsr()

    def products(self, queries: Operand, rows: slice, columns: slice) -> np.ndarray:
        """The lengths with a minus sign."""
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
        _sparse_products(arrays_of(queries.rows), rows.start, arrays_of(self.transposed), columns.start, False, out)
        row_sizes = np.diff(queries.rows.indptr[rows.start : rows.stop + 1]).astype(np.float64)
        column_sizes = np.diff(self.points.rows.indptr[columns.start : columns.stop + 1]).astype(np.float64)
        _overlaps_to_negated_lengths(row_sizes, column_sizes, out)
        return out


class ProductBounds:
    """Half a squared distance is ½|x|² + ½|y|² − x·y, and one matrix product gives a tile of x·y.

    With d terms and the unit roundoff u, the error is below (d + 16)·u·(½|x|² + ½|y|²) in any order of summation.
    The halves are shrunk by that much. Centring on the median keeps them small, whatever the offset or the outliers.

    The Manhattan length of two sparse rows has the same form: their two norms, less a sum over the columns they share.
    """

    is_exact = False

    def __init__(self, norm: Norm, points: Matrix, dtype: type[np.floating]) -> None:
        self.norm = norm
        self.dtype = dtype
        self.is_manhattan = isinstance(norm, L1)
        # The unit roundoff is half an epsilon, and a term of the Manhattan sum is rounded four times.
        epsilons_per_term = 2 if self.is_manhattan else 0.6
        self.error = (points.shape[1] + 16) * float(np.finfo(dtype).eps) * epsilons_per_term
        if sparse.issparse(points):
            self.scale = 1.0
            self.transposed = points.T.tocsr()
        else:
            self.center = rough_median(points)
            _, spread_bits = np.frexp(float(points.max()) - float(points.min()))
            self.scale = 2.0 ** (_SCALED_BITS - spread_bits)
        self.points = self.operand(points)

    @cached_property
    def usual_error(self) -> float:
        """How far a bound may lie below the truth, for all but the furthest tenth of the points."""
        return float(self.error * np.quantile(self.points.halves, 0.9))

    def operand(self, coordinates: Matrix) -> Operand:
        """Make some rows ready."""
        if not sparse.issparse(coordinates):
            rows, squares = self._dense_operand(coordinates)
        elif self.is_manhattan:
            rows, squares = coordinates, 2 * abs(coordinates).sum(axis=1)
        else:
            rows, squares = coordinates, coordinates.power(2).sum(axis=1)
        underflow = 4 * rows.shape[1] * float(np.finfo(self.dtype).tiny)
        halves = squares * (1 - self.error) / 2 - underflow
        return Operand(rows, halves.astype(self.dtype))

    def products(self, queries: Operand, rows: slice, columns: slice) -> np.ndarray:
        """The products of some queries with some points."""
        if sparse.issparse(queries.rows):
            out = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
            a, transposed = arrays_of(queries.rows), arrays_of(self.transposed)
            _sparse_products(a, rows.start, transposed, columns.start, self.is_manhattan, out)
            return out
        x, y = queries.rows[rows], self.points.rows[columns]
        if self.dtype == np.float64:
            x, y = self._centered(x), self._centered(y)
        return x @ y.T

    def limits(self, lengths: np.ndarray) -> np.ndarray:
        """The highest bound that a pair of each length can have."""
        reduced = np.empty(len(lengths))
        reduced_limits(self.norm, np.ascontiguousarray(lengths), reduced)
        share = 1 if self.is_manhattan else 0.5
        factor = self.scale**2 * share * (1 + 2 * self.error)
        with np.errstate(over="ignore"):
            limits = (reduced * factor).astype(self.dtype)
            return np.nextafter(limits, self.dtype(np.inf))

    def _dense_operand(self, coordinates: Matrix) -> tuple[Matrix, np.ndarray]:
        """The rows to keep, and their squared norms when they are centred.

        float32 rows are centred once. float64 ones serve only close calls, and are centred tile by tile.
        """
        is_kept = self.dtype == np.float32
        rows = np.empty(coordinates.shape, self.dtype) if is_kept else coordinates
        squares = np.empty(len(coordinates))

        def work(start: int, stop: int) -> None:
            chunk = coordinates[start:stop]
            out = rows[start:stop] if is_kept else np.empty(chunk.shape)
            _center(chunk, self.center, self.scale, out, squares[start:stop])

        run_chunks(work, len(squares), 2**20 // rows.shape[1])
        return rows, squares

    def _centered(self, rows: np.ndarray) -> np.ndarray:
        out = np.empty(rows.shape)
        _center(rows, self.center, self.scale, out, np.empty(len(rows)))
        return out


def rough_median(points: Matrix) -> np.ndarray:
    """The median of each column, in a sample of at most 63 rows."""
    sample = points[:: len(points) // 63 + 1]
    return np.median(sample.astype(np.float64), axis=0)


@kernel(reorder_sums=True)
def _center(points: np.ndarray, center: np.ndarray, scale: float, out: np.ndarray, squares: np.ndarray) -> None:
    """Centre, scale and clip some rows, and find their squared norms."""
    for i in range(len(points)):
        square = 0.0
        for axis in range(len(center)):
            x = (points[i, axis] - center[axis]) * scale
            x = min(max(x, -_FURTHEST_QUERY), _FURTHEST_QUERY)
            out[i, axis] = x
            square += x * x
        squares[i] = square


@kernel
def _overlaps_to_negated_lengths(row_sizes: np.ndarray, column_sizes: np.ndarray, tile: np.ndarray) -> None:
    for i in range(len(row_sizes)):
        for j in range(len(column_sizes)):
            union = row_sizes[i] + column_sizes[j] - tile[i, j]
            tile[i, j] = -((union - tile[i, j]) / max(union, 1.0))


@kernel
def _sparse_products(
    queries: SparseArrays, first_query: int, transposed: SparseArrays, first: int, is_manhattan: bool, out: np.ndarray
) -> None:
    """For each stored value of a query, bisect for where its column enters the tile, and run along that column."""
    query_offsets, query_columns, query_values = queries
    offsets, rows, values = transposed
    end = first + out.shape[1]
    for i in range(len(out)):
        for place in range(query_offsets[first_query + i], query_offsets[first_query + i + 1]):
            x = query_values[place]
            column = query_columns[place]
            stop = offsets[column + 1]
            low, high = offsets[column], stop
            while low < high:
                middle = (low + high) // 2
                if rows[middle] < first:
                    low = middle + 1
                else:
                    high = middle
            while low < stop and rows[low] < end:
                y = values[low]
                term = abs(x) + abs(y) - abs(x - y) if is_manhattan else x * y
                out[i, rows[low] - first] += term
                low += 1
