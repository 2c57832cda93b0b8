"""All lengths inside small patches of points. This is the one file of the search that uses the SIMD value."""

import numpy as np

from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.simd import WIDTH, aligned_empty, load, splat, store
from graphmanifold._search.metrics import Minkowski
from graphmanifold._search.norms import Norm, accumulate, to_lengths
from graphmanifold._search.points import Points


def lengths_among(points: Points, members: np.ndarray) -> np.ndarray:
    """The lengths of all pairs in each patch, for batches of `WIDTH` patches.

    `members` holds rows, and has the shape (batches, WIDTH, size of a patch). The result has the shape
    (batches, pairs, WIDTH), with the pairs i < j in the order of (i, j).
    """
    batches, _, size = members.shape
    out = aligned_empty(batches, size * (size - 1) // 2, WIDTH)
    vectors = points.vectors
    if isinstance(points.metric, Minkowski) and vectors is not None:
        interleaved = aligned_empty(size, vectors.shape[1], WIDTH)
        _measure_patches(points.metric.norm, vectors, members, interleaved, out)
    else:
        i, j = np.triu_indices(size, 1)
        out[:] = points.lengths(members[:, :, i], members[:, :, j]).mT
    return out


@kernel(allocates=True)
def _measure_patches(
    norm: Norm, points: np.ndarray, members: np.ndarray, interleaved: np.ndarray, out: np.ndarray
) -> None:
    """Each patch of a batch has one SIMD lane. A lane is rounded as a scalar is, so these are the usual lengths."""
    size = len(interleaved)
    stride = points.shape[1] * WIDTH
    for batch in range(len(members)):
        for i in range(size):
            for lane in range(WIDTH):
                row = members[batch, lane, i]
                for axis in range(points.shape[1]):
                    interleaved[i, axis, lane] = points[row, axis]
        lengths = out[batch].reshape(-1)
        place = 0
        for i in range(size):
            for j in range(i + 1, size):
                reduced = splat(0.0)
                for offset in range(0, stride, WIDTH):
                    gap = load(interleaved, i * stride + offset) - load(interleaved, j * stride + offset)
                    reduced = accumulate(norm, reduced, gap)
                store(lengths, place, reduced)
                place += WIDTH
        to_lengths(norm, lengths)
