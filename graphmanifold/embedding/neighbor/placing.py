"""Place new points in a fixed layout, each by itself.

A point goes where the pull of its arcs is at rest. Since that pull fades with distance, a point whose neighbours lie in
two clusters joins one of them, and does not land between.
"""

import numpy as np
from scipy import sparse

_N_STEPS = 12
_FIRST_RANGE = 8.0
"""The range of the pull falls from this to 1 over the first half of the steps, so that the heavier cluster wins."""


def resting_places(weights: sparse.csr_array, positions: np.ndarray) -> np.ndarray:
    """Minimise Σ w log(1 + |d|²) for each row of weights, none empty, by iteratively reweighted means."""
    starts = weights.indptr[:-1]
    sizes = np.diff(weights.indptr)
    neighbors = np.ascontiguousarray(positions[weights.indices].T)

    def mean(factors: np.ndarray) -> np.ndarray:
        return np.add.reduceat(neighbors * factors, starts, axis=1) / np.add.reduceat(factors, starts)

    places = mean(weights.data)
    for reach in np.maximum(np.geomspace(_FIRST_RANGE, 1 / _FIRST_RANGE, _N_STEPS), 1):
        squares = np.square(neighbors - np.repeat(places, sizes, axis=1)).sum(axis=0)
        places = mean(weights.data / (reach**2 + squares))
    return places.T
