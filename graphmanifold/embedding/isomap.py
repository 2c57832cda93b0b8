"""Isomap (Tenenbaum, de Silva and Langford, 2000), and with landmarks (de Silva and Tenenbaum, 2003)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.shortest_paths import AllPairs, FromSources, shortest_paths
from graphmanifold._algorithms.shortest_paths.landmarks import spread_landmarks
from graphmanifold._algorithms.shortest_paths.table import require_table
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._linalg import Eigenpairs
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._search.copies import first_equal_rows
from graphmanifold.builders import Builder
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.fitted import Solution
from graphmanifold.embedding.scaling import classical_scaling, squares_times, through_arcs
from graphmanifold.embedding.working import Needs, Working
from graphmanifold.errors import FlatAxisWarning
from graphmanifold.graph import NeighborhoodGraph

_CURE = "Use landmarks, such as Isomap(landmarks=200), whose table is that many rows."
_MOST_IN_FLOAT64 = 2**26
"""A larger table of landmarks is kept in float32, whose rounding is far below the error of the method."""


class Isomap(Embedder):
    """Classical scaling of the geodesics: coordinates whose distances are those along the graph.

    The fit holds one n × n table, or one of landmarks × n, and is refused at once if that cannot fit. A new point
    gets its geodesics through its arcs, and is placed by the same linear formula as the fitted ones. An axis whose
    eigenvalue is not positive becomes zero, with a warning. `update` repairs the table, and refines the last
    eigenvectors on it (Zhao and Yang, 2009).

    See `Embedder` for the other parameters and the attributes. `eigenvalues_` fall.

    Parameters
    ----------
    landmarks : int, optional
        Scale only this many points, spread over the graph, and place the others from their geodesics to those.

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
        window: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            builder=builder,
            metric=metric,
            metric_params=metric_params,
            on_disconnected=on_disconnected,
            window=window,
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
        size = 4 if (self.landmarks or n) < n else 8
        if not fits(size * min(self.landmarks or n, n) * n) and self.metric != "precomputed":
            n = len(np.unique(first_equal_rows(read_table(X).values)))
            require_table(min(self.landmarks or n, n), n, _CURE, size)
        return super()._graph_of(X)

    def _solve(self, working: Working) -> Solution:
        edges, n = working.arcs.undirected, working.arcs.n_rows
        m = min(self.landmarks or n, n)
        kind, table = AllPairs if m == n else FromSources, getattr(working.last, "table", None)
        table = table if type(table) is kind else kind()
        if m < n and m * n > _MOST_IN_FLOAT64 and 1e-20 < edges.data.max() < 1e20:
            table = _Rounded()
        if not table.values.size:
            require_table(m, n, _CURE, size=4 if isinstance(table, _Rounded) else 8)
        place = _Placer(table, working.ids, edges, spread_landmarks(edges, m) if m < n else None)
        pairs = classical_scaling(*place.among_sources(), self.n_components, working.guess if m == n else None)
        is_flat = pairs.values <= 1e-12 * pairs.values[0]
        if is_flat.any():
            warn(
                f"The geodesics span only {np.sum(~is_flat)} of {len(is_flat)} axes. The others are zero.",
                FlatAxisWarning,
            )
        coordinates = pairs.vectors * np.sqrt(np.where(is_flat, 0, pairs.values))
        if m < n:
            coordinates = place.of_all(coordinates)
            pairs = Eigenpairs(pairs.values, coordinates)
        return Solution(coordinates, pairs, place)


class _Rounded(FromSources):
    """Geodesics that are computed in float64 and kept in float32. They are too coarse to repair."""

    def follow(self, ids: np.ndarray, edges: sparse.csr_array, sources: np.ndarray | None = None) -> None:
        if not self.values.size:
            self.values = shortest_paths(edges, sources, dtype=np.float32)


@dataclass
class _Placer:
    """y = ½ (mean squares − own squares) · Y Λ⁻¹, over the geodesics to the sources, whose coordinates are Y.

    An update takes the table over. If it then fails, the table is brought back to this graph at its next use.
    """

    table: AllPairs | FromSources
    ids: np.ndarray
    edges: sparse.csr_array
    landmarks: np.ndarray | None

    def among_sources(self) -> tuple[np.ndarray, np.ndarray]:
        """A table that holds the geodesics among the sources, and their slots in it."""
        self.table.follow(self.ids, self.edges, self.landmarks)
        if isinstance(self.table, AllPairs):
            return self.table.values, self.table.slots
        among = self.table.values.take(cast(np.ndarray, self.landmarks), axis=1).astype(np.float64)
        return among, np.arange(len(among))

    @cached_property
    def means(self) -> np.ndarray:
        values, slots = self.among_sources()
        return squares_times(values, slots, np.ones((1, len(slots))))[0] / len(slots)

    def __call__(self, coordinates: np.ndarray, queries: Points, arcs: Arcs) -> np.ndarray:
        values, slots = self.among_sources()
        inverse = _inverse(coordinates if self.landmarks is None else coordinates[self.landmarks])
        if self.landmarks is not None:
            return (inverse @ self.means - through_arcs(self.table.values.T, arcs, inverse)) / 2
        by_slot = np.zeros((len(inverse), len(values)))
        by_slot[:, slots] = inverse
        return (inverse @ self.means - through_arcs(values, replace(arcs, targets=slots[arcs.targets]), by_slot)) / 2

    def of_all(self, of_landmarks: np.ndarray) -> np.ndarray:
        inverse = _inverse(of_landmarks)
        sums = np.zeros((len(inverse), self.table.values.shape[1]))

        def work(start: int, stop: int) -> None:
            sums[:, start:stop] = inverse @ np.square(self.table.values[:, start:stop], dtype=np.float64)

        run_chunks(work, sums.shape[1], 2**18 // inverse.shape[1])
        return (inverse @ self.means - sums.T) / 2


def _inverse(of_sources: np.ndarray) -> np.ndarray:
    """(Y Λ⁻¹)ᵀ. The columns of Y are orthogonal, and a flat axis stays zero."""
    centred = of_sources - of_sources.mean(axis=0)
    values = np.einsum("ij,ij->j", centred, centred)
    return np.ascontiguousarray((centred / np.where(values > 0, values, 1)).T)
