"""Connected and biconnected components, and the single edges and vertices that hold a component together."""

import numpy as np

from graphmanifold._algorithms.biconnected import BiconnectedComponents
from graphmanifold._algorithms.components import by_size, component_labels
from graphmanifold._core.docstrings import shared_docs
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.graph import NeighborhoodGraph

_documented = shared_docs(
    **GRAPH_DOCS,
    hopcroft_tarjan="""
        .. [1] J. Hopcroft and R. Tarjan, "Algorithm 447: efficient algorithms for graph manipulation",
           Communications of the ACM 16(6), 1973.
        """,
)


@_documented
def components(graph: NeighborhoodGraph) -> np.ndarray:
    """Find the connected component of each vertex, in about linear time.

    Parameters
    ----------
    $graph

    Returns
    -------
    ndarray of shape (n_vertices,)
        The component of each row. The largest is 0, and those of one size are numbered by their first row.

    Raises
    ------
    $graph_error

    See Also
    --------
    connectivity_profile : The number of components for every k or radius.

    References
    ----------
    .. [1] R. Tarjan and J. van Leeuwen, "Worst-case analysis of set union algorithms", Journal of the ACM 31(2), 1984.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.components(gm.NeighborhoodGraph.from_edges([0, 2, 3], [1, 3, 4]))
    array([1, 1, 0, 0, 0])
    """
    with snapshot_of(graph) as snapshot:
        return by_size(component_labels(snapshot.arcs))


@_documented
def bridges(graph: NeighborhoodGraph) -> tuple[np.ndarray, np.ndarray]:
    """Find the edges whose removal splits a component, in linear time.

    Parameters
    ----------
    $graph

    Returns
    -------
    tuple of two ndarray of shape (n_bridges,)
        The ids u < v of their ends, sorted by (u, v).

    Raises
    ------
    $graph_error

    See Also
    --------
    cut_vertices : The vertices whose removal splits a component.

    References
    ----------
    $hopcroft_tarjan

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.bridges(gm.NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3]))
    (array([2]), array([3]))
    """
    with snapshot_of(graph) as snapshot:
        u, v = BiconnectedComponents.of(snapshot.arcs).bridges()
        return snapshot.ids[u], snapshot.ids[v]


@_documented
def cut_vertices(graph: NeighborhoodGraph) -> np.ndarray:
    """Find the vertices whose removal splits a component, or articulation points, in linear time.

    Parameters
    ----------
    $graph

    Returns
    -------
    ndarray of shape (n_cut_vertices,)
        Their ids, rising.

    Raises
    ------
    $graph_error

    See Also
    --------
    bridges : The edges whose removal splits a component.

    References
    ----------
    $hopcroft_tarjan

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.cut_vertices(gm.NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3]))
    array([2])
    """
    with snapshot_of(graph) as snapshot:
        return snapshot.ids[BiconnectedComponents.of(snapshot.arcs).cut_vertices()]


@_documented
def biconnected_parts(graph: NeighborhoodGraph) -> list[np.ndarray]:
    """Find the biconnected components: the maximal parts that no single vertex splits.

    They overlap in the cut vertices. A bridge is a part of two vertices, and a vertex with no edge is in none.

    Parameters
    ----------
    $graph

    Returns
    -------
    list of ndarray
        The ids, rising, of each part. The largest part comes first.

    Raises
    ------
    $graph_error

    See Also
    --------
    cut_vertices : The vertices that are in more than one part.

    References
    ----------
    $hopcroft_tarjan

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.biconnected_parts(gm.NeighborhoodGraph.from_edges([0, 1, 2, 2], [1, 2, 0, 3]))
    [array([0, 1, 2]), array([2, 3])]
    """
    with snapshot_of(graph) as snapshot:
        return [snapshot.ids[rows] for rows in BiconnectedComponents.of(snapshot.arcs).members()]
