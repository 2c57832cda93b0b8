"""The greedy k-vertex-connected graph (Yang, 2006)."""

import threading

import numpy as np

from graphmanifold._algorithms.vertex_flow import Flow, empty_flow, lacks_paths
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.jit import int32, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold.builders._updating import Updater
from graphmanifold.builders._updating.links import network_of
from graphmanifold.builders.base import Builder
from graphmanifold.builders.vertex_connected.candidates import candidate_edges
from graphmanifold.builders.vertex_connected.curves import lack_paths_along, ranks_along
from graphmanifold.builders.vertex_connected.updater import ConnectedUpdater


class KVertexConnected(Builder, stored_name="KVertexConnected"):
    """Take all pairs in order, and add each whose ends do not yet have k internally vertex-disjoint paths.

    With more than k points the graph is k-vertex-connected, whatever the data: it stays connected when any k − 1
    points are removed. The time is nearly linear on surfaces and clouds, and about n^1.5 on a long curve. A curve
    that is joined to a large surface or cloud can take time quadratic in its own number of points.

    Parameters
    ----------
    k : int

    Examples
    --------
    >>> import graphmanifold as gm
    >>> u, v, _ = gm.NeighborhoodGraph([[0], [1], [2], [3]], gm.KVertexConnected(2)).edges()
    >>> u, v
    (array([0, 0, 1, 1, 2]), array([1, 2, 2, 3, 3]))
    """

    def __init__(self, k: int = 3) -> None:
        self.k = k

    def build(self, points: Points) -> Arcs:
        n, k = len(points), check_integer("k", self.k)
        if n <= k + 1:
            return Arcs.from_lists(*points.nearest(k))
        candidates = candidate_edges(points, k)
        needed = _lack_paths(candidates, k, points.order)
        return Arcs.from_edges(n, *(column[needed] for column in candidates))

    def updater(self) -> type[Updater]:
        return ConnectedUpdater

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """The k nearest: the edges that the query would get for certain, and no others."""
        return Arcs.from_lists(*points.nearest_to(queries, self.k))


def _lack_paths(candidates: Edges, k: int, order: np.ndarray) -> np.ndarray:
    """Whether each candidate's ends have fewer than k disjoint paths over the earlier candidates.

    That is so exactly if they have fewer over the earlier *edges*, so each is decided alone: on threads, and in an
    order that keeps near points together.
    """
    n, m, places = len(order), len(candidates.u), np.argsort(order)
    arcs = Arcs.from_edges(n, places[candidates.u], places[candidates.v], np.arange(m, dtype=float))
    ranks, stretch = ranks_along(arcs)[places], int(3 * n**0.5)
    u, v = ranks[candidates.u], ranks[candidates.v]
    if n >= 2000 and 16 * np.median(np.abs(u - v)) <= stretch:  # long and thin: a stretch is many edges long
        return lack_paths_along(n, np.array([u, v]), k, stretch)
    network, needed, scratch = network_of(arcs), np.zeros(m, bool), threading.local()
    del arcs, u, v

    def work(start: int, stop: int) -> None:
        scratch.flow = scratch.flow if hasattr(scratch, "flow") else empty_flow(n)
        _decide(network, start, stop, k, scratch.flow, needed)

    run_chunks(work, n, 256, "Testing candidates")
    return needed


@kernel
def _decide(network: CSR, start: int, stop: int, k: int, flow: Flow, needed: np.ndarray) -> None:
    """Here the length of a candidate is its number."""
    for u in range(start, stop):
        for arc in range(network.starts[u], network.stops[u]):
            v, number = network.targets[arc], network.lengths[arc]
            if u < v:
                needed[int(number)] = lacks_paths(network, int32(u), v, number, k, flow)
