"""How the points are cut into blocks, and which points need to be taken to which other block."""

import math

import numpy as np

from graphmanifold._search.metrics import Coordinates
from graphmanifold._search.norms import Norm
from graphmanifold._search.subspace.cells import Cells
from graphmanifold._search.subspace.projection import Projection

_MOST_BYTES = 2**27
_MOST_ROWS = 2**17


def most_rows(n: int, n_columns: int, n_threads: int) -> int:
    """The size of a block. Few threads get one each. For many, it is the pairs of blocks that keep them all busy."""
    n_blocks = min(n_threads, 4 * math.isqrt(n_threads))
    return max(min(math.ceil(n / n_blocks), _MOST_BYTES // (8 * n_columns), _MOST_ROWS), 1)


class ConsecutiveBlocks:
    """Blocks of consecutive rows. Nothing is known of where they lie, so each must meet every other."""

    has_bounds = False

    def __init__(self, n: int, size: int) -> None:
        self.rows = [np.arange(start, min(start + size, n), dtype=np.int32) for start in range(0, n, size)]

    def visitors(self, block: int, radii: np.ndarray) -> list[np.ndarray]:
        """For each block, the positions in this one of the points that may have a neighbour there."""
        return [np.arange(len(radii))] * len(self.rows)


class CellBlocks:
    """The blocks are k-means cells of the principal subspace, and a cell that is too large is cut into several."""

    has_bounds = True

    def __init__(self, norm: Norm, points: Coordinates, size: int) -> None:
        self._norm = norm
        self._projection = Projection(points)
        self._head, _, self._errors = self._projection(points)
        self._cells = Cells(self._head, math.ceil(len(points) / size))
        members = np.split(self._cells.order, self._cells.offsets[1:-1])
        n_parts = [math.ceil(len(rows) / (1.5 * size)) for rows in members]
        self.rows = [part for rows, count in zip(members, n_parts, strict=True) for part in np.array_split(rows, count)]
        self._cell_of_block = np.repeat(np.arange(len(members)), n_parts)

    def visitors(self, block: int, radii: np.ndarray) -> list[np.ndarray]:
        """For each block, the positions in this one of the points that may have a neighbour there."""
        rows = self.rows[block]
        reaches = np.sqrt(self._projection.squares(self._norm, radii)) * self._projection.stretch + self._errors[rows]
        step = 2**20 // len(self._cells) + 1
        spans = [slice(start, start + step) for start in range(0, len(rows), step)]
        is_near = np.hstack([self._cells.distances(self._head[rows[span]]) <= reaches[span] for span in spans])
        return [np.flatnonzero(is_near[cell]) for cell in self._cell_of_block]
