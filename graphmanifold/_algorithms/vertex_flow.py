"""Internally vertex-disjoint paths between two vertices, by augmenting searches from both ends at once.

The flow network is implicit. Vertex v is split into an entrance, node 2v, and an exit, node 2v + 1, with capacity 1
between them. The two searches mirror each other: side 0 runs from the source's exit along the flow, and side 1 from
the target's entrance against it. A side comes into a vertex by its *gate*, node 2v + side, which has only one way on.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, int64, kernel

Time = tuple[float, int]
"""A place in the order of pairs: the length, and then the smaller and the larger end in one integer."""

ALWAYS: Time = (np.inf, 0)
"""After every pair."""
_BLOCKED = 2**62


@kernel(inline=True)
def time_of(length: float, u: int, v: int) -> Time:
    return length, int64(min(u, v)) << 32 | int64(max(u, v))


@kernel(inline=True)
def after(time: Time) -> Time:
    return time[0], time[1] + 1


class Flow(NamedTuple):
    """Scratch space for one thread. Each use costs only what it touches."""

    links: np.ndarray
    """(2, n): the vertex before, and the vertex after, on the path through a vertex; −1 if it is on none."""
    marks: np.ndarray
    """For each node, the stamp of the last search that reached it, plus the side."""
    parents: np.ndarray
    queues: np.ndarray
    route: np.ndarray
    used: np.ndarray
    """The vertices that have had links, as a linked list: the next one, −1 at the end, or −2 if not in the list."""
    state: np.ndarray
    """The present stamp; the head of `used`; the side that was exhausted; its size; and all arcs scanned so far."""


STAMP, FIRST_USED, SPENT_SIDE, SPENT_SIZE, WORK = range(5)


def empty_flow(n: int) -> Flow:
    links, used, state = np.full((2, n), -1, np.int32), np.full(n, -2, np.int32), np.array([0, -1, 0, 0, 0], np.int64)
    parents, route = np.empty((2, 2 * n), np.int32)
    return Flow(links, np.zeros(2 * n, np.int64), parents, np.empty((2, n), np.int32), route, used, state)


@kernel
def count_paths(network: CSR, source: int, target: int, before: Time, most: int, flow: Flow) -> int:
    """The number of disjoint paths, up to `most`, over the edges earlier than `before`, less any direct edge.

    If it is below `most`, one side was exhausted, and `is_cut` tells the vertices of a minimum cut.
    """
    v = flow.state[FIRST_USED]
    while v >= 0:
        flow.links[0, v] = flow.links[1, v] = -1
        following, flow.used[v] = flow.used[v], -2
        v = following
    flow.state[FIRST_USED] = -1
    for found in range(most):
        near, far = _search(network, source, target, before, flow)
        if near < 0:
            return found
        _augment(near, far, flow)
    return most


@kernel
def lacks_paths(network: CSR, u: int, v: int, length: float, k: int, flow: Flow) -> bool:
    """Whether a pair has fewer than k paths over earlier edges. If so, the exhausted side is in `flow.queues`."""
    before = time_of(length, u, v)
    for end in u, v:
        place = network.starts[end] + k - 1
        if place >= network.stops[end] or _is_late(network.lengths[place], end, network.targets[place], before):
            flow.queues[0, 0], flow.state[SPENT_SIDE], flow.state[SPENT_SIZE] = end, 0, 1
            return True
    return count_paths(network, int64(u), int64(v), before, k, flow) < k


@kernel(inline=True)
def _is_late(length: float, u: int, v: int, before: Time) -> bool:
    return length >= before[0] and (length > before[0] or time_of(length, u, v)[1] >= before[1])


@kernel(inline=True)
def block(flow: Flow, v: int, is_on: bool) -> None:
    """Keep all searches out of a vertex, or let them in again."""
    flow.marks[2 * v] = flow.marks[2 * v + 1] = _BLOCKED * is_on


@kernel(inline=True)
def is_blocked(flow: Flow, v: int) -> bool:
    return flow.marks[2 * v] == _BLOCKED


@kernel(inline=True)
def is_cut(flow: Flow, v: int) -> bool:
    """The exhausted side came to the gate of v, and could not get out of v."""
    side = flow.state[SPENT_SIDE]
    mine = flow.state[STAMP] + side
    return (flow.marks[2 * v + side] == mine) & (flow.marks[2 * v + 1 - side] != mine)


@kernel(inline=True)
def _search(network: CSR, source: int, target: int, before: Time, flow: Flow) -> tuple[int, int]:
    """The nodes of side 0 and of side 1 where they meet, or −1 twice. The side that has done less goes next."""
    marks, parents, queues = flow.marks, flow.parents, flow.queues
    stamp = flow.state[STAMP] = flow.state[STAMP] + 2
    marks[2 * source] = marks[2 * source + 1] = stamp
    marks[2 * target] = marks[2 * target + 1] = stamp + 1
    parents[2 * source + 1] = parents[2 * target] = -1
    queues[0, 0], queues[1, 0] = source, target
    side, head, tail, other_head, other_tail = 0, 0, 1, 0, 1
    while head < tail:
        v, mine, head = queues[side, head], stamp + side, head + 1
        node, first, last = 2 * v + 1 - side, network.starts[v], network.stops[v]
        # A vertex on a path can also be left backwards, through its own gate.
        for arc in range(first - (head > 1 and flow.links[side, v] >= 0), last):
            u = v if arc < first else network.targets[index(arc)]
            if arc >= first and _is_late(network.lengths[index(arc)], v, u, before):
                break
            gate, flow.state[WORK] = 2 * u + side, flow.state[WORK] + 1
            if marks[index(gate)] >= stamp:
                if marks[index(gate)] == mine ^ 1 and not (head == 1 and u + v == source + target):
                    return (gate, node) if side else (node, gate)
                continue
            marks[index(gate)], parents[index(gate)] = mine, node
            w = u if flow.links[side, index(u)] < 0 else flow.links[side, index(u)]
            onward = 2 * w + 1 - side
            if marks[index(onward)] < stamp:
                marks[index(onward)], parents[index(onward)], queues[side, tail], tail = mine, gate, w, tail + 1
            elif marks[index(onward)] != mine:
                return (onward, gate) if side else (gate, onward)
        if head < tail and other_tail < tail:
            side, head, tail, other_head, other_tail = 1 - side, other_head, other_tail, head, tail
    flow.state[SPENT_SIDE], flow.state[SPENT_SIZE] = side, tail
    return -1, -1


@kernel
def _augment(near: int, far: int, flow: Flow) -> None:
    """Send one more unit along the route. Reversed arcs are cancelled before forward ones are set."""
    route, size = flow.route, 0
    while near >= 0:
        route[size], near, size = near, flow.parents[near], size + 1
    for i in range(size // 2):
        route[i], route[size - 1 - i] = route[size - 1 - i], route[i]
    while far >= 0:
        route[size], far, size = far, flow.parents[far], size + 1
    # Exits and entrances alternate, from the source's exit.
    for i in range(1, size - 1, 2):
        if route[i] >> 1 != route[i + 1] >> 1:
            flow.links[0, route[i] >> 1] = flow.links[1, route[i + 1] >> 1] = -1
    for i in range(0, size, 2):
        a, b = route[i] >> 1, route[i + 1] >> 1
        if a != b:
            flow.links[1, a], flow.links[0, b] = b, a
            for v in a, b:
                if flow.used[v] == -2:
                    flow.used[v], flow.state[FIRST_USED] = flow.state[FIRST_USED], v
