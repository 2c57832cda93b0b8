"""The vertices within some hops."""

import numpy as np
from scipy import sparse


def within_hops(edges: sparse.csr_array, rows: np.ndarray, hops: int) -> np.ndarray:
    """The rising rows that a path of at most `hops` edges joins to one of `rows`."""
    is_seen, rim = np.zeros(edges.shape[0], bool), np.unique(rows)
    is_seen[rim] = True
    while hops and len(rim):
        ends = edges[rim].indices
        rim, hops = np.unique(ends[~is_seen[ends]]), hops - 1
        is_seen[rim] = True
    return np.flatnonzero(is_seen)
