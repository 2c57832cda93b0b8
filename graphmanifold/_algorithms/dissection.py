"""Nested dissection (George): cut a graph in two by a small set of vertices, and order that separator last.

Eliminating vertices in such an order fills in few edges. As in George and Liu's automatic nested dissection, the
separator is a breadth-first layer, less its vertices that touch only one side. Ours is the thinnest layer near the
middle, not the middle one. `flow_separators` has a slower bisection with smaller separators.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.breadth_first import SEARCHED, UNSEEN, pattern, sort_into_layers
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks

LEFT = SEARCHED
RIGHT = SEARCHED + 1
SEPARATOR = 255
"""The stamps of a part that is being cut. A separator keeps its stamp, which keeps later searches in their parts."""

_LEAF_SIZE = 40
"""A part this small is not cut: for a factorisation, it is one dense block."""
_LEAST_TENTHS = 3
"""A central layer has this many tenths of the part on each side, itself included, which keeps the tree shallow."""
_ARCS_PER_TASK = 2**18
_MOST_TASKS = 16


class Dissection(NamedTuple):
    """A binary tree of parts, children first. Part i is ``order[starts[i]:stops[i]]``.

    Its separator runs from `pivots[i]` to its end, and no edge joins its two children. A leaf is all separator.
    """

    order: np.ndarray
    starts: np.ndarray
    pivots: np.ndarray
    stops: np.ndarray


class Level(NamedTuple):
    """The parts at one depth of the tree, as places in the order.

    Part i has its left child from `starts[i]`, its right child from `middles[i]`, and its separator from `pivots[i]` to
    `stops[i]`. Until it is cut, both children are empty.
    """

    starts: np.ndarray
    middles: np.ndarray
    pivots: np.ndarray
    stops: np.ndarray


Bisection = Callable[[CSR, np.ndarray, np.ndarray, Level, int, int], None]
"""Given the graph, the order and the stamps, it cuts a range of the parts of a level."""


def dissect(matrix: sparse.csr_array, bisect: Bisection | None = None) -> Dissection:
    """Cut the pattern of a symmetric matrix in two, again and again. The parts of a level are cut on threads."""
    n = matrix.shape[0]
    graph = pattern(matrix)
    order = np.arange(n, dtype=np.int32)
    stamps = np.full(n, UNSEEN, np.uint8)
    share_per_task = max(_ARCS_PER_TASK / (matrix.nnz + 1), 1 / _MOST_TASKS)
    levels = []
    starts, stops = np.array([0], np.int64), np.array([n], np.int64)
    while len(starts):
        level = Level(starts, middles=starts.copy(), pivots=starts.copy(), stops=stops)
        cut = partial(bisect or _bisect_by_layer, graph, order, stamps, level)
        run_chunks(cut, len(starts), len(starts) * share_per_task, "Ordering")
        levels.append(level)
        is_cut = level.pivots > level.starts
        starts = np.column_stack([level.starts, level.middles])[is_cut].ravel()
        stops = np.column_stack([level.middles, level.pivots])[is_cut].ravel()
    parts = Level(*np.concatenate(levels, axis=1))
    children_first = np.lexsort((-parts.starts, parts.stops))
    return Dissection(order, parts.starts[children_first], parts.pivots[children_first], parts.stops[children_first])


@kernel(allocates=True)
def _bisect_by_layer(graph: CSR, order: np.ndarray, stamps: np.ndarray, level: Level, first: int, stop: int) -> None:
    """Cut each part at its thinnest layer. No edge skips a layer, so its vertices that touch the next suffice."""
    for i in range(first, stop):
        part = order[level.starts[i] : level.stops[i]]
        if len(part) <= _LEAF_SIZE:
            continue
        queue = np.empty(len(part) + 1, np.int32)
        layer_ends = np.empty(2 * len(part), np.int32)
        n_layers = sort_into_layers(graph, part, queue, layer_ends, stamps)
        layer = thinnest_layer(layer_ends[:n_layers])
        if layer == 0:
            continue
        for v in part[layer_ends[layer] :]:
            stamps[v] = RIGHT
        for v in part[layer_ends[layer - 1] : layer_ends[layer]]:
            touches_right = False
            for u in graph.targets[graph.starts[v] : graph.stops[v]]:
                touches_right |= stamps[u] == RIGHT
            if touches_right:
                stamps[v] = SEPARATOR
        split_by_stamps(queue[: len(part)], stamps, order, level, i)


@kernel(inline=True)
def is_central(layer_ends: np.ndarray, layer: int) -> bool:
    """Whether a cut at an inner layer is balanced enough."""
    size = layer_ends[-1]
    return 10 * min(layer_ends[layer], size - layer_ends[layer - 1]) >= _LEAST_TENTHS * size


@kernel
def thinnest_layer(layer_ends: np.ndarray) -> int:
    """The central layer with the best ratio of size to balance, or else the last inner one; 0 if none is inner."""
    size = layer_ends[-1]
    last_inner = len(layer_ends) - 2
    best = 0
    least_cost = np.inf
    for layer in range(1, last_inner + 1):
        left, right = layer_ends[layer - 1], size - layer_ends[layer]
        cost = (size - left - right + 0.5) / (np.float64(left) * right)  # the half lets balance rank empty layers
        if is_central(layer_ends, layer) and cost < least_cost:
            best = layer
            least_cost = cost
    return best if best else max(last_inner, 0)


@kernel
def split_by_stamps(vertices: np.ndarray, stamps: np.ndarray, order: np.ndarray, level: Level, i: int) -> None:
    """Write the vertices of part i into the order as left, right, separator, and make the two children unseen."""
    place = level.starts[i]
    for v in vertices:
        if stamps[v] == LEFT:
            stamps[v] = UNSEEN
            order[place] = v
            place += 1
    level.middles[i] = place
    pivot = level.stops[i]
    for v in vertices:
        if stamps[v] == RIGHT:
            stamps[v] = UNSEEN
            order[place] = v
            place += 1
        elif stamps[v] == SEPARATOR:
            pivot -= 1
            order[pivot] = v
    level.pivots[i] = pivot
