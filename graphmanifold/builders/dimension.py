"""The intrinsic dimension of points."""

import numpy as np

from graphmanifold.search import Points


def intrinsic_dimension(points: Points, k: int = 30, sample: int = 256) -> float:
    """Levina and Bickel's estimate, from how fast the distances to the k nearest grow; 0 if all points coincide.

    It is taken on a sample of the distinct points, with the mean of the inverses (MacKay and Ghahramani). A smaller
    k would see the noise on a surface as a further dimension.
    """
    originals = points.originals() if len(points) else np.empty(0)
    distinct = np.flatnonzero(originals == np.arange(len(points)))
    if len(distinct) < 3:
        return float(max(len(distinct) - 1, 0))
    points = points if len(distinct) == len(points) else points.take(distinct)
    rows = np.unique(np.linspace(0, len(points) - 1, sample).astype(np.int32))
    lengths = points.nearest_other(rows, min(k, len(points) - 1)).lengths
    logs = np.log(np.maximum(points.squares(lengths), 1e-300)) / 2
    return 1 / max(float(np.mean(logs[:, -1:] - logs[:, :-1])), 1e-3)
