"""The fuzzy weights of UMAP (McInnes, Healy and Melville, 2018).

An arc's *membership* is exp(−(length − nearest length) / σ), where σ makes a row of k arcs sum to log₂(k + 1). Rows may
differ in size here, and σ is found by Newton's method and not by bisection.
"""

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._runtime.threads import run_chunks

FLOOR = 0.01
"""The least membership, so that every arc counts. UMAP hardly ever samples a weaker one."""
_LEAST_SCALE = 1e-3
"""The least σ, as a share of the row's nearest length. Where too many arcs tie for nearest, no σ is small enough."""
_TOLERANCE = 1e-6
"""A row is done when the logarithm of its sum is this near its goal."""
_ARCS_PER_TASK = 2**16
"""The arrays of so many arcs stay in the processor's cache through all of Newton's steps."""


def fuzzy_memberships(arcs: Arcs) -> np.ndarray:
    """The membership of each arc, from `FLOOR` to 1. It depends on the lengths in the arc's own row alone."""
    result = np.empty(len(arcs))

    def weigh(start: int, stop: int) -> None:
        offsets = arcs.offsets[start : stop + 1]
        sizes = np.diff(offsets)
        span = slice(offsets[0], offsets[-1])
        if sizes.any():
            result[span] = _row_memberships(arcs.lengths[span], sizes[sizes > 0])

    run_chunks(weigh, arcs.n_rows, _ARCS_PER_TASK * arcs.n_rows / max(len(arcs), 1))
    return np.maximum(result, FLOOR, out=result)


def fuzzy_union(directed: sparse.csr_array) -> sparse.csr_array:
    """The symmetric matrix of a + b − ab, for the memberships a and b of an edge's two arcs. Its indices are sorted."""
    backward = directed.T.tocsr()
    forward = backward.T.tocsr()  # a second transposition is quicker than sorting
    # With a as the real part and b as the imaginary, one sum lines the two up.
    pairs = forward + backward * 1j
    a, b = pairs.data.real, pairs.data.imag
    return sparse.csr_array((np.minimum(a + b - a * b, 1), pairs.indices, pairs.indptr), shape=pairs.shape)


def _row_memberships(lengths: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Solve for the rate 1 / σ of rows that are not empty.

    The logarithm of a row's sum is convex and falls with the rate, so Newton's steps from zero rise to the root.
    """
    starts = np.cumsum(sizes) - sizes
    nearest = np.minimum.reduceat(np.where(lengths > 0, lengths, np.inf), starts)  # a copy says nothing of the scale
    excess = np.maximum(lengths / np.repeat(nearest, sizes) - 1, 0)
    goals = np.log2(sizes + 1)
    rates = np.zeros(len(sizes))
    values = np.ones(len(lengths))
    while True:
        sums = np.add.reduceat(values, starts)
        slopes = np.add.reduceat(values * excess, starts) / sums
        errors = np.log(sums / goals)
        is_open = (errors > _TOLERANCE) & (slopes > 0) & (rates < 1 / _LEAST_SCALE)
        if not is_open.any():
            return values
        steps = errors[is_open] / np.maximum(slopes[is_open], errors[is_open] * _LEAST_SCALE)
        rates[is_open] = np.minimum(rates[is_open] + steps, 1 / _LEAST_SCALE)
        np.exp(np.repeat(-rates, sizes) * excess, out=values)
