"""The measurements of a fitted embedding. Residual variance is that of Tenenbaum, de Silva and Langford (2000)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from graphmanifold._algorithms.near_copies import shortest_arcs
from graphmanifold._algorithms.shortest_paths.table import shortest_paths
from graphmanifold._core import Arcs
from graphmanifold._linalg.localization import localized_axes, owners_of_axes
from graphmanifold._search import Points
from graphmanifold.connectivity.sites import sample_of
from graphmanifold.embedding import Embedder, Isomap
from graphmanifold.embedding.scaling import classical_scaling

GRAPH_NEIGHBORS = 5
PICTURE_NEIGHBORS = 30
"""An arc to one of a point's `GRAPH_NEIGHBORS` nearest is kept if it ends among so many nearest in the embedding."""
_SAMPLE = 512
_LANDMARK_ENTRIES = 2**23
_FEWEST_LANDMARKS = 48
_MOST_LANDMARKS = 256
"""Residual variance is taken among as many landmarks as fill a table of `_LANDMARK_ENTRIES`, within these limits."""
_MOST_AXES = 10
_NEGLIGIBLE_VARIANCE = 0.02
"""Further axes are not advised once all of them together lower the residual variance by less than this."""
_WORTHWHILE_VARIANCE = 0.05
"""And none are advised unless they lower it by this much."""


@dataclass(frozen=True, eq=False)
class EmbeddingMeasurements:
    """What `diagnose` measures of a fitted embedder."""

    method: str
    n_components: int
    localized_axes: np.ndarray
    """The numbers of the axes that a few points own."""
    owners: np.ndarray
    """The ids of those points."""
    kept_neighbors: float
    """The share of the shortest arcs whose ends stay near each other."""
    repairs: dict[str, int]
    residual_variances: np.ndarray | None
    """For Isomap, with 1, 2, ... axes."""

    @property
    def advised_components(self) -> int | None:
        """The number of axes at which the residual variance levels off, if that gains enough over those in use."""
        curve = self.residual_variances
        if curve is None or len(curve) <= self.n_components:
            return None
        best = int(np.argmax(curve <= curve.min() + _NEGLIGIBLE_VARIANCE))
        is_worthwhile = curve[self.n_components - 1] - curve[best] >= _WORTHWHILE_VARIANCE
        return best + 1 if is_worthwhile and best >= self.n_components else None


def measure_embedding(embedder: Embedder) -> EmbeddingMeasurements:
    """Measure the embedding against the working graph that it was solved on."""
    fitted = embedder._fitted
    coordinates = fitted.embedding()
    n_components = coordinates.shape[1]
    arcs = fitted.graph.arcs
    repairs = dict(fitted.graph.repairs)
    if fitted.graph.n_bridges:
        repairs["bridges"] = fitted.graph.n_bridges
    return EmbeddingMeasurements(
        method=type(embedder).__name__,
        n_components=n_components,
        localized_axes=np.flatnonzero(localized_axes(coordinates)),
        owners=fitted.snapshot.ids[owners_of_axes(coordinates)],
        kept_neighbors=_kept_neighbors(arcs, fitted.solution.coordinates),
        repairs=repairs,
        residual_variances=_residual_variances(arcs, n_components) if isinstance(embedder, Isomap) else None,
    )


def _kept_neighbors(arcs: Arcs, coordinates: np.ndarray) -> float:
    rows = sample_of(np.flatnonzero(arcs.sizes), _SAMPLE)
    if not len(rows) or not coordinates.size:
        return 1.0
    nearest = Points(coordinates).nearest_other(rows, min(PICTURE_NEIGHBORS, arcs.n_rows - 1))
    shortest = shortest_arcs(arcs.take(rows), GRAPH_NEIGHBORS)
    return float(Arcs.from_lists(*nearest).has(shortest.sources, shortest.targets).mean())


def _residual_variances(arcs: Arcs, n_components: int) -> np.ndarray | None:
    """1 − r² between the geodesics of some landmarks and their distances on the first axes of classical scaling."""
    n_landmarks = int(np.clip(_LANDMARK_ENTRIES // arcs.n_rows, _FEWEST_LANDMARKS, _MOST_LANDMARKS))
    landmarks = sample_of(np.arange(arcs.n_rows), n_landmarks)
    n_axes = max(_MOST_AXES, n_components)
    if len(landmarks) <= 2 * n_axes:
        return None
    table = np.ascontiguousarray(shortest_paths(arcs.undirected, landmarks)[:, landmarks])
    geodesics = squareform(table, checks=False)
    if np.ptp(geodesics) == 0:
        return None
    pairs = classical_scaling(table, np.arange(len(landmarks)), n_axes)
    coordinates = pairs.vectors * np.sqrt(np.maximum(pairs.values, 0))
    correlations = [np.corrcoef(geodesics, pdist(coordinates[:, : axis + 1]))[0, 1] for axis in range(n_axes)]
    return np.maximum(1 - np.square(correlations), 0)
