"""Jaccard's distance between the sets of columns in which two rows are not zero."""

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.tables import Table
from graphmanifold._search.metrics import Metric
from graphmanifold._search.norms import IDENTITY, L1, arrays_of, sparse_pairs


class Jaccard(Metric):
    """The share of the union that is not in the intersection. Two empty sets are at distance zero, as in scipy."""

    names = ("jaccard",)

    def coordinates(self, table: Table) -> sparse.csr_array:
        return sparse.csr_array(table.values != 0, dtype=np.float64)

    def pairs(self, a: sparse.csr_array, u: np.ndarray, b: sparse.csr_array, v: np.ndarray) -> np.ndarray:
        n_different = np.empty(len(u))
        sparse_pairs(L1(IDENTITY), arrays_of(a), u, arrays_of(b), v, n_different)
        sizes = a.indptr[u + 1] - a.indptr[u] + b.indptr[v + 1] - b.indptr[v]
        return n_different / np.maximum((sizes + n_different) / 2, 1)
