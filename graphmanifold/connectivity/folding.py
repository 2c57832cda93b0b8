"""How much one edge folds a graph: the share by which it shortens the mean geodesic, estimated among landmarks."""

import numpy as np

from graphmanifold._algorithms.shortest_paths.table import shortest_paths
from graphmanifold._core import Arcs
from graphmanifold.connectivity.sites import sample_of

_LANDMARK_ENTRIES = 2**20
_FEWEST_LANDMARKS = 32
_MOST_LANDMARKS = 128
"""There are as many landmarks as fill a table of `_LANDMARK_ENTRIES`, within these limits."""


def are_folding(graph: Arcs, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, least_share: float) -> np.ndarray:
    """Whether each of some edges, added alone, would take that share off a graph with both arcs of its edges."""
    if not len(u) or least_share == 0:
        return np.ones(len(u), bool)
    is_folding = np.zeros(len(u), bool)
    n_landmarks = int(np.clip(_LANDMARK_ENTRIES // graph.n_rows, _FEWEST_LANDMARKS, _MOST_LANDMARKS))
    landmarks = sample_of(np.flatnonzero(graph.sizes), n_landmarks)
    table = shortest_paths(graph.matrix(graph.lengths), landmarks)
    table[np.isinf(table)] = 0  # so that a pair in two components, or in another one, gains nothing
    geodesics = table[:, landmarks]
    least_gain = least_share * geodesics.sum()
    to_u = table[:, u].T
    to_v = table[:, v].T

    # No path from a landmark gains more than that to the farther end does.
    most_gains = np.maximum(np.abs(to_u - to_v) - lengths[:, None], 0).sum(axis=1) * len(landmarks)
    for edge in np.flatnonzero(most_gains > least_gain):
        is_joined = to_u[edge] + to_v[edge] > 0
        through = to_u[edge, is_joined, None] + lengths[edge] + to_v[edge, is_joined]
        gains = np.maximum(geodesics[np.ix_(is_joined, is_joined)] - through, 0)
        is_folding[edge] = 2 * gains.sum() > least_gain  # a pair gains in one direction only
    return is_folding
