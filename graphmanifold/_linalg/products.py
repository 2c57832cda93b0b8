"""A sparse matrix, or a Chebyshev polynomial of it, times a block of row vectors."""

from functools import partial

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks

_ENTRIES_PER_CALL = 2**27
"""The most entries that one call of the kernel multiplies, so that Ctrl-C is prompt."""
_ENTRIES_FOR_THREADS = 2**20
"""With less work for each vector, threads cost more than they save."""


def multiply(matrix: sparse.csr_array, block: np.ndarray) -> np.ndarray:
    """The matrix times each row of the block."""
    return np.array([matrix @ vector for vector in block])


def chebyshev(matrix: CSR, block: np.ndarray, low: float, high: float, degree: int) -> np.ndarray:
    """T(x) of the given degree times each row, where x is 1 at the eigenvalue `low` and −1 at `high`."""
    centre = (high + low) / 2
    radius = (high - low) / 2
    terms = np.stack([block, np.zeros_like(block)], axis=1)  # for each vector, the last T of even and of odd degree

    def advance(first: int, last: int, start: int, stop: int) -> None:
        for own in terms[start:stop]:
            _raise_degree(matrix, centre, radius, own, first, last)

    n_entries = len(matrix.targets)
    degrees_per_call = max(_ENTRIES_PER_CALL // (n_entries + 1), 1)
    vectors_per_task = 1 if n_entries * degree > _ENTRIES_FOR_THREADS else len(block)
    for first in range(0, degree, degrees_per_call):
        last = min(first + degrees_per_call, degree)
        run_chunks(partial(advance, first, last), len(block), vectors_per_task)
    return terms[:, degree % 2]


@kernel
def _raise_degree(matrix: CSR, centre: float, radius: float, terms: np.ndarray, first: int, last: int) -> None:
    """T₁ = x T₀, and then Tⱼ₊₁ = 2x Tⱼ − Tⱼ₋₁, which takes the place of Tⱼ₋₁. So Tⱼ is always in `terms[j % 2]`."""
    starts, stops, columns, values = matrix
    for degree in range(first, last):
        present = terms[degree % 2]
        other = terms[1 - degree % 2]
        factor = (2 if degree else 1) / radius
        for i in range(len(present)):
            total = centre * present[i]
            for entry in range(starts[i], stops[i]):
                total -= values[index(entry)] * present[index(columns[index(entry)])]
            other[i] = factor * total - other[i]
