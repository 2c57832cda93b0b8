"""Repairs of shortest paths.

An edge (a, b) has two *sides*: the vertices whose shortest way to b runs through it, and those whose way to a does.
Every pair whose path uses the edge has one end on each side, and one side is mostly small. So in a table of all pairs
only the rows of the smaller side are repaired, and mirrored.
"""

import numpy as np

from graphmanifold._algorithms.shortest_paths.dijkstra import spread
from graphmanifold._algorithms.shortest_paths.lanes import LANES, Adjacency, empty_lanes
from graphmanifold._algorithms.shortest_paths.waves import settle
from graphmanifold._core.difference import Edges
from graphmanifold._runtime.jit import index, int64, kernel

_TIGHT = 1 + 1e-10
"""A way this near to the shortest counts as one. Taking too many costs only time."""
_SAME = 1 - 1e-14
"""A change this small is rounding, and is not written."""
_MOST_PAIRS_ADDING, _MOST_PAIRS_REMOVING = 2.0, 0.5
"""The pairs that a repair may visit, in units of n², before computing the table afresh is cheaper."""


def add_edges(table: np.ndarray, u: np.ndarray, v: np.ndarray, lengths: np.ndarray) -> bool:
    """Add edges between slots, one after another. Return False if that takes too long."""
    budget = _MOST_PAIRS_ADDING * table.size + 1e4
    scratch = np.empty((2, len(table)), np.int32), np.empty((2, len(table)))
    for edge in zip(u.tolist(), v.tolist(), lengths.tolist(), strict=True):
        if (budget := budget - _add_edge(table, *edge, *scratch)) < 0:
            return False
    return True


@kernel
def _add_edge(table: np.ndarray, a: int, b: int, length: float, sides: np.ndarray, ways: np.ndarray) -> int:
    """Return the number of pairs that were visited."""
    to_a, to_b, near_a, near_b = table[a], table[b], 0, 0
    for i in range(len(table)):
        if to_a[i] + length < to_b[i] * _SAME:
            sides[0, near_a], ways[0, near_a], near_a = i, to_a[i] + length, near_a + 1
        elif to_b[i] + length < to_a[i] * _SAME:
            sides[1, near_b], ways[1, near_b], near_b = i, to_b[i], near_b + 1
    small = int(near_b < near_a)
    others, theirs = sides[1 - small, : max(near_a, near_b)], ways[1 - small]
    for place in range(min(near_a, near_b)):
        i, own = index(sides[small, place]), ways[small, place]
        row = table[i]
        for other in range(len(others)):
            j, through = index(others[other]), own + theirs[other]
            if through < row[j]:
                row[j] = table[j, i] = through
    return near_a * near_b + len(table)


def remove_edges(
    table: np.ndarray, slots: np.ndarray, graph: Adjacency, u: np.ndarray, v: np.ndarray, lengths: np.ndarray
) -> bool:
    """Remove edges between slots, of which some may die. `graph` is what is left, and `slots` are its vertices'.

    Return False, having changed nothing, if that would take too long.
    """
    ends, n = np.stack([u, v]), len(slots)
    sides = np.empty((2, len(u), n), bool)
    _find_sides(table, slots, ends, lengths, sides)
    # A path that only passes through a dying vertex leaves it again, so its far end lies beyond one of its edges.
    for dying in np.setdiff1d(ends, slots):
        end, edge = np.nonzero(ends == dying)
        sides[1 - end, edge] &= sides[end, edge].any(axis=0)
    sizes = sides.sum(axis=2)
    smaller = sides[sizes.argmin(axis=0), np.arange(len(u))][np.argsort(-sizes.max(axis=0), kind="stable")]
    rows = np.nonzero(smaller)[1]
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])].astype(np.int32)  # edge by edge, so batches are alike
    batches = [rows[start : start + LANES] for start in range(0, len(rows), LANES)]
    columns = [np.flatnonzero(sides[::-1][sides[:, :, batch].any(axis=2)].any(axis=0)) for batch in batches]
    if LANES * sum(map(len, columns)) > _MOST_PAIRS_REMOVING * n * n + 1e5:
        return False
    lanes = empty_lanes(n)
    for batch, doubted in zip(batches, columns, strict=True):
        nearest_first = doubted[np.argsort(table[slots[batch[0]], slots[doubted]])].astype(np.int32)
        _redo(table, slots, graph, batch, nearest_first, lanes)
    return True


