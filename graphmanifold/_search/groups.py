"""All lengths inside small groups of points, with 8 groups side by side as SIMD lanes."""

import numpy as np

from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.simd import WIDTH, aligned_empty, load, splat, store
from graphmanifold._search.formulas import Formula, add, finish_all
from graphmanifold._search.metrics import Minkowski
from graphmanifold._search.points import Points


def lengths_among(points: Points, members: np.ndarray) -> np.ndarray:
    """From the rows (batches, 8, m), the lengths (batches, pairs, 8). Pairs i < j are in the order of (i, j)."""
    batches, _, m = members.shape
    out = aligned_empty(batches, m * (m - 1) // 2, WIDTH)
    if isinstance(points.metric, Minkowski) and (vectors := points.vectors) is not None:
        _among(points.metric.formula, vectors, members, aligned_empty(m, vectors.shape[1], WIDTH), out)
    else:
        a, b = np.triu_indices(m, 1)
        out[:] = points.lengths(members[:, :, a], members[:, :, b]).mT
    return out


@kernel(allocates=True)
def _among(formula: Formula, points: np.ndarray, members: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    m, size = len(columns), points.shape[1] * WIDTH
    for batch in range(len(members)):
        for i in range(m):
            for lane in range(WIDTH):
                row = members[batch, lane, i]
                for axis in range(points.shape[1]):
                    columns[i, axis, lane] = points[row, axis]
        totals, place = out[batch].reshape(-1), 0
        for i in range(m):
            for j in range(i + 1, m):
                total = splat(0.0)
                for axis in range(0, size, WIDTH):
                    total = add(formula, total, load(columns, i * size + axis) - load(columns, j * size + axis))
                store(totals, place, total)
                place += WIDTH
        finish_all(formula, totals)
