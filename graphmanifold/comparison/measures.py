"""Measures of an embedding. Those that would be quadratic take a sample of rows, and are exact on all rows.

Trustworthiness and continuity are those of Venna and Kaski (2001), and residual variance is that of Tenenbaum, de Silva
and Langford (2000).
"""

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._core.order import precedes
from graphmanifold._linalg.localization import localized_axes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search import Points, make_metric

VOTERS = 5
"""The neighbours that vote on a point's class, as in scikit-learn's default classifier."""

_LENGTHS_PER_BLOCK = 2**20
"""Ranks are counted in blocks of rows that hold about this many lengths, which is 8 MB."""

# For evenly spread points, the shortest nine tenths of the gaps fill two thirds of the range. A twentieth is far below.
_SHORT_GAPS = 0.9
_COLLAPSED_FILL = 0.05


def euclidean(coordinates: np.ndarray) -> Points:
    """An embedding as points that can be searched."""
    return Points.from_table(Table(coordinates), make_metric("euclidean", {}))


def trustworthiness(original: Points, embedded: Points, rows: np.ndarray, k: int) -> float:
    """1, less a penalty for each embedded neighbour by how far its original rank lies beyond k.

    With the two swapped it is the continuity. Each of `rows` is ranked against all points, so a sample gives an
    unbiased estimate. k is kept below n / 2, where the scale is defined.
    """
    n = len(original)
    k = min(k, (n - 1) // 2)
    if k < 1:
        return np.nan
    neighbors = embedded.nearest_other(rows, k).rows
    block_size = max(_LENGTHS_PER_BLOCK // n, 1)
    penalty = 0
    for start in range(0, len(rows), block_size):
        block = slice(start, start + block_size)
        lengths = original.lengths(rows[block, None], np.arange(n))
        penalty += _sum_excess_ranks(lengths, rows[block], neighbors[block])
    worst_penalty = len(rows) * k * (2 * n - 3 * k - 1) / 2
    return 1 - penalty / worst_penalty


@kernel
def _sum_excess_ranks(lengths: np.ndarray, rows: np.ndarray, neighbors: np.ndarray) -> int:
    """Sum how far the rank of each of the k neighbours exceeds k. `lengths[i]` runs from `rows[i]` to all points.

    A rank is the number of points that come earlier. The point itself is put first, so ranks count from 1.
    """
    k = neighbors.shape[1]
    excess = 0
    for i, to_all in enumerate(lengths):
        to_all[rows[i]] = -1
        for neighbor in neighbors[i]:
            length = to_all[neighbor]
            rank = 0
            for other in range(len(to_all)):
                rank += precedes(to_all[other], other, length, neighbor)
            excess += max(rank - k, 0)
    return excess


def residual_variance(geodesics: np.ndarray, embedded: Points, sources: np.ndarray, targets: np.ndarray) -> float:
    """1 − r² between geodesics and embedded distances, over the pairs that a path joins."""
    is_pair = np.isfinite(geodesics) & (sources[:, None] != targets)
    in_graph = geodesics[is_pair]
    in_embedding = embedded.lengths(sources[:, None], targets)[is_pair]
    if len(in_graph) == 0 or np.ptp(in_graph) == 0:
        return np.nan  # there is no variance to explain
    if np.ptp(in_embedding) == 0:
        return 1.0
    correlation = float(np.corrcoef(in_graph, in_embedding)[0, 1])
    return max(1 - correlation**2, 0.0)


def accuracy(embedded: Points, classes: np.ndarray) -> float:
    """The share of points whose class wins the vote of their nearest others. A tie goes to the lowest class."""
    votes = np.sort(classes[embedded.nearest(VOTERS).rows], axis=1)
    equal_votes = np.sum(votes[:, :, None] == votes[:, None, :], axis=2)
    winners = votes[np.arange(len(votes)), equal_votes.argmax(axis=1)]
    return float(np.mean(winners == classes))


def is_collapsed(coordinates: np.ndarray) -> bool:
    """Whether a few points own an axis, or all sit in a few tiny clusters. Ranks can see neither.

    On each axis, the short gaps between successive points are summed. In a collapse, no axis's sum is more than a small
    share of the widest range.
    """
    if localized_axes(coordinates).any():
        return True
    gaps = np.diff(np.sort(coordinates, axis=0), axis=0)
    gaps.sort(axis=0)
    n_short = int(np.ceil(_SHORT_GAPS * len(gaps)))
    filled = gaps[:n_short].sum(axis=0)
    ranges = gaps.sum(axis=0)
    return bool(filled.max() <= _COLLAPSED_FILL * ranges.max())
