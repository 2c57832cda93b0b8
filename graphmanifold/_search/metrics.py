"""The metrics. Each turns users' rows into *coordinates*, and measures between coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from graphmanifold._core.inputs.parameters import check_choice, check_number
from graphmanifold._core.inputs.tables import LARGEST, Matrix, Table
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import formulas
from graphmanifold._search.formulas import (
    ARC,
    HALF,
    PLAIN,
    POWER,
    ROOT,
    Absolutes,
    Formula,
    Largest,
    Powers,
    Squares,
    WholePowers,
)
from graphmanifold._search.lazy import UnitRows, gathered
from graphmanifold.errors import InputError

Coordinates: TypeAlias = Any
"""Rows in the form that a metric measures. They have a `shape`, and can be indexed by a slice or an array of rows."""

_MOST_COPIED = 2**25


class Metric(ABC):
    """A way to measure lengths."""

    is_euclidean = False
    is_squared = False
    """Whether a length is, up to a factor, a squared Euclidean distance between coordinates."""

    def cost(self, coordinates: Coordinates) -> int:
        """Roughly the nanoseconds that one length takes, which sizes the chunks of work."""
        return 4 + coordinates.size // max(coordinates.shape[0], 1)

    def admit(self, table: Table) -> Table:
        """Check the table from which a graph is first built, and return what is to be stored."""
        return table

    @abstractmethod
    def coordinates(self, table: Table) -> Coordinates:
        """Prepare rows for measuring, or refuse those that this metric cannot measure."""

    @abstractmethod
    def pairs(self, a: Coordinates, u: np.ndarray, b: Coordinates, v: np.ndarray) -> np.ndarray:
        """The length from each `a[u[i]]` to `b[v[i]]`."""

    def block(self, a: Coordinates, b: Coordinates) -> np.ndarray:
        """The lengths from every row of `a` to every row of `b`."""
        u, v = np.indices((a.shape[0], b.shape[0]), np.int32)
        return self.pairs(a, u.ravel(), b, v.ravel()).reshape(u.shape)


@dataclass
class Minkowski(Metric):
    """A compiled formula, on the rows themselves or on their images on a sphere."""

    formula: Formula
    project: Callable[[Table], Matrix] | None = None

    def __post_init__(self) -> None:
        self.is_euclidean = self.formula.form == ROOT
        self.is_squared = isinstance(self.formula, Squares) and self.formula.form in (PLAIN, HALF)

    def admit(self, table: Table) -> Table:
        largest, power = table.magnitude(), max(self.formula.p / 4, 1)
        low, high = LARGEST ** (-1 / power), LARGEST ** (1 / power)
        if self.project is None and largest and not low <= largest <= high:
            raise InputError(
                f"The largest value of X is {largest:g}. Under this metric it must be from {low:g} to {high:g}, "
                "or lengths would vanish or overflow. Rescale the data first."
            )
        return table

    def coordinates(self, table: Table) -> Matrix:
        if (power := self.formula.p / 4) > 1 and table.magnitude() > (high := LARGEST ** (1 / power)):
            table.refuse(lambda x: np.abs(x * 1.0) > high, f"a value beyond ±{high:g}", "Rescale it, or lower p.")
        if self.project is not None and _is_large_and_narrow(table.values):
            return UnitRows(table, self.project)
        values = table.values if self.project is None else self.project(table)
        if sparse.issparse(values):
            return values.astype(np.float64, copy=False)
        return np.ascontiguousarray(values, np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)

    def pairs(self, a: Matrix, u: np.ndarray, b: Matrix, v: np.ndarray) -> np.ndarray:
        out = np.empty(len(u))
        if sparse.issparse(a):
            formulas.sparse_pairs(self.formula, (a.indptr, a.indices, a.data), u, (b.indptr, b.indices, b.data), v, out)
        else:
            formulas.dense_pairs(self.formula, *gathered(a, u), *gathered(b, v), out)
        return out

    def block(self, a: Matrix, b: Matrix) -> np.ndarray:
        if sparse.issparse(a):
            return super().block(a, b)
        out = np.empty((len(a), len(b)))
        formulas.dense_block(self.formula, a, np.ascontiguousarray(b.T), out)
        return out


def _is_large_and_narrow(values: Matrix) -> bool:
    """Whether a float64 copy would be a burden: the points are many and wide, and small in dtype or on disk."""
    if sparse.issparse(values) or values.size <= _MOST_COPIED or values.shape[1] <= 64:
        return False
    return values.itemsize < 8 or not values.flags.writeable


def _refuse_rows(table: Table, is_bad: np.ndarray, fault: str, metric: str) -> None:
    if is_bad.any():
        rows = table.name_rows(np.flatnonzero(is_bad))
        raise InputError(f"The {metric} metric is undefined for {rows} of X ({fault}). Drop such rows first.")


def _directions(table: Table, fault: str = "all zeros", metric: str = "cosine") -> Matrix:
    """Unit rows. Dividing by the largest entry first keeps the squares in range, and makes most multiples equal."""
    n, is_sparse = table.values.shape[0], sparse.issparse(table.values)
    rows: Matrix = table.values.astype(np.float64) if is_sparse else np.array(table.values, np.float64, order="C")
    origin = sparse.csr_array((1, rows.shape[1])) if is_sparse else np.zeros((1, rows.shape[1]))
    for formula in Largest(PLAIN), Squares(ROOT):
        norms = Minkowski(formula).pairs(rows, np.arange(n, dtype=np.int32), origin, np.zeros(n, np.int32))
        _refuse_rows(table, norms == 0, fault, metric)
        if is_sparse:
            rows.data /= np.repeat(norms, np.diff(rows.indptr))
        else:
            rows /= norms[:, None]
    return rows


def _deviations(table: Table) -> np.ndarray:
    rows = _dense(table, "correlation").astype(np.float64, order="C")
    rows -= rows[:, :1].copy()  # so that a constant row becomes exactly zero
    rows -= rows.mean(axis=1, keepdims=True)
    return _directions(Table(rows, table.index), "constant", "correlation")


def _on_globe(table: Table) -> np.ndarray:
    angles = _dense(table, "haversine").astype(np.float64)
    if angles.shape[1] != 2:
        raise InputError(f"The haversine metric needs 2 columns, latitude and longitude, but X has {angles.shape[1]}.")
    table.refuse(lambda x: np.abs(x) > [np.pi / 2 + 1e-6, 7], "an angle out of range", "Give angles in radians.")
    latitude, longitude = angles.T
    return np.c_[np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]


def _dense(table: Table, metric: str) -> np.ndarray:
    if sparse.issparse(table.values):
        raise InputError(
            f"metric={metric!r} does not take a sparse matrix. Euclidean, sqeuclidean, cosine, Manhattan, "
            "Chebyshev, Minkowski and a callable do."
        )
    return table.values


@dataclass
class Function(Metric):
    """One of scipy's metrics by name, or the user's function of two rows."""

    function: Any
    params: Mapping[str, Any]

    def cost(self, coordinates: Coordinates) -> int:
        return super().cost(coordinates) + (5000 if callable(self.function) else 10)

    def admit(self, table: Table) -> Table:
        sample = self.coordinates(table)[:4]
        lengths = self._measure(sample, sample, in_order=False)
        if not np.allclose(lengths, lengths.T, rtol=1e-6, atol=0):
            raise InputError("metric must be symmetric, but it gave two lengths for one pair of rows.")
        if lengths.diagonal().max() > 1e-3 * max(lengths.max(), 1):
            raise InputError("metric must be a distance, not a similarity: it put a row at a length from itself.")
        return table

    def coordinates(self, table: Table) -> Matrix:
        values: Matrix = table.values if callable(self.function) else _dense(table, self.function)
        if self.function in ("braycurtis", "dice", "jensenshannon"):  # each divides by the sum of a row
            _refuse_rows(table, ~values.any(axis=1), "all zeros", self.function)
        if self.function == "jensenshannon":
            table.refuse(lambda x: x < 0, "a negative value", "The jensenshannon metric compares distributions.")
        if self.function == "dice":
            table.refuse(lambda x: (x != 0) & (x != 1), "a value other than 0 or 1", "The dice metric compares sets.")
        return values.astype(np.float64, copy=False) if sparse.issparse(values) else values

    def pairs(self, a: Matrix, u: np.ndarray, b: Matrix, v: np.ndarray) -> np.ndarray:
        runs = np.split(np.arange(len(u)), np.flatnonzero(np.diff(u)) + 1)
        return np.concatenate([self.block(a[u[run[:1]]], b[v[run]]).ravel() for run in runs])

    def block(self, a: Matrix, b: Matrix) -> np.ndarray:
        return self._measure(a, b, in_order=True)

    def _call(self, a: Matrix, b: Matrix, in_order: bool) -> list[Any]:
        """The function gets copies, since it may write to its rows."""
        ours, theirs = ([m[[i]] if sparse.issparse(m) else m[i] for i in range(m.shape[0])] for m in (a, b))
        ours, theirs = ([(_as_bytes(row) if in_order else b"", row.copy) for row in rows] for rows in (ours, theirs))
        function = partial(self.function, **self.params) if self.params else self.function
        return [function(y(), x()) if later < key else function(x(), y()) for key, x in ours for later, y in theirs]

    def _measure(self, a: Matrix, b: Matrix, in_order: bool) -> np.ndarray:
        """Rounding may depend on which row comes first. With `in_order`, a pair has one length from either end."""
        a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
        if callable(self.function):
            lengths = np.array(self._call(a, b, in_order), np.float64)
            if lengths.size != a.shape[0] * b.shape[0]:
                raise InputError("metric must return one number for a pair of rows, but it returned an array.")
            lengths = lengths.reshape(a.shape[0], b.shape[0])
        else:
            lengths = cdist(a, b, self.function, **self.params)
        if self.function == "jensenshannon":
            lengths = np.fmax(lengths, cdist(b, a, self.function).T)
            lengths[np.isnan(lengths)] = 0  # the root of a sum that rounding took below zero, for proportional rows
        lengths[(lengths <= 0) & (lengths > -1e-12)] = 0  # rounding, as in 1 − cos 0
        if len(bad := lengths[~((lengths >= 0) & (lengths <= LARGEST))]):
            raise InputError(f"metric gave the length {bad[0]} for a pair of rows. It must be finite and not negative.")
        return lengths


class Quadratic(Function):
    """Mahalanobis's metric, or the standardised Euclidean one. Both depend on the difference of two rows alone."""

    def admit(self, table: Table) -> Table:
        ((name, value),), width = self.params.items(), table.values.shape[1]
        if np.shape(value) != (shape := (width, width) if name == "VI" else (width,)):
            raise InputError(f"metric_params[{name!r}] must have the shape {shape}, since X has {width} columns.")
        return super().admit(table)

    def pairs(self, a: Matrix, u: np.ndarray, b: Matrix, v: np.ndarray) -> np.ndarray:
        return self.block(np.subtract(a[u], b[v], dtype=np.float64), np.zeros((1, a.shape[1]))).ravel()

    @cached_property
    def _form(self) -> np.ndarray:
        (value,) = (np.asarray(value, np.float64) for value in self.params.values())
        return (value + value.T) / 2 if value.ndim == 2 else np.diag(1 / value)

    @cached_property
    def factor(self) -> np.ndarray:
        """Times this matrix, rows have their lengths as Euclidean distances."""
        return np.linalg.cholesky(self._form)

    @cached_property
    def error(self) -> float:
        """A bound on the relative rounding of `factor` and of a length. Infinite if the form is singular."""
        with np.errstate(all="ignore"):
            scales = np.sqrt(self._form.diagonal())
            unit = self._form / scales / scales[:, None]
        least, d = np.linalg.eigvalsh(unit)[0] if np.isfinite(unit).all() else 0, len(unit)
        return (d + 16) * d * float(np.finfo(float).eps) / least if least > 0 else np.inf


