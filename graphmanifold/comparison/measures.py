"""Measures of an embedding. Those that would be quadratic take a sample of rows, and are exact on all rows."""

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.jit import kernel
from graphmanifold._search import Points, make_metric

VOTERS = 5


def euclidean(coordinates: np.ndarray) -> Points:
    return Points.from_table(Table(coordinates), make_metric("euclidean", {}))


def trustworthiness(original: Points, embedded: Points, rows: np.ndarray, k: int) -> float:
    """Venna and Kaski's: 1, less a penalty for each embedded neighbour by how far its original rank lies beyond k.

    With the two swapped it is their continuity. Each of `rows` is ranked against all points, so a sample gives an
    unbiased estimate. k is kept below n / 2, where the scale is defined.
    """
    n = len(original)
    if (k := min(k, (n - 1) // 2)) < 1:
        return np.nan
    neighbors, step = embedded.nearest_other(rows, k).rows, max(2**20 // n, 1)
    penalty = 0
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        penalty += _excess_rank(original.lengths(some[:, None], np.arange(n)), some, neighbors[start : start + step])
    return 1 - 2 * penalty / (len(rows) * k * (2 * n - 3 * k - 1))


@kernel
def _excess_rank(lengths: np.ndarray, rows: np.ndarray, neighbors: np.ndarray) -> int:
    """Ranks count from 1, by (length, row). The point itself is put first, which supplies that 1."""
    total = 0
    for i, row in enumerate(lengths):
        row[rows[i]] = -1
        for j in neighbors[i]:
            rank, length = 0, row[j]
            for other in range(len(row)):
                rank += (row[other] < length) | ((row[other] == length) & (other < j))
            total += max(rank - neighbors.shape[1], 0)
    return total


def residual_variance(geodesics: np.ndarray, embedded: Points, sources: np.ndarray, targets: np.ndarray) -> float:
    """Tenenbaum's 1 − r² between geodesics and embedded distances, over the pairs that a path joins."""
    is_pair = np.isfinite(geodesics) & (sources[:, None] != targets)
    along, across = geodesics[is_pair], embedded.lengths(sources[:, None], targets)[is_pair]
    if not len(along) or not np.ptp(along):
        return np.nan
    return max(1 - float(np.corrcoef(along, across)[0, 1]) ** 2, 0.0) if np.ptp(across) else 1.0


def accuracy(embedded: Points, classes: np.ndarray) -> float:
    """The share of points whose class wins the vote of their five nearest others. A tie goes to the lowest class."""
    votes = np.sort(classes[embedded.nearest(VOTERS).rows], axis=1)
    support = np.sum(votes[:, :, None] == votes[:, None], axis=2)
    return float(np.mean(votes[np.arange(len(votes)), support.argmax(axis=1)] == classes))


def is_collapsed(coordinates: np.ndarray) -> bool:
    """Whether the points sit in a few specks, which ranks cannot see.

    On each axis, the shortest nine tenths of the gaps between successive points are summed. For evenly spread points
    that is two thirds of the range. In a collapse it is at most a twentieth of the widest range, on every axis.
    """
    gaps = np.sort(np.diff(np.sort(coordinates, axis=0), axis=0), axis=0)
    filled = gaps[: int(np.ceil(0.9 * len(gaps)))].sum(axis=0)
    return bool(filled.max() <= 0.05 * gaps.sum(axis=0).max())
