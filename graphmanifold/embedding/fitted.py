"""A fitted embedding: the solution on the working graph, its orientation, and the placing of other points."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import orthogonal_procrustes

from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.fork import cached_property
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.embedding.novelty import Novelty
from graphmanifold.embedding.preparation import attach
from graphmanifold.embedding.solution import Solution, check_coordinates
from graphmanifold.embedding.working_graph import WorkingGraph

if TYPE_CHECKING:
    from graphmanifold.embedding.base import Embedder

_ANCHORS_PER_AXIS = 10
"""So many points must stay, for each axis, to fix the rotation of an update by themselves."""
_SAMPLED_ANCHORS = 256
"""Where too few stayed, at most this many old points are placed in the new embedding to serve instead."""
_FADE_RADIUS = 0.01
"""As a share of a fitted point's median arc. A method's formula for new points need not give that point's own
coordinates. The radius is far above rounding, and so small that hardly any new point falls within it."""
_TIE_TOLERANCE = 1e-6
"""Entries that differ by less are equal in size. On symmetric data, rounding must not choose an axis's sign."""


@dataclass(eq=False)
class Fitted:
    """All that a fit leaves behind."""

    method: "Embedder"
    """An unfitted embedder with the parameters of the solve, which a later `set_params` does not reach."""
    snapshot: Snapshot
    """The user's graph."""
    graph: WorkingGraph
    solution: Solution
    min_query_neighbors: int
    rotation: np.ndarray
    """An orthogonal matrix, from the solution's axes to those that the user sees. A young stream shows more."""

    @cached_property
    def coordinates(self) -> np.ndarray:
        """For each row of the user's graph, before the rotation."""
        coordinates = self.solution.coordinates[self.graph.rows]
        set_aside = np.flatnonzero(self.graph.rows < 0)
        if len(set_aside):
            coordinates[set_aside] = self._place(self.snapshot.points_for("fit").take(set_aside))
        return coordinates

    @cached_property
    def novelty(self) -> Novelty:
        return Novelty(self.snapshot.points_for("novelty"), self.graph.require_points())

    def embedding(self) -> np.ndarray:
        """The coordinates that the user sees."""
        return self._rotate(self.coordinates)

    def transform(self, queries: Points) -> np.ndarray:
        """The coordinates that the user sees, for new points."""
        return self._rotate(self._place(queries))

    def orient(self, last: "Fitted | None") -> None:
        """Set the rotation that comes nearest to the last embedding. With none to go by, fix only the signs."""
        n_axes = self.solution.coordinates.shape[1]
        self.rotation[:n_axes, :n_axes] = np.diag(_signs(self.solution.coordinates))
        if last is None or not len(last.rotation) == len(self.rotation) == n_axes:
            return
        if self.solution.is_continued:
            self.rotation = last.rotation
            return
        last_rows, new = self._anchors(last.snapshot)
        if len(last_rows) > 1:
            old = last.embedding()[last_rows]
            self.rotation = orthogonal_procrustes(new - new.mean(axis=0), old - old.mean(axis=0))[0]

    def _anchors(self, last: Snapshot) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the last graph, and their coordinates here: those that stayed, or a sample if too few did."""
        n_last = len(last.ids)
        present_rows = positions_in(last.ids, self.snapshot.ids)
        stayed = np.flatnonzero(present_rows >= 0)
        are_enough = len(stayed) >= min(_ANCHORS_PER_AXIS * len(self.rotation), n_last / 2)
        last_points = last.vertices.points
        if are_enough or last_points is None or not _share_a_space(last, self.snapshot):
            return stayed, self.coordinates[present_rows[stayed]]
        sample = np.arange(0, n_last, n_last // _SAMPLED_ANCHORS + 1)
        queries = self.graph.require_points().as_queries(Table(last_points[sample]))
        return sample, self._place(queries)

    def _place(self, queries: Points) -> np.ndarray:
        """The method places a new point. Very near a fitted point, that fades into the fitted coordinates."""
        arcs = attach(self.graph, queries, self.min_query_neighbors)
        shortest = arcs.offsets[:-1]
        placed = self.solution.coordinates[arcs.targets[shortest]]
        n_axes = placed.shape[1]
        new = np.flatnonzero(arcs.lengths[shortest] > 0)
        if len(new) and n_axes:
            coordinates = self.method.place(self.graph, self.solution, queries.take(new), arcs.take(new))
            check_coordinates(coordinates, len(new), n_axes, f"{type(self.method).__name__}.place")
            shares = _shares_of_method(self.graph, arcs.targets[shortest[new]], arcs.lengths[shortest[new]])[:, None]
            placed[new] = shares * coordinates + (1 - shares) * placed[new]
        return placed

    def _rotate(self, coordinates: np.ndarray) -> np.ndarray:
        """Multiply axis by axis, since a matrix product may round a row differently from its copy."""
        rotated = np.zeros((len(coordinates), len(self.rotation)))
        for axis, direction in zip(coordinates.T, self.rotation, strict=False):
            rotated += axis[:, None] * direction
        return rotated


def _shares_of_method(graph: WorkingGraph, nearest: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For queries at these lengths from their nearest rows: 0 at the row, and rising to 1 within `_FADE_RADIUS`."""
    points = graph.require_points()
    starts = graph.arcs.offsets[nearest]
    sizes = graph.arcs.offsets[nearest + 1] - starts
    medians = np.zeros(len(nearest))
    medians[sizes > 0] = graph.arcs.lengths[(starts + sizes // 2)[sizes > 0]]
    squares = points.squares(lengths)
    squared_radii = _FADE_RADIUS**2 * points.squares(medians)
    return np.divide(squares, squared_radii, out=np.ones(len(nearest)), where=squares < squared_radii)


def _share_a_space(one: Snapshot, other: Snapshot) -> bool:
    """Whether the points of one graph can be measured against those of the other."""
    if one.vertices.points is None or other.vertices.points is None or one.is_precomputed:
        return False
    return one.metric == other.metric and one.vertices.points.shape[1] == other.vertices.points.shape[1]


def _signs(coordinates: np.ndarray) -> np.ndarray:
    """The signs that make the largest entry of each axis positive. Among ties, the first decides."""
    sizes = np.abs(coordinates.T)
    is_largest = sizes >= (1 - _TIE_TOLERANCE) * sizes.max(axis=1, keepdims=True)
    deciding_rows = np.argmax(is_largest, axis=1)
    deciding_entries = coordinates[deciding_rows, np.arange(len(deciding_rows))]
    return np.where(deciding_entries < 0, -1.0, 1.0)
