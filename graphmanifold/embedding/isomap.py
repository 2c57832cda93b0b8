"""Isomap (Tenenbaum, de Silva and Langford, 2000), and with landmarks (de Silva and Tenenbaum, 2003)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmanifold.builders import Builder
from graphmanifold.embedding.base import Embedder, Solution
from graphmanifold.embedding.scaling import classical_scaling, through_arcs
from graphmanifold.embedding.warn import warn
from graphmanifold.embedding.working import Needs, Working
from graphmanifold.errors import FlatAxisWarning
from graphmanifold.geodesics import shortest_paths
from graphmanifold.geodesics.landmarks import spread_landmarks
from graphmanifold.geodesics.table import require_table
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.inputs.parameters import check_integer
from graphmanifold.inputs.tables import read_table
from graphmanifold.runtime.memory import fits
from graphmanifold.search import Points
from graphmanifold.search.copies import first_equal_rows
from graphmanifold.values import Arcs

_CURE = "Use landmarks, such as Isomap(landmarks=200), whose table is that many rows."


class Isomap(Embedder):
    """Classical scaling of the geodesics: coordinates whose distances are those along the graph.

    The fit holds one n × n table, or one of landmarks × n, and is refused at once if that cannot fit. A new point
    gets its geodesics through its arcs, and is placed by the same linear formula as the fitted ones. An axis whose
    eigenvalue is not positive becomes zero, with a warning.

    Parameters
    ----------
    landmarks : int, optional
        Scale only this many points, spread over the graph, and place the others from their geodesics to those.

    See `Embedder` for the other parameters and the attributes. `eigenvalues_` fall.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.Isomap(1, builder=gm.KNN(1)).fit_transform([[0, 0], [3, 0], [3, 6]]).round(6)
    array([[-4.],
           [-1.],
           [ 5.]])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        landmarks: int | None = None,
        builder: Builder | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        on_disconnected: str = "bridge",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            builder=builder,
            metric=metric,
            metric_params=metric_params,
            on_disconnected=on_disconnected,
            n_jobs=n_jobs,
        )
        self.landmarks = landmarks

    def _needs(self) -> Needs:
        if self.landmarks is not None:
            check_integer("landmarks", self.landmarks, least=self.n_components + 1)
        return Needs(no_near_copies=False)

    def _graph_of(self, X: Any) -> NeighborhoodGraph:
        """Refuse before the search, which may be long. Only distinct points need a row."""
        n = X.shape[0] if len(getattr(X, "shape", ())) == 2 else 0
        if not fits(8.0 * min(self.landmarks or n, n) * n) and self.metric != "precomputed":
            n = len(np.unique(first_equal_rows(read_table(X).values)))
            require_table(min(self.landmarks or n, n), n, _CURE)
        return super()._graph_of(X)

    def _solve(self, working: Working) -> Solution:
        edges, n = working.arcs.undirected, working.arcs.n_rows
        m = min(self.landmarks or n, n)
        require_table(m, n, _CURE)
        sources = spread_landmarks(edges, m) if m < n else None
        table = shortest_paths(edges, sources)
        pairs, means = classical_scaling(table if sources is None else table[:, sources], self.n_components)
        is_flat = pairs.values <= 1e-12 * pairs.values[0]
        if is_flat.any():
            warn(
                f"The geodesics span only {np.sum(~is_flat)} of {len(is_flat)} axes. The others are zero.",
                FlatAxisWarning,
            )
        roots = np.sqrt(np.where(is_flat, 0, pairs.values))
        if sources is None:
            return Solution(pairs.vectors * roots, pairs, _Placer(table, means, slice(None)))
        place = _Placer(table.T, means, sources)
        return Solution(place.fitted(pairs.vectors * roots), pairs, place)


@dataclass
class _Placer:
    """y = ½ (mean squares − own squares) · Y Λ⁻¹, over the geodesics to the sources, whose coordinates are Y."""

    table: np.ndarray
    """(points, sources)."""
    means: np.ndarray
    sources: np.ndarray | slice

    def __call__(self, coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
        inverse = self._inverse(coordinates[self.sources])
        return (inverse @ self.means - through_arcs(self.table, arcs, inverse)) / 2

    def fitted(self, of_sources: np.ndarray) -> np.ndarray:
        inverse = self._inverse(of_sources)
        return (inverse @ self.means - np.einsum("ij,ij,cj->ic", self.table, self.table, inverse)) / 2

    @staticmethod
    def _inverse(of_sources: np.ndarray) -> np.ndarray:
        """Yᵀ's pseudo-inverse is Y Λ⁻¹. Unlike that formula, it also holds after the axes are turned."""
        return np.ascontiguousarray(np.linalg.pinv(of_sources - of_sources.mean(axis=0), rtol=1e-8))
