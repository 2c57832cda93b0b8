"""Internally vertex-disjoint paths between two vertices, by augmenting paths (Even and Tarjan, 1975).

By Menger's theorem, the most such paths is the size of a minimum vertex cut. They are a maximum flow in the *split
graph*, where vertex v is an entrance, node 2v, and an exit, node 2v + 1, with capacity 1 from the one to the other.

Ours differs from the textbook in three ways.

- The split graph is never built. The flow is the predecessor and the successor of each vertex that is on a path.
- Each search is bidirectional, and fails as soon as either side is exhausted. So it costs about twice the *smaller*
  side of the cut, however large the graph is.
- Only the edges before a limit, in the order of `PairKey`, are used. So one graph serves for each of its prefixes.
  Each row must be sorted in that order: by length, and then by target.

The two sides mirror each other. The forward side runs from the source's exit along the residual arcs, and the backward
side from the target's entrance against them. A side comes into vertex v at its *near node*, 2v + side, and leaves from
its *far node*, 2v + 1 − side.
"""

import threading
from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.jit import index, int64, kernel

FORWARD, BACKWARD = range(2)
"""The sides of a search."""
PREDECESSOR, SUCCESSOR = range(2)
"""The rows of `VertexFlow.path_neighbors`. Indexed by a side, it gives the neighbour towards that side's start."""

_NONE = -1
_UNLISTED = -2
_BLOCKED = 2**62
"""A mark above every stamp, so that each search takes the node for visited, though by neither side."""


class PairKey(NamedTuple):
    """A place in the order of all pairs: by length, then by the smaller end, then by the larger."""

    length: float
    ends: int
    """The smaller end in the high 32 bits, and the larger in the low ones."""


AFTER_ALL_PAIRS = PairKey(np.inf, 0)


@kernel(inline=True)
def pair_key(length: float, u: int, v: int) -> PairKey:
    """The key of the pair u, v."""
    return PairKey(length, int64(min(u, v)) << 32 | int64(max(u, v)))


@kernel(inline=True)
def just_after(key: PairKey) -> PairKey:
    """The least limit that lets the pair with this key be used."""
    return PairKey(key.length, key.ends + 1)


_STATE_FIELDS = [
    ("stamp", np.int64),  # of the last search. It is even, and a side marks nodes with stamp + side
    ("first_used", np.int64),  # the head of the list in `next_used`
    ("exhausted_side", np.int64),  # after a search that failed: the side whose queue ran out
    ("exhausted_size", np.int64),  # and the number of vertices in that queue
    ("arcs_scanned", np.int64),  # by all searches so far
]
_STATE = np.dtype((np.record, _STATE_FIELDS))


class VertexFlow(NamedTuple):
    """A flow and the scratch space of its searches, for one thread. Each use costs only what it touches."""

    path_neighbors: np.ndarray
    """(2, n): the predecessor and the successor of each vertex on its path; −1 if it is on none."""
    marks: np.ndarray
    """For each node, the stamp of the last search that reached it, plus the side. A new stamp clears all marks."""
    parents: np.ndarray
    """For each node, the node from which that search came."""
    queues: np.ndarray
    """(2, n): for each side, the vertices whose far node it has reached."""
    augmenting_path: np.ndarray
    """Room for the nodes of one."""
    next_used: np.ndarray
    """A linked list of the vertices that have been on a path, so that only those need to be cleared."""
    state: np.record
    """The scalars of `_STATE_FIELDS`, in a record so that kernels can change them."""


def empty_flow(n: int) -> VertexFlow:
    """The zero flow on n vertices."""
    state = np.zeros(1, _STATE)[0]
    state.first_used = _NONE
    return VertexFlow(
        path_neighbors=np.full((2, n), _NONE, np.int32),
        marks=np.zeros(2 * n, np.int64),
        parents=np.empty(2 * n, np.int32),
        queues=np.empty((2, n), np.int32),
        augmenting_path=np.empty(2 * n, np.int32),
        next_used=np.full(n, _UNLISTED, np.int32),
        state=state,
    )


