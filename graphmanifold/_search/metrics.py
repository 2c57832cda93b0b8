"""What a metric is, and the compiled metrics of the Minkowski family.

A metric turns users' rows into *coordinates*, and measures between coordinates.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import LARGEST, Matrix, Table
from graphmanifold._costs.search import WIDE_COLUMNS
from graphmanifold._search import norms
from graphmanifold._search.norms import HALF, IDENTITY, L2, SQUARE_ROOT, Norm
from graphmanifold._search.sphere import UnitRows, materialized, refuse_longitude_first
from graphmanifold.errors import InputError

Coordinates: TypeAlias = Any
"""Rows in the form that a metric measures. They have a `shape`, and can be indexed by a slice or an array of rows."""

_MOST_COPIED = 2**25
"""The most values of which a projected float64 copy is always made: 256 MiB."""
_MOST_COLUMNS_COPIED = 64
"""Points with at most this many columns may go into a kd-tree, which needs them as a whole."""


class Metric(ABC):
    """A way to measure lengths."""

    names: tuple[str, ...]
    """The main name, and then every other name by which a user can reach this metric."""
    is_euclidean = False
    """Whether a length is the Euclidean distance between coordinates."""
    allows_missing = False
    """Whether rows may hold NaN."""
    is_squared = False
    """Whether a length is, up to a factor, a squared Euclidean distance between coordinates."""

    def cost(self, coordinates: Coordinates) -> int:
        """Roughly the nanoseconds that one length takes, which sizes the chunks of work."""
        values_per_row = coordinates.size // max(coordinates.shape[0], 1)
        return 4 + values_per_row

    def admit(self, table: Table) -> Table:
        """Check the table from which a graph is first built, and return what is to be stored."""
        return table

    @abstractmethod
    def coordinates(self, table: Table) -> Coordinates:
        """Prepare rows for measuring, or refuse those that this metric cannot measure."""

    @abstractmethod
    def pairs(self, a: Coordinates, u: np.ndarray, b: Coordinates, v: np.ndarray) -> np.ndarray:
        """The length from each `a[u[i]]` to `b[v[i]]`. The rows are not checked."""

    def block(self, a: Coordinates, b: Coordinates) -> np.ndarray:
        """The lengths from every row of `a` to every row of `b`."""
        u, v = np.indices((a.shape[0], b.shape[0]), np.int32)
        return self.pairs(a, u.ravel(), b, v.ravel()).reshape(u.shape)


@dataclass
class Minkowski(Metric):
    """A compiled norm of the difference of two rows, or of their projections on the unit sphere."""

    names: tuple[str, ...]
    norm: Norm
    project: Callable[[Table], Matrix] | None = None

    def __post_init__(self) -> None:
        self.is_euclidean = self.norm.form == SQUARE_ROOT
        self.is_squared = isinstance(self.norm, L2) and self.norm.form in (IDENTITY, HALF)

    @property
    def _highest_value(self) -> float:
        """Above this, a sum of powers could overflow. `LARGEST` is safe up to the fourth power."""
        return float(LARGEST ** (1 / max(self.norm.p / 4, 1)))

    def admit(self, table: Table) -> Table:
        largest = table.magnitude()
        high = self._highest_value
        low = 1 / high
        if self.project is None and largest and not low <= largest <= high:
            raise InputError(
                f"The largest value of X is {largest:g}. Under this metric it must be from {low:g} to {high:g}, "
                "or lengths would vanish or overflow. Rescale the data first."
            )
        return table

    def coordinates(self, table: Table) -> Matrix:
        high = self._highest_value
        if high < LARGEST and table.magnitude() > high:
            table.refuse(lambda x: np.abs(x * 1.0) > high, f"a value beyond ±{high:g}", "Rescale it, or lower p.")
        if self.project is not None and _is_too_large_to_copy(table.values):
            return UnitRows(table, self.project)
        values = table.values if self.project is None else self.project(table)
        if sparse.issparse(values):
            return values.astype(np.float64, copy=False)
        dtype = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
        return np.ascontiguousarray(values, dtype)

    def pairs(self, a: Matrix, u: np.ndarray, b: Matrix, v: np.ndarray) -> np.ndarray:
        out = np.empty(len(u))
        if sparse.issparse(a):
            norms.sparse_pairs(self.norm, norms.arrays_of(a), u, norms.arrays_of(b), v, out)
        else:
            is_wide = isinstance(self.norm, L2) and a.shape[1] >= WIDE_COLUMNS
            measure: Any = norms.wide_pairs if is_wide else norms.dense_pairs
            measure(self.norm, *materialized(a, u), *materialized(b, v), out)
        return out

    def block(self, a: Matrix, b: Matrix) -> np.ndarray:
        if sparse.issparse(a):
            return super().block(a, b)
        out = np.empty((len(a), len(b)))
        norms.dense_block(self.norm, a, np.ascontiguousarray(b.T), out)
        return out


class Haversine(Minkowski):
    """The great-circle distance between pairs of a latitude and a longitude."""

    def admit(self, table: Table) -> Table:
        refuse_longitude_first(table)
        return super().admit(table)


def _is_too_large_to_copy(values: Matrix) -> bool:
    """Whether a float64 copy would be a burden: the points are many and wide, and small in dtype or on disk."""
    if sparse.issparse(values) or values.size <= _MOST_COPIED or values.shape[1] <= _MOST_COLUMNS_COPIED:
        return False
    return values.itemsize < 8 or not values.flags.writeable
