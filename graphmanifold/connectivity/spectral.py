"""The second smallest eigenvalue of the Laplacian (Fiedler, 1973)."""

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core.inputs.parameters import check_choice
from graphmanifold._linalg.eigen import smallest_eigenpairs
from graphmanifold._views.weights import NORMALIZATIONS, Kernel, laplacian
from graphmanifold.connectivity.reading import reading
from graphmanifold.graph import NeighborhoodGraph


def algebraic_connectivity(
    graph: NeighborhoodGraph, kernel: str = "binary", width: float | None = None, normalization: str = "unnormalized"
) -> float:
    """The second smallest eigenvalue of ``graph.laplacian(kernel, width, normalization)``.

    It is 0 for a graph in pieces or of one vertex. With the defaults every edge counts as 1, and then it is a lower
    bound on the vertex connectivity of any graph that is not complete. The cost is that of Laplacian eigenmaps.

    >>> round(algebraic_connectivity(NeighborhoodGraph.from_edges([0, 1], [1, 2])), 9)
    1.0
    """
    with reading(graph) as frozen:
        is_plain = check_choice("normalization", normalization, NORMALIZATIONS) == "unnormalized"
        weights = Kernel.fit(frozen.arcs, kernel, width).of_edges(frozen.arcs)
        if len(frozen.ids) < 2 or component_labels(frozen.arcs).any():
            return 0.0
        # The random walk's Laplacian has the eigenvalues of the symmetric one.
        matrix = laplacian(weights, "unnormalized" if is_plain else "symmetric")
        null = np.ones(len(frozen.ids)) if is_plain else np.sqrt(weights.sum(axis=1))
        return float(smallest_eigenpairs(matrix, null, 1, order=2).values[0])
