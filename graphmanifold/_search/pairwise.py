"""The metrics that scipy's `cdist` computes, and the user's own function of two rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from graphmanifold._core.inputs.tables import LARGEST, Matrix, Table, listing
from graphmanifold._runtime.fork import cached_property
from graphmanifold._search.domains import dense_values, is_truly_negative, refuse_rows
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold.errors import InputError

_ROWS_TRIED = 4
"""The rows on which a function must show that it is symmetric, and no similarity."""
_ASYMMETRY_TOLERANCE = 1e-6
_SELF_LENGTH_TOLERANCE = 1e-3
"""Loose, because a root magnifies rounding: the root of float32's epsilon is 3e-4."""


@dataclass
class Pairwise(Metric):
    """One of scipy's metrics by name, or the user's function of two rows."""

    function: Any
    params: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.names = ("callable",) if callable(self.function) else (self.function,)

    def cost(self, coordinates: Coordinates) -> int:
        call_cost = 5000 if callable(self.function) else 10
        return super().cost(coordinates) + call_cost

    def admit(self, table: Table) -> Table:
        sample = self.coordinates(table)[:_ROWS_TRIED]
        lengths = self._measure(sample, sample, in_fixed_order=False)
        if not np.allclose(lengths, lengths.T, rtol=0, atol=_ASYMMETRY_TOLERANCE * lengths.max()):
            raise InputError("metric must be symmetric, but it gave two lengths for one pair of rows.")
        if lengths.diagonal().max() > _SELF_LENGTH_TOLERANCE * max(lengths.max(), 1):
            raise InputError("metric must be a distance, not a similarity: it put a row at a length from itself.")
        return table

    def coordinates(self, table: Table) -> Matrix:
        values: Matrix = table.values if callable(self.function) else dense_values(table, self.function)
        if self.function in ("braycurtis", "dice", "jensenshannon"):  # each divides by the sum of a row
            refuse_rows(table, ~values.any(axis=1), "all zeros", self.function)
        if self.function == "jensenshannon":
            table.refuse(lambda x: x < 0, "a negative value", "The jensenshannon metric compares distributions.")
        if self.function == "dice":
            table.refuse(lambda x: (x != 0) & (x != 1), "a value other than 0 or 1", "The dice metric compares sets.")
        return values.astype(np.float64, copy=False) if sparse.issparse(values) else values

    def pairs(self, a: Matrix, u: np.ndarray, b: Matrix, v: np.ndarray) -> np.ndarray:
        """One block for each run of pairs that start at the same row."""
        runs = np.split(np.arange(len(u)), np.flatnonzero(np.diff(u)) + 1)
        return np.concatenate([self.block(a[u[run[:1]]], b[v[run]]).ravel() for run in runs])

    def block(self, a: Matrix, b: Matrix) -> np.ndarray:
        return self._measure(a, b, in_fixed_order=True)

    def _measure(self, a: Matrix, b: Matrix, in_fixed_order: bool) -> np.ndarray:
        """Rounding may depend on which row comes first. In a fixed order, a pair has one length from either end."""
        a = a.astype(np.float64, copy=False)
        b = b.astype(np.float64, copy=False)
        if callable(self.function):
            lengths = self._call(a, b, in_fixed_order)
        else:
            lengths = cdist(a, b, self.function, **self.params)
        if self.function == "jensenshannon":
            lengths = np.fmax(lengths, cdist(b, a, self.function).T)
            lengths[np.isnan(lengths)] = 0  # the root of a sum that rounding took below zero, for proportional rows
        is_bad = ~(lengths <= LARGEST)
        if (lengths < 0).any():
            is_bad |= is_truly_negative(lengths, _tolerance(a, b))
        if is_bad.any():
            raise InputError(
                f"metric gave the length {lengths[is_bad][0]} for a pair of rows. It must be finite and not negative."
                + _DOMAINS.get(self.names[0], "")
            )
        lengths[lengths <= 0] = 0  # also −0.0
        return lengths

    def _call(self, a: Matrix, b: Matrix, in_fixed_order: bool) -> np.ndarray:
        """Call the user's function on every pair. It gets copies, since it may write to its rows."""
        function = partial(self.function, **self.params) if self.params else self.function
        ours = _keyed_rows(a, in_fixed_order)
        theirs = _keyed_rows(b, in_fixed_order)
        results = [
            function(x.copy(), y.copy()) if x_key <= y_key else function(y.copy(), x.copy())
            for x_key, x in ours
            for y_key, y in theirs
        ]
        lengths = np.array(results, np.float64)
        if lengths.size != len(results):
            raise InputError("metric must return one number for a pair of rows, but it returned an array.")
        return lengths.reshape(len(ours), len(theirs))


