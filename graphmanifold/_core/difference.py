"""The edges that one graph has and another lacks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import kernel


class Edges(NamedTuple):
    u: np.ndarray
    v: np.ndarray
    lengths: np.ndarray

    def pattern(self, n: int) -> sparse.csr_array:
        """A symmetric matrix, with sorted indices, that is true at these edges."""
        ends = np.concatenate([self.u, self.v]), np.concatenate([self.v, self.u])
        return sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(n, n))


def positions_in(ids: np.ndarray, other_ids: np.ndarray) -> np.ndarray:
    """For each id, its place among some sorted others, or −1."""
    places = np.searchsorted(other_ids, ids)
    return np.where(np.append(other_ids, -1)[places] == ids, places, -1)


def edges_only_in(edges: sparse.csr_array, other: sparse.csr_array, places: np.ndarray) -> Edges:
    """The edges, as rows u < v in order, that `other` lacks or has at another length. `places` maps rows to its."""
    is_lone = np.zeros(edges.nnz, bool)
    _mark_lone(edges.indptr, edges.indices, edges.data, other.indptr, other.indices, other.data, places, is_lone)
    lone = np.flatnonzero(is_lone)
    return Edges(np.searchsorted(edges.indptr, lone, "right") - 1, edges.indices[lone], edges.data[lone])


@kernel
def _mark_lone(
    offsets: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    other_offsets: np.ndarray,
    other_targets: np.ndarray,
    other_lengths: np.ndarray,
    places: np.ndarray,
    is_lone: np.ndarray,
) -> None:
    """Both graphs keep their rows in the order of ids, so two lists can be merged."""
    for u, place in enumerate(places):
        theirs, stop = (other_offsets[place], other_offsets[place + 1]) if place >= 0 else (0, 0)
        for ours in range(offsets[u], offsets[u + 1]):
            if targets[ours] > u:
                wanted = places[targets[ours]]
                while theirs < stop and other_targets[theirs] < wanted:
                    theirs += 1
                is_lone[ours] = (
                    theirs == stop or other_targets[theirs] != wanted or other_lengths[theirs] != lengths[ours]
                )
