"""Find the columns whose units are so large that the others hardly count in a length."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._search.metrics import Minkowski
from graphmanifold._state import Snapshot
from graphmanifold.connectivity.sites import sample_of

_SAMPLE = 512
_MOST_COLUMNS = 4096
"""Wider rows are counts of words or the like, which share a unit."""
_MOST_DOMINANT = 3
_DOMINANT_SHARE = 0.98
"""Columns dominate if they hold this share of the variance, and are at most half of those that vary."""
_TAIL = 0.01
"""They must also do so without this share of the values at each end, so that an outlier is not taken for a unit."""
_EVEN_NOISE = 4.0
"""Several large columns beside small ones whose variances agree within this factor are a manifold with noise."""


class DominantColumns(NamedTuple):
    """Columns that hold nearly all the variance."""

    names: list[object]
    """Their names, or else their numbers; the widest first."""
    share: float


def dominant_columns(snapshot: Snapshot) -> DominantColumns | None:
    """The fewest such columns, on a sample of the rows. None if the metric does not add up the columns as they are."""
    points = snapshot.points_for("diagnose")
    metric = points.metric
    if not isinstance(metric, Minkowski) or metric.project is not None or len(points) < 2:
        return None
    if points.coordinates.shape[1] > _MOST_COLUMNS:
        return None
    sample = points.coordinates[np.sort(sample_of(np.arange(len(points)), _SAMPLE))]
    values = np.asarray(sample.toarray() if sparse.issparse(sample) else sample, np.float64)
    variances = values.var(axis=0)
    order = np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)]
    shares = np.cumsum(variances[order]) / variances[order].sum()
    count = int(np.searchsorted(shares, _DOMINANT_SHARE)) + 1
    if count > min(_MOST_DOMINANT, len(order) // 2):
        return None
    if count > 1 and variances[order[count]] < _EVEN_NOISE * variances[order[-1]]:
        return None
    clipped = np.clip(values, *np.quantile(values, [_TAIL, 1 - _TAIL], axis=0, method="nearest")).var(axis=0)
    if clipped[order[:count]].sum() <= (2 * _DOMINANT_SHARE - 1) * clipped.sum():
        return None
    names = order[:count] if snapshot.columns is None else snapshot.columns[order[:count]]
    return DominantColumns(names.tolist(), float(shares[count - 1]))
