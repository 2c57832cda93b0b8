"""Where the deletion of a point q can call for new edges.

A new edge had k paths and now has k − 1. So some k − 1 points separate its ends, and they separate two neighbours x
and y of q too, through which the lost path ran. In the order of pairs, the new edge comes after both (q, x) and (q, y),
and not after (x, y).

Such cuts are listed by a bounded search tree. Every cut between x and y holds an inner vertex of any one path between
them, so take a short path, and branch on removing each of its inner vertices. Where k − 1 removals leave no path, the
exhausted side holds an end of every new edge across that cut, up to the first edge that leads out of the side.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.vertex_flow import (
    AFTER_ALL_PAIRS,
    PREDECESSOR,
    SUCCESSOR,
    PairKey,
    VertexFlow,
    count_paths,
    exhausted_side,
    is_blocked,
    is_reached,
    just_after,
    pair_key,
    set_blocked,
)
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import int32, int64, kernel


class DeletedPoint(NamedTuple):
    """A point whose edges have just been taken out of the graph."""

    slot: int
    neighbors: np.ndarray
    """Nearest first."""
    lengths: np.ndarray
    """From the point to each of them."""
    between: np.ndarray
    """The matrix of lengths among them."""


class _Branch(NamedTuple):
    """A node of the search tree."""

    depth: int
    """The number of removed vertices."""
    last_removed: int
    """The others are those of its ancestors."""
    limit: PairKey
    """Cuts over fewer edges than those before this have been dealt with."""


@kernel(allocates=True)
def find_affected(
    graph: CSR, deleted: DeletedPoint, k: int, flow: VertexFlow, budget: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Points, with repeats, and the radii within which they may gain edges; and whether `budget` arcs were enough.

    The tree is walked depth first, so ``removed[:depth]`` are the blocked vertices, from the root to this branch.
    """
    points = [int32(0)][:0]  # an empty list whose type numba can tell
    radii = [0.0][:0]
    removed = np.empty(k, np.int64)
    flow.state.arcs_scanned = 0
    for j in range(len(deleted.neighbors)):
        for i in range(j):
            x, y = int64(deleted.neighbors[i]), int64(deleted.neighbors[j])
            earliest = just_after(pair_key(deleted.lengths[j], deleted.slot, y))
            latest = pair_key(deleted.between[i, j], x, y)
            depth = 0
            stack = [_Branch(0, -1, earliest)]
            while stack and flow.state.arcs_scanned < budget:
                branch = stack.pop()
                for v in removed[max(branch.depth - 1, 0) : depth]:  # go back up to its parent
                    set_blocked(flow, v, False)
                depth = branch.depth
                if depth > 0:
                    removed[depth - 1] = branch.last_removed
                    set_blocked(flow, branch.last_removed, True)

                limit = branch.limit
                while limit <= latest:
                    n_paths = count_paths(graph, x, y, limit, k - depth, flow)
                    if n_paths == k - depth:  # the removals that are left cannot cut them all
                        break
                    if n_paths > 0:
                        v = _start_of_shortest_path(graph, x, y, flow)
                        while v != y:
                            stack.append(_Branch(depth + 1, v, limit))
                            v = int64(flow.path_neighbors[SUCCESSOR, v])
                        break
                    # The removed vertices are a cut, and stay one until an edge leads out of the exhausted side.
                    side = exhausted_side(flow)
                    edge_out = _first_edge_out(graph, side, flow)
                    if depth == k - 1:
                        for point in side:
                            points.append(point)
                            radii.append(min(edge_out.length, latest.length))
                    limit = just_after(edge_out)
            for v in removed[:depth]:
                set_blocked(flow, v, False)
    return np.array(points), np.array(radii), flow.state.arcs_scanned < budget


@kernel(inline=True)
def _start_of_shortest_path(graph: CSR, x: int, y: int, flow: VertexFlow) -> int:
    """The first inner vertex of the path with the fewest of them, among those found from x to y."""
    best = y
    fewest = len(graph.starts) + 1
    for first in graph.targets[graph.starts[x] : graph.stops[x]]:
        if first != y and flow.path_neighbors[PREDECESSOR, first] == x:
            v = first
            n_inner = 0
            while v != y:
                v = flow.path_neighbors[SUCCESSOR, v]
                n_inner += 1
            if n_inner < fewest:
                best = int64(first)
                fewest = n_inner
    return best


@kernel(inline=True)
def _first_edge_out(graph: CSR, side: np.ndarray, flow: VertexFlow) -> PairKey:
    """The earliest edge from the exhausted side to a vertex that is neither on it nor removed."""
    earliest = AFTER_ALL_PAIRS
    for v in side:
        for arc in range(graph.starts[v], graph.stops[v]):
            u = graph.targets[arc]
            if not is_reached(flow, u) and not is_blocked(flow, u):
                key = pair_key(graph.lengths[arc], v, u)
                if key < earliest:
                    earliest = key
                break  # the row is in order
    return earliest
