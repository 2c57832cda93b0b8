"""Where the deletion of a point q can call for new edges.

A new edge had k paths and now has k − 1, so some k − 1 points part its ends, and part two neighbours x and y of q too.
Its place in the order is after both (q, x) and (q, y), and not after (x, y). To find such cuts, look for a path from x
to y, and branch on removing each of its inner vertices. Where k − 1 removals leave no path, the exhausted side holds
an end of every new edge across that cut, up to the side's first way out.
"""

import numpy as np

from graphmanifold._algorithms.vertex_flow import (
    ALWAYS,
    SPENT_SIDE,
    SPENT_SIZE,
    STAMP,
    WORK,
    Flow,
    Time,
    after,
    block,
    count_paths,
    is_blocked,
    time_of,
)
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import int32, int64, kernel


@kernel(allocates=True)
def find_suspects(
    network: CSR,
    q: int,
    around: np.ndarray,
    reach: np.ndarray,
    between: np.ndarray,
    k: int,
    flow: Flow,
    budget: int,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Points, with repeats, and the radii within which they may gain edges; and whether the budget was enough.

    `around` are q's former neighbours, nearest first, `reach` their lengths from q, and `between` from each other.
    """
    points, radii = [int32(0)][:0], [0.0][:0]
    removed, flow.state[WORK] = np.empty(k, np.int64), 0
    for j in range(len(around)):
        for i in range(j):
            x, y = int64(around[i]), int64(around[j])
            end, depth = time_of(between[i, j], x, y), 0
            # Each task is (the number of removals, the last of them, the time from which to look).
            tasks = [(0, -1, after(time_of(reach[j], q, y)))]
            while tasks and flow.state[WORK] < budget:
                level, vertex, time = tasks.pop()
                for v in removed[max(level - 1, 0) : depth]:
                    block(flow, v, False)
                depth = level
                if level:
                    removed[level - 1] = vertex
                    block(flow, vertex, True)
                while time <= end:
                    found = count_paths(network, x, y, time, k - depth, flow)
                    if found:
                        v = _shortest_start(network, x, y, flow) if found < k - depth else y
                        while v != y:
                            tasks.append((depth + 1, v, time))
                            v = int64(flow.links[1, v])
                        break
                    way_out = _first_way_out(network, flow)
                    if depth == k - 1:
                        for v in flow.queues[flow.state[SPENT_SIDE], : flow.state[SPENT_SIZE]]:
                            points.append(v)
                            radii.append(min(way_out[0], end[0]))
                    time = after(way_out)
            for v in removed[:depth]:
                block(flow, v, False)
    return np.array(points), np.array(radii), flow.state[WORK] < budget


@kernel(inline=True)
def _shortest_start(network: CSR, x: int, y: int, flow: Flow) -> int:
    """The first inner vertex of the shortest of the paths that were found."""
    best, fewest = y, len(flow.used) + 1
    for first in network.targets[network.starts[x] : network.stops[x]]:
        if first != y and flow.links[0, first] == x:
            v, steps = first, 0
            while v != y:
                v, steps = flow.links[1, v], steps + 1
            if steps < fewest:
                best, fewest = int64(first), steps
    return best


@kernel(inline=True)
def _first_way_out(network: CSR, flow: Flow) -> Time:
    side, first = flow.state[SPENT_SIDE], ALWAYS
    for v in flow.queues[side, : flow.state[SPENT_SIZE]]:
        for place in range(network.starts[v], network.stops[v]):
            u = network.targets[place]
            if flow.marks[2 * u + side] != flow.state[STAMP] + side and not is_blocked(flow, u):
                time = time_of(network.lengths[place], v, u)
                first = time if time < first else first
                break
    return first
