"""Isomap's table of geodesics, and the triangulation of points from it (de Silva and Tenenbaum, 2003).

The *sources* are the landmarks, or else all points. If their coordinates are Y, with eigenvalues Λ, a point whose
squared geodesics to them are δ lies at ½ (μ − δ) Y Λ⁻¹, where μ is the mean of δ over the sources.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.shortest_paths import AllPairs, FromSources, shortest_paths
from graphmanifold._algorithms.shortest_paths.table import require_table
from graphmanifold._core import Arcs
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.threads import run_chunks
from graphmanifold.embedding.scaling import squares_through_arcs_times, squares_times
from graphmanifold.embedding.working_graph import WorkingGraph

USE_LANDMARKS = "Use landmarks, such as Isomap(landmarks=200), whose table is that many rows."
_ENTRIES_PER_CHUNK = 2**18
_MOST_IN_FLOAT64 = 2**26
"""A table of landmarks with more entries is kept in float32, whose rounding is far below the error of the method."""
_FLOAT32_RANGE = 1e20
"""Sums of edges fit in float32 if the longest edge lies between the inverse of this and this."""


class _InFloat32(FromSources):
    """Geodesics that are computed in float64 and kept in float32. They are too coarse to repair."""

    def follow(self, ids: np.ndarray, edges: sparse.csr_array, sources: np.ndarray | None = None) -> None:
        if self.values.size == 0:
            self.values = shortest_paths(edges, sources, dtype=np.float32)


class GeodesicTable:
    """The geodesics from the sources of one working graph.

    It takes over the storage of the `last` table, and repairs that in place. If the update then fails, the last table
    brings the storage back to its own graph when it is next used.
    """

    def __init__(self, graph: WorkingGraph, landmarks: np.ndarray | None, last: "GeodesicTable | None") -> None:
        n_sources = graph.n_rows if landmarks is None else len(landmarks)
        in_float32 = _is_kept_in_float32(graph, n_sources)
        kind = AllPairs if landmarks is None else FromSources
        self.storage: AllPairs | FromSources
        if in_float32:
            self.storage = _InFloat32()
        elif last is not None and type(last.storage) is kind:
            self.storage = last.storage
        else:
            self.storage = kind()
        if self.storage.values.size == 0:
            require_geodesics(graph, n_sources)
        self._ids = graph.ids
        self._edges = graph.arcs.undirected
        self.landmarks = landmarks

    def among_sources(self) -> tuple[np.ndarray, np.ndarray]:
        """Bring the storage up to date. Return a matrix of the geodesics among the sources, and their slots in it."""
        self.storage.follow(self._ids, self._edges, self.landmarks)
        if isinstance(self.storage, AllPairs):
            return self.storage.values, self.storage.slots
        assert self.landmarks is not None
        distances = self.storage.values.take(self.landmarks, axis=1).astype(np.float64)
        return distances, np.arange(len(distances))

    def triangulate(self, coordinates: np.ndarray, arcs: Arcs) -> np.ndarray:
        """Place new points, whose geodesics run through their arcs, among the coordinates of all fitted points."""
        distances, slots = self.among_sources()
        if self.landmarks is None:
            inverse = _pseudoinverse(coordinates)
            inverse_by_slot = np.zeros((len(inverse), len(distances)))
            inverse_by_slot[:, slots] = inverse
            arcs_to_slots = replace(arcs, targets=slots[arcs.targets])
            products = squares_through_arcs_times(distances, arcs_to_slots, inverse_by_slot)
        else:
            inverse = _pseudoinverse(coordinates[self.landmarks])
            products = squares_through_arcs_times(self.storage.values.T, arcs, inverse)
        return (inverse @ self._mean_squares - products) / 2

    def triangulate_all(self, landmark_coordinates: np.ndarray) -> np.ndarray:
        """Place all points of the graph among the landmarks."""
        inverse = _pseudoinverse(landmark_coordinates)
        n_landmarks, n_points = self.storage.values.shape
        products = np.zeros((len(inverse), n_points))

        def multiply(start: int, stop: int) -> None:
            products[:, start:stop] = inverse @ np.square(self.storage.values[:, start:stop], dtype=np.float64)

        run_chunks(multiply, n_points, _ENTRIES_PER_CHUNK // n_landmarks)
        return (inverse @ self._mean_squares - products.T) / 2

    def scaling_error(self, eigenvalues: np.ndarray) -> float:
        """‖K − Y Yᵀ‖ / n for the n sources, where K = −½ H D² H, and Y holds its eigenvectors of these eigenvalues."""
        distances, slots = self.among_sources()
        means = self._mean_squares
        offsets = means - means.mean()

        def sum_of_squares(start: int, stop: int) -> float:
            rows = np.square(distances[np.ix_(slots[start:stop], slots)])
            rows -= means[start:stop, None]
            rows -= offsets
            return float(np.vdot(rows, rows)) / 4

        whole = sum(run_chunks(sum_of_squares, len(slots), _ENTRIES_PER_CHUNK // len(slots)))
        return float(np.sqrt(max(whole - np.sum(np.maximum(eigenvalues, 0) ** 2), 0))) / len(slots)

    @cached_property
    def _mean_squares(self) -> np.ndarray:
        """μ: each source's mean squared geodesic to the sources."""
        distances, slots = self.among_sources()
        return squares_times(distances, slots, np.ones((1, len(slots))))[0] / len(slots)


def require_geodesics(graph: WorkingGraph, n_sources: int) -> None:
    """Raise `TooLargeError` unless a new table fits in memory."""
    require_table(n_sources, graph.n_rows, USE_LANDMARKS, 4 if _is_kept_in_float32(graph, n_sources) else 8)


def _is_kept_in_float32(graph: WorkingGraph, n_sources: int) -> bool:
    """A table of landmarks is, if it is large and can be."""
    is_large = n_sources < graph.n_rows and n_sources * graph.n_rows > _MOST_IN_FLOAT64
    return is_large and 1 / _FLOAT32_RANGE < graph.arcs.lengths.max() < _FLOAT32_RANGE


def _pseudoinverse(source_coordinates: np.ndarray) -> np.ndarray:
    """(Y Λ⁻¹)ᵀ. The columns of Y are orthogonal, and a flat axis stays zero."""
    centred = source_coordinates - source_coordinates.mean(axis=0)
    eigenvalues = np.einsum("ij,ij->j", centred, centred)
    return np.ascontiguousarray((centred / np.where(eigenvalues > 0, eigenvalues, 1)).T)
