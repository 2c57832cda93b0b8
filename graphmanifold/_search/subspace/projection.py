"""Coordinates along the principal axes of a sample. Distances between them bound the true ones from below.

The first axes are the *head*, which matrix products compare for many pairs at once. The next are the *tail*, which
tightens the bound of the pairs that the head lets through.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from graphmanifold._costs.search import SUBSPACE_HEAD_WIDTHS, subspace_pair_cost, subspace_width
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks, threaded_blas
from graphmanifold._search.metrics import Coordinates
from graphmanifold._search.norms import Norm, reduced_limits

_SAMPLE = 3072
_TRIAL_QUERIES = 128
"""The rows of the sample that are kept out of the fit, to try the axes on."""
_POWER_ITERATIONS = 2
_FURTHEST = 2.0**40
"""Scaled values are clipped here, so that their squares stay finite. Clipping moves no two rows apart."""
_UNIT_ROUNDOFF = 2.0**-24
_UNDERFLOW = 2.0**-55
"""More than the distance whose squares float32 could lose altogether."""


class Projected(NamedTuple):
    """Some rows in the subspace, in float32."""

    head: np.ndarray
    tail: np.ndarray
    errors: np.ndarray
    """Rounding adds to a row's distance to any other at most this much, and the share `Projection.error` of it."""


def sample_of(points: Coordinates, size: int) -> np.ndarray:
    """Seeded random rows, in a random order."""
    return points[np.random.default_rng(0).choice(len(points), min(size, len(points)), replace=False)]


def is_in_range(points: Coordinates) -> bool:
    """Whether the typical spread of the points leaves float32 room to scale their differences."""
    return 2.0**-60 < _center_and_spread(points)[1] < 2.0**60


def effective_dimension(points: Coordinates) -> float:
    """The participation ratio of the spectrum, (Σλ)² / Σλ², from the cosines between a few centred rows."""
    rows = sample_of(points, 128).astype(np.float64)
    rows -= _trimmed_mean(rows)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= np.where(norms > 0, norms, 1)
    cosines = (rows @ rows.T)[np.triu_indices(len(rows), 1)]
    return 1 / max(float(np.mean(cosines**2)), 1 / points.shape[1])


def _center_and_spread(points: Coordinates) -> tuple[np.ndarray, float]:
    """A centre that no outlier moves, and the median of the largest difference from it of the rows that have one."""
    rows = sample_of(points, 128).astype(np.float64)
    center = _trimmed_mean(rows)
    spreads = np.abs(rows - center).max(axis=1)
    return center, float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0


def _trimmed_mean(rows: np.ndarray) -> np.ndarray:
    """The mean of the nine tenths of the rows that are nearest to the median."""
    distances = np.abs(rows - np.median(rows[:31], axis=0)).sum(axis=1)
    return rows[distances <= np.quantile(distances, 0.9)].mean(axis=0)


