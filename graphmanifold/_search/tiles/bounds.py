"""Lower bounds for a tile of pairs.

The bound of the pair (i, j) is ``a.halves[i] + b.halves[j] - tile(a, b)[i, j]``. It never exceeds `key` of the
pair's length, so a pair whose bound is above the key of a radius is outside that radius.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.formulas import Absolutes, Formula, ceilings
from graphmanifold._search.metrics import Coordinates, Metric


class Side(NamedTuple):
    """The rows or the columns of tiles."""

    rows: Any
    halves: np.ndarray


class Lengths:
    """The lengths themselves, for metrics that have no cheaper bound."""

    is_exact = True

    def __init__(self, metric: Metric, points: Coordinates) -> None:
        self.metric = metric
        self.points = self.side(points)

    def side(self, coordinates: Coordinates) -> Side:
        return Side(coordinates, np.zeros(coordinates.shape[0]))

    def tile(self, a: Side, rows: slice, columns: slice) -> np.ndarray:
        lengths = self.metric.block(a.rows[rows], self.points.rows[columns])
        return np.negative(lengths, out=lengths)

    def key(self, lengths: np.ndarray) -> np.ndarray:
        return lengths


class Products:
    """Half a squared distance is ½|x|² + ½|y|² − x·y, and one matrix product gives a tile of x·y.

    With d terms and the unit roundoff u, the error is below (d + 16)·u·(½|x|² + ½|y|²) in any order of summation.
    The halves are shrunk by that much. Centring on the median keeps them small, whatever the offset or the outliers.

    The Manhattan length of two sparse rows has the same form: their two norms, less a sum over the columns they share.
    """

    is_exact = False

    def __init__(self, formula: Formula, points: Matrix, dtype: type[np.floating]) -> None:
        self.formula, self.dtype, self.scale = formula, dtype, 1.0
        self.is_manhattan = isinstance(formula, Absolutes)
        self.error = (points.shape[1] + 16) * float(np.finfo(dtype).eps) * (2 if self.is_manhattan else 0.6)
        if sparse.issparse(points):
            self.by_column = points.T.tocsr()
        else:
            self.centre = np.median(points[:: len(points) // 63 + 1], axis=0).astype(np.float64)
            spread = float(points.max()) - float(points.min())
            self.scale = 2.0 ** (30 - np.frexp(spread)[1])
        self.points = self.side(points)

    def side(self, coordinates: Matrix) -> Side:
        if sparse.issparse(coordinates):
            rows = coordinates
            squares = 2 * abs(rows).sum(axis=1) if self.is_manhattan else rows.power(2).sum(axis=1)
        else:
            # float32 rows are centred once. float64 ones serve only close calls, and are centred tile by tile.
            is_kept = self.dtype == np.float32
            rows, squares = (
                np.empty(coordinates.shape, self.dtype) if is_kept else coordinates,
                np.empty(len(coordinates)),
            )

            def work(start: int, stop: int) -> None:
                squares[start:stop] = self._centred(coordinates[start:stop], rows[start:stop] if is_kept else None)[1]

            run_chunks(work, len(squares), 2**20 // rows.shape[1])
        underflow = 4 * rows.shape[1] * float(np.finfo(self.dtype).tiny)
        return Side(rows, (squares * (1 - self.error) / 2 - underflow).astype(self.dtype))

    def tile(self, a: Side, rows: slice, columns: slice) -> np.ndarray:
        if not sparse.issparse(a.rows):
            x, y = a.rows[rows], self.points.rows[columns]
            return x @ y.T if self.dtype == np.float32 else self._centred(x)[0] @ self._centred(y)[0].T
        out, b = np.zeros((rows.stop - rows.start, columns.stop - columns.start)), self.by_column
        offsets = a.rows.indptr[rows.start : rows.stop + 1]
        _sparse_products(
            (offsets, a.rows.indices, a.rows.data), (b.indptr, b.indices, b.data), columns.start, self.is_manhattan, out
        )
        return out

    def _centred(self, rows: np.ndarray, out: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        out, squares = np.empty(rows.shape, self.dtype) if out is None else out, np.empty(len(rows))
        _centre(rows, self.centre, self.scale, out, squares)
        return out, squares

    def key(self, lengths: np.ndarray) -> np.ndarray:
        totals = np.empty(len(lengths))
        ceilings(self.formula, np.ascontiguousarray(lengths), totals)
        with np.errstate(over="ignore"):
            return np.nextafter(
                (totals * (self.scale**2 * (1 if self.is_manhattan else 0.5) * (1 + 2 * self.error))).astype(
                    self.dtype
                ),
                self.dtype(np.inf),
            )


@kernel(reorder_sums=True)
def _centre(points: np.ndarray, centre: np.ndarray, scale: float, out: np.ndarray, squares: np.ndarray) -> None:
    """Fitted points come within 2³⁰. Clipping a far query keeps it finite, and moves it away from none of them."""
    for i in range(len(points)):
        square = 0.0
        for axis in range(len(centre)):
            x = min(max((points[i, axis] - centre[axis]) * scale, -(2.0**45)), 2.0**45)
            out[i, axis] = x
            square += x * x
        squares[i] = square


@kernel
def _sparse_products(a: Any, by_column: Any, first: int, is_manhattan: bool, out: np.ndarray) -> None:
    """For each stored value of a row, find where its column enters the tile, and run along it."""
    offsets, rows, values = by_column
    for i in range(len(out)):
        for place in range(a[0][i], a[0][i + 1]):
            x, low, stop = a[2][place], offsets[a[1][place]], offsets[a[1][place] + 1]
            high = stop
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if rows[middle] < first else (low, middle)
            while low < stop and rows[low] < first + out.shape[1]:
                y = values[low]
                out[i, rows[low] - first] += abs(x) + abs(y) - abs(x - y) if is_manhattan else x * y
                low += 1
