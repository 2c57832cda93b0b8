"""Exact vertex and edge connectivity, of the graph or of a pair, with a cut as the witness."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.edge_flow import SINK, SOURCE, EdgeFlow
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.parameters import check_choice, check_integer
from graphmanifold._state import Snapshot
from graphmanifold.connectivity.fans import Fans
from graphmanifold.connectivity.parts import Blocks
from graphmanifold.connectivity.reading import Pattern, reading
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph

_NONE = np.empty(0, np.int64)


class Cut(NamedTuple):
    """Vertices and edges whose removal parts a graph, or a pair."""

    vertices: np.ndarray
    """Ids, rising."""
    edges: tuple[np.ndarray, np.ndarray]
    """Ids u < v, sorted by (u, v)."""

    @property
    def size(self) -> int:
        return len(self.vertices) + len(self.edges[0])


def minimum_vertex_cut(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> Cut:
    """The fewest vertices whose removal disconnects the graph, or parts the ids `a` and `b`.

    The cut is empty if they are apart already. For a complete graph it is all vertices but one. No vertices part two
    neighbours, so their cut also holds the edge between them. For a least degree of k, the expected cost is about
    k²·log n passes over the graph; for a pair it is at most one pass for each path.

    >>> bow_tie = NeighborhoodGraph.from_edges([0, 0, 1, 2, 2, 3], [1, 2, 2, 3, 4, 4])
    >>> minimum_vertex_cut(bow_tie).vertices
    array([2])
    >>> minimum_vertex_cut(bow_tie, 0, 1)
    Cut(vertices=array([2]), edges=(array([0]), array([1])))
    """
    with reading(graph) as frozen:
        pair, pattern = _read_pair(frozen, a, b), Pattern.of(frozen.arcs.undirected)
        if pair is None:
            *_, rows = _vertex_cuts(frozen.arcs, pattern.n)
            return _cut(frozen, rows, _NONE, _NONE)
        between = Fans(pattern).between(*pair, pattern.n)
        assert between is not None
        edge = np.sort(pair)[:, None] if pair[1] in pattern.neighbors(pair[0]) else (_NONE, _NONE)
        return _cut(frozen, between, *edge)


def minimum_edge_cut(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> Cut:
    """The fewest edges whose removal disconnects the graph, or parts the ids `a` and `b`.

    The cut is empty if they are apart already, and the cost is that of `minimum_vertex_cut`. The cut of a whole graph
    mostly isolates one point; `bottlenecks` finds those between large parts.

    >>> minimum_edge_cut(NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3])).edges
    (array([2]), array([3]))
    """
    with reading(graph) as frozen:
        pair, pattern = _read_pair(frozen, a, b), Pattern.of(frozen.arcs.undirected)
        if pair is None:
            *_, side = _edge_cuts(frozen.arcs, pattern.n)
            return _cut(frozen, _NONE, *pattern.crossing(side))
        flow = EdgeFlow.of(pattern)
        flow.roles[list(pair)] = SOURCE, SINK
        between = flow.separate(np.array(pair[:1]))
        assert between is not None
        return _cut(frozen, _NONE, *pattern.crossing(between))


def vertex_connectivity(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> int:
    """The size of `minimum_vertex_cut`. For a pair, that is the number of paths that share no other vertex.

    >>> vertex_connectivity(NeighborhoodGraph.from_edges([0, 0, 1, 2, 2, 3], [1, 2, 2, 3, 4, 4]))
    1
    """
    return minimum_vertex_cut(graph, a, b).size


def edge_connectivity(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> int:
    """The size of `minimum_edge_cut`. For a pair, that is the number of paths that share no edge.

    >>> edge_connectivity(NeighborhoodGraph.from_edges([0, 0, 1, 2, 2, 3], [1, 2, 2, 3, 4, 4]))
    2
    """
    return minimum_edge_cut(graph, a, b).size


def is_k_connected(graph: NeighborhoodGraph, k: int, by: str = "vertex") -> bool:
    """Whether the connectivity, by "vertex" or by "edge", is at least k.

    It seeks only k paths, and stops at the first smaller cut. Up to k = 2 the time is linear.

    >>> ring = NeighborhoodGraph.from_edges([0, 1, 2, 3], [1, 2, 3, 0])
    >>> is_k_connected(ring, 2), is_k_connected(ring, 3, by="edge")
    (True, False)
    """
    k, by = check_integer("k", k, least=0), check_choice("by", by, ("vertex", "edge"))
    with reading(graph) as frozen:
        arcs = frozen.arcs
        if by == "vertex":
            return all(len(rows) >= k for rows in _vertex_cuts(arcs, k))
        return all(len(Pattern.of(arcs.undirected).crossing(side)[0]) >= k for side in _edge_cuts(arcs, k))


def _vertex_cuts(arcs: Arcs, most: int) -> Iterator[np.ndarray]:
    """Ever smaller cuts, the cheapest to find first. The last is a minimum one, if that is below `most`."""
    graph = Pattern.of(arcs.undirected)
    yield (around := graph.neighbors(int(graph.degrees.argmin())) if graph.n else _NONE)
    most = min(most, len(around))
    if most > 0 and component_labels(arcs).any():
        yield _NONE
    elif most > 1 and len(single := Blocks.of(arcs).cut_vertices()):
        yield single[:1]
    elif most > 2:
        yield from Fans(graph).cuts(most)


def _edge_cuts(arcs: Arcs, most: int) -> Iterator[np.ndarray]:
    """The same for edges. A cut is given by a mask of one side."""
    graph = Pattern.of(arcs.undirected)
    yield np.arange(graph.n) == (graph.degrees.argmin() if graph.n else 0)
    most = min(most, int(graph.degrees.min(initial=graph.n)))
    if most > 0 and (labels := component_labels(arcs)).any():
        yield labels == 0
    elif most > 2 or (most == 2 and len(Blocks.of(arcs).bridges()[0])):
        yield from EdgeFlow.of(graph).sides(most)


def _read_pair(frozen: Snapshot, a: int | None, b: int | None) -> tuple[int, int] | None:
    if a is None and b is None:
        return None
    if a is None or b is None or np.ndim(a) or np.ndim(b) or a == b:
        raise InputError(f"a and b must be two different ids, or both None for the whole graph, not {a!r} and {b!r}.")
    return int(find_rows(frozen.ids, a)), int(find_rows(frozen.ids, b))


def _cut(frozen: Snapshot, rows: np.ndarray, u: np.ndarray, v: np.ndarray) -> Cut:
    return Cut(frozen.ids[rows], (frozen.ids[u], frozen.ids[v]))