_DOMAINS = {
    "braycurtis": " The braycurtis metric is undefined for opposite rows; it is meant for counts and amounts.",
    "mahalanobis": " metric_params['VI'] must be positive semi-definite, as the inverse of a covariance matrix is.",
}


def _keyed_rows(matrix: Matrix, in_fixed_order: bool) -> list[tuple[bytes, Matrix]]:
    """Each row, after a key that says which of two rows is to be the first argument."""
    rows = [matrix[[i]] for i in range(matrix.shape[0])] if sparse.issparse(matrix) else list(matrix)
    return [(_as_bytes(row) if in_fixed_order else b"", row) for row in rows]


def _as_bytes(row: Matrix) -> bytes:
    if sparse.issparse(row):
        return row.indices.astype(np.int64).tobytes() + row.data.tobytes()
    return row.tobytes()


def _tolerance(a: Matrix, b: Matrix) -> float:
    """How far below zero rounding may put a function of these rows."""
    largest_square = max(float((rows * rows).sum(axis=1).max()) for rows in (a, b))
    of_unit_rows = 1e-5 * min(largest_square, 1)  # as in 1 − x·y, for rows that were normalised in float32
    of_squares = 1e-12 * max(largest_square, 1)  # as in x·x + y·y − 2 x·y
    return max(of_unit_rows, of_squares)


class Mahalanobis(Pairwise):
    """Mahalanobis's metric, or the standardised Euclidean one. Both are a quadratic form of a difference."""

    def admit(self, table: Table) -> Table:
        ((name, value),) = self.params.items()
        width = table.values.shape[1]
        shape = (width, width) if name == "VI" else (width,)
        if np.shape(value) != shape:
            raise InputError(f"metric_params[{name!r}] must have the shape {shape}, since X has {width} columns.")
        value = np.asarray(value, np.float64)
        if name == "VI" and not np.isfinite(value).all():
            raise InputError("metric_params['VI'] must be finite, as the inverse of a covariance matrix is.")
        if name == "V" and not (value > 0).all():
            places = np.flatnonzero(~(value > 0))
            columns = listing("column", places if table.columns is None else table.columns[places])
            raise InputError(
                f"metric_params['V'] must hold variances above 0, but it does not for {columns}. "
                "Drop the columns that are constant."
            )
        return super().admit(table)

    def pairs(self, a: Matrix, u: np.ndarray, b: Matrix, v: np.ndarray) -> np.ndarray:
        differences = np.subtract(a[u], b[v], dtype=np.float64)
        origin = np.zeros((1, a.shape[1]))
        return self.block(differences, origin).ravel()

    @cached_property
    def _form(self) -> np.ndarray:
        """The symmetric matrix of the quadratic form."""
        if "V" in self.params:
            return np.diag(1 / np.asarray(self.params["V"], np.float64))
        inverse = np.asarray(self.params["VI"], np.float64)
        return (inverse + inverse.T) / 2

    @cached_property
    def whitening(self) -> np.ndarray:
        """Times this matrix, rows have their lengths as Euclidean distances."""
        return np.linalg.cholesky(self._form)

    @cached_property
    def error(self) -> float:
        """A bound on the relative rounding of `whitening` and of a length. Infinite if the form is singular."""
        with np.errstate(all="ignore"):
            scales = np.sqrt(self._form.diagonal())
            unit_form = self._form / scales / scales[:, None]
        if not np.isfinite(unit_form).all():
            return np.inf
        least_eigenvalue = np.linalg.eigvalsh(unit_form)[0]
        if least_eigenvalue <= 0:
            return np.inf
        d = len(unit_form)
        return (d + 16) * d * float(np.finfo(float).eps) / least_eigenvalue
