"""The vertices within some hops."""

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import kernel


def within_hops(edges: sparse.csr_array, rows: np.ndarray, hops: int) -> np.ndarray:
    """The rising rows that a path of at most `hops` edges joins to one of `rows`."""
    n = edges.shape[0]
    queue = np.empty(n, np.int64)
    return np.sort(queue[: _walk(edges.indptr, edges.indices, rows, min(hops, n), queue, np.zeros(n, bool))])


@kernel
def _walk(
    offsets: np.ndarray, targets: np.ndarray, rows: np.ndarray, hops: int, queue: np.ndarray, is_seen: np.ndarray
) -> int:
    head = tail = 0
    for u in rows:
        if not is_seen[u]:
            queue[tail], is_seen[u], tail = u, True, tail + 1
    for _ in range(hops):
        rim, head = queue[head:tail], tail
        for v in rim:
            for u in targets[offsets[v] : offsets[v + 1]]:
                if not is_seen[u]:
                    queue[tail], is_seen[u], tail = u, True, tail + 1
    return tail
