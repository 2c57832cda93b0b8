"""`Embedder`: from points or a graph to a fit, through the three hooks that a method provides."""

import contextlib
import copy
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_integer, check_n_jobs
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold._views.reconstruction import DEFAULT_REG, reconstruction_weights
from graphmanifold.builders import Builder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.fitted import Fitted
from graphmanifold.embedding.locking import locked
from graphmanifold.embedding.outliers import solve_without_spikes
from graphmanifold.embedding.preparation import prepare
from graphmanifold.embedding.repairs import read_repairs
from graphmanifold.embedding.saving import SavingMixin
from graphmanifold.embedding.solution import Solution, check_solution
from graphmanifold.embedding.sparse_distances import graph_of_distances, selects_stored_entries
from graphmanifold.embedding.streaming import describe_builder
from graphmanifold.embedding.transforming import TransformingMixin
from graphmanifold.embedding.warm_start import WarmStart, displaced_ids
from graphmanifold.embedding.window import check_window
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import GraphWarning
from graphmanifold.graph import NeighborhoodGraph


@embedder_docs
@dataclass(eq=False, repr=False)
class Embedder(TransformingMixin, SavingMixin):
    """The base of the embedders. Each is a scikit-learn transformer that takes points or a `NeighborhoodGraph`.

    A subclass provides `solve`, and may override `requirements` and `place`. It gets `fit`, `transform`, `update`,
    `partial_fit`, `novelty`, `inverse_transform`, `save` and `open`. Its parameters are dataclass fields, or those of
    an ordinary ``__init__``.

    Parameters
    ----------
    $parameters

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The eigenvalue of each axis, if the method has eigenvalues.
    $attributes

    See Also
    --------
    graphmanifold.embedding.AlignmentEmbedder : The base of methods that give a small matrix for each patch.

    Examples
    --------
    >>> from scipy.sparse.csgraph import laplacian
    >>> import graphmanifold as gm
    >>> class Fiedler(gm.Embedder):
    ...     def solve(self, graph, start):
    ...         pairs = gm.embedding.smallest_eigenpairs(laplacian(graph.weights("binary")), self.n_components)
    ...         return gm.embedding.Solution(pairs.vectors, eigenvalues=pairs.values)
    >>> Fiedler(1, builder=gm.KNN(1)).fit([[0], [1], [3]]).eigenvalues_.round(6)
    array([1.])
    """

    n_components: int = 2
    _: KW_ONLY
    builder: Builder | None = None
    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    on_disconnected: str = "bridge"
    repairs: str | tuple[str, ...] = "all"
    window: int | str | timedelta | None = None
    n_jobs: int | None = None

    # The hooks

    def requirements(self) -> Requirements:
        """Check the method's own parameters, and say what it requires of the graph. This is a hook for subclasses.

        Returns
        -------
        Requirements
            What the working graph must meet.

        Raises
        ------
        InputError
            If a parameter is out of range.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.LLE(2).requirements().min_neighbors
        3
        """
        return Requirements()

    @abstractmethod
    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        """Embed the working graph. This is the hook that holds the method itself; users call `fit`.

        It runs on a copy of the embedder, so all that it finds must go into the solution.

        Parameters
        ----------
        graph : WorkingGraph
            It meets the `requirements`, by which it is connected unless they waive that, and has more than
            `n_components` rows.
        start : WarmStart or None
            The last solution in an update, and None in a fresh fit.

        Returns
        -------
        Solution
            The coordinates of the graph's rows, and what else the method keeps.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> class Doubled(gm.Isomap):
        ...     def solve(self, graph, start):
        ...         return gm.embedding.Solution(2 * super().solve(graph, start).coordinates)
        ...     place = gm.Embedder.place
        >>> Doubled(1).fit_transform([[0], [1], [5]]).ravel().round(6)
        array([-4., -2.,  6.])
        """

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points, arcs: Arcs) -> np.ndarray:
        """Give coordinates to new points. This is a hook for subclasses; users call `transform`.

        Unless it is overridden, a point is the same affine combination of its neighbours in the embedding as in the
        data, by the weights of LLE. The hook sees the parameters as they were at the fit.

        Parameters
        ----------
        graph : WorkingGraph
            The graph that was embedded.
        solution : Solution
            What `solve` returned for it.
        queries : Points
            The new points. None of them is a copy of a fitted point. It is None if `graph` has edges alone.
        arcs : Arcs
            One row for each query, with at least one arc to a row of `graph`.

        Returns
        -------
        ndarray of shape (n_queries, n_components)
            Coordinates on the axes of ``solution.coordinates``. A row must not depend on the other queries.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> class AtNearest(gm.Isomap):
        ...     def place(self, graph, solution, queries, arcs):
        ...         return solution.coordinates[arcs.targets[arcs.offsets[:-1]]]
        >>> AtNearest(1).fit([[0], [1], [5]]).transform([[4]]).round(6)
        array([[3.]])
        """
        return reconstruction_weights(graph.require_points(), arcs, DEFAULT_REG, queries) @ solution.coordinates

    # Fitting

    @embedder_docs
    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed points, or a graph. An error leaves the last fit.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features), or NeighborhoodGraph
            The points, a square matrix of distances if `metric` is "precomputed", or a graph, which is not altered.
            Sparse distances are taken as a graph of edges alone, with an arc for each stored entry, or, under the
            builder ``KNN(k)``, for the k shortest of each row.
        y : None, default=None
            Ignored.

        Returns
        -------
        Embedder
            This embedder.

        Raises
        ------
        $errors

        Warns
        -----
        $warnings

        Examples
        --------
        >>> import graphmanifold as gm
        >>> X, truth = gm.datasets.s_curve(300)
        >>> gm.Isomap().fit(X).embedding_.shape
        (300, 2)
        """
        self._check_parameters()
        with locked(self):
            graph = self._graph_of(X)
            fitted = self._embed(graph.frozen(), last=None)
            self._adopt(fitted, graph, owns_graph=graph is not X)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.metric == "precomputed" and selects_stored_entries(self.builder):
            with contextlib.suppress(ValueError):  # a bad parameter is for `fit` to report
                tags.input_tags.sparse = self.requirements().min_neighbors == 0  # patches need points
        return tags

    def _graph_of(self, X: Any) -> NeighborhoodGraph:
        """Sparse distances are a graph already."""
        if self.metric != "precomputed" or not sparse.issparse(X):
            return super()._graph_of(X)
        return graph_of_distances(X, self.builder, self.n_jobs)

    def _check_parameters(self) -> None:
        check_integer("n_components", self.n_components)
        check_choice("on_disconnected", self.on_disconnected, ("bridge", "raise"))
        read_repairs(self.repairs)
        check_n_jobs(self.n_jobs)
        check_window(self.window, least_points=self.n_components + 1)
        self.requirements()

    def _embed(self, snapshot: Snapshot, last: Fitted | None, allow_few_points: bool = False) -> Fitted:
        """Prepare, solve and orient. With `allow_few_points`, solve for as many axes as the points can span."""
        requirements = self.requirements()
        min_query_neighbors = max(requirements.min_neighbors, requirements.min_query_neighbors)
        if requirements.min_neighbors:
            points = snapshot.points_for(type(self).__name__)
            if allow_few_points and not snapshot.arcs.lengths.any() and not points.originals().any():
                requirements = Requirements()  # a single distinct point has no patch
        required_axes = 0 if allow_few_points else self.n_components
        may_bridge = self.on_disconnected == "bridge"
        last_graph = None if last is None else last.graph
        graph = prepare(snapshot, requirements, required_axes, may_bridge, self.repairs, last_graph)

        possible_axes = graph.n_rows - 1
        if allow_few_points and requirements.min_neighbors:
            possible_axes -= 1  # a patch of d + 1 points is flat in d dimensions however it is drawn
        method = self._unfitted_copy()
        method.n_components = min(self.n_components, possible_axes)
        displaced = snapshot.ids[:0] if last is None else displaced_ids(last.snapshot, snapshot)

        def solve(graph: WorkingGraph) -> Solution:
            start = None if last is None else WarmStart(graph, last.graph, last.solution, displaced)
            return method._solve_and_check(graph, start)

        graph, solution = solve_without_spikes(solve, graph, requirements)
        fitted = Fitted(method, snapshot, graph, solution, min_query_neighbors, rotation=np.eye(self.n_components))
        fitted.orient(last)
        return fitted

    def _solve_and_check(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        if self.n_components == 0:
            return Solution(np.empty((graph.n_rows, 0)), eigenvalues=np.empty(0))
        solution = self.solve(graph, start)
        check_solution(solution, graph.n_rows, self.n_components, f"{type(self).__name__}.solve")
        if not solution.is_determined and not graph.n_bridges:
            warn(
                "The neighbourhoods overlap too little to fix the embedding: more eigenvalues are zero than "
                "n_components. Use a builder with larger neighbourhoods.",
                GraphWarning,
            )
        return solution

    def _adopt(self, fitted: Fitted, graph: NeighborhoodGraph, owns_graph: bool) -> None:
        """Replace all fitted attributes, in one step that Ctrl-C cannot cut."""
        attributes = copy.deepcopy(fitted.solution.attributes)
        n_axes = len(fitted.rotation)
        eigenvalues = fitted.solution.eigenvalues
        if eigenvalues is not None:
            attributes["eigenvalues_"] = np.append(eigenvalues, np.zeros(n_axes - len(eigenvalues)))
        attributes.update(
            embedding_=fitted.embedding(),
            graph_=graph,
            ids_=fitted.snapshot.ids.copy(),
            n_bridges_=fitted.graph.n_bridges,
            repairs_=dict(fitted.graph.repairs),
            _fitted=fitted,
            _fitted_builder=describe_builder(self.builder),
            _owns_graph=owns_graph,
            _n_features_out=n_axes,
        )
        successor = self._unfitted_copy()
        successor._remember_columns(fitted.snapshot)
        self.__dict__ = {**vars(successor), **attributes, "_fitted_names": tuple(attributes)}

    def _unfitted_copy(self) -> Self:
        """A shallow copy, without the attributes that `_adopt` set."""
        unfitted = copy.copy(self)
        for name in unfitted.__dict__.pop("_fitted_names", ()):
            unfitted.__dict__.pop(name, None)
        return unfitted
