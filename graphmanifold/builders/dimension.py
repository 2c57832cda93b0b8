"""The intrinsic dimension of points, by Levina and Bickel's maximum-likelihood estimate.

We take it on a sample of the distinct points, and average the inverses of their estimates (MacKay and Ghahramani).
"""

import numpy as np

from graphmanifold._search import Points

_NEIGHBORS = 30
"""Fewer would see the noise on a surface as a further dimension."""

_SAMPLE = 256
"""The points at which the estimate is taken, so that it costs little beside a build."""

_LEAST_SQUARE = 1e-300
"""It keeps the logarithm finite where the square of a length underflows."""

_LEAST_INVERSE = 1e-3
"""It caps the estimate at 1,000 where all neighbours are equally far."""


def intrinsic_dimension(points: Points) -> float:
    """Estimate the dimension of the manifold, from how fast the lengths to the nearest points grow.

    Parameters
    ----------
    points : Points
        The points, as a builder is given them. Copies count once.

    Returns
    -------
    float
        The estimate. It is 0 for a single distinct point or none, and 1 for two.

    References
    ----------
    .. [1] E. Levina and P. J. Bickel, "Maximum likelihood estimation of intrinsic dimension", NIPS, 2004.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> class FivePerDimension(gm.KNN):
    ...     def choose(self, points):
    ...         return FivePerDimension(5 * max(round(gm.builders.intrinsic_dimension(points)), 1))
    >>> gm.NeighborhoodGraph(gm.datasets.s_curve(900)[0], FivePerDimension(None)).builder
    FivePerDimension(k=10)
    """
    if not len(points):
        return 0.0
    distinct = np.flatnonzero(points.originals() == np.arange(len(points)))
    if len(distinct) < 3:
        return float(len(distinct) - 1)
    if len(distinct) < len(points):
        points = points.take(distinct)
    sample = np.unique(np.linspace(0, len(points) - 1, _SAMPLE).astype(np.int32))
    lengths = points.nearest_other(sample, min(_NEIGHBORS, len(points) - 1)).lengths
    logs = np.log(np.maximum(points.squares(lengths), _LEAST_SQUARE)) / 2
    mean_inverse = float(np.mean(logs[:, -1:] - logs[:, :-1]))
    return 1 / max(mean_inverse, _LEAST_INVERSE)