def _as_bytes(row: Matrix) -> bytes:
    return row.indices.astype(np.int64).tobytes() + row.data.tobytes() if sparse.issparse(row) else row.tobytes()


@dataclass
class Distances:
    """Some rows of a matrix of distances. A fitted point's row is also its column."""

    matrix: np.ndarray
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.matrix.shape[1]

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.matrix, self.rows[rows])


class Precomputed(Metric):
    """Lengths are looked up."""

    def cost(self, coordinates: Coordinates) -> int:
        return 5

    def admit(self, table: Table) -> Table:
        """Rounding often leaves such a matrix a little asymmetric; the larger of two entries is kept."""
        if table.remote is not None:
            raise InputError("Precomputed distances cannot come in a Dask array. Give the points, or compute it.")
        matrix = self.coordinates(table).matrix
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"Precomputed distances must be a square matrix, but X has the shape {matrix.shape}.")
        index, columns = table.index, table.columns
        if index is not None and columns is not None and set(index) == set(columns) and not index.equals(columns):
            raise InputError("The columns of the precomputed distances are in another order than the rows.")
        slack = 1e-3 * table.magnitude()
        if len(rows := np.flatnonzero(matrix.diagonal() > slack)):
            raise InputError(f"X is not a matrix of distances: its diagonal is not zero at {table.name_rows(rows)}.")
        matrix = matrix if matrix.flags.writeable else matrix.copy()

        def mirror(start: int, stop: int) -> None:
            for column in range(start, len(matrix), 256):
                upper, lower = matrix[start:stop, column : column + 256], matrix[column : column + 256, start:stop].T
                if not np.array_equal(upper, turned := lower.copy()):
                    if (gaps := np.abs(np.subtract(upper, turned, dtype=float))).max() > slack:
                        rows = table.name_rows(np.argwhere(gaps > slack)[0] + [start, column])
                        raise InputError(f"Precomputed distances must be symmetric, but {rows} disagree.")
                    upper[:] = lower[:] = np.maximum(upper, turned)

        run_chunks(mirror, len(matrix), 256)
        np.fill_diagonal(matrix, 0)
        return Table(matrix, table.index)

    def coordinates(self, table: Table) -> Distances:
        if sparse.issparse(table.values):
            raise InputError(
                "Precomputed distances must be dense. For a sparse graph of lengths use NeighborhoodGraph.from_sparse."
            )
        if table.extremes[0] < 0:
            table.refuse(lambda x: x < 0, "a negative distance", "Negative values in data are not distances.")
        return Distances(table.values, np.arange(len(table.values)))

    def pairs(self, a: Distances, u: np.ndarray, b: Distances, v: np.ndarray) -> np.ndarray:
        return a.matrix[a.rows[u], b.rows[v]].astype(np.float64) + 0.0  # adding zero turns −0.0 into 0.0

    def block(self, a: Distances, b: Distances) -> np.ndarray:
        is_run = len(a.rows) and len(b.rows) and np.all(np.diff(a.rows) == 1) and np.all(np.diff(b.rows) == 1)
        places = np.s_[a.rows[0] : a.rows[-1] + 1, b.rows[0] : b.rows[-1] + 1] if is_run else np.ix_(a.rows, b.rows)
        return np.add(a.matrix[places], 0.0, dtype=np.float64, order="C")


