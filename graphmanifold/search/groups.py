"""All lengths inside small groups of points."""

import numpy as np

from graphmanifold.runtime.jit import kernel
from graphmanifold.search.formulas import Formula, finish, totals_to
from graphmanifold.search.metrics import Minkowski
from graphmanifold.search.points import Points


def lengths_among(points: Points, members: np.ndarray) -> np.ndarray:
    """(groups, m, m): the lengths between the m rows of each group."""
    groups, m = members.shape
    if isinstance(points.metric, Minkowski) and points.vectors is not None:
        out = np.empty((groups, m, m))
        _among(points.metric.formula, points.vectors, np.array(members, np.int32), out)
        return out
    out, (a, b) = np.zeros((groups, m, m)), np.triu_indices(m, 1)
    out[:, a, b] = out[:, b, a] = points.lengths(members[:, a], members[:, b])
    return out


@kernel(allocates=True)
def _among(formula: Formula, points: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    m = members.shape[1]
    padded = (m + 7) & -8
    columns, totals = np.zeros((points.shape[1], padded)), np.empty(padded)
    for group, rows in enumerate(members):
        for i, row in enumerate(rows):
            for axis in range(len(columns)):
                columns[axis, i] = points[row, axis]
        for i, row in enumerate(rows):
            totals_to(formula, points[row], columns, 0, padded, totals)
            for j in range(padded):
                totals[j] = finish(formula, totals[j])
            for j in range(m):
                out[group, i, j] = totals[j]
