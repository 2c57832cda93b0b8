"""The *working graph*, which is the graph that a method embeds, and what a method may require of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.difference import positions_in
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold._views.given_weights import given_weights, weights_after_repairs
from graphmanifold._views.weights import WeightKernel
from graphmanifold.builders import Builder
from graphmanifold.embedding.docstrings import embedder_docs
from graphmanifold.embedding.repairs import REPAIRS
from graphmanifold.errors import UnsupportedError


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """What a method requires of its working graph, beyond being free of exact copies.

    The user's parameter `repairs` can forbid the repair that meets a requirement.

    Parameters
    ----------
    min_neighbors : int, default=0
        A point with fewer arcs gains arcs to this many nearest points, as far as there are so many. Above 0, a graph
        with edges alone is refused, and a hub with far more arcs than its neighbours is set aside.
    min_query_neighbors : int, default=1
        The same for a new point in `transform`, which gets at least `min_neighbors` too.
    merge_near_copies : bool, default=True
        Keep one of the repeated readings of each site, and place the others afterwards as new points. They fill each
        other's neighbourhoods just as exact copies do.
    set_aside_outliers : bool, default=False
        Leave out the outliers, and place them afterwards as new points. If a few points own an axis of the solution
        all the same, they are left out too, and the method solves again.
    single_closed_class : bool, default=False
        Add arcs until every point reaches one and the same set along the arcs. In a method that reads arcs and not
        edges, each further closed class adds a null vector.
    bytes_per_arc : int, default=0
        The least memory that the method takes for each arc. A fit that cannot have it is refused before the
        neighbourhoods are enlarged.
    connected : bool, default=True
        Join the components. With False they stay apart, with no warning, and a row may have no arcs.
        ``on_disconnected="raise"`` still refuses them.

    Raises
    ------
    InputError
        If a number is out of range.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.LTSA(2).requirements().min_neighbors
    6
    """

    min_neighbors: int = 0
    min_query_neighbors: int = 1
    merge_near_copies: bool = True
    set_aside_outliers: bool = False
    single_closed_class: bool = False
    bytes_per_arc: int = 0
    connected: bool = True

    def __post_init__(self) -> None:
        check_integer("min_neighbors", self.min_neighbors, least=0)
        check_integer("min_query_neighbors", self.min_query_neighbors, least=1)
        check_integer("bytes_per_arc", self.bytes_per_arc, least=0)


@dataclass(frozen=True, eq=False)
class WorkingGraph:
    """The graph that `Embedder.solve` is given: the user's, made connected and free of copies.

    It meets the method's `Requirements`. Where nothing was amiss, it has the user's rows and arcs. Do not write to it.

    Parameters
    ----------
    arcs : Arcs
        The arcs out of each row, shortest first.
    points : Points or None
        The points under their metric, or None if the graph has edges alone.
    builder : Builder or None
        The rule that drew the arcs, and that attaches new points.
    rows : ndarray of shape (n_samples,)
        For each row of the user's graph, its row here. Copies share a row. An outlier or a near copy has −1.
    ids : ndarray of shape (n_rows,)
        For each row here, the id of its vertex in the user's graph. They rise.
    n_bridges : int, default=0
        The number of bridges that were added to connect the user's graph.
    repairs : dict, default={}
        For each repair that was applied, the number of points that it concerned.
    allowed_repairs : frozenset of str, default=all
        The repairs that the user allows.
    cache : dict, default={}
        The user's graph, and what makes the next update's preparation faster. It is neither pickled nor stored.

    Examples
    --------
    >>> import numpy as np
    >>> import graphmanifold as gm
    >>> arcs = gm.Arcs.from_edges(3, [0, 1], [1, 2], [1.0, 1.0])
    >>> gm.embedding.WorkingGraph(arcs, None, None, rows=np.arange(3), ids=np.arange(3)).n_rows
    3
    """

    arcs: Arcs
    points: Points | None
    builder: Builder | None
    rows: np.ndarray
    ids: np.ndarray
    n_bridges: int = 0
    repairs: dict[str, int] = field(default_factory=dict)
    allowed_repairs: frozenset[str] = frozenset(REPAIRS)
    cache: dict[str, Any] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cache": {}}

    @property
    def n_rows(self) -> int:
        """The number of points to embed."""
        return self.arcs.n_rows

    def require_points(self) -> Points:
        """Return the points, for a step that cannot do without them.

        Returns
        -------
        Points
            One for each row.

        Raises
        ------
        UnsupportedError
            If the graph has edges alone.

        Examples
        --------
        >>> def centred(graph):
        ...     vectors = graph.require_points().vectors
        ...     return vectors - vectors.mean(axis=0)
        """
        if self.points is None:
            raise UnsupportedError(
                "This method needs points, and the graph has edges alone. Pass points= to from_sparse or from_edges."
            )
        return self.points

    @embedder_docs
    def weights(self, kernel: str | None = None, width: float | None = None) -> sparse.csr_array:
        """Return the weights of the edges, as `NeighborhoodGraph.weights` does.

        Parameters
        ----------
        $kernel

        Returns
        -------
        csr_array of shape (n_rows, n_rows)
            A symmetric matrix, which is the caller's own.

        Examples
        --------
        >>> import numpy as np
        >>> import graphmanifold as gm
        >>> arcs = gm.Arcs.from_edges(3, [0, 1], [1, 2], [1.0, 5.0])
        >>> gm.embedding.WorkingGraph(arcs, None, None, np.arange(3), np.arange(3)).weights("binary").sum(axis=1)
        array([1., 2., 1.])
        """
        given = self._given_weights() if kernel is None and width is None else None
        if given is not None:
            return given
        return WeightKernel.fit(self.arcs, "heat" if kernel is None else kernel, width).of_edges(self.arcs)

    def _given_weights(self) -> sparse.csr_array | None:
        """The weights that came with the user's graph, at the edges here; or None if none came."""
        snapshot: Snapshot | None = self.cache.get("snapshot")
        given = None if snapshot is None else given_weights(snapshot)
        if snapshot is None or given is None:
            return None
        return weights_after_repairs(given, positions_in(self.ids, snapshot.ids), self.arcs)
