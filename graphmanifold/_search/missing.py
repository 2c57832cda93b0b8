"""The Euclidean distance between rows with missing values (Dixon, 1979), as scikit-learn defines it."""

import numpy as np

from graphmanifold._core.inputs.tables import LARGEST, Table
from graphmanifold._search.domains import dense_values, refuse_rows
from graphmanifold._search.metrics import Metric
from graphmanifold._search.norms import IDENTITY, PresentL2, dense_block, dense_pairs
from graphmanifold.errors import InputError

UNDEFINED = LARGEST
"""The length of two rows that have no column in common. They come last in every search, and may not be joined."""


class NanEuclidean(Metric):
    """The squared gaps are summed over the columns that both rows have, and scaled up to all columns."""

    names = ("nan_euclidean",)
    allows_missing = True

    def cost(self, coordinates: np.ndarray) -> int:
        return 4 + coordinates.shape[1] // 8

    def coordinates(self, table: Table) -> np.ndarray:
        values = np.ascontiguousarray(dense_values(table, "nan_euclidean"), np.float64)
        refuse_rows(table, np.asarray(np.isnan(values).all(axis=1)), "missing in every column", "nan_euclidean")
        return values

    def pairs(self, a: np.ndarray, u: np.ndarray, b: np.ndarray, v: np.ndarray) -> np.ndarray:
        sums = np.empty(len(u))
        dense_pairs(PresentL2(IDENTITY), a, u, b, v, sums)
        n_shared = np.count_nonzero(~(np.isnan(a[u]) | np.isnan(b[v])), axis=1)
        return _lengths(sums, n_shared, a.shape[1])

    def block(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sums = np.empty((len(a), len(b)))
        dense_block(PresentL2(IDENTITY), a, np.ascontiguousarray(b.T), sums)
        n_shared = (~np.isnan(a)).astype(np.float32) @ (~np.isnan(b)).astype(np.float32).T
        return _lengths(sums, n_shared, a.shape[1])


def refuse_undefined(lengths: np.ndarray) -> None:
    """Refuse arcs between rows that have no column in common."""
    if lengths.max(initial=0) == UNDEFINED:
        raise InputError(
            "The graph would join rows that have no column in common, so that their length is undefined. "
            "Drop the rows with the fewest values, or use a builder with smaller neighbourhoods."
        )


def _lengths(sums: np.ndarray, n_shared: np.ndarray, n_columns: int) -> np.ndarray:
    """In the place of the sums."""
    sums *= n_columns
    sums /= np.maximum(n_shared, 1)
    np.sqrt(sums, out=sums)
    sums[n_shared == 0] = UNDEFINED
    return sums
