"""The connected components, by a union-find over the arcs. scipy would first need their transpose."""

import numpy as np

from graphmanifold._algorithms.union_find import find_root, number_roots
from graphmanifold._core import Arcs
from graphmanifold._runtime.jit import index, kernel


def component_labels(arcs: Arcs) -> np.ndarray:
    """The component of each row, numbered from 0 in the order of their first rows."""
    parents = np.arange(arcs.n_rows, dtype=np.int32)
    _join(arcs.offsets, arcs.targets, parents)
    return parents


@kernel
def _join(offsets: np.ndarray, targets: np.ndarray, parents: np.ndarray) -> None:
    """The shortest arcs come first. They join nearly all, and the other arcs then need one look each."""
    for first, last in (0, 3), (3, len(targets)):
        for u in range(len(parents)):
            parents[u] = parents[index(parents[u])]
        for u in range(len(parents)):
            root = find_root(parents, u)
            for arc in range(offsets[u] + first, min(offsets[u] + last, offsets[u + 1])):
                if parents[index(targets[index(arc)])] != root:
                    other = find_root(parents, targets[arc])
                    parents[max(root, other)] = root = min(root, other)
    number_roots(parents)
