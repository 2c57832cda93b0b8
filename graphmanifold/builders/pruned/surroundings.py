"""What the lists tell of each point: its candidates, the dimension around it, and whether it is an outlier.

The dimension is Levina and Bickel's estimate, pooled over a point's candidates. The test for outliers compares a
point's density with that of its neighbours, as the local outlier factor does (Breunig and others, 2000), but by a vote.
A build and an update run the same kernels on the same lists, so they agree to the last bit.
"""

import math
from typing import NamedTuple

import numpy as np

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import NeighborLists
from graphmanifold._search.dynamic import with_capacity

TRUSTED = 5
"""An arc to one of this many nearest needs no triangle, if it is mutual or need not be."""

_MORE_TRUSTED_AT = 12, 18
"""From each of these k on, one more is trusted if it is mutual. With too few seeds, a sparse part of a sheet tears."""

_THICK_DIMENSION = 2.25
"""A clean sheet mostly stays below this. Above it, noise is about as wide as the patches, or the data is no sheet."""

_SHEET_DIMENSION = 2.0
"""Accepted candidates that stay below this lie on a sheet, though other folds may make the whole list look thick."""

_DENSITY_RANK = 12
"""The length to the neighbour of this rank is a point's *radius*. Nearer ones are noisy, and farther ones blunt."""

_OUTLIER_RATIO = 1.18
"""A radius this much larger than most of the neighbours' marks the fringe of a noisy sheet, a sixth of its points."""

_LEAST_RATIO = 0.01
"""A near copy counts as no nearer than this share of the reach, or it alone would decide the dimension."""

_LEAST_PRODUCT = 1e-200
"""A product of ratios is turned into its logarithm before it can underflow."""

_CHUNK_ROWS = 2**15


def list_width(k: int) -> int:
    """The neighbours that the rule reads of each point. One more than k shows whether the last candidate is tied."""
    return max(k + 1, TRUSTED)


class _Values(NamedTuple):
    """One entry for each point. The numbers come from its own list, and the flags from its candidates' too."""

    n_candidates: np.ndarray
    n_trusted: np.ndarray
    n_tied: np.ndarray
    """The candidates that tie for the first place, or 0. They are trusted outright, lest a bridge choose by row."""
    inverse_dimensions: np.ndarray
    radii: np.ndarray
    is_thick: np.ndarray
    is_outlier: np.ndarray


