"""λ: the sum of a patch's straight lengths over the sum of its geodesics, which run on its 7-NN graph and its MST.

Members are in the order of their rows, so ties fall as they do everywhere else. Each step is a loop over whole rows
of the patch's matrix, which is padded to a multiple of 8, so that it runs as vector code.
"""

import numpy as np

from graphmanifold.runtime.jit import kernel
from graphmanifold.runtime.simd import (
    WIDTH,
    aligned_empty,
    at_most,
    first_bit,
    higher,
    if_less,
    load,
    lower,
    lowest,
    splat,
    store,
)
from graphmanifold.runtime.threads import run_chunks
from graphmanifold.search import Points
from graphmanifold.search.groups import lengths_among
from graphmanifold.values.order import pair_precedes


def flatness(points: Points, rows: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """λ for the patches of some points, given each one's nearest others."""
    out, m = np.empty(len(rows)), nearest.shape[1] + 1

    def work(start: int, stop: int) -> None:
        members = np.sort(np.c_[rows[start:stop], nearest[start:stop]], axis=1)
        members = np.c_[members, members[:, :1].repeat(-m % WIDTH, axis=1)]
        ways = aligned_empty(members.shape[1], members.shape[1])
        step = max(2**17 // m**2, 1)  # so that the lengths stay in cache
        for first in range(0, len(members), step):
            patches = np.ascontiguousarray(lengths_among(points, members[first : first + step]))
            _flatness(patches, m, ways, out[start + first : stop][:step])

    run_chunks(work, len(rows), 2**27 // m**3, "Measuring patches")
    return out


def adapted_sizes(lambdas: np.ndarray, n: int, k: int, most: int) -> np.ndarray:
    """The size of each row. The mean is that of n values; the others are zero.

    It is summed in integers, as multiples of 2⁻³², so it does not depend on the order.
    """
    mean = int((lambdas * 2.0**32).astype(np.int64).sum()) / 2**32 / max(n, 1)
    return np.rint(k * lambdas / mean).clip(min(k, 6, most), most).astype(np.int64)


@kernel(allocates=True)
def _flatness(patches: np.ndarray, m: int, ways: np.ndarray, out: np.ndarray) -> None:
    """Only the first m members of each patch are real."""
    width = patches.shape[1]
    radii, gaps, done = np.empty(width), np.empty(width), np.empty(width)
    ways.fill(np.inf)
    for i in range(len(patches)):
        straight = patches[i]
        direct = _total(straight, m, gaps)
        for member in range(m):
            straight[member, m:].fill(np.inf)
        _find_radii(straight, m, radii, gaps)
        _link_nearest(straight, m, radii, gaps, ways)
        _link_tree(straight, m, radii, gaps, done, ways)
        _shorten(ways, m)
        out[i] = direct / _total(ways, m, gaps) if direct > 0 else 1.0


@kernel
def _find_radii(straight: np.ndarray, m: int, radii: np.ndarray, spare: np.ndarray) -> None:
    """Each member's length to its 7th nearest, and how many of those 7 are at that very length.

    A sorting network keeps the 8 lowest of each column, of which the first is the member's own zero.
    """
    width, zero, one = len(straight), splat(0.0), splat(1.0)
    for j in range(0, width, WIDTH):
        a = b = c = d = e = f = g = h = splat(np.inf)
        for i in range(m):
            x = load(straight, i * width + j)
            h, g, f, e = lower(h, higher(g, x)), lower(g, higher(f, x)), lower(f, higher(e, x)), lower(e, higher(d, x))
            d, c, b, a = lower(d, higher(c, x)), lower(c, higher(b, x)), lower(b, higher(a, x)), lower(a, x)
        count = one
        for x in b, c, d, e, f, g:
            count = count + if_less(x, h, zero, one)
        store(radii, j, h)
        store(spare, j, count)


@kernel
def _link_nearest(straight: np.ndarray, m: int, radii: np.ndarray, spare: np.ndarray, ways: np.ndarray) -> None:
    width = len(straight)
    for i in range(m):
        for j in range(0, width, WIDTH):
            x = load(straight, i * width + j)
            store(ways, i * width + j, if_less(x, higher(splat(radii[i]), load(radii, j)), x, splat(np.inf)))
    for i in range(m):
        # At the radius itself there may be a tie, and the first members take the places that are left.
        radius, left, ways[i, i] = splat(radii[i]), spare[i] if m > 7 else 0.0, 0.0
        for start in range(0, m, 56):
            bits = 0
            for j in range(start, min(start + 56, width), WIDTH):
                x = load(straight, i * width + j)
                bits |= (at_most(x, radius) & at_most(radius, x)) << (j - start)
            while bits and left:
                j, bits = start + first_bit(bits), bits & (bits - 1)
                if j != i:
                    ways[i, j] = ways[j, i] = radii[i]
                    left -= 1


@kernel
def _link_tree(
    straight: np.ndarray, m: int, radii: np.ndarray, gaps: np.ndarray, done: np.ndarray, ways: np.ndarray
) -> None:
    """Prim's method. `done` is infinite for the members that are in the tree, and else zero."""
    width, newest = len(straight), 0
    gaps.fill(np.inf)
    done.fill(0.0)
    for _ in range(m - 1):
        done[newest], least = np.inf, splat(np.inf)
        for j in range(0, width, WIDTH):
            x = lower(load(gaps, j), load(straight, newest * width + j)) + load(done, j)
            store(gaps, j, x)
            least = lower(least, x)
        gap, is_tied, newest = lowest(least), False, -1
        for j in range(0, width, WIDTH):
            bits = at_most(load(gaps, j), splat(gap))
            is_tied |= (bits != 0) & ((newest >= 0) | (bits & (bits - 1) != 0))
            newest = j + first_bit(bits) if bits else newest
        if is_tied or gap >= radii[newest]:  # else the edge is linked already
            parent = -1
            for j in range(m):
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
        for pivot in range(first, min(first + 4, m)):
            for i in range(first, min(first + 4, m)):
                length = splat(ways[i, pivot])
                for j in range(0, width, WIDTH):
                    store(ways, i * width + j, lower(load(ways, i * width + j), length + load(ways, pivot * width + j)))
        for j in range(0, width, WIDTH):
            a, b = load(ways, first * width + j), load(ways, (first + 1) * width + j)
            c, d = load(ways, (first + 2) * width + j), load(ways, (first + 3) * width + j)
            for i in range(m):  # the matrix is symmetric, so the pivots' rows also hold the ways to them
                x = lower(splat(ways[first, i]) + a, splat(ways[first + 1, i]) + b)
                y = lower(splat(ways[first + 2, i]) + c, splat(ways[first + 3, i]) + d)
                store(ways, i * width + j, lower(load(ways, i * width + j), lower(x, y)))


@kernel
def _total(matrix: np.ndarray, m: int, sums: np.ndarray) -> float:
    """Columns first, which is vector code with no freedom in the order."""
    for j in range(0, len(matrix), WIDTH):
        column = splat(0.0)
        for i in range(m):
            column = column + load(matrix, i * len(matrix) + j)
        store(sums, j, column)
    total = 0.0
    for j in range(m):
        total += sums[j]
    return total
