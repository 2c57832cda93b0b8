"""The connected components, by a union-find over the arcs. scipy would first need their transpose.

As in Afforest (Sutton, Ben-Nun and Barak, 2018), a few arcs of each vertex are joined first. Ours are its shortest.
"""

import numpy as np

from graphmanifold._algorithms.union_find import find_root, number_roots
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel

_FIRST_ARCS = 3
"""This many arcs of each row join nearly all that will be joined, so each later arc needs only one look."""


def component_labels(arcs: Arcs) -> np.ndarray:
    """The component of each row, numbered from 0 in the order of their first rows."""
    parents = np.arange(arcs.n_rows, dtype=np.int32)
    _label_components(arcs._csr, parents)
    return parents


def by_size(components: np.ndarray) -> np.ndarray:
    """Components numbered anew from 0, by falling size and then in their old order."""
    largest_first = np.argsort(-np.bincount(components), kind="stable")
    return np.argsort(largest_first)[components]


@kernel
def _label_components(graph: CSR, parents: np.ndarray) -> None:
    """The smaller root always stays, so a parent comes before its child, as `number_roots` needs."""
    for first_rank, stop_rank in (0, _FIRST_ARCS), (_FIRST_ARCS, len(graph.targets)):
        for u in range(len(parents)):  # in rising order, this points every vertex at its root
            parents[u] = parents[index(parents[u])]
        for u in range(len(parents)):
            root = find_root(parents, u)
            start = graph.starts[u]
            for arc in range(start + first_rank, min(start + stop_rank, graph.stops[u])):
                v = graph.targets[index(arc)]
                if parents[index(v)] != root:
                    other = find_root(parents, v)
                    parents[max(root, other)] = min(root, other)
                    root = min(root, other)
    number_roots(parents)