_COMPILED = {
    "euclidean": Minkowski(Squares(ROOT)),
    "sqeuclidean": Minkowski(Squares(PLAIN)),
    "manhattan": Minkowski(Absolutes(PLAIN)),
    "chebyshev": Minkowski(Largest(PLAIN)),
    "cosine": Minkowski(Squares(HALF), _directions),
    "correlation": Minkowski(Squares(HALF), _deviations),
    "haversine": Minkowski(Squares(ARC), _on_globe),
}
_HIGHEST_POWER = 20  # a higher power of an ordinary gap underflows, and distinct points would pass for copies
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_FROM_SCIPY = "braycurtis", "canberra", "dice", "hamming", "jaccard", "jensenshannon", "mahalanobis", "seuclidean"
_PARAMETERS = {"minkowski": {"p"}, "mahalanobis": {"VI"}, "seuclidean": {"V"}}


def make_metric(metric: Any, params: Mapping[str, Any]) -> Metric:
    """The metric that a user names."""
    if callable(metric):
        return Function(metric, params)
    name = check_choice("metric", metric, [*_COMPILED, "minkowski", *_ALIASES, *_FROM_SCIPY, "precomputed"])
    if name == "minkowski":
        params = {"p": 2, **params}
    if set(params) != (needed := _PARAMETERS.get(name, set())):
        raise InputError(f"metric_params for {name!r} must have the keys {sorted(needed)}, not {list(params)}.")
    if name == "minkowski":
        is_infinite = isinstance(params["p"], float) and params["p"] == np.inf
        p = np.inf if is_infinite else check_number("metric_params['p'], unless inf,", params["p"], 1, _HIGHEST_POWER)
        plain = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
        return _COMPILED[plain[p]] if p in plain else Minkowski((Powers if p % 1 else WholePowers)(POWER, p))
    if name == "precomputed":
        return Precomputed()
    if name in ("mahalanobis", "seuclidean"):
        return Quadratic(name, params)
    return Function(name, params) if name in _FROM_SCIPY else _COMPILED[_ALIASES.get(name, name)]
