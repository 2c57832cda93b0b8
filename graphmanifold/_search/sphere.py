"""Projections on the unit sphere, where the cosine, correlation and haversine metrics follow from the chord."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix, Table
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.domains import dense_values, refuse_rows
from graphmanifold._search.norms import IDENTITY, L2, SQUARE_ROOT, LInfinity, Norm, arrays_of, dense_pairs, sparse_pairs
from graphmanifold.errors import InputError

_HIGHEST_LATITUDE = np.pi / 2 + 1e-6
"""A pole, with room for its rounding to float32."""
_HIGHEST_LONGITUDE = 7.0
"""A little more than 2π, since longitudes may run from −π or from 0."""


def unit_rows(table: Table, fault: str = "all zeros", metric: str = "cosine") -> Matrix:
    """Rows of length 1. Dividing by the largest entry first keeps squares in range, and makes most multiples equal."""
    is_sparse = sparse.issparse(table.values)
    rows: Matrix = table.values.astype(np.float64) if is_sparse else np.array(table.values, np.float64, order="C")
    for norm in LInfinity(IDENTITY), L2(SQUARE_ROOT):
        sizes = _row_norms(norm, rows)
        refuse_rows(table, sizes == 0, fault, metric)
        if is_sparse:
            rows.data /= np.repeat(sizes, np.diff(rows.indptr))
        else:
            rows /= sizes[:, None]
    return rows


def _row_norms(norm: Norm, rows: Matrix) -> np.ndarray:
    """The length from each row to the origin, so that dense and sparse rows give the same bits."""
    n, width = rows.shape
    each = np.arange(n, dtype=np.int32)
    first = np.zeros(n, np.int32)
    out = np.empty(n)
    if sparse.issparse(rows):
        sparse_pairs(norm, arrays_of(rows), each, arrays_of(sparse.csr_array((1, width))), first, out)
    else:
        dense_pairs(norm, rows, each, np.zeros((1, width)), first, out)
    return out


def centered_unit_rows(table: Table) -> np.ndarray:
    """Rows of mean 0 and length 1."""
    rows = dense_values(table, "correlation").astype(np.float64, order="C")
    rows -= rows[:, :1].copy()  # so that a constant row becomes exactly zero
    rows -= rows.mean(axis=1, keepdims=True)
    return unit_rows(Table(rows, table.index), "constant", "correlation")


def points_on_globe(table: Table) -> np.ndarray:
    """The unit vectors at some latitudes and longitudes."""
    angles = dense_values(table, "haversine").astype(np.float64)
    if angles.shape[1] != 2:
        raise InputError(f"The haversine metric needs 2 columns, latitude and longitude, but X has {angles.shape[1]}.")
    _refuse_angles_out_of_range(table, angles)
    latitude, longitude = angles.T
    return np.c_[np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]


def _refuse_angles_out_of_range(table: Table, angles: np.ndarray) -> None:
    is_bad = np.abs(angles) > [_HIGHEST_LATITUDE, _HIGHEST_LONGITUDE]
    if not is_bad.any():
        return
    first, second = np.abs(angles).max(axis=0)
    if first <= _HIGHEST_LONGITUDE and second <= _HIGHEST_LATITUDE:
        guess = "If longitude comes first, swap the columns. If these are degrees, use np.radians(X)."
    elif first > 90 >= second:
        guess = "These look like degrees with longitude first: swap the columns, and use np.radians(X)."
    else:
        guess = "If these are degrees, use np.radians(X)."
    rule = "The haversine metric takes latitude (within ±π/2) and then longitude (within ±2π), in radians."
    table.refuse(lambda _: is_bad, "an angle out of range", f"{rule} {guess}")


def refuse_longitude_first(table: Table) -> None:
    """Refuse columns whose names say that they are swapped. Within 90° of Greenwich, their values cannot show it."""
    if table.columns is None or len(table.columns) != 2:
        return
    first, second = (set(re.findall(r"[a-z]+", str(name).lower())) for name in table.columns)
    if first & {"lon", "lng", "long", "longitude"} and second & {"lat", "latitude"}:
        raise InputError(
            "The haversine metric takes latitude and then longitude, in radians, "
            f"but the columns of X are {list(table.columns)}. Swap them."
        )


class UnitRows:
    """Rows that are projected when they are read, so that large points never become float64 as a whole.

    It has what the searches ask of an array, and indexing gives an array.
    """

    dtype = np.dtype(np.float64)

    def __init__(self, table: Table, project: Callable[[Table], np.ndarray]) -> None:
        self.values = table.values
        self.project = project
        self.shape = self.values.shape
        self.size = self.values.size

        def check(start: int, stop: int) -> None:
            labels = np.arange(start, stop) if table.index is None else table.index[start:stop]
            project(Table(self.values[start:stop], labels))

        run_chunks(check, len(self), 2**20 // self.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.project(Table(self.values[rows]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[:]

    def astype(self, dtype: Any, copy: bool) -> np.ndarray:
        """All rows, as float64."""
        return self[:]

    def min(self) -> float:
        """A bound from below on every coordinate."""
        return -1.0

    def max(self) -> float:
        """A bound from above on every coordinate."""
        return 1.0


def materialized(coordinates: Any, rows: np.ndarray) -> tuple[Any, np.ndarray]:
    """An array that holds some rows, and their places in it."""
    if not isinstance(coordinates, UnitRows):
        return coordinates, rows
    distinct, places = np.unique(rows, return_inverse=True)
    return coordinates[distinct], places.astype(np.int32)
