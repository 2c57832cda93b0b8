"""Find the rows that are copies of earlier ones, in linear time."""

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix


def first_equal_rows(rows: Matrix) -> np.ndarray:
    """For each row, the first one equal to it. A hash proposes, and a comparison decides."""
    first, pending, seed = np.arange(rows.shape[0], dtype=np.int32), np.arange(rows.shape[0]), 0
    while len(pending):
        codes, _ = pd.factorize(_hashes(rows[pending] if seed else rows, seed))
        leaders = pending[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))][codes]
        pending, leaders = pending[leaders != pending], leaders[leaders != pending]
        differs = (rows[pending] != rows[leaders]).sum(axis=1) > 0
        first[pending[~differs]] = leaders[~differs]
        pending, seed = pending[differs], seed + 1
    return first


def _hashes(rows: Matrix, seed: int) -> np.ndarray:
    """A random linear form of the values' bits, in integers, where rounding cannot part two equal rows."""

    def bits(values: np.ndarray) -> np.ndarray:
        words = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding zero turns −0.0 into 0.0
        return words ^ (words >> np.uint64(32))

    if sparse.issparse(rows):
        sums = np.cumsum(bits(rows.data) * (pd.util.hash_array(rows.indices + np.int64(seed)) | np.uint64(1)))
        return np.diff(np.concatenate([np.zeros(1, np.uint64), sums])[rows.indptr])
    factors = pd.util.hash_array(np.arange(rows.shape[1]) + seed) | np.uint64(1)
    step = 2**16 // rows.shape[1] + 1
    return np.concatenate([bits(rows[start : start + step]) @ factors for start in range(0, len(rows), step)])
