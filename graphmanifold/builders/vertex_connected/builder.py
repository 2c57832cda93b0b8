"""The greedy k-vertex-connected graph, k-VC (Yang, 2006).

The published method goes through all pairs by rising length, and adds a pair as an edge if its ends have fewer than k
internally vertex-disjoint paths over the edges so far. Ours gives the same graph, and rests on one fact:

    A pair that was refused has k paths already, so no cut of fewer than k vertices separates its ends. Putting it
    into the graph would therefore not change which later pairs have k paths.

So a pair is an edge exactly if it lacks k paths over the earlier pairs of *any* set that holds all the edges. No
decision waits for another, and the build has two steps.

1. `candidates` finds such a set, of about 1.2·k·n *candidates*, without flows and without looking at all pairs.
2. Each candidate is decided alone, by `vertex_flow.lacks_paths` over the candidates before it. On a long curve, where
   those searches run far, `curves` decides many at once.

`copies` sets aside all but k of each point's copies first, and `updater` keeps the graph under inserts and deletes.
"""

import numpy as np

from graphmanifold._algorithms.vertex_flow import FlowPerThread, VertexFlow, lacks_paths
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.jit import int32, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold.builders.base import Builder, builder_docs, built_in
from graphmanifold.builders.vertex_connected.candidates import candidate_edges
from graphmanifold.builders.vertex_connected.copies import edges_with_copies
from graphmanifold.builders.vertex_connected.curves import (
    breadth_first_ranks,
    decide_along_curve,
    is_long_curve,
    numbered_graph,
    segment_size,
)
from graphmanifold.builders.vertex_connected.updater import ConnectedUpdater

_ROWS_PER_CHUNK = 256


@built_in(updater=ConnectedUpdater)
class KVertexConnected(Builder, stored_name="KVertexConnected"):
    """The greedy graph that stays connected when any k − 1 points are removed.

    Take all pairs by rising length, and add each whose ends do not yet have k internally vertex-disjoint paths. With
    more than k points the graph is k-vertex-connected, whatever the data. With at most k + 1 it is complete.

    Parameters
    ----------
    k : int, default=3
        The number of disjoint paths between any two points, at least 1. With 1, the graph is the minimum spanning
        tree. Any other value than a positive integer raises an `InputError` when the graph is built.

    See Also
    --------
    KMST : A k-edge-connected graph, which is quicker to build.
    vertex_connectivity : The connectivity of any graph.

    Notes
    -----
    The time is nearly linear on surfaces and clouds, and about n^1.5 on a long curve. A curve that is joined to a
    large surface or cloud can take time quadratic in its own number of points.

    References
    ----------
    .. [1] L. Yang, "Building k-connected neighborhood graphs for isometric data embedding", IEEE Transactions on
       Pattern Analysis and Machine Intelligence 28(5), 2006.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> u, v, _ = gm.NeighborhoodGraph([[0], [1], [2], [3]], gm.KVertexConnected(2)).edges()
    >>> u, v
    (array([0, 0, 1, 1, 2]), array([1, 2, 2, 3, 3]))
    """

    def __init__(self, k: int = 3) -> None:
        self.k = k

    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find the edges among some points.

        $build

        Raises
        ------
        InputError
            If `k` is not a positive integer.

        Examples
        --------
        A graph calls this method when it is made.

        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [1], [3]], gm.KVertexConnected(1)).edges()[:2]
        (array([0, 1]), array([1, 2]))
        """
        k = check_integer("k", self.k)
        if len(points) <= k + 1:
            return Arcs.from_lists(*points.nearest(k))
        return Arcs.from_edges(len(points), *edges_with_copies(points, k, _greedy_edges))

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join each query to its k nearest points: the edges that an insert would give it for certain.

        $attach

        Examples
        --------
        An embedder calls this method to place new points.

        >>> import graphmanifold as gm
        >>> X, _ = gm.datasets.s_curve(100)
        >>> isomap = gm.Isomap().fit(gm.NeighborhoodGraph(X[:98], gm.KVertexConnected(5)))
        >>> isomap.transform(X[98:]).shape
        (2, 2)
        """
        return Arcs.from_lists(*points.nearest_to(queries, self.k))


def _greedy_edges(points: Points, k: int) -> Edges:
    if len(points) <= k + 1:
        return Edges(*Arcs.from_lists(*points.nearest(k)).edges())
    candidates = candidate_edges(points, k)
    is_edge = decide_candidates(candidates, k, points.order)
    return Edges(candidates.u[is_edge], candidates.v[is_edge], candidates.lengths[is_edge])


def decide_candidates(candidates: Edges, k: int, order: np.ndarray) -> np.ndarray:
    """Whether each candidate is an edge: whether its ends have fewer than k disjoint paths over the earlier ones.

    The vertices are renumbered by `order`, which keeps near points together in memory.
    """
    n = len(order)
    places = np.argsort(order)
    graph = numbered_graph(n, places[candidates.u], places[candidates.v], np.arange(len(candidates.u), dtype=float))

    ranks = breadth_first_ranks(graph)[places]
    ends = np.array([ranks[candidates.u], ranks[candidates.v]])
    if is_long_curve(n, ends):
        return decide_along_curve(n, ends, k, segment_size(n))
    del ends

    is_edge = np.zeros(len(candidates.u), bool)
    per_thread = FlowPerThread(n)

    def work(start: int, stop: int) -> None:
        _decide_rows(graph, start, stop, k, per_thread.flow, is_edge)

    run_chunks(work, n, _ROWS_PER_CHUNK, "Testing candidates")
    return is_edge


@kernel
def _decide_rows(graph: CSR, start: int, stop: int, k: int, flow: VertexFlow, is_edge: np.ndarray) -> None:
    """Decide the candidates of a `numbered_graph` whose smaller end is in a range of rows."""
    for u in range(start, stop):
        for arc in range(graph.starts[u], graph.stops[u]):
            v = graph.targets[arc]
            number = graph.lengths[arc]
            if u < v:
                is_edge[int(number)] = lacks_paths(graph, int32(u), v, number, k, flow)
