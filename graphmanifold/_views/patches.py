"""The local geometry of neighbourhoods, in batches. A *patch* is a point followed by the targets of its arcs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_each
from graphmanifold._search import Points

R = TypeVar("R")


@dataclass
class Patches:
    """Patches of one size k + 1."""

    rows: np.ndarray
    places: np.ndarray
    """(patches, k): where their arcs are."""
    targets: np.ndarray
    lengths: np.ndarray
    points: Points
    centres: Points

    def offsets(self) -> np.ndarray:
        """(patches, k, at most k): each neighbour less the point, in some orthonormal frame, scaled to unit radius.

        Where there are no Euclidean coordinates, the frame comes from the lengths by classical scaling, which drops
        what no Euclidean space can hold.
        """
        vectors = self._vectors()
        if vectors is not None and vectors.shape[2] <= vectors.shape[1]:
            return vectors
        values, axes = np.linalg.eigh(self._gram_of(vectors))
        return axes * np.sqrt(np.where(values > 1e-14 * values[:, -1:], values, 0))[:, None, :]

    def gram(self) -> np.ndarray:
        """(patches, k, k): the inner products of `offsets`."""
        vectors = self._vectors()
        return self._gram_of(self.offsets() if vectors is None else vectors)

    def between(self) -> np.ndarray:
        """(patches, k, k): the lengths between the neighbours."""
        a, b = np.triu_indices(self.targets.shape[1], 1)
        lengths = np.zeros((*self.targets.shape, self.targets.shape[1]))
        lengths[:, a, b] = lengths[:, b, a] = self.points.lengths(self.targets[:, a], self.targets[:, b])
        return lengths

    def _squared_radii(self) -> np.ndarray:
        squares = self.points.squares(self.lengths[:, -1])
        return np.where(squares > 0, squares, 1)[:, None, None]

    def _vectors(self) -> np.ndarray | None:
        fitted, centres = self.points.vectors, self.centres.vectors
        if fitted is None or centres is None:
            return None
        vectors = fitted.take(self.targets, axis=0).astype(np.float64, copy=False)
        vectors -= centres[self.rows, None]
        vectors /= np.sqrt(self._squared_radii())
        return vectors

    def _gram_of(self, vectors: np.ndarray | None) -> np.ndarray:
        if vectors is not None:
            return vectors @ vectors.mT
        own = self.points.squares(self.lengths)
        return (own[:, :, None] + own[:, None, :] - self.points.squares(self.between())) / (2 * self._squared_radii())


def map_patches(work: Callable[[Patches], R], points: Points, arcs: Arcs, queries: Points | None = None) -> list[R]:
    """Call `work` on threads for batches that cover every row with an arc. With `queries`, the rows are those."""
    sizes, tasks = arcs.sizes, []
    largest = int(sizes.max(initial=0))
    require_memory(64 * largest**2, f"A neighbourhood of {largest:,} points", "Use a smaller radius or k.")
    width = 0 if points.vectors is None else points.vectors.shape[1]
    order = np.argsort(sizes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        if k := int(sizes[rows[:1]].sum()):
            step = max(2**18 // (k * (k + width)), 1)
            tasks += [rows[start : start + step] for start in range(0, len(rows), step)]

    def run(rows: np.ndarray) -> R:
        places = arcs.offsets[rows, None] + np.arange(sizes[rows[0]])
        centres = points if queries is None else queries
        return work(Patches(rows, places, arcs.targets[places], arcs.lengths[places], points, centres))

    return run_each(run, tasks, "Fitting neighbourhoods")