@kernel
def _find_sides(table: np.ndarray, slots: np.ndarray, ends: np.ndarray, lengths: np.ndarray, sides: np.ndarray) -> None:
    for edge, length in enumerate(lengths):
        to_a, to_b = table[ends[0, edge]], table[ends[1, edge]]
        for i, slot in enumerate(slots):
            a, b = to_a[index(slot)], to_b[index(slot)]
            sides[0, edge, i], sides[1, edge, i] = a + length <= b * _TIGHT < np.inf, b + length <= a * _TIGHT < np.inf


@kernel(allocates=True)
def _redo(
    table: np.ndarray, slots: np.ndarray, graph: Adjacency, sources: np.ndarray, doubted: np.ndarray, lanes: np.ndarray
) -> None:
    """The distances from some sources to the doubted vertices, anew, from those to the rim around them."""
    queue, is_known, rim, size = (
        np.empty(len(slots) + 1, np.int32),
        np.zeros(len(slots), np.bool_),
        np.empty_like(slots),
        0,
    )
    for place, v in enumerate(doubted):
        queue[place], is_known[v] = v, True
        lanes[v].fill(np.inf)
    for lane, source in enumerate(sources):
        lanes[source, lane] = 0.0
    for v in doubted:
        for u in graph.targets[graph.offsets[v] : graph.offsets[v + 1]]:
            if not is_known[index(u)]:
                rim[size], is_known[u], size = u, True, size + 1
    for lane in range(LANES):
        row = table[slots[sources[min(lane, len(sources) - 1)]]]
        for u in rim[:size]:
            lanes[index(u), lane] = row[index(slots[index(u)])] if lane < len(sources) else np.inf
    settle(graph, lanes, queue, len(doubted), is_known, 2**62)
    for start in range(0, len(doubted), 128):
        for lane, source in enumerate(sources):
            i = index(slots[source])
            row = table[i]
            for v in doubted[start : start + 128]:
                j, distance = index(slots[index(v)]), lanes[index(v), lane]
                if row[j] < distance * _SAME:
                    row[j] = table[j, i] = distance


@kernel(allocates=True)
def repair_row(
    graph: Adjacency,
    source: int,
    before: np.ndarray,
    was: np.ndarray,
    now: np.ndarray,
    removed: Edges,
    ends: np.ndarray,
    row: np.ndarray,
) -> None:
    """The distances from one source, from those `before` some edges were removed and others, with `ends`, added.

    A vertex is doubted if tight edges lead to it from a removed one. That also ends on cycles of length zero.
    """
    n = len(row)
    doubted, is_doubted, size = np.empty(n + len(ends) + 1, np.int32), np.zeros(n, np.bool_), 0
    for v in range(n):
        row[v] = before[was[v]] if was[v] >= 0 else np.inf
    for edge, length in enumerate(removed.lengths):
        for a, b in (
            (int64(removed.u[edge]), int64(removed.v[edge])),
            (int64(removed.v[edge]), int64(removed.u[edge])),
        ):
            if now[b] >= 0 and not is_doubted[now[b]] and before[a] + length <= before[b] * _TIGHT < np.inf:
                doubted[size], is_doubted[now[b]], size = now[b], True, size + 1
    head = 0
    while head < size:
        v, head = doubted[head], head + 1
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            u = graph.targets[arc]
            if not is_doubted[u] and row[v] + graph.lengths[arc] <= row[u] * _TIGHT < np.inf:
                doubted[size], is_doubted[u], size = u, True, size + 1
    for v in doubted[:size]:
        row[v] = np.inf
    for v in doubted[:size]:
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            row[v] = min(row[v], row[graph.targets[arc]] + graph.lengths[arc])
    for v in ends:
        doubted[size], size = v, size + 1
    doubted[size], row[source] = source, 0.0
    spread(graph, doubted[: size + 1], -1, row, np.empty(n, np.int32))
