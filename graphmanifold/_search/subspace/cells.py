"""The Voronoi cells of some k-means centroids, and a bound from below on the distance from a query to each.

A row's *score* for a centroid c is ½|c|² − x·c, so its own cell is the one with its least score. The difference of two
scores is linear in x, and is at most a known *margin* for all the members of a cell. How far a query is above that
margin gives its distance to a half-space that holds the whole cell.
"""

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks, run_each
from graphmanifold._search.subspace.scan import HOME

_SAMPLE_PER_CELL = 24
_ITERATIONS = 6
_ROUNDING = 1e-12
"""Far more than the relative error of a score in float64."""


class Cells:
    """Cell c holds the rows ``order[offsets[c]:offsets[c + 1]]``, which rise. No cell is empty."""

    def __init__(self, points: np.ndarray, count: int) -> None:
        centroids = _k_means(points, count)
        homes = _nearest(points, centroids)
        sizes = np.bincount(homes, minlength=len(centroids))
        self.centroids = centroids[sizes > 0]
        self.order = np.argsort(homes.astype(np.uint16), kind="stable").astype(np.int32)  # a radix sort
        self.offsets = np.concatenate([[0], np.cumsum(sizes[sizes > 0])])
        self._columns = np.ascontiguousarray(self.centroids.T, np.float64)
        self._halves = np.einsum("ij,ij->j", self._columns, self._columns) / 2
        self._margins = np.array(run_each(lambda cell: self._margins_of(points, cell), range(len(self)))).T.copy()
        self._inverse_separations = 1 / self._separations()

    def __len__(self) -> int:
        return len(self.centroids)

    def homes(self, queries: np.ndarray) -> np.ndarray:
        """The cell that each query is in."""
        return _nearest(queries, self.centroids)

    def of_rows(self) -> np.ndarray:
        """The cell of each row."""
        cells = np.empty(len(self.order), np.int32)
        cells[self.order] = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        return cells

    def distances(self, queries: np.ndarray) -> np.ndarray:
        """For each cell and query, a bound on the distance to the cell's members. The query's own cell has `HOME`."""
        products = queries.astype(np.float64) @ self._columns
        out = np.empty(products.shape, np.float32)
        _bound_cells(products, self._halves, self._margins, self._inverse_separations, out)
        return out.T.copy()

    def _margins_of(self, points: np.ndarray, cell: int) -> np.ndarray:
        """For each other centroid, the most that a member's score for its own cell exceeds its score for that one."""
        margins = np.full(len(self), -np.inf)
        norms = np.sqrt(2 * self._halves)
        for start in range(self.offsets[cell], self.offsets[cell + 1], 256):
            members = points[self.order[start : min(start + 256, self.offsets[cell + 1])]].astype(np.float64)
            products = members @ self._columns
            products -= products[:, [cell]]
            largest = np.sqrt(np.einsum("ij,ij->i", members, members).max())
            rounding = _ROUNDING * (largest + norms + norms[cell]) * (norms + norms[cell])
            margins = np.maximum(margins, products.max(axis=0) + rounding)
        return margins + self._halves[cell] - self._halves

    def _separations(self) -> np.ndarray:
        """At least the distance between each two centroids."""
        sums = 2 * (self._halves[:, None] + self._halves)
        squares = sums - 2 * self._columns.T @ self._columns
        return np.sqrt(np.maximum(squares, 0) + _ROUNDING * sums + np.finfo(np.float64).tiny)


def _k_means(points: np.ndarray, count: int) -> np.ndarray:
    """A few of Lloyd's iterations on a sample, from random rows of it."""
    rows = np.random.default_rng(0).choice(len(points), min(_SAMPLE_PER_CELL * count, len(points)), replace=False)
    sample = points[rows]
    centroids = sample[:count]
    for _ in range(_ITERATIONS):
        homes = _nearest(sample, centroids)
        sizes = np.bincount(homes, minlength=len(centroids))
        shares = (1 / sizes[homes]).astype(np.float32)
        averaging = sparse.csc_array((shares, homes, np.arange(len(sample) + 1)), shape=(len(centroids), len(sample)))
        centroids = (averaging @ sample)[sizes > 0]
    return centroids


def _nearest(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """The nearest centroid, but for rounding. The margins hold for any assignment."""
    halves = np.einsum("ij,ij->i", centroids, centroids) / 2

    def work(start: int, stop: int) -> np.ndarray:
        scores = points[start:stop] @ centroids.T
        return np.subtract(halves, scores, out=scores).argmin(axis=1)

    return np.concatenate(run_chunks(work, len(points), 2**18 // len(centroids) + 64))


@kernel
def _bound_cells(
    products: np.ndarray, halves: np.ndarray, margins: np.ndarray, inverse_separations: np.ndarray, out: np.ndarray
) -> None:
    for query in range(len(products)):
        home = 0
        least = np.inf
        for cell in range(len(halves)):
            score = halves[cell] - products[query, cell]
            if score < least:
                home = cell
                least = score
        for cell in range(len(halves)):
            excess = halves[cell] - products[query, cell] - least - margins[home, cell]
            out[query, cell] = max(excess * inverse_separations[home, cell], 0.0)
        out[query, home] = HOME
