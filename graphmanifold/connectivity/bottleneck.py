"""Narrow passages between large parts of a graph, by recursive bisection with `sparse_cut`."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.edge_flow import cut_edges
from graphmanifold._algorithms.voronoi import nearest_seeds
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._state import Snapshot
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.connectivity.sparse_cut import sparse_cut
from graphmanifold.graph import NeighborhoodGraph

SIDE_SHARE = 50
"""By default a side has one in this many of the vertices. Smaller parts hang on every graph by few edges."""


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """The edges between two large parts of a graph.

    Parameters
    ----------
    edges : tuple of two ndarray
        The ids of their ends, with u < v, sorted by (u, v).
    sides : tuple of two ndarray
        The ids of the smaller part, and of the larger.
    conductance : float
        The number of edges over the smaller of the two sums of degrees.
    narrowness : float
        The number of edges over the usual cross-section of the thinner side, where a cross-section is the edges
        between two layers of a breadth-first search from the cut. Below about 0.1, the passage is truly narrow.

    See Also
    --------
    bottlenecks : The function that returns these.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.bottlenecks(gm.NeighborhoodGraph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5]))
    [Bottleneck(1 edge(s) between 3 and 3 vertices, narrowness=0.5)]
    """

    edges: tuple[np.ndarray, np.ndarray]
    sides: tuple[np.ndarray, np.ndarray]
    conductance: float
    narrowness: float

    def __repr__(self) -> str:
        between = f"{len(self.edges[0]):,} edge(s) between {len(self.sides[0]):,} and {len(self.sides[1]):,} vertices"
        return f"Bottleneck({between}, narrowness={self.narrowness:.2g})"


@shared_docs(**GRAPH_DOCS)
def bottlenecks(graph: NeighborhoodGraph, count: int = 1, min_size: int | None = None) -> list[Bottleneck]:
    """Find cuts with few edges between large parts.

    The first splits a component. Each further one splits another component, or a part that the earlier ones left.
    The narrowest is taken each time.

    Parameters
    ----------
    $graph
    count : int, default=1
        The most cuts to return.
    min_size : int, optional
        The fewest vertices on a side. By default 2% of the graph, and at least 2.

    Returns
    -------
    list of Bottleneck
        There are fewer than `count` if no part is left to split.

    Raises
    ------
    $graph_error
    InputError
        If `count` or `min_size` is not a positive integer.

    See Also
    --------
    minimum_edge_cut : The exact smallest cut, whatever the sizes of its sides.

    Notes
    -----
    The sparsest cut is NP-hard to find, so this is a search without a guarantee: a spectral sweep [1]_ of a coarsened
    graph, refined by a maximum flow. Each cut takes a few passes over its part.

    References
    ----------
    .. [1] L. Hagen and A. Kahng, "New spectral methods for ratio cut partitioning and clustering", IEEE Transactions
       on Computer-Aided Design 11(9), 1992.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> (found,) = gm.bottlenecks(gm.NeighborhoodGraph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5]))
    >>> found.edges, found.sides
    ((array([2]), array([3])), (array([0, 1, 2]), array([3, 4, 5])))
    """
    count = check_integer("count", count)
    with snapshot_of(graph) as snapshot:
        if min_size is None:
            min_size = max(len(snapshot.ids) // SIDE_SHARE, 2)
        min_size = check_integer("min_size", min_size)
        found = narrowest_first(snapshot, component_labels(snapshot.arcs), min_size)
        return list(itertools.islice(found, count))


def narrowest_first(snapshot: Snapshot, components: np.ndarray, min_size: int) -> Iterator[Bottleneck]:
    """Bottlenecks, each sought only when it is asked for."""
    edges = snapshot.arcs.both_ways()
    found = list(_one_per_component(edges, snapshot.ids, components, min_size))
    while found:
        found.sort(key=lambda bottleneck: bottleneck.narrowness)
        narrowest = found.pop(0)
        yield narrowest
        for side in narrowest.sides:
            part = edges.among(np.searchsorted(snapshot.ids, side))
            found += _one_per_component(part, side, component_labels(part), min_size)


def _one_per_component(edges: Arcs, ids: np.ndarray, components: np.ndarray, min_size: int) -> Iterator[Bottleneck]:
    for component in np.flatnonzero(np.bincount(components) >= 2 * min_size):
        rows = np.flatnonzero(components == component)
        part = edges if len(rows) == edges.n_rows else edges.among(rows)
        graph = CSR.packed(part.offsets, part.targets, lengths=np.empty(0))  # only edges are counted
        side = sparse_cut(graph, min_size)
        if side is not None:
            yield _measure(graph, ids[rows], side)


def _measure(graph: CSR, ids: np.ndarray, side: np.ndarray) -> Bottleneck:
    """The bottleneck between a mask and the rest."""
    u, v = cut_edges(graph, side)
    _, hops = nearest_seeds(graph, np.union1d(u, v).astype(np.int32))
    n_outward = _count_outward_edges(graph, hops)
    cross_section = min(_usual_cross_section(hops[mask], n_outward[mask]) for mask in (side, ~side))
    volume = min(graph.degrees[mask].sum() for mask in (side, ~side))
    smaller, larger = sorted([ids[side], ids[~side]], key=lambda part: (len(part), part[0]))
    return Bottleneck(
        edges=(ids[u], ids[v]),
        sides=(smaller, larger),
        conductance=float(len(u) / volume),
        narrowness=float(len(u) / max(cross_section, 1)),
    )


def _usual_cross_section(hops: np.ndarray, n_outward: np.ndarray) -> float:
    """A cross-section is the edges from one layer to the next. The usual one is that which holds the median edge."""
    sections = np.sort(np.bincount(hops, n_outward))
    return sections[np.searchsorted(np.cumsum(sections), sections.sum() / 2)]


@kernel(allocates=True)
def _count_outward_edges(graph: CSR, hops: np.ndarray) -> np.ndarray:
    """For each vertex, its edges into the next layer."""
    n_outward = np.zeros(len(hops), np.int32)
    for v in range(len(hops)):
        for arc in range(graph.starts[v], graph.stops[v]):
            n_outward[v] += hops[index(graph.targets[index(arc)])] > hops[v]
    return n_outward
