"""λ: the sum of a patch's straight lengths over the sum of its geodesics, which run on its 7-NN graph and its MST.

Members are in the order of their rows, so ties fall as they do everywhere else. Each step is a loop over whole rows
of the patch's matrix, which is padded to a multiple of 8, so that it runs as vector code.
"""

import numpy as np

from graphmanifold.runtime.jit import index, kernel
from graphmanifold.runtime.threads import run_chunks
from graphmanifold.search import Points
from graphmanifold.search.groups import lengths_among
from graphmanifold.values.order import pair_precedes

_LINKS = 7


def flatness(points: Points, rows: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """λ for the patches of some points, given each one's nearest others."""
    out, m = np.empty(len(rows)), nearest.shape[1] + 1

    def work(start: int, stop: int) -> None:
        members = np.sort(np.c_[rows[start:stop], nearest[start:stop]], axis=1)
        step = max(2**16 // m**2, 1)  # so that the lengths stay in cache
        for first in range(0, len(members), step):
            _flatness(lengths_among(points, members[first : first + step]), out[start + first : stop][:step])

    run_chunks(work, len(rows), 2**27 // m**3, "Measuring patches")
    return out


@kernel(allocates=True)
def _flatness(patches: np.ndarray, out: np.ndarray) -> None:
    m = patches.shape[1]
    width = (m + 7) & -8
    ways, scratch = np.empty((width, width)), np.empty((_LINKS + 2, m))
    for i, straight in enumerate(patches):
        ways.fill(np.inf)
        _link_nearest(straight, ways, scratch)
        _link_tree(straight, ways, scratch[0], scratch[1], scratch[_LINKS])
        _shorten(ways, m)
        along = _total(ways, m, scratch[0])
        out[i] = _total(straight, m, scratch[0]) / along if along > 0 else 1.0


@kernel
def _link_nearest(straight: np.ndarray, ways: np.ndarray, lowest: np.ndarray) -> None:
    """Column j of `lowest` sorts the lengths from member j, its own zero first, so row 7 holds the radii."""
    m = len(straight)
    lowest.fill(np.inf)
    for row in straight:
        for j in range(m):
            x = row[j]
            for place in range(_LINKS + 2):
                x, lowest[place, j] = max(x, lowest[place, j]), min(x, lowest[place, j])
    radii = lowest[_LINKS]
    for i in range(m):
        row, radius = straight[i], radii[i]
        for j in range(m):
            ways[i, j] = row[j] if (row[j] < radius) | (row[j] < radii[j]) else np.inf
    for i in range(m):
        # At the radius itself there may be a tie, and the first members take the places that are left.
        row, left = straight[i], 0
        for place in range(1, _LINKS + 1):
            left += lowest[place, i] == radii[i]
        ways[i, i] = 0.0
        for j in range(m):
            if row[j] == radii[i] and j != i:
                ways[i, j] = ways[j, i] = row[j]
                left -= 1
                if not left:
                    break


@kernel
def _link_tree(straight: np.ndarray, ways: np.ndarray, gaps: np.ndarray, done: np.ndarray, radii: np.ndarray) -> None:
    """Prim's method. `done` is infinite for the members that are in the tree, and else zero."""
    m, newest, bits = len(straight), 0, gaps.view(np.int64)  # lengths sort as their bits do, and integers vectorise
    gaps.fill(np.inf)
    done.fill(0.0)
    for _ in range(m - 1):
        done[newest], row = np.inf, straight[newest]
        for j in range(m):
            gaps[j] = min(gaps[j], row[j]) + done[j]
        least, first, last = bits[newest], m, 0
        for j in range(m):
            least = min(least, bits[j])
        for j in range(m):
            first, last = min(first, j if bits[j] == least else m), max(last, j if bits[j] == least else 0)
        newest, gap = first, gaps[first]
        if first < last or gap >= radii[first]:  # else the edge is linked already
            parent = -1
            for j in range(first, last + 1):
                for i in range(m if gaps[j] == gap else 0):
                    if (
                        done[i]
                        and straight[j, i] == gap
                        and (parent < 0 or pair_precedes(gap, i, j, gap, parent, newest))
                    ):
                        parent, newest = i, j
            ways[parent, newest] = ways[newest, parent] = gap


@kernel
def _shorten(ways: np.ndarray, m: int) -> None:
    """Floyd and Warshall's method, four pivots to a pass. The pivots' own rows are settled first."""
    width = len(ways)
    for first in range(0, m, 4):
        for pivot in range(first, first + 4):
            for i in range(first, first + 4):
                length = ways[i, pivot]
                if i != pivot and length < np.inf:
                    for j in range(width):
                        ways[index(i), j] = min(ways[index(i), j], length + ways[index(pivot), j])
        a, b, c, d = ways[first], ways[first + 1], ways[first + 2], ways[first + 3]
        for i in range(m):
            row = ways[i]
            to_a, to_b, to_c, to_d = row[first], row[first + 1], row[first + 2], row[first + 3]
            if i >> 2 != first >> 2:
                for j in range(width):
                    row[j] = min(row[j], min(min(to_a + a[j], to_b + b[j]), min(to_c + c[j], to_d + d[j])))


@kernel
def _total(matrix: np.ndarray, m: int, sums: np.ndarray) -> float:
    """Columns first, which vectorises without any freedom in the order."""
    sums.fill(0.0)
    for i in range(m):
        for j in range(m):
            sums[j] += matrix[i, j]
    total = 0.0
    for j in range(m):
        total += sums[j]
    return total