class Projection:
    """Centres, scales and rotates rows. The widths of the head and the tail are those that cost least on a sample."""

    def __init__(self, points: Coordinates) -> None:
        sample = sample_of(points, min(_SAMPLE, len(points) // 6 + 2 * _TRIAL_QUERIES))
        self.center, spread = _center_and_spread(points)
        self.scale = 2.0 ** -int(np.frexp(spread)[1])
        scaled, _ = self._scaled(sample)
        with threaded_blas():
            axes = _principal_axes(scaled[_TRIAL_QUERIES:], min(points.shape[1], SUBSPACE_HEAD_WIDTHS[-1] * 2))
            self.head_width = _cheapest_head(scaled, axes)
        d = points.shape[1]
        width = subspace_width(self.head_width, d)
        self._axes = None if self.head_width == d else np.ascontiguousarray(axes[:, :width])
        self._tail_width = width - self.head_width
        # Each coordinate is a sum of d products, and the axes are orthonormal but for their own rounding.
        self.error = 2 * np.sqrt(width) * (1 if self._axes is None else d + 4) * _UNIT_ROUNDOFF

    @property
    def stretch(self) -> float:
        """The factor by which rounding can lengthen a distance in the subspace, with that of its sum in float32."""
        return 1 + 2 * self.error + 1e-4

    def squares(self, norm: Norm, lengths: np.ndarray) -> np.ndarray:
        """At least the scaled, squared distance between the coordinates of a pair of each length."""
        squares = np.empty(len(lengths))
        reduced_limits(norm, np.require(lengths, requirements=["C", "W"]), squares)
        return squares * self.scale**2

    def __call__(self, rows: Coordinates) -> Projected:
        """Project some rows, on threads."""
        n = len(rows)
        head = np.empty((n, self.head_width), np.float32)
        tail = np.empty((n, self._tail_width), np.float32)
        errors = np.empty(n)

        def work(start: int, stop: int) -> None:
            scaled, norms = self._scaled(rows[start:stop])
            rotated = scaled if self._axes is None else scaled @ self._axes
            head[start:stop] = rotated[:, : self.head_width]
            tail[start:stop] = rotated[:, self.head_width :]
            errors[start:stop] = 2 * self.error * norms + _UNDERFLOW

        run_chunks(work, n, 2**19 // rows.shape[1] + 64, "Projecting")
        return Projected(head, tail, errors)

    def _scaled(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = np.empty(rows.shape, np.float32)
        norms = np.empty(len(rows))
        _center_and_scale(np.require(rows, requirements=["C", "W"]), self.center, self.scale, scaled, norms)
        return scaled, norms


def _principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal float32 columns, by randomised subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    most = max(float(np.quantile(norms, 0.9)), _UNDERFLOW)
    rows = rows * (most / np.maximum(norms, most))  # so that no outlier takes an axis
    basis = np.eye(rows.shape[1])
    if count < rows.shape[1]:
        basis = rows.T @ np.random.default_rng(0).standard_normal((len(rows), count), np.float32)
        basis /= np.float32(most)
        for _ in range(_POWER_ITERATIONS):
            images = rows.T @ (rows @ basis.astype(np.float32))
            basis = linalg.qr(images.astype(np.float64), mode="economic", check_finite=False)[0]
    inside = rows @ basis.astype(np.float32)
    rotation = linalg.eigh((inside.T @ inside).astype(np.float64), driver="evd", check_finite=False)[1]
    return (basis @ rotation[:, ::-1]).astype(np.float32)


def _cheapest_head(sample: np.ndarray, axes: np.ndarray) -> int:
    """For each width, also all columns, count the pairs that pass as near as a query's nearest in the sample."""
    d = sample.shape[1]
    radii = _trial_squares(sample).min(axis=1, keepdims=True)
    rotated = sample @ axes

    def share_within(width: int) -> float:
        return 0.0 if width == d else float(np.mean(_trial_squares(rotated[:, :width]) < radii))

    costs = {}
    for head in [*(width for width in SUBSPACE_HEAD_WIDTHS if width < d), d]:
        width = subspace_width(head, d)
        costs[head] = subspace_pair_cost(head, width, d, share_within(head), share_within(width))
    return min(costs, key=costs.__getitem__)


def _trial_squares(sample: np.ndarray) -> np.ndarray:
    """The squared distances from the trial queries to the other rows of the sample."""
    squares = np.einsum("ij,ij->i", sample, sample)
    products = sample[:_TRIAL_QUERIES] @ sample[_TRIAL_QUERIES:].T
    return squares[:_TRIAL_QUERIES, None] + squares[_TRIAL_QUERIES:] - 2 * products


@kernel(reorder_sums=True)
def _center_and_scale(rows: np.ndarray, center: np.ndarray, scale: float, out: np.ndarray, norms: np.ndarray) -> None:
    for i in range(len(rows)):
        square = 0.0
        for axis in range(len(center)):
            x = min(max((rows[i, axis] - center[axis]) * scale, -_FURTHEST), _FURTHEST)
            out[i, axis] = x
            square += x * x
        norms[i] = np.sqrt(square)
