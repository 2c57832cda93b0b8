"""The edges that one graph has and another lacks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import kernel


class Edges(NamedTuple):
    """Some edges: the rows of their two ends, and their lengths."""

    u: np.ndarray
    v: np.ndarray
    lengths: np.ndarray

    def pattern(self, n: int) -> sparse.csr_array:
        """A symmetric matrix, with sorted indices, that is true at these edges."""
        rows = np.concatenate([self.u, self.v])
        columns = np.concatenate([self.v, self.u])
        return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(n, n))


def positions_in(ids: np.ndarray, other_ids: np.ndarray) -> np.ndarray:
    """For each id, its position among some sorted others, or −1."""
    positions = np.searchsorted(other_ids, ids)
    found_ids = np.append(other_ids, -1)[positions]  # an id beyond the last finds −1, which is no id
    return np.where(found_ids == ids, positions, -1)


def edges_only_in(edges: sparse.csr_array, other: sparse.csr_array, other_rows: np.ndarray) -> Edges:
    """The edges, as rows u < v in order, that `other` lacks or has at another length.

    Both matrices are symmetric, with sorted indices. `other_rows` gives each vertex's row in `other`, or −1.
    """
    is_missing = np.zeros(edges.nnz, bool)
    _mark_missing(CSR.view(edges), CSR.view(other), other_rows, is_missing)
    missing = np.flatnonzero(is_missing)
    sources = np.searchsorted(edges.indptr, missing, "right") - 1
    return Edges(sources, edges.indices[missing], edges.data[missing])


@kernel
def _mark_missing(graph: CSR, other: CSR, other_rows: np.ndarray, is_missing: np.ndarray) -> None:
    """Merge each row with the same vertex's row in `other`.

    Both graphs number their rows in the order of ids. So `other_rows` keeps the order of the targets that both have,
    and the cursor in the other's row never needs to go back.
    """
    for u, other_u in enumerate(other_rows):
        cursor = 0
        stop = 0
        if other_u >= 0:
            cursor = other.starts[other_u]
            stop = other.stops[other_u]
        for arc in range(graph.starts[u], graph.stops[u]):
            v = graph.targets[arc]
            if v <= u:
                continue
            other_v = other_rows[v]
            while cursor < stop and other.targets[cursor] < other_v:
                cursor += 1
            is_shared = cursor < stop and other.targets[cursor] == other_v
            is_missing[arc] = not is_shared or other.lengths[cursor] != graph.lengths[arc]
