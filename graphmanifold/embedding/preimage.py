"""From coordinates back to the data's space, by interpolating moving least squares (Lancaster and Salkauskas).

A place in the embedding is written as an affine combination of its nearest fitted points, and the same combination of
their data is its preimage. Unlike the weights of LLE, these favour a neighbour without bound as it comes near, and fade
out as it is about to be replaced. So the map passes through the fitted points, and a walk through it has no jumps.
"""

from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._runtime.memory import require_memory
from graphmanifold._search import Points
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.errors import InputError, UnsupportedError

_NEIGHBORS_PER_UNKNOWN = 4
"""An affine map has n_components + 1 unknowns. So many points for each even out the noise, and stay local."""
_RIDGE = 1e-2
"""It keeps the weights small where the neighbours lie on a line, or far to one side. It is a share of their spread."""
_REACH = 1.001
"""Weights fade out at this multiple of the farthest neighbour's distance, so that they are not all zero in a tie."""
_AT_A_POINT = 1e-9
"""Within this share of the reach, a neighbour has all the weight, to rounding."""


def preimages(fitted: Fitted, Y: Any) -> np.ndarray:
    """One point of the data's space for each row of coordinates, on the axes that the user sees."""
    snapshot = fitted.snapshot
    snapshot.points_for("inverse_transform")
    if snapshot.is_precomputed:
        raise UnsupportedError("inverse_transform needs points, and this fit has precomputed distances.")
    data: Any = snapshot.vertices.points
    places = _dense(read_table(Y).values)
    rows = find_rows(snapshot.ids, fitted.graph.ids)
    embedding = fitted.embedding()[rows]
    if places.shape[1] != embedding.shape[1]:
        raise InputError(f"X has {places.shape[1]} columns, but the embedding has {embedding.shape[1]}.")
    k = min(_NEIGHBORS_PER_UNKNOWN * (embedding.shape[1] + 1), len(rows))
    require_memory(
        8.0 * len(places) * (data.shape[1] + 3 * k * embedding.shape[1]),
        f"Mapping {len(places):,} points back to {data.shape[1]:,} columns",
        "Pass them in batches.",
    )

    embedded = Points(embedding)
    neighbors, lengths = embedded.nearest_to(embedded.as_queries(places), k)
    weights = _weights(embedding[neighbors] - places[:, None], lengths)
    used, columns = np.unique(rows[neighbors].ravel(), return_inverse=True)
    combinations = sparse.csr_array((weights.ravel(), columns, k * np.arange(len(places) + 1)))
    return _dense(combinations @ data[used].astype(np.float64))


def _weights(offsets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The weights that give a ridge regression's value at offset zero. Its points count by Franke and Little's φ."""
    reaches = _REACH * lengths[:, -1:]
    reaches[reaches == 0] = 1
    offsets = offsets / reaches[..., None]
    nearness = (1 / np.maximum(lengths / reaches, _AT_A_POINT) - 1) ** 2
    nearness /= nearness.sum(axis=1, keepdims=True)
    mean = np.einsum("pk,pki->pi", nearness, offsets)
    centred = offsets - mean[:, None]
    covariance = (nearness[..., None] * centred).mT @ centred
    spread = np.einsum("pk,pki,pki->p", nearness, offsets, offsets)
    ridge = _RIDGE * np.maximum(spread, _AT_A_POINT**2)[:, None, None] * np.eye(offsets.shape[2])
    slopes = np.linalg.solve(covariance + ridge, mean[..., None])
    return nearness * (1 - (centred @ slopes)[..., 0])


def _dense(matrix: Any) -> np.ndarray:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
