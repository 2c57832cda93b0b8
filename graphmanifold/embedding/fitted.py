"""A fitted embedding: the solution on the working graph, its orientation, and how it places other points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import orthogonal_procrustes

from graphmanifold._core import Arcs
from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.tables import Matrix, Table
from graphmanifold._linalg import Eigenpairs
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.embedding.working import Working

Placer = Callable[[np.ndarray, Points, Arcs], np.ndarray]
"""From the working graph's coordinates, some queries and their arcs into it, their coordinates. It must pickle."""

_NOVELTY_NEIGHBORS = 5
_ANCHORS = 10
"""The points, for each axis, that must stay for a new embedding to be turned by them alone."""


class Solution(NamedTuple):
    """What a method makes of the working graph."""

    coordinates: np.ndarray
    eigenpairs: Eigenpairs
    place: Placer


@dataclass
class Fitted:
    graph: Snapshot
    working: Working
    solution: Solution
    least: int
    """The fewest arcs from which the method can place a point."""
    turn: np.ndarray
    """An orthogonal matrix, from the solution's axes to the ones that the user sees. These may be more."""

    @cached_property
    def coordinates(self) -> np.ndarray:
        """For each row of the user's graph, before the turn."""
        coordinates = self.solution.coordinates[self.working.rows]
        if len(strays := np.flatnonzero(self.working.rows < 0)):
            coordinates[strays] = self._place(self.graph.points_for("fit").take(strays))
        return coordinates

    def embedding(self) -> np.ndarray:
        return self._turned(self.coordinates)

    def transform(self, queries: Points) -> np.ndarray:
        return self._turned(self._place(queries))

    def orient(self, last: "Fitted | None") -> None:
        """Turn as near to the last embedding as can be. Where there is none to go by, fix only the signs."""
        solved = self.coordinates.shape[1]
        self.turn[:solved, :solved] = np.diag(_signs(self.solution.coordinates))
        if last is not None and len(last.turn) == len(self.turn) == solved:
            rows, new = self._places_of(last.graph)
            if len(rows) > 1:
                old = last.embedding()[rows]
                self.turn = orthogonal_procrustes(new - new.mean(axis=0), old - old.mean(axis=0))[0]

    def _places_of(self, earlier: Snapshot) -> tuple[np.ndarray, np.ndarray]:
        """Rows of an earlier graph, and their coordinates here: those that stayed, or if too few did, a sample."""
        now, ours, theirs = positions_in(earlier.ids, self.graph.ids), self.graph, earlier
        rows, points = np.flatnonzero(now >= 0), theirs.vertices.points
        is_alike = ours.metric == theirs.metric and _width(ours.vertices.points) == _width(points)
        is_enough = len(rows) >= min(_ANCHORS * len(self.turn), len(now) / 2)
        if is_enough or points is None or ours.is_precomputed or not is_alike:
            return rows, self.coordinates[now[rows]]
        rows = np.arange(0, len(now), len(now) // 256 + 1)
        return rows, self._place(self.working.measured.as_queries(Table(points[rows])))

    def guess_for(self, working: Working) -> np.ndarray:
        """These eigenvectors, carried over to another working graph. A new point takes the mean of its neighbours."""
        pairs, was = self.solution.eigenpairs, positions_in(working.ids, self.working.ids)
        guess = (pairs.vectors if pairs.block is None else pairs.block)[was] * (was >= 0)[:, None]
        around = working.arcs.take(born := np.flatnonzero(was < 0))
        weights = around.matrix((was >= 0)[around.targets] * 1.0, len(was))
        guess[born] = weights @ guess / np.maximum(weights.sum(axis=1), 1)[:, None]
        return guess

    def novelty(self, queries: Points) -> np.ndarray:
        points = self.working.measured
        k = min(_NOVELTY_NEIGHBORS, max(len(points) - 1, 1))
        rows, lengths = points.nearest_to(queries, k)
        self._spacings = np.require(self._spacings, requirements="W")  # joblib may have mapped it read-only
        unknown = np.unique(rows[np.isnan(self._spacings[rows])])
        self._spacings[unknown] = np.sqrt(points.squares(points.nearest_other(unknown, k).lengths)).mean(axis=1)
        own, usual = np.sqrt(points.squares(lengths)).mean(axis=1), np.median(self._spacings[rows], axis=1)
        return own / usual if len(points) > 1 else np.where(own > 0, np.inf, 0)

    @cached_property
    def _spacings(self) -> np.ndarray:
        """Each fitted point's mean length to its nearest, or NaN until a query needs it."""
        return np.full(self.working.arcs.n_rows, np.nan)

    def _place(self, queries: Points) -> np.ndarray:
        arcs, coordinates = self.working.attach(queries, self.least), self.solution.coordinates
        firsts = arcs.offsets[:-1]
        placed = coordinates[arcs.targets[firsts]]
        if len(new := np.flatnonzero(arcs.lengths[firsts] > self.working.blur)):
            placed[new] = self.solution.place(coordinates, queries.take(new), arcs.take(new))
        return placed

    def _turned(self, coordinates: np.ndarray) -> np.ndarray:
        """Axis by axis, since a matrix product may round a row differently from its copy."""
        turned = np.zeros((len(coordinates), len(self.turn)))
        for axis, direction in zip(coordinates.T, self.turn, strict=False):
            turned += axis[:, None] * direction
        return turned


def _width(points: Matrix | None) -> int | None:
    return None if points is None else points.shape[1]


def _signs(coordinates: np.ndarray) -> np.ndarray:
    """Make the largest entry of each axis positive. Of entries equal to rounding, the first decides."""
    sizes = np.abs(coordinates.T)
    largest = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True), axis=1)
    return np.where(coordinates[largest, np.arange(len(largest))] < 0, -1.0, 1.0)
