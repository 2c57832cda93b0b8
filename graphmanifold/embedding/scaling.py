"""Classical scaling of a table of distances, which is squared and centred on the fly and never copied."""

import numpy as np

from graphmanifold.linalg import Eigenpairs, largest_eigenpairs
from graphmanifold.runtime.jit import kernel
from graphmanifold.runtime.threads import run_chunks
from graphmanifold.values import Arcs


def classical_scaling(table: np.ndarray, count: int, guess: np.ndarray | None = None) -> tuple[Eigenpairs, np.ndarray]:
    """The top of −½ H D² H, where H centres; and the mean of each row of D²."""
    table, means = np.ascontiguousarray(table), np.empty(len(table))

    def apply(block: np.ndarray) -> np.ndarray:
        centred = np.zeros((-(-len(block) // 4) * 4, len(table)))
        centred[: len(block)] = block - block.mean(axis=1, keepdims=True)
        images = np.empty_like(centred)

        def work(start: int, stop: int) -> None:
            _squares_times(table, start, stop, centred, images, means)

        run_chunks(work, len(table), 2**23 // centred.size)
        return (images.mean(axis=1, keepdims=True) - images)[: len(block)] / 2

    return largest_eigenpairs(apply, np.ones(len(table)), count, guess), means


def through_arcs(table: np.ndarray, arcs: Arcs, vectors: np.ndarray) -> np.ndarray:
    """For each row of arcs, the squares of its shortest ways into the table's columns, times each vector."""
    out = np.empty((arcs.n_rows, len(vectors)))

    def work(start: int, stop: int) -> None:
        scratch = np.empty(table.shape[1])
        _through(table, arcs.offsets[start : stop + 1], arcs.targets, arcs.lengths, vectors, scratch, out[start:stop])

    run_chunks(work, len(out), 2**20 // table.shape[1], "Placing")
    return out


@kernel(reorder_sums=True)
def _squares_times(
    table: np.ndarray, start: int, stop: int, vectors: np.ndarray, images: np.ndarray, means: np.ndarray
) -> None:
    """Four vectors at a time, since the cost is that of reading the table."""
    for i in range(start, stop):
        row = table[i]
        for first in range(0, len(vectors), 4):
            a, b, c, d = vectors[first], vectors[first + 1], vectors[first + 2], vectors[first + 3]
            total = by_a = by_b = by_c = by_d = 0.0
            for j in range(len(row)):
                square = row[j] * row[j]
                total, by_a, by_b = total + square, by_a + square * a[j], by_b + square * b[j]
                by_c, by_d = by_c + square * c[j], by_d + square * d[j]
            images[first, i], images[first + 1, i], images[first + 2, i], images[first + 3, i] = by_a, by_b, by_c, by_d
            means[i] = total / len(row)


@kernel(reorder_sums=True)
def _through(
    table: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    vectors: np.ndarray,
    ways: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(out)):
        ways.fill(np.inf)
        for arc in range(offsets[i], offsets[i + 1]):
            row, length = table[targets[arc]], lengths[arc]
            for j in range(len(ways)):
                ways[j] = min(ways[j], length + row[j])
        for axis, vector in enumerate(vectors):
            total = 0.0
            for j in range(len(ways)):
                total += ways[j] * ways[j] * vector[j]
            out[i, axis] = total