class FlowPerThread(threading.local):
    """Gives each thread a `flow` of its own, on n vertices."""

    def __init__(self, n: int) -> None:
        self.n = n

    @cached_property
    def flow(self) -> VertexFlow:
        """This thread's flow, made at its first use."""
        return empty_flow(self.n)


@kernel
def lacks_paths(graph: CSR, u: int, v: int, length: float, k: int, flow: VertexFlow) -> bool:
    """Whether a pair has fewer than k disjoint paths over the edges before it. If so, see `exhausted_side`."""
    limit = pair_key(length, u, v)
    for end in u, v:
        # An end with fewer than k earlier edges is the side of a small cut by itself, and no search is needed.
        kth_arc = graph.starts[end] + k - 1
        if kth_arc >= graph.stops[end] or _is_past(graph.lengths[kth_arc], end, graph.targets[kth_arc], limit):
            flow.queues[FORWARD, 0] = end
            flow.state.exhausted_side = FORWARD
            flow.state.exhausted_size = 1
            return True
    return count_paths(graph, int64(u), int64(v), limit, k, flow) < k


@kernel
def count_paths(graph: CSR, source: int, target: int, limit: PairKey, most: int, flow: VertexFlow) -> int:
    """The number of disjoint paths, up to `most`, over the edges before `limit`. A direct edge does not count.

    The paths stay in `flow`. If there are fewer than `most`, `is_in_cut` tells the vertices of a minimum cut.
    """
    # Clear the paths of the last call.
    v = flow.state.first_used
    while v != _NONE:
        following = flow.next_used[v]
        flow.path_neighbors[PREDECESSOR, v] = _NONE
        flow.path_neighbors[SUCCESSOR, v] = _NONE
        flow.next_used[v] = _UNLISTED
        v = following
    flow.state.first_used = _NONE

    for n_paths in range(most):
        side, own_node, other_node = _search(graph, source, target, limit, flow)
        if own_node == _NONE:
            return n_paths
        if side == FORWARD:
            _augment(own_node, other_node, flow)
        else:
            _augment(other_node, own_node, flow)
    return most


@kernel(allocates=True, inline=True)
def exhausted_side(flow: VertexFlow) -> np.ndarray:
    """After too few paths were found: the vertices on one side of the cut. It is a view, until the next search."""
    return flow.queues[flow.state.exhausted_side, : flow.state.exhausted_size]


@kernel(inline=True)
def is_reached(flow: VertexFlow, v: int) -> bool:
    """After a search that failed: whether the exhausted side came into v, which is then on it or in the cut."""
    side = flow.state.exhausted_side
    return flow.marks[2 * v + side] == flow.state.stamp + side


@kernel(inline=True)
def is_in_cut(flow: VertexFlow, v: int) -> bool:
    """After a search that failed: whether the exhausted side came into v, and could not get out of it."""
    side = flow.state.exhausted_side
    own_mark = flow.state.stamp + side
    return (flow.marks[2 * v + side] == own_mark) & (flow.marks[2 * v + 1 - side] != own_mark)


@kernel(inline=True)
def set_blocked(flow: VertexFlow, v: int, blocked: bool) -> None:
    """Keep all searches out of a vertex, as if it were removed, or let them in again."""
    mark = _BLOCKED if blocked else 0
    flow.marks[2 * v] = mark
    flow.marks[2 * v + 1] = mark


@kernel(inline=True)
def is_blocked(flow: VertexFlow, v: int) -> bool:
    """Whether searches are kept out of a vertex."""
    return flow.marks[2 * v] == _BLOCKED


@kernel(inline=True)
def _is_past(length: float, u: int, v: int, limit: PairKey) -> bool:
    """Whether an edge is not before the limit. The first comparison settles most calls."""
    return length >= limit.length and (length > limit.length or pair_key(length, u, v).ends >= limit.ends)