class Surroundings:
    """The `values` of some points, which are rows in a build and slots in an update."""

    def __init__(self, nearest: NeighborLists, order: np.ndarray, k: int, mutual: bool, is_squared: bool) -> None:
        """`order` holds every row. `is_squared` says whether lengths are the squares of distances."""
        self.k = min(k, nearest.rows.shape[1])
        self.trusted = TRUSTED + sum(mutual and self.k >= step for step in _MORE_TRUSTED_AT)
        self.power = 2.0 if is_squared else 1.0
        dtypes = np.int32, np.int32, np.int32, float, float, bool, bool
        self.values = _Values(*(np.zeros(len(order), dtype) for dtype in dtypes))
        rows = np.arange(len(order), dtype=np.int32)
        run_chunks(lambda start, stop: self.measure(nearest, rows[start:stop]), len(rows), _CHUNK_ROWS)
        run_chunks(lambda start, stop: self.classify(nearest, order[start:stop]), len(rows), _CHUNK_ROWS)

    def admit(self, n: int) -> None:
        """Make room for n points."""
        self.values = _Values(*(with_capacity(column, n) for column in self.values))

    def measure(self, nearest: NeighborLists, rows: np.ndarray) -> None:
        """Read the lists of some points."""
        _measure(nearest.lengths, rows, self.k, self.trusted, self.power, self.values)

    def classify(self, nearest: NeighborLists, rows: np.ndarray) -> None:
        """Set the flags of some points. They and their candidates must have been measured."""
        _classify(nearest.rows, rows, _OUTLIER_RATIO**self.power, self.values)

    def is_candidate(self, rows: np.ndarray | slice, width: int) -> np.ndarray:
        """Which entries in the lists of some points are candidates."""
        return np.arange(width, dtype=np.int32) < self.values.n_candidates[rows, None]

    def is_on_sheet(self, nearest: NeighborLists, accepted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether each of some points is not thick, or its accepted candidates are not. `accepted` flags the lists."""
        is_on_sheet = ~self.values.is_thick[rows]
        thick, places = np.unique(rows[~is_on_sheet], return_inverse=True)
        inverses = np.empty(len(thick))
        _measure_accepted(nearest.lengths, accepted, thick.astype(np.int32), self.k, self.power, inverses)
        is_on_sheet[~is_on_sheet] = inverses[places] > 1 / _SHEET_DIMENSION
        return is_on_sheet


@kernel(inline=True)
def _inverse_dimension(lengths: np.ndarray, is_counted: np.ndarray, k: int, power: float) -> float:
    """The mean logarithm of the reach over some distances, but for copies. It is 1, as on a curve, if none is left."""
    reach = lengths[min(k, len(lengths) - 1)]
    least_ratio = _LEAST_RATIO**power
    count = 0
    total = 0.0
    product = 1.0  # one logarithm serves many ratios
    for rank in range(k):
        if is_counted[rank] and lengths[rank] > 0:
            count += 1
            product *= max(lengths[rank] / reach, least_ratio)
            if product < _LEAST_PRODUCT:
                total -= math.log(product)
                product = 1.0
    if count == 0:
        return 1.0
    return (total - math.log(product)) / (power * count)


@kernel(allocates=True)
def _measure(all_lengths: np.ndarray, rows: np.ndarray, k: int, trusted: int, power: float, values: _Values) -> None:
    """Each count ends between two different lengths where it can, so that no tie is left to the order of the rows."""
    width = all_lengths.shape[1]
    is_candidate = np.empty(width, np.bool_)
    for i in rows:
        lengths = all_lengths[i]
        n_candidates = k
        while 0 < n_candidates < width and lengths[n_candidates - 1] == lengths[k]:
            n_candidates -= 1
        if n_candidates < trusted:
            n_candidates = k
        n_trusted = min(trusted, width)
        while n_trusted < n_candidates and lengths[n_trusted] == lengths[n_trusted - 1]:
            n_trusted += 1
        n_tied = 1
        while n_tied < n_candidates and lengths[n_tied] == lengths[0]:
            n_tied += 1
        for rank in range(k):
            is_candidate[rank] = rank < n_candidates
        values.n_candidates[i] = n_candidates
        values.n_trusted[i] = n_trusted
        values.n_tied[i] = n_tied if n_tied > 1 else 0
        values.inverse_dimensions[i] = _inverse_dimension(lengths, is_candidate, k, power)
        values.radii[i] = lengths[min(_DENSITY_RANK, k) - 1]


@kernel
def _classify(nearest: np.ndarray, rows: np.ndarray, outlier_ratio: float, values: _Values) -> None:
    """A row writes only its own flags, and reads no other's, so threads agree."""
    for i in rows:
        n_candidates = values.n_candidates[i]
        total = 0.0
        for rank in range(n_candidates):
            total += values.inverse_dimensions[index(nearest[i, rank])]
        is_thick = total * _THICK_DIMENSION < n_candidates
        n_denser = 0
        if is_thick:
            for rank in range(n_candidates):
                n_denser += outlier_ratio * values.radii[index(nearest[i, rank])] < values.radii[i]
        values.is_thick[i] = is_thick
        values.is_outlier[i] = 2 * n_denser > n_candidates


@kernel
def _measure_accepted(
    all_lengths: np.ndarray, accepted: np.ndarray, rows: np.ndarray, k: int, power: float, inverses: np.ndarray
) -> None:
    """The inverse dimension of the accepted candidates of each of some rows."""
    for number, i in enumerate(rows):
        inverses[number] = _inverse_dimension(all_lengths[i], accepted[i], k, power)
