"""Find the rows that are copies of earlier ones, by hashing, in linear time."""

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix


def first_equal_rows(rows: Matrix) -> np.ndarray:
    """For each row, the first one equal to it.

    A hash proposes, and a comparison decides. Rows that only collided go into another round with another hash.
    """
    first = np.arange(rows.shape[0], dtype=np.int32)
    pending = np.arange(rows.shape[0])
    seed = 0
    while len(pending):
        hashes = _hashes(rows[pending] if seed else rows, seed)
        proposed = pending[_first_occurrences(hashes)]
        is_later = proposed != pending
        pending, proposed = pending[is_later], proposed[is_later]
        differs = (rows[pending] != rows[proposed]).sum(axis=1) > 0
        first[pending[~differs]] = proposed[~differs]
        pending = pending[differs]
        seed += 1
    return first


def _first_occurrences(values: np.ndarray) -> np.ndarray:
    """For each value, the place where it first occurs."""
    codes, _ = pd.factorize(values)  # numbered in the order of their first occurrence
    is_new = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    return np.flatnonzero(is_new)[codes]


def _hashes(rows: Matrix, seed: int) -> np.ndarray:
    """A random linear form of the values' bits, in integers, where rounding cannot part two equal rows."""
    if sparse.issparse(rows):
        terms = _bits(rows.data) * _factors(rows.indices, seed)
        running_sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
        return np.diff(running_sums[rows.indptr])
    factors = _factors(np.arange(rows.shape[1]), seed)
    step = 2**16 // rows.shape[1] + 1
    return np.concatenate([_bits(rows[start : start + step]) @ factors for start in range(0, len(rows), step)])


def _factors(columns: np.ndarray, seed: int) -> np.ndarray:
    """A random odd number for each column."""
    return pd.util.hash_array(columns + np.int64(seed)) | np.uint64(1)


def _bits(values: np.ndarray) -> np.ndarray:
    """The bits of each value, with the high half folded into the low one, which is zero for round numbers."""
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding zero turns −0.0 into 0.0
    return bits ^ (bits >> np.uint64(32))
