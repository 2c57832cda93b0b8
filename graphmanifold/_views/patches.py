"""The local geometry of neighbourhoods, in batches. A *patch* is a point followed by the targets of its arcs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_each, thread_count
from graphmanifold._search import Points

Result = TypeVar("Result")

_RANK_TOLERANCE = 1e-14
"""An eigenvalue of a Gram matrix below this share of the largest is rounding."""
_ENTRIES_PER_BATCH = 2**18
"""Enough to spread numpy's overhead, and few enough to stay in the cache."""
_BYTES_PER_PAIR = 64
"""For each pair of a patch's points: about eight float64 matrices, with LAPACK's workspace."""
_BYTES_PER_COORDINATE = 16
"""For each coordinate of a patch's points: as it is gathered, and in float64."""


@dataclass(frozen=True, eq=False)
class Patches:
    """A batch of patches of one size. Each is a centre and its k neighbours, nearest first.

    Parameters
    ----------
    rows : ndarray of shape (n_patches,)
        The row of each centre.
    positions : ndarray of shape (n_patches, k)
        The positions of its arcs among all arcs.
    targets : ndarray of shape (n_patches, k)
        The rows of its neighbours.
    lengths : ndarray of shape (n_patches, k)
        The lengths of its arcs.
    points : Points
        The points that `targets` are rows of.
    centres : Points
        The points that `rows` are rows of. In a fit they are the same.

    Examples
    --------
    >>> def radii(patches):
    ...     return patches.lengths[:, -1]
    """

    rows: np.ndarray
    positions: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray
    points: Points
    centres: Points

    def offsets(self) -> np.ndarray:
        """Return each neighbour less its centre, in some orthonormal frame, scaled so that the farthest is at 1.

        Where there are no Euclidean coordinates, the frame comes from the lengths by classical scaling, which drops
        what no Euclidean space can hold.

        Returns
        -------
        ndarray of shape (n_patches, k, n_axes)
            There are at most k axes.

        Examples
        --------
        >>> import numpy as np
        >>> def spreads(patches):
        ...     return np.linalg.svd(patches.offsets(), compute_uv=False)
        """
        vectors = self._euclidean_offsets()
        if vectors is None:
            gram = self._gram_from_lengths()
        elif vectors.shape[2] > vectors.shape[1]:
            gram = vectors @ vectors.mT
        else:
            return vectors
        values, axes = np.linalg.eigh(gram)
        values = np.where(values > _RANK_TOLERANCE * values[:, -1:], values, 0)
        return axes * np.sqrt(values)[:, None, :]

    def gram(self) -> np.ndarray:
        """Return the inner products of the `offsets`.

        Returns
        -------
        ndarray of shape (n_patches, k, k)
            One positive semi-definite matrix for each patch.

        Examples
        --------
        >>> def energies(patches):
        ...     return patches.gram().trace(axis1=1, axis2=2)
        """
        vectors = self._euclidean_offsets()
        if vectors is None:
            vectors = self.offsets()
        return vectors @ vectors.mT

    def neighbor_lengths(self) -> np.ndarray:
        """Return the lengths between the neighbours, under the graph's metric.

        Returns
        -------
        ndarray of shape (n_patches, k, k)
            One symmetric matrix for each patch.

        Examples
        --------
        >>> def diameters(patches):
        ...     return patches.neighbor_lengths().max(axis=(1, 2))
        """
        n_patches, k = self.targets.shape
        a, b = np.triu_indices(k, 1)
        upper = self.points.lengths(self.targets[:, a], self.targets[:, b])
        if self.points.metric.allows_missing:  # two neighbours may have no column in common, but the centre joins them
            upper = np.minimum(upper, self.lengths[:, a] + self.lengths[:, b])
        lengths = np.zeros((n_patches, k, k))
        lengths[:, a, b] = upper
        lengths[:, b, a] = upper
        return lengths

    def _squared_radii(self) -> np.ndarray:
        """The squared length of each patch's longest arc, or 1 where that is zero."""
        squares = self.points.squares(self.lengths[:, -1])
        return np.where(squares > 0, squares, 1)[:, None, None]

    def _euclidean_offsets(self) -> np.ndarray | None:
        """The scaled offsets in the data's own columns, or None if the metric has no Euclidean coordinates."""
        if self.points.vectors is None or self.centres.vectors is None:
            return None
        vectors = self.points.vectors.take(self.targets, axis=0).astype(np.float64, copy=False)
        vectors -= self.centres.vectors[self.rows, None]
        vectors /= np.sqrt(self._squared_radii())
        return vectors

    def _gram_from_lengths(self) -> np.ndarray:
        """The inner products by the law of cosines."""
        to_centre = self.points.squares(self.lengths)
        between = self.points.squares(self.neighbor_lengths())
        return (to_centre[:, :, None] + to_centre[:, None, :] - between) / (2 * self._squared_radii())


def map_patches(
    work: Callable[[Patches], Result], points: Points, arcs: Arcs, queries: Points | None = None
) -> list[Result]:
    """Call `work` on threads for batches that cover every row with an arc. With `queries`, the rows are those."""
    sizes = arcs.sizes
    centres = points if queries is None else queries
    n_features = 0 if points.vectors is None else points.vectors.shape[1]
    batches = _batches_of_equal_size(sizes, n_features)
    _check_memory(batches, sizes, n_features)

    def run(rows: np.ndarray) -> Result:
        positions = arcs.offsets[rows, None] + np.arange(sizes[rows[0]])
        return work(Patches(rows, positions, arcs.targets[positions], arcs.lengths[positions], points, centres))

    return run_each(run, batches, "Fitting neighbourhoods")


def _batches_of_equal_size(sizes: np.ndarray, n_features: int) -> list[np.ndarray]:
    """The rows that have arcs, in batches with one number of arcs each. The largest patches come last."""
    order = np.argsort(sizes, kind="stable")
    batches = []
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        if len(rows) == 0 or sizes[rows[0]] == 0:
            continue
        k = int(sizes[rows[0]])
        step = max(_ENTRIES_PER_BATCH // (k * (k + n_features)), 1)
        batches += [rows[start : start + step] for start in range(0, len(rows), step)]
    return batches


def _check_memory(batches: list[np.ndarray], sizes: np.ndarray, n_features: int) -> None:
    """Refuse unless each thread can work on one of the largest patches at the same time."""
    largest = [int(sizes[rows[0]]) for rows in batches[-thread_count() :]]
    require_memory(
        sum(k * (_BYTES_PER_PAIR * k + _BYTES_PER_COORDINATE * n_features) for k in largest),
        f"A neighbourhood of {max(largest, default=0):,} points on each of {len(largest)} thread(s)",
        "Use a smaller radius or k, or a smaller n_jobs.",
    )
