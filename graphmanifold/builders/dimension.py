"""The intrinsic dimension of points."""

import numpy as np

from graphmanifold._search import Points

_NEIGHBORS = 30
"""Fewer would see the noise on a surface as a further dimension."""

_SAMPLE = 256


def intrinsic_dimension(points: Points) -> float:
    """Levina and Bickel's estimate, from how fast the distances to the nearest grow; 0 if all points coincide.

    It is taken on a sample of the distinct points, with the mean of the inverses (MacKay and Ghahramani).
    """
    originals = points.originals() if len(points) else np.empty(0)
    distinct = np.flatnonzero(originals == np.arange(len(points)))
    if len(distinct) < 3:
        return float(max(len(distinct) - 1, 0))
    points = points if len(distinct) == len(points) else points.take(distinct)
    rows = np.unique(np.linspace(0, len(points) - 1, _SAMPLE).astype(np.int32))
    lengths = points.nearest_other(rows, min(_NEIGHBORS, len(points) - 1)).lengths
    logs = np.log(np.maximum(points.squares(lengths), 1e-300)) / 2
    return 1 / max(float(np.mean(logs[:, -1:] - logs[:, :-1])), 1e-3)
