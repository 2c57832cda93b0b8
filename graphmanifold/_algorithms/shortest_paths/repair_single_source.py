"""Repair the distances from one source, after some edges were removed and others added (Ramalingam and Reps).

An edge is *tight* if it lies on a shortest path from the source. A distance can grow only at a vertex that tight edges
lead to from a removed tight edge. Those *affected* vertices forget their distances, and take the best that a neighbour
offers. Dijkstra's algorithm then goes on from them and from the ends of the added edges, as far as it gains.

The published method spares a vertex that still has another tight edge. Ours does not, so that it is also right on
cycles of length zero, where copies would vouch for each other.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.shortest_paths.dijkstra import NO_TARGET, dijkstra
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges
from graphmanifold._runtime.jit import int64, kernel

_TIGHT = 1 + 1e-10
"""A path this near to the shortest counts as one, since sums are rounded. Taking too many costs only time."""


class Difference(NamedTuple):
    """How a new graph differs from an old one. An edge whose length has changed is both removed and added."""

    old_rows: np.ndarray
    """For each new row, its old one, or −1."""
    new_rows: np.ndarray
    """For each old row, its new one, or −1."""
    added: Edges
    """Between new rows."""
    removed: Edges
    """Between old rows. Every edge of a deleted vertex is among them."""


@kernel(inline=True)
def is_tight(to_start: float, length: float, to_end: float) -> bool:
    """Whether an edge is the last of a shortest path, given the distances to its start and to its end."""
    return to_start + length <= to_end * _TIGHT < np.inf


@kernel(allocates=True)
def repair_distances(graph: CSR, source: int, difference: Difference, old: np.ndarray, distances: np.ndarray) -> None:
    """Write the `distances` in the new graph, from the `old` ones. A new source has infinite old ones."""
    n = len(distances)
    for v in range(n):
        old_row = difference.old_rows[v]
        distances[v] = old[old_row] if old_row >= 0 else np.inf

    added = difference.added
    starts = np.empty(n + 2 * len(added.u) + 1, np.int32)
    n_starts = _find_affected(graph, difference, old, distances, starts, np.zeros(n, np.bool_))
    for v in starts[:n_starts]:
        distances[v] = np.inf
    for v in starts[:n_starts]:
        for arc in range(graph.starts[v], graph.stops[v]):
            distances[v] = min(distances[v], distances[graph.targets[arc]] + graph.lengths[arc])

    for edge in range(len(added.u)):
        starts[n_starts] = added.u[edge]
        starts[n_starts + 1] = added.v[edge]
        n_starts += 2
    distances[source] = 0.0
    starts[n_starts] = source
    dijkstra(graph, starts[: n_starts + 1], int64(NO_TARGET), distances, np.empty(n, np.int32))


@kernel(inline=True)
def _find_affected(
    graph: CSR, difference: Difference, old: np.ndarray, moved: np.ndarray, queue: np.ndarray, is_affected: np.ndarray
) -> int:
    """Put the affected vertices in the queue, and return their number. `moved` is the `old` distances, by new row.

    If an old shortest path is broken, then what follows its last removed edge is tight and still in the graph. So a
    vertex that this search misses has kept all its shortest paths.
    """
    removed = difference.removed
    head = tail = 0
    for edge, length in enumerate(removed.lengths):
        a, b = int64(removed.u[edge]), int64(removed.v[edge])
        for start, end in (a, b), (b, a):
            row = difference.new_rows[end]
            if row >= 0 and not is_affected[row] and is_tight(old[start], length, old[end]):
                is_affected[row] = True
                queue[tail] = row
                tail += 1
    while head < tail:
        v = queue[head]
        head += 1
        for arc in range(graph.starts[v], graph.stops[v]):
            u = graph.targets[arc]
            if not is_affected[u] and is_tight(moved[v], graph.lengths[arc], moved[u]):
                is_affected[u] = True
                queue[tail] = u
                tail += 1
    return tail
