"""A sparse matrix, or a polynomial of it, times a block of row vectors."""

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks


def multiply(matrix: sparse.csr_array, block: np.ndarray) -> np.ndarray:
    return np.array([matrix @ vector for vector in block])


def chebyshev(matrix: sparse.csr_array, block: np.ndarray, low: float, high: float, degree: int) -> np.ndarray:
    """T(x) of the given degree, where x is 1 at the eigenvalue `low` and −1 at `high`."""
    centre, half = (high + low) / 2, (high - low) / 2
    state = np.stack([block, np.zeros_like(block)], axis=1)  # for each vector, T of even and of odd degree
    steps = max(2**27 // (matrix.nnz + 1), 1)
    for first in range(0, degree, steps):
        span = first, min(first + steps, degree)

        def work(start: int, stop: int, span: tuple[int, int] = span) -> None:
            for own in state[start:stop]:
                _recur(matrix.indptr, matrix.indices, matrix.data, centre, half, own, *span)

        run_chunks(work, len(block), 1 if matrix.nnz * degree > 2**20 else len(block))
    return state[:, degree % 2]


@kernel
def _recur(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    centre: float,
    half: float,
    state: np.ndarray,
    first: int,
    last: int,
) -> None:
    """T₁ = x T₀, and then Tⱼ₊₁ = 2x Tⱼ − Tⱼ₋₁, which takes the place of Tⱼ₋₁."""
    for degree in range(first, last):
        present, other, factor = state[degree % 2], state[1 - degree % 2], (2 if degree else 1) / half
        for i in range(len(present)):
            total = centre * present[i]
            for entry in range(offsets[i], offsets[i + 1]):
                total -= values[index(entry)] * present[index(columns[index(entry)])]
            other[i] = factor * total - other[i]
