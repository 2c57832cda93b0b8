"""Breadth-first layers, which measure how thick a graph is, and which cut it for nested dissection."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._runtime.threads import run_chunks

_LEAF = 40
_CUT = 255
"""The stamp of a vertex in a separator. Walks stamp with lower numbers, so none enters a separator."""


class Layers(NamedTuple):
    """A breadth-first walk from the rim of a graph."""

    order: np.ndarray
    depth: int
    width: int
    """The most vertices in one layer. Each layer is a separator, so this predicts how much elimination fills in."""

    @property
    def elimination_work(self) -> float:
        """Roughly the multiplications in a Cholesky factorisation. The factors are fitted to measurements."""
        n = len(self.order)
        return min(2.0 * self.width**3 + 30.0 * n * self.width**0.5, n**3 / 6)


def layers(matrix: sparse.csr_array) -> Layers:
    """Walk the pattern of a symmetric matrix."""
    n = matrix.shape[0]
    order, ends = np.arange(n, dtype=np.int32), np.empty(2 * n, np.int32)
    depth = _walk_from_rim(*_pattern(matrix), order, np.empty(n + 1, np.int32), ends, np.zeros(n, np.uint8))
    sizes = np.diff(ends[:depth], prepend=0)
    return Layers(order, int(np.count_nonzero(sizes)), int(sizes.max()))


class Dissection(NamedTuple):
    """A binary tree of parts, children first. Part i is ``order[starts[i]:stops[i]]``.

    Its separator runs from `pivots[i]` to its end, and no edge joins its two children. A leaf is all separator.
    """

    order: np.ndarray
    starts: np.ndarray
    pivots: np.ndarray
    stops: np.ndarray


def dissect(matrix: sparse.csr_array) -> Dissection:
    """Cut the pattern of a symmetric matrix in two, again and again, one level of the tree at a time."""
    n, pattern = matrix.shape[0], _pattern(matrix)
    order, stamps, levels = np.arange(n, dtype=np.int32), np.zeros(n, np.uint8), []
    parts = np.array([[0, 0, 0, n]])  # start, end of the left child, end of the right child, stop

    def cut(start: int, stop: int) -> None:
        _cut_parts(*pattern, order, stamps, parts[start:stop])

    while len(parts):
        run_chunks(cut, len(parts), len(parts) * max(2**18 / (matrix.nnz + 1), 1 / 16), "Ordering")
        levels.append(parts)
        parents = parts[parts[:, 2] > parts[:, 0]]
        parts = parents.take([0, 0, 0, 1, 1, 1, 1, 2], axis=1).reshape(-1, 4)
    starts, _, pivots, stops = np.concatenate(levels).T
    children_first = np.lexsort((-starts, stops))
    return Dissection(order, starts[children_first], pivots[children_first], stops[children_first])


def _pattern(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.int64), np.require(matrix.indices, np.int32, "W")


@kernel
def _walk_from_rim(
    offsets: np.ndarray, targets: np.ndarray, part: np.ndarray, queue: np.ndarray, ends: np.ndarray, stamps: np.ndarray
) -> int:
    """Sort a part into layers, with an empty layer between components. Write their ends, and return their number.

    It walks twice, the second time from where the first walk ended.
    """
    depth = 0
    for stamp in range(1, 3):
        head, tail, depth, unseen = 0, 0, 0, len(part) - 1
        while head < len(part):
            if head == tail:
                while stamps[part[unseen]] >= stamp:
                    unseen -= 1
                ends[depth], depth = tail, depth + (tail > 0)
                queue[tail], stamps[part[unseen]], tail = part[unseen], stamp, tail + 1
            layer, ends[depth], head, depth = queue[head:tail], tail, tail, depth + 1
            for i, v in enumerate(layer):
                prefetch(offsets, layer[min(i + 16, len(layer) - 1)])
                prefetch(targets, offsets[layer[min(i + 8, len(layer) - 1)]])
                for u in targets[offsets[v] : offsets[v + 1]]:
                    seen = stamps[index(u)]
                    queue[index(tail)], stamps[index(u)] = u, max(seen, stamp)
                    tail += seen < stamp
        for i in range(len(part)):
            part[i] = queue[i]
    return depth


@kernel
def _thinnest_layer(ends: np.ndarray) -> int:
    """The inner layer with the best ratio of size to balance, among those near the middle; 0 if there is none."""
    size, best, least = ends[-1], 0, np.inf
    for layer in range(1, len(ends) - 1):
        left, right = ends[layer - 1], size - ends[layer]
        is_central = 10 * ends[layer] >= 3 * size and 10 * left <= 7 * size
        cost = (size - left - right + 0.5) / (np.float64(left) * right)
        if (is_central or (layer == len(ends) - 2 and best == 0)) and cost < least:
            best, least = layer, cost
    return best


@kernel(allocates=True)
def _cut_parts(
    offsets: np.ndarray, targets: np.ndarray, order: np.ndarray, stamps: np.ndarray, parts: np.ndarray
) -> None:
    """Rearrange each part as left, right, separator. Only vertices that touch the right side stay in the separator."""
    for row in parts:
        part = order[row[0] : row[3]]
        if len(part) <= _LEAF:
            continue
        queue, ends = np.empty(len(part) + 1, np.int32), np.empty(2 * len(part), np.int32)
        layer = _thinnest_layer(ends[: _walk_from_rim(offsets, targets, part, queue, ends, stamps)])
        if layer == 0:
            continue
        left, back, right = ends[layer - 1], len(part), queue[ends[layer] : len(part)]
        for v in right:
            stamps[v] = 3
        for v in queue[ends[layer - 1] : ends[layer]]:
            touches = False
            for u in targets[offsets[v] : offsets[v + 1]]:
                touches |= stamps[u] == 3
            back, left = back - touches, left + (not touches)
            part[back if touches else left - 1] = v
        for i in range(len(right)):
            part[left + i] = right[i]
        for i in range(len(part)):
            stamps[part[i]] = 0 if i < back else _CUT
        row[1], row[2] = row[0] + left, row[0] + back
