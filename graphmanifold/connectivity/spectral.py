"""The second smallest eigenvalue of the Laplacian (Fiedler, 1973)."""

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._core.inputs.parameters import check_choice
from graphmanifold._linalg.eigen import smallest_eigenpairs
from graphmanifold._views.given_weights import weights_of
from graphmanifold._views.weights import NORMALIZATIONS, laplacian
from graphmanifold.connectivity.snapshots import GRAPH_DOCS, snapshot_of
from graphmanifold.graph import NeighborhoodGraph


@shared_docs(**GRAPH_DOCS)
def algebraic_connectivity(
    graph: NeighborhoodGraph,
    kernel: str | None = "binary",
    width: float | None = None,
    normalization: str = "unnormalized",
) -> float:
    """Compute the second smallest eigenvalue of ``graph.laplacian(kernel, width, normalization)``.

    With the defaults every edge counts as 1, and then it is a lower bound on the vertex connectivity of any graph that
    is not complete [1]_. The cost is that of Laplacian eigenmaps.

    Parameters
    ----------
    $graph
    kernel : str or None, default="binary"
        How a length becomes a weight, as in `NeighborhoodGraph.weights`. None takes the graph's default weights, such
        as those that were given to `from_affinities`.
    width : float, optional
        The width of the kernel, as in `NeighborhoodGraph.weights`. By default it comes from the lengths.
    normalization : {"unnormalized", "symmetric", "random_walk"}, default="unnormalized"
        Which Laplacian. The last two have the same eigenvalues.

    Returns
    -------
    float
        The eigenvalue. It is 0 for a graph in pieces or of one vertex.

    Raises
    ------
    $graph_error
    InputError
        If `kernel`, `width` or `normalization` is not valid.

    See Also
    --------
    bottlenecks : The cuts that make it small.

    References
    ----------
    .. [1] M. Fiedler, "Algebraic connectivity of graphs", Czechoslovak Mathematical Journal 23(2), 1973.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> round(gm.algebraic_connectivity(gm.NeighborhoodGraph.from_edges([0, 1], [1, 2])), 9)
    1.0
    """
    with snapshot_of(graph) as snapshot:
        arcs = snapshot.arcs
        normalization = check_choice("normalization", normalization, NORMALIZATIONS)
        weights = weights_of(snapshot, kernel, width)
        if arcs.n_rows < 2 or component_labels(arcs).any():
            return 0.0
        if normalization == "unnormalized":
            matrix = laplacian(weights, "unnormalized")
            null_vector = np.ones(arcs.n_rows)
        else:  # the random walk's Laplacian has the eigenvalues of the symmetric one
            matrix = laplacian(weights, "symmetric")
            null_vector = np.sqrt(weights.sum(axis=1))
        return float(smallest_eigenpairs(matrix, null_vector, 1, order=2).values[0])
