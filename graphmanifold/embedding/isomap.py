"""Isomap (Tenenbaum, de Silva and Langford, 2000), with landmarks (de Silva and Tenenbaum, 2003) and updates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphmanifold._algorithms.shortest_paths.landmarks import renew_landmarks, spread_landmarks
from graphmanifold._algorithms.shortest_paths.table import require_table
from graphmanifold._core import Arcs
from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._linalg.eigen import require_eigenpairs
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._search.copies import first_equal_rows
from graphmanifold._search.metric_names import allows_missing
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.geodesic_table import USE_LANDMARKS, GeodesicTable, require_geodesics
from graphmanifold.embedding.locking import locked
from graphmanifold.embedding.scaling import classical_scaling
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import FlatAxisWarning
from graphmanifold.graph import NeighborhoodGraph

_FLAT_AXIS = 1e-12
"""An eigenvalue below this share of the largest is rounding."""


@embedder_docs
@dataclass(eq=False, repr=False, kw_only=True)
class Isomap(Embedder):
    """Isomap: coordinates whose distances are those along the graph, by classical scaling of the geodesics.

    The fit holds one table of n × n geodesics, or of `landmarks` × n, and is refused at once if that cannot fit in
    memory. A new point gets its geodesics through its arcs, and is placed by the same linear formula as the fitted
    ones. `update` repairs the table, and refines the last eigenvectors on it. The method also takes a graph with edges
    alone.

    Parameters
    ----------
    $parameters
    landmarks : int, default=None
        Scale only this many points, spread over the graph, and place the others from their geodesics to those. It must
        be more than `n_components`. None scales all points. In an update, a landmark stays until it is deleted, unless
        the data has spread so far that it is needed elsewhere.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The largest eigenvalues of the doubly centred squared geodesics, times −½, falling.
    landmarks_ : ndarray of shape (n_landmarks,)
        The rising ids of the points that were scaled. Without `landmarks`, those are all but the copies and the
        points that were set aside.
    $attributes

    Raises
    ------
    $errors

    Warns
    -----
    FlatAxisWarning
        If the eigenvalue of an axis is not positive. That axis is zero.
    DisconnectedWarning
        If components were joined by bridges.

    See Also
    --------
    LTSA : Also keeps the scale of the data, needs no table, and is not distorted by holes.
    NeighborhoodGraph.geodesics : The distances along a graph.

    References
    ----------
    .. [1] J. Tenenbaum, V. de Silva and J. Langford, "A global geometric framework for nonlinear dimensionality
       reduction", Science 290, 2000.
    .. [2] V. de Silva and J. Tenenbaum, "Global versus local methods in nonlinear dimensionality reduction", 2003.
    .. [3] D. Zhao and L. Yang, "Incremental isometric embedding of high-dimensional data using connected neighborhood
       graphs", IEEE Transactions on Pattern Analysis and Machine Intelligence, 2009.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.Isomap(1, builder=gm.KNN(1)).fit_transform([[0, 0], [3, 0], [3, 6]]).round(6)
    array([[-4.],
           [-1.],
           [ 5.]])
    >>> X, truth = gm.datasets.swiss_roll(1200)
    >>> isomap = gm.Isomap(landmarks=50).fit(X[:1000])
    >>> gm.datasets.score(isomap.transform(X[1000:]), truth[1000:]) > 0.99
    True
    """

    landmarks: int | None = None

    def requirements(self) -> Requirements:
        if self.landmarks is not None:
            check_integer("landmarks", self.landmarks, least=self.n_components + 1)
        return Requirements(set_aside_outliers=True)

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        n_sources = self._count_sources(graph.n_rows)
        require_eigenpairs(n_sources, self.n_components)
        last_table = None if start is None else start.last_solution.cache.get("table")
        landmarks = _choose_landmarks(graph, n_sources, start) if n_sources < graph.n_rows else None
        table = GeodesicTable(graph, landmarks, last_table)

        guess = None
        if start is not None and landmarks is None:
            guess = start.eigenvectors
        distances, slots = table.among_sources()
        pairs = classical_scaling(distances, slots, self.n_components, guess)

        is_flat = pairs.values <= _FLAT_AXIS * pairs.values[0]
        if is_flat.any():
            message = f"The geodesics span only {np.sum(~is_flat)} of {len(is_flat)} axes. The others are zero."
            warn(message, FlatAxisWarning)
        coordinates = pairs.vectors * np.sqrt(np.where(is_flat, 0, pairs.values))
        eigenvectors = pairs.vectors if pairs.block is None else pairs.block
        state = {}
        if landmarks is not None:
            coordinates = table.triangulate_all(coordinates)
            eigenvectors = coordinates
            state["landmarks"] = landmarks
        return Solution(
            coordinates,
            eigenvalues=pairs.values,
            eigenvectors=eigenvectors,
            attributes={"landmarks_": graph.ids if landmarks is None else np.sort(graph.ids[landmarks])},
            state=state,
            cache={"table": table},
        )

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points, arcs: Arcs) -> np.ndarray:
        return _table_of(graph, solution).triangulate(solution.coordinates, arcs)

    def reconstruction_error(self) -> float:
        """Tell how much of the geodesics the embedding misses, as scikit-learn's `Isomap` does.

        Returns
        -------
        float
            ‖K(G) − K(D)‖ / n in the Frobenius norm, where G holds the geodesics among the n points of `landmarks_`,
            D their distances in the embedding, and K(D) is the doubly centred −½ D². Copies count once.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
        >>> round(gm.Isomap(builder=gm.KNN(2)).fit(square).reconstruction_error(), 6)
        0.25
        """
        check_is_fitted(self)
        with locked(self):
            solution = self._fitted.solution
            assert solution.eigenvalues is not None
            return _table_of(self._fitted.graph, solution).scaling_error(solution.eigenvalues)

    def _count_sources(self, n_points: int) -> int:
        """The number of points from which geodesics are needed."""
        return n_points if self.landmarks is None else min(self.landmarks, n_points)

    def _graph_of(self, X: Any) -> NeighborhoodGraph:
        """Refuse a table that cannot fit before the search, which may be long."""
        if isinstance(X, NeighborhoodGraph) or self.metric == "precomputed":
            return super()._graph_of(X)
        table = read_table(X, allows_missing(self.metric))
        n_samples = table.values.shape[0]
        n_sources = self._count_sources(n_samples)
        least_entry_bytes = 4 if n_sources < n_samples else 8
        if not fits(least_entry_bytes * n_sources * n_samples):
            n_distinct = len(np.unique(first_equal_rows(table.values)))  # copies take no room in the table
            require_table(self._count_sources(n_distinct), n_distinct, USE_LANDMARKS, least_entry_bytes)
        return super()._graph_of(table)


def _choose_landmarks(graph: WorkingGraph, count: int, start: WarmStart | None) -> np.ndarray:
    """The rows of the landmarks. An update keeps the last ones, as far as it can."""
    if start is None or len(start.last_solution.state.get("landmarks", ())) != count:
        require_geodesics(graph, count)
        return spread_landmarks(graph.arcs.undirected, count)
    last_ids = start.last_graph.ids[start.last_solution.state["landmarks"]]
    return renew_landmarks(graph.arcs.undirected, positions_in(last_ids, graph.ids))


def _table_of(graph: WorkingGraph, solution: Solution) -> GeodesicTable:
    """The table of a solution. That of a fit which was opened from a file is computed when it is first needed."""
    if "table" not in solution.cache:
        solution.cache["table"] = GeodesicTable(graph, solution.state.get("landmarks"), None)
    return solution.cache["table"]
