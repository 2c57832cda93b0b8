"""A neighbour embedding, in the family of t-SNE (van der Maaten and Hinton, 2008) and UMAP (McInnes et al., 2018).

It has UMAP's weights. Unlike UMAP, it samples neither edges nor repelling points: every edge pulls in every epoch, and
all points push, through a Barnes-Hut tree.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_integer, check_number
from graphmanifold._runtime.memory import require_memory
from graphmanifold._search import Points
from graphmanifold._views.fuzzy import fuzzy_memberships, fuzzy_union
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.neighbor.descent import descend
from graphmanifold.embedding.neighbor.placing import resting_places
from graphmanifold.embedding.neighbor.schedule import Balance, start_scale
from graphmanifold.embedding.neighbor.start import choose_init, fresh_positions
from graphmanifold.embedding.neighbor.updating import continue_layout, follow_memberships
from graphmanifold.embedding.rewiring import top_up
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

_PLACING_POWER = 1.5
"""A new point has no arcs in, which favour its nearest in a fit. A power of its memberships does so instead."""
_BYTES_PER_COORDINATE = 48
"""The start and the result in float64, and the tree's centres and Adam's arrays in float32, with their copies."""


@embedder_docs
@dataclass(eq=False, repr=False, kw_only=True)
class NeighborEmbedding(Embedder):
    """A neighbour embedding, as UMAP and t-SNE are: a picture in which edges pull and all points push.

    It keeps neighbours together and shows clusters. The sizes of clusters and the gaps between them mean little. The
    edges have the weights ``weights("fuzzy")``. The graph may have edges alone, and any number of components, which
    need no bridges. `update` and `partial_fit` move only the new points and those whose arcs have changed, so their
    result is close to a fresh fit's in quality, and not equal to it.

    Parameters
    ----------
    $parameters
    repulsion : float, default=0.4
        From 0 to 1. At 0 the forces are UMAP's, which give tight clusters with wide gaps. At 1 they are t-SNE's, which
        spread each cluster out and keep more of each point's nearest neighbours.
    min_neighbors : int, default=10
        If the graph has points, one with fewer arcs gains arcs to this many nearest. A mutual graph of wide data is so
        sparse that its picture would break into specks. 0 lays out the graph as it is.
    n_epochs : int, default=150
        The number of steps of a fresh fit. The time is proportional to it.
    init : {"auto", "pca", "geodesic"}, default="auto"
        The start, which decides the global shape: the principal axes of the points, or a scaling of the graph's
        geodesics, which unrolls a curled sheet. "auto" takes geodesics for a connected curve or sheet. They are used
        in any case unless the points are dense vectors under a Euclidean or cosine metric.
    random_state : int, RandomState or None, default=0
        The seed. An integer gives the same result at every run, on any number of threads.

    Attributes
    ----------
    init_ : str
        The start of the last fresh layout: "pca" or "geodesic".
    n_moved_ : int
        The number of distinct points that the last fit or update laid out. The others kept their coordinates.
    $attributes

    Raises
    ------
    InputError
        When fitting, if a parameter is out of range, or X has missing or infinite values or no more distinct points
        than `n_components`.
    DisconnectedError
        When fitting a graph of several components, if `on_disconnected` is "raise".
    TooLargeError
        When fitting, if the problem would not fit in memory.

    See Also
    --------
    Isomap : Keeps distances along the graph.
    NeighborhoodGraph.weights : The weights of the edges.

    References
    ----------
    .. [1] L. McInnes, J. Healy and J. Melville, "UMAP: uniform manifold approximation and projection for dimension
       reduction", 2018.
    .. [2] L. van der Maaten and G. Hinton, "Visualizing data using t-SNE", JMLR 9, 2008.
    .. [3] J. N. Böhm, P. Berens and D. Kobak, "Attraction-repulsion spectrum in neighbor embeddings", JMLR 23, 2022.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> import graphmanifold as gm
    >>> X, digit = load_digits(return_X_y=True)
    >>> model = gm.NeighborEmbedding().fit(X[:1500])
    >>> classifier = KNeighborsClassifier().fit(model.embedding_, digit[:1500])
    >>> classifier.score(model.transform(X[1500:]), digit[1500:]) > 0.9
    True
    """

    repulsion: float = 0.4
    min_neighbors: int = 10
    n_epochs: int = 150
    init: str = "auto"
    random_state: Any = 0

    def requirements(self) -> Requirements:
        check_number("repulsion", self.repulsion, most=1)
        check_integer("min_neighbors", self.min_neighbors, least=0)
        check_integer("n_epochs", self.n_epochs)
        check_choice("init", self.init, ("auto", "pca", "geodesic"))
        if not (self.random_state is None or isinstance(self.random_state, np.random.RandomState)):
            check_integer("random_state", self.random_state, least=0)
        return Requirements(connected=False)

    def solve(self, graph: WorkingGraph, start: WarmStart | None) -> Solution:
        require_memory(
            float(_BYTES_PER_COORDINATE) * graph.n_rows * self.n_components,
            f"A layout of {graph.n_rows:,} points in {self.n_components:,} dimensions",
            "Use a smaller n_components.",
        )
        arcs = self._topped_up(graph)
        if start is not None and self._can_continue(start):
            return self._continue(arcs, start)

        random = self._generator()
        memberships = fuzzy_memberships(arcs).astype(np.float32)
        init = choose_init(graph, self.n_components, self.init)
        positions = descend(
            fuzzy_union(arcs.matrix(memberships)),
            fresh_positions(graph, self.n_components, init, random) * start_scale(self.repulsion),
            np.ones(graph.n_rows, bool),
            self._balance(arcs, memberships).from_scratch(self.n_epochs),
            random,
        )
        return Solution(
            positions - positions.mean(axis=0),
            attributes={"init_": init, "n_moved_": graph.n_rows},
            state={"memberships": memberships, "repulsion": float(self.repulsion)},
            cache={"arcs": arcs},
        )

    def place(self, graph: WorkingGraph, solution: Solution, queries: Points | None, arcs: Arcs) -> np.ndarray:
        weights = arcs.matrix(fuzzy_memberships(arcs) ** _PLACING_POWER, graph.n_rows)
        return resting_places(weights, solution.coordinates)

    def _can_continue(self, start: WarmStart) -> bool:
        """Whether the last layout has the same forces and axes, and holds at least half of the present points."""
        last = start.last_solution
        is_alike = last.coordinates.shape[1] == self.n_components and last.state.get("repulsion") == self.repulsion
        return is_alike and 2 * int(np.count_nonzero(start.last_rows >= 0)) >= start.graph.n_rows

    def _continue(self, arcs: Arcs, start: WarmStart) -> Solution:
        last = start.last_solution
        last_arcs = last.cache["arcs"] if "arcs" in last.cache else self._topped_up(start.last_graph)
        memberships, is_changed = follow_memberships(arcs, last_arcs, start.last_rows, last.state["memberships"])
        positions = continue_layout(
            arcs.matrix(memberships),
            last.coordinates.take(start.last_rows, axis=0),
            start.last_rows < 0,
            is_changed,
            self._balance(arcs, memberships),
            self._generator(),
        )
        return Solution(
            positions,
            is_continued=True,
            attributes=last.attributes | {"n_moved_": int(is_changed.sum())},
            state=last.state | {"memberships": memberships},
            cache={"arcs": arcs},
        )

    def _balance(self, arcs: Arcs, memberships: np.ndarray) -> Balance:
        return Balance.of(float(self.repulsion), arcs.n_rows, float(memberships.sum()) / arcs.n_rows)

    def _generator(self) -> np.random.Generator:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        return np.random.default_rng(self.random_state)

    def _topped_up(self, graph: WorkingGraph) -> Arcs:
        """Short rows gain arcs. `Requirements.min_neighbors` would do the same, but refuses edges alone."""
        return graph.arcs if graph.points is None else top_up(graph.points, graph.arcs, self.min_neighbors)
