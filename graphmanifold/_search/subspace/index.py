"""An inverted-file index that is exact: k-means cells in a principal subspace, and bounds that say which to skip.

It takes 4 bytes for each point and axis of the subspace, of which there are at most 256, and those of the head twice.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from graphmanifold._core.csr import read_only
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._costs.search import subspace_cells, subspace_cost
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search.lists import MIXED, Exclusions, NeighborLists, empty_lists
from graphmanifold._search.metrics import Coordinates
from graphmanifold._search.norms import Norm
from graphmanifold._search.subspace import scan
from graphmanifold._search.subspace.cells import Cells
from graphmanifold._search.subspace.projection import Projected, Projection
from graphmanifold._search.subspace.scan import Batch, Members, Results

Result = TypeVar("Result")

_BATCH = 1024
"""The queries of one task. Near ones go together, since they need the same cells."""
_UNIT_ROUNDOFF = 2.0**-24
_UNDERFLOW = 2.0**-110


class Effort(NamedTuple):
    """How hard the ranking step tries."""

    greed: float
    """A query visits the cells that are within this share of its reach."""
    width: int
    """The members that it keeps."""


class SubspaceIndex:
    """The steps of `scan`, each for one batch of queries."""

    def __init__(self, norm: Norm, points: Coordinates) -> None:
        self.points = points
        self.n = len(points)
        self._norm = norm
        self._is_rounded = not isinstance(points, np.ndarray)
        self._projection = Projection(points)
        projected = self._projection(points)
        self.cells = Cells(projected.head, subspace_cells(self.n))
        self._projected = Projected(*(array[self.cells.order] for array in projected))
        self._members = self._make_members()

    def limits(self, lengths: np.ndarray) -> np.ndarray:
        """No estimate of a pair within a length is above this, and nor is its true, scaled square."""
        squares = self._projection.squares(self._norm, lengths)
        if self._is_rounded:
            squares = (np.sqrt(squares) + 4 * _UNIT_ROUNDOFF * self._projection.scale) ** 2
        return squares * (1 + 2 * (self.points.shape[1] + 16) * _UNIT_ROUNDOFF) + _UNDERFLOW

    def map_batches(
        self,
        work: Callable[[Batch], Result],
        queries: Coordinates,
        exclusions: Exclusions,
        is_grouped: bool = False,
        size: int = _BATCH,
    ) -> list[Result]:
        """Call `work` on threads, for batches that cover the queries. A group skips the cells that it fills."""
        if queries is self.points:
            order, projected, full = self.cells.order, self._projected, self._members.full
        else:
            full = read_only(np.ascontiguousarray(queries[:]))
            projected = self._projection(full)
            order = np.argsort(self.cells.homes(projected.head), kind="stable").astype(np.int32)
            projected = Projected(*(array[order] for array in projected))
        cell_labels = self._cell_labels(exclusions.labels) if is_grouped else None

        def run(start: int, stop: int) -> Result:
            head, tail, errors = (array[start:stop] for array in projected)
            excluded = exclusions.of(order[start:stop])
            distances = self.cells.distances(head)
            if cell_labels is not None:
                distances[cell_labels[:, None] == excluded.own] = np.nan
            return work(Batch(order[start:stop], head, tail, errors, full, distances, excluded))

        return run_chunks(run, len(order), min(size, max(len(order) / 2, 16)), "Searching")

    def rank(self, batch: Batch, effort: Effort, limits: np.ndarray) -> Results:
        """The members that are nearest in the subspace, of those in the nearest cells."""
        results = _results(scan.RANK, empty_lists(len(limits), effort.width, limits))
        self._visit(batch, [scan.HOME, effort.greed / 2, effort.greed], results)
        return results

    def estimate(self, batch: Batch, ranked: Results, k: int, limits: np.ndarray) -> Results:
        """The k lowest estimates among the ranked members."""
        results = _results(scan.VERIFY, empty_lists(len(limits), k, limits))
        results = results._replace(known=ranked.lists.rows, counts=ranked.counts)
        scan.estimate_known(self._members, batch, results)
        return results

    def verify(self, batch: Batch, estimated: Results) -> None:
        """Visit all that is within reach, so that the estimates become the lowest of all."""
        self._visit(batch, [1.0], estimated)

    def collect(self, batch: Batch, limits: np.ndarray, last_rows: np.ndarray, room: int) -> np.ndarray:
        """(position in the batch, row) for each estimate within its limit. `room` guesses their number."""
        results = _results(scan.COLLECT, empty_lists(len(limits), 1, limits))
        results = results._replace(last_rows=last_rows, pairs=np.empty((room, 2), np.int32))
        self._visit(batch, [1.0], results)
        count = int(results.counts["pairs"][0])
        return results.pairs[:count] if count <= room else self.collect(batch, limits, last_rows, count)

    def reached(self, batch: Batch, limits: np.ndarray) -> np.ndarray:
        """For each query and row, whether the query may be within the row's own limit."""
        is_reached = np.zeros((len(batch.queries), self.n), bool)
        scan.mark_reached(self._members, batch, limits, is_reached)
        return is_reached

    def cost(self, results: Results) -> float:
        """The nanoseconds that the steps so far have taken, from their counts."""
        (counts,) = results.counts
        widths = self._members.head.shape[1], self._members.tail.shape[1], self.points.shape[1]
        return subspace_cost(counts["ranked"], counts["heads"], counts["tails"], counts["estimates"], *widths)

    def _visit(self, batch: Batch, greeds: list[float], results: Results) -> None:
        unvisited = batch._replace(cell_distances=batch.cell_distances.copy())
        scan.visit_cells(self._members, unvisited, np.array(greeds), results)

    def _make_members(self) -> Members:
        cells = self.cells
        head, tail, _ = self._projected
        centered = head - np.repeat(cells.centroids, np.diff(cells.offsets), axis=0)
        shrink = 1 - 2 * (head.shape[1] + 16) * _UNIT_ROUNDOFF
        full = self._rounded_points() if self._is_rounded else self.points
        return Members(
            rows=cells.order,
            offsets=cells.offsets,
            centroids=cells.centroids,
            head=head,
            centered=centered,
            halves=np.einsum("ij,ij->i", centered, centered) * np.float32(shrink / 2),
            tail=tail,
            tail_halves=np.einsum("ij,ij->i", tail, tail) / np.float32(2),
            full=read_only(full),
            scale=full.dtype.type(self._projection.scale),
            shrink=shrink,
            stretch=self._projection.stretch,
        )

    def _rounded_points(self) -> np.ndarray:
        """Unit rows that are computed when they are read, in float32."""
        rounded = np.empty(self.points.shape, np.float32)

        def work(start: int, stop: int) -> None:
            rounded[start:stop] = self.points[start:stop]

        run_chunks(work, self.n, 2**19 // rounded.shape[1])
        return rounded

    def _cell_labels(self, labels: np.ndarray) -> np.ndarray:
        """The label that all the members of each cell have, or `MIXED`."""
        in_order = labels[self.cells.order]
        lowest = np.minimum.reduceat(in_order, self.cells.offsets[:-1])
        highest = np.maximum.reduceat(in_order, self.cells.offsets[:-1])
        return np.where(lowest == highest, lowest, MIXED)


def _results(step: int, lists: NeighborLists) -> Results:
    size = len(lists.rows)
    known = np.empty((size, 0), np.int32)
    last_rows = np.full(size, NO_NEIGHBOR, np.int32)
    return Results(step, lists, known, last_rows, np.empty((0, 2), np.int32), np.zeros(1, scan.COUNTS))
