"""All lengths inside small groups of points."""

import numpy as np

from graphmanifold.runtime.jit import kernel
from graphmanifold.runtime.simd import WIDTH, aligned_empty, load, splat, store
from graphmanifold.search.formulas import Formula, add, finish_all
from graphmanifold.search.metrics import Minkowski
from graphmanifold.search.points import Points


def lengths_among(points: Points, members: np.ndarray) -> np.ndarray:
    """(groups, m, m): the lengths between the m rows of each group."""
    groups, m = members.shape
    if isinstance(points.metric, Minkowski) and points.vectors is not None:
        out = aligned_empty(groups, m, m + -m % WIDTH)
        _among(points.metric.formula, points.vectors, np.array(members, np.int32, order="C"), out)
        return out[:, :, :m]
    out, (a, b) = np.zeros((groups, m, m)), np.triu_indices(m, 1)
    out[:, a, b] = out[:, b, a] = points.lengths(members[:, a], members[:, b])
    return out


@kernel(allocates=True)
def _among(formula: Formula, points: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    width = out.shape[2]
    columns = np.zeros((points.shape[1], width))
    for group, rows in enumerate(members):
        totals = out[group].reshape(-1)
        for i, row in enumerate(rows):
            for axis in range(len(columns)):
                columns[axis, i] = points[row, axis]
        for i in range(len(rows)):
            for j in range(0, width, WIDTH):
                total = splat(0.0)
                for axis in range(len(columns)):
                    total = add(formula, total, splat(columns[axis, i]) - load(columns, axis * width + j))
                store(totals, i * width + j, total)
        finish_all(formula, totals)
