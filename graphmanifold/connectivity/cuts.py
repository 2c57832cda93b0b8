"""Exact vertex and edge connectivity, of the graph or of a pair, with a minimum cut as the proof.

Cuts of none or one vertex or edge are found in linear time. Larger ones need the flows of `_algorithms`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.biconnected import BiconnectedComponents
from graphmanifold._algorithms.breadth_first import layers
from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.edge_flow import SINK, SOURCE, EdgeFlow, cut_edges
from graphmanifold._algorithms.vertex_cuts import VertexCuts
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.ids import find_rows
from graphmanifold._core.inputs.parameters import check_choice, check_integer
from graphmanifold._state import Snapshot
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph

_NO_ROWS = np.empty(0, np.int64)
_CACHED_VERTICES = 2**13
"""A flow keeps about 130 bytes for a vertex and its arcs, so this many fill a cache of 1 MB."""

_documented = shared_docs(
    **GRAPH_DOCS,
    pair="""
        a, b : int, optional
            Two different ids to separate. By default, the cut may separate any two vertices.
        """,
    pair_errors="""
        InputError
            If only one of `a` and `b` is given, or they are the same.
        UnknownIdError
            If `a` or `b` is no id of the graph.
        """,
    cost="""
        The result is exact. For a least degree of k, the expected cost is about k²·log n passes over the graph. For a
        pair, it is at most one pass for each path.
        """,
    even="""
        .. [1] S. Even, "An algorithm for determining whether the connectivity of a graph is at least k", SIAM Journal
           on Computing 4(3), 1975.
        """,
    even_tarjan="""
        .. [1] S. Even and R. Tarjan, "Network flow and testing graph connectivity", SIAM Journal on Computing 4(4),
           1975.
        """,
)


class Cut(NamedTuple):
    """Vertices and edges whose removal disconnects a graph, or separates a pair.

    Parameters
    ----------
    vertices : ndarray
        Their ids, rising.
    edges : tuple of two ndarray
        The ids of their ends, with u < v, sorted by (u, v).

    See Also
    --------
    minimum_vertex_cut, minimum_edge_cut : The functions that return one.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> cut = gm.minimum_vertex_cut(gm.NeighborhoodGraph.from_edges([0, 1], [1, 2]))
    >>> cut.vertices, cut.size
    (array([1]), 1)
    """

    vertices: np.ndarray
    edges: tuple[np.ndarray, np.ndarray]

    @property
    def size(self) -> int:
        """The number of vertices and edges together."""
        return len(self.vertices) + len(self.edges[0])


@_documented
def minimum_vertex_cut(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> Cut:
    """Find the fewest vertices whose removal disconnects the graph, or separates two ids.

    Parameters
    ----------
    $graph
    $pair

    Returns
    -------
    Cut
        It is empty if they are apart already. For a complete graph it is all vertices but one. No vertices separate two
        neighbours, so their cut also holds the edge between them.

    Raises
    ------
    $graph_error
    $pair_errors

    See Also
    --------
    vertex_connectivity : The size of this cut.

    Notes
    -----
    $cost

    References
    ----------
    $even

    Examples
    --------
    >>> import graphmanifold as gm
    >>> bow_tie = gm.NeighborhoodGraph.from_edges([0, 0, 1, 2, 2, 3], [1, 2, 2, 3, 4, 4])
    >>> gm.minimum_vertex_cut(bow_tie).vertices
    array([2])
    >>> gm.minimum_vertex_cut(bow_tie, 0, 1)
    Cut(vertices=array([2]), edges=(array([0]), array([1])))
    """
    with snapshot_of(graph) as snapshot:
        pair = _rows_of_pair(snapshot, a, b)
        undirected = CSR.from_scipy(snapshot.arcs.undirected)
        if pair is None:
            *_, smallest = _smaller_vertex_cuts(snapshot.arcs, undirected, undirected.n_rows)
            return _cut_in_ids(snapshot, smallest, _NO_ROWS, _NO_ROWS)
        source, target = pair
        rows = VertexCuts(undirected).between(source, target, undirected.n_rows)
        assert rows is not None  # no cut has n vertices
        if target in undirected.neighbors(source):
            return _cut_in_ids(snapshot, rows, np.array([min(pair)]), np.array([max(pair)]))
        return _cut_in_ids(snapshot, rows, _NO_ROWS, _NO_ROWS)


@_documented
def minimum_edge_cut(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> Cut:
    """Find the fewest edges whose removal disconnects the graph, or separates two ids.

    Parameters
    ----------
    $graph
    $pair

    Returns
    -------
    Cut
        It has no vertices, and is empty if they are apart already.

    Raises
    ------
    $graph_error
    $pair_errors

    See Also
    --------
    edge_connectivity : The size of this cut.
    bottlenecks : Cuts between large parts. A minimum cut of a whole graph mostly isolates one point.

    Notes
    -----
    $cost

    References
    ----------
    $even_tarjan

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.minimum_edge_cut(gm.NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3])).edges
    (array([2]), array([3]))
    """
    with snapshot_of(graph) as snapshot:
        pair = _rows_of_pair(snapshot, a, b)
        undirected = CSR.from_scipy(snapshot.arcs.undirected)
        if pair is None:
            *_, smallest = _smaller_edge_cuts(snapshot.arcs, undirected, undirected.n_rows)
            return _cut_in_ids(snapshot, _NO_ROWS, *cut_edges(undirected, smallest))
        source, target = pair
        flow = EdgeFlow.of(undirected)
        flow.roles[source] = SOURCE
        flow.roles[target] = SINK
        side = flow.minimum_cut(np.array([source]))
        assert side is not None  # there is no budget
        return _cut_in_ids(snapshot, _NO_ROWS, *cut_edges(undirected, side))


@_documented
def vertex_connectivity(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> int:
    """Count the fewest vertices whose removal disconnects the graph, or separates two ids.

    Parameters
    ----------
    $graph
    $pair

    Returns
    -------
    int
        The size of `minimum_vertex_cut`. For a pair, that is the number of paths that share no other vertex; an edge
        between the two counts as one. A complete graph has n − 1.

    Raises
    ------
    $graph_error
    $pair_errors

    See Also
    --------
    is_k_connected : A quicker test of whether it is at least k.

    Notes
    -----
    $cost

    References
    ----------
    $even

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.vertex_connectivity(gm.NeighborhoodGraph.from_edges([0, 0, 1, 2, 2, 3], [1, 2, 2, 3, 4, 4]))
    1
    """
    return minimum_vertex_cut(graph, a, b).size


@_documented
def edge_connectivity(graph: NeighborhoodGraph, a: int | None = None, b: int | None = None) -> int:
    """Count the fewest edges whose removal disconnects the graph, or separates two ids.

    Parameters
    ----------
    $graph
    $pair

    Returns
    -------
    int
        The size of `minimum_edge_cut`. For a pair, that is the number of paths that share no edge.

    Raises
    ------
    $graph_error
    $pair_errors

    See Also
    --------
    is_k_connected : A quicker test of whether it is at least k.

    Notes
    -----
    $cost

    References
    ----------
    $even_tarjan

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.edge_connectivity(gm.NeighborhoodGraph.from_edges([0, 0, 1, 2, 2, 3], [1, 2, 2, 3, 4, 4]))
    2
    """
    return minimum_edge_cut(graph, a, b).size


@_documented
def is_k_connected(graph: NeighborhoodGraph, k: int, by: str = "vertex") -> bool:
    """Test whether the vertex or edge connectivity is at least k.

    It seeks only k paths, and stops at the first smaller cut. Up to k = 2 the time is linear.

    Parameters
    ----------
    $graph
    k : int
        The connectivity to test for, at least 0.
    by : {"vertex", "edge"}, default="vertex"
        What a cut removes.

    Returns
    -------
    bool
        Whether every cut has at least k vertices, or edges.

    Raises
    ------
    $graph_error
    InputError
        If `k` or `by` has another value than those above.

    See Also
    --------
    vertex_connectivity, edge_connectivity : The connectivity itself.

    References
    ----------
    $even

    Examples
    --------
    >>> import graphmanifold as gm
    >>> ring = gm.NeighborhoodGraph.from_edges([0, 1, 2, 3], [1, 2, 3, 0])
    >>> gm.is_k_connected(ring, 2), gm.is_k_connected(ring, 3, by="edge")
    (True, False)
    """
    k = check_integer("k", k, least=0)
    by = check_choice("by", by, ("vertex", "edge"))
    with snapshot_of(graph) as snapshot:
        undirected = CSR.from_scipy(snapshot.arcs.undirected)
        if by == "vertex":
            return all(len(rows) >= k for rows in _smaller_vertex_cuts(snapshot.arcs, undirected, k))
        cuts = (cut_edges(undirected, side) for side in _smaller_edge_cuts(snapshot.arcs, undirected, k))
        return all(len(u) >= k for u, _ in cuts)


def _smaller_vertex_cuts(arcs: Arcs, undirected: CSR, limit: int) -> Iterator[np.ndarray]:
    """Ever smaller cuts, the cheapest to find first. The last is a minimum one, if that is below `limit`."""
    if not undirected.n_rows:
        yield _NO_ROWS
        return
    fewest_neighbors = undirected.neighbors(int(undirected.degrees.argmin()))
    yield fewest_neighbors
    limit = min(limit, len(fewest_neighbors))
    if limit > 0 and component_labels(arcs).any():
        yield _NO_ROWS
    elif limit > 1:
        cut_vertices = BiconnectedComponents.of(arcs).cut_vertices()
        if len(cut_vertices):
            yield cut_vertices[:1]
        elif limit > 2:
            yield from _cuts_by_flows(arcs, undirected, limit)


def _cuts_by_flows(arcs: Arcs, undirected: CSR, limit: int) -> Iterator[np.ndarray]:
    """The flows read each vertex many times. So a graph that outgrows the cache is first numbered layer by layer."""
    if undirected.n_rows < _CACHED_VERTICES:
        yield from VertexCuts(undirected).smaller_cuts(limit)
        return
    order = layers(arcs.undirected).order
    _, renumbered = undirected.renumbered(order)
    for cut in VertexCuts(renumbered).smaller_cuts(limit):
        yield np.sort(order[cut])


def _smaller_edge_cuts(arcs: Arcs, undirected: CSR, limit: int) -> Iterator[np.ndarray]:
    """The same for edges. A cut is given by a mask of one side."""
    if not undirected.n_rows:
        yield np.zeros(0, bool)
        return
    degrees = undirected.degrees
    yield np.arange(undirected.n_rows) == degrees.argmin()
    limit = min(limit, int(degrees.min()))
    if limit == 0:
        return
    components = component_labels(arcs)
    if components.any():
        yield components == 0
    elif limit > 2 or (limit == 2 and _has_bridge(arcs)):
        yield from EdgeFlow.of(undirected).smaller_cuts(limit)


def _has_bridge(arcs: Arcs) -> bool:
    u, _ = BiconnectedComponents.of(arcs).bridges()
    return len(u) > 0


def _rows_of_pair(snapshot: Snapshot, a: int | None, b: int | None) -> tuple[int, int] | None:
    if a is None and b is None:
        return None
    if a is None or b is None or np.ndim(a) or np.ndim(b) or a == b:
        raise InputError(f"a and b must be two different ids, or both None for the whole graph, not {a!r} and {b!r}.")
    return int(find_rows(snapshot.ids, a)), int(find_rows(snapshot.ids, b))


def _cut_in_ids(snapshot: Snapshot, rows: np.ndarray, u: np.ndarray, v: np.ndarray) -> Cut:
    return Cut(snapshot.ids[rows], (snapshot.ids[u], snapshot.ids[v]))
