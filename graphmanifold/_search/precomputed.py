"""Distances that the user gives as a dense matrix."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.distances import align_square
from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.domains import is_truly_negative
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold.errors import InputError

_ASYMMETRY_TOLERANCE = 1e-3
"""How far two mirrored entries may differ, and the diagonal lie above zero, as a share of the largest entry.

It is loose because a root magnifies rounding: the root of float32's epsilon is 3e-4.
"""
_NEGATIVE_TOLERANCES = {2: 4e-3, 4: 1e-5, 8: 1e-6}
"""How far below zero an entry may lie, as a share of a large one, by the bytes of a float.

That is 4 epsilons of float16 and about 100 of float32. Distances in float64 often come from points in float32.
"""
_TILE = 256
"""The side of the squares in which a matrix is compared with its transpose. Two of them fit in the cache."""


@dataclass
class Distances:
    """Some rows of a matrix of distances. A fitted point's row is also its column."""

    matrix: np.ndarray
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """The number of these rows, and of all columns."""
        return len(self.rows), self.matrix.shape[1]

    @property
    def columns(self) -> np.ndarray:
        """The columns that hold the distances to these points."""
        if self.matrix.shape[0] != self.matrix.shape[1]:
            raise InputError("Precomputed distances from queries to points do not give the distances to the queries.")
        return self.rows

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.matrix, self.rows[rows])


class Precomputed(Metric):
    """Lengths are looked up. Adding zero to them turns −0.0 into 0.0."""

    names = ("precomputed",)

    def cost(self, coordinates: Coordinates) -> int:
        return 5

    def admit(self, table: Table) -> Table:
        if table.remote is not None:
            raise InputError("Precomputed distances cannot come in a Dask array. Give the points, or compute it.")
        table = align_square(table)
        matrix = self.coordinates(table).matrix
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"Precomputed distances must be a square matrix, but X has the shape {matrix.shape}.")
        tolerance = _ASYMMETRY_TOLERANCE * table.magnitude()
        rows = np.flatnonzero(matrix.diagonal() > tolerance)
        if len(rows):
            raise InputError(f"X is not a matrix of distances: its diagonal is not zero at {table.name_rows(rows)}.")
        if not matrix.flags.writeable:
            matrix = matrix.copy()
        _symmetrize(matrix, tolerance, table)
        np.fill_diagonal(matrix, 0)
        return Table(matrix, table.index)

    def coordinates(self, table: Table) -> Distances:
        matrix = table.values
        if sparse.issparse(matrix):
            raise InputError(
                "Precomputed distances must be dense. For a sparse graph of lengths use NeighborhoodGraph.from_sparse."
            )
        least, _ = table.extremes
        if least < 0:
            tolerance = _negative_tolerance(matrix)
            cure = "Negative values in data are not distances, and this one is too large to be rounding."
            table.refuse(lambda x: is_truly_negative(x, tolerance), "a negative distance", cure)
            matrix = np.maximum(matrix, 0)
        return Distances(matrix, np.arange(len(matrix)))

    def pairs(self, a: Distances, u: np.ndarray, b: Distances, v: np.ndarray) -> np.ndarray:
        return a.matrix[a.rows[u], b.columns[v]].astype(np.float64) + 0.0

    def block(self, a: Distances, b: Distances) -> np.ndarray:
        rows, columns = a.rows, b.columns
        if _is_consecutive(rows) and _is_consecutive(columns):
            entries = a.matrix[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        else:
            entries = a.matrix[np.ix_(rows, columns)]
        return np.add(entries, 0.0, dtype=np.float64, order="C")


def _is_consecutive(rows: np.ndarray) -> bool:
    return len(rows) > 0 and bool(np.all(np.diff(rows) == 1))


def _negative_tolerance(matrix: np.ndarray) -> float:
    """How far below zero rounding may have put an entry. It follows a quantile of a sample, which ignores outliers."""
    if matrix.dtype.kind != "f":
        return 0.0
    n_rows, n_columns = matrix.shape
    sample = matrix[:: n_rows // 64 + 1, :: n_columns // 64 + 1].astype(np.float64)
    large_entry = float(np.quantile(sample, 0.9, method="higher"))
    return _NEGATIVE_TOLERANCES[min(matrix.itemsize, 8)] * max(large_entry, 0)


def _symmetrize(matrix: np.ndarray, tolerance: float, table: Table) -> None:
    """Rounding often leaves such a matrix a little asymmetric. Keep the larger of two mirrored entries, in place."""

    def work(start: int, stop: int) -> None:
        for column in range(start, len(matrix), _TILE):
            upper = matrix[start:stop, column : column + _TILE]
            lower = matrix[column : column + _TILE, start:stop].T
            mirrored = lower.copy()  # contiguous, so that it is read across the rows only once
            if np.array_equal(upper, mirrored):
                continue
            gaps = np.abs(np.subtract(upper, mirrored, dtype=float))
            if gaps.max() > tolerance:
                rows = table.name_rows(np.argwhere(gaps > tolerance)[0] + [start, column])
                raise InputError(f"Precomputed distances must be symmetric, but {rows} disagree.")
            upper[:] = lower[:] = np.maximum(upper, mirrored)

    run_chunks(work, len(matrix), _TILE)