@kernel(inline=True)
def _search(graph: CSR, source: int, target: int, limit: PairKey, flow: VertexFlow) -> tuple[int, int, int]:
    """Search breadth first from both ends for an augmenting path.

    Return the side that met the other, its own last node, and the other side's; both nodes are −1 if there is no path.

    A near node has just one residual arc onwards: through its vertex if that is free, and otherwise back along the
    vertex's path. So both steps are taken at once, and the queues need to hold only far nodes, by their vertices.
    """
    marks = flow.marks
    parents = flow.parents
    queues = flow.queues
    flow.state.stamp += 2
    stamp = flow.state.stamp
    marks[2 * source] = marks[2 * source + 1] = stamp + FORWARD
    marks[2 * target] = marks[2 * target + 1] = stamp + BACKWARD
    parents[2 * source + 1] = parents[2 * target] = _NONE
    queues[FORWARD, 0] = source
    queues[BACKWARD, 0] = target

    side = FORWARD
    head = other_head = 0
    tail = other_tail = 1
    while head < tail:
        v = queues[side, head]
        is_start = head == 0
        head += 1
        own_mark = stamp + side
        other_mark = own_mark ^ 1
        node = 2 * v + 1 - side
        first_arc = graph.starts[v]
        # A vertex on a path can also be crossed backwards, to its own near node. That is one more step of the loop.
        can_cross_back = not is_start and flow.path_neighbors[side, v] >= 0
        for arc in range(first_arc - int(can_cross_back), graph.stops[v]):
            if arc < first_arc:
                u = v
            else:
                u = graph.targets[index(arc)]
                if _is_past(graph.lengths[index(arc)], v, u, limit):
                    break
            flow.state.arcs_scanned += 1

            near = 2 * u + side
            if marks[index(near)] >= stamp:
                if marks[index(near)] == other_mark:
                    is_direct_edge = is_start and u + v == source + target
                    if not is_direct_edge:
                        return side, node, near
                continue
            marks[index(near)] = own_mark
            parents[index(near)] = node

            onward = flow.path_neighbors[side, index(u)]
            if onward < 0:  # u is on no path
                onward = u
            far = 2 * onward + 1 - side
            if marks[index(far)] < stamp:
                marks[index(far)] = own_mark
                parents[index(far)] = near
                queues[side, tail] = onward
                tail += 1
            elif marks[index(far)] != own_mark:
                return side, near, far
        if head < tail and other_tail < tail:  # the side that has reached less goes next
            side = 1 - side
            head, other_head = other_head, head
            tail, other_tail = other_tail, tail
    flow.state.exhausted_side = side
    flow.state.exhausted_size = tail
    return side, _NONE, _NONE


@kernel
def _augment(forward_node: int, backward_node: int, flow: VertexFlow) -> None:
    """Send one more unit along the path on which the two sides met at these nodes.

    Exits and entrances alternate on it, from the source's exit. A step from an entrance to another vertex's exit runs
    against an old path, and cancels that edge. A step from an exit to another vertex's entrance is a new edge.
    """
    path = flow.augmenting_path
    size = 0
    while forward_node != _NONE:
        path[size] = forward_node
        size += 1
        forward_node = flow.parents[forward_node]
    for i in range(size // 2):
        path[i], path[size - 1 - i] = path[size - 1 - i], path[i]
    while backward_node != _NONE:
        path[size] = backward_node
        size += 1
        backward_node = flow.parents[backward_node]

    for i in range(1, size - 1, 2):  # cancel first, or a new edge at the same vertex would be wiped
        u, v = path[i] >> 1, path[i + 1] >> 1
        if u != v:
            flow.path_neighbors[PREDECESSOR, u] = _NONE
            flow.path_neighbors[SUCCESSOR, v] = _NONE
    for i in range(0, size, 2):
        u, v = path[i] >> 1, path[i + 1] >> 1
        if u != v:
            flow.path_neighbors[SUCCESSOR, u] = v
            flow.path_neighbors[PREDECESSOR, v] = u
            for end in u, v:
                if flow.next_used[end] == _UNLISTED:
                    flow.next_used[end] = flow.state.first_used
                    flow.state.first_used = end
