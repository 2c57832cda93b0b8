"""The connected components."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphmanifold.values import Arcs


def component_labels(arcs: Arcs) -> np.ndarray:
    """The component of each row, numbered from 0."""
    # On a symmetric matrix strong components are the same, and scipy finds them without a transpose.
    return connected_components(arcs.undirected, connection="strong")[1] if arcs.n_rows else np.empty(0, np.int32)
