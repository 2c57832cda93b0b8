"""λ: the sum of a patch's straight lengths over the sum of its geodesics, which run on its 7-NN graph and its MST.

Eight patches run side by side, as SIMD lanes, so a matrix is one vector for each pair i < j. Members are in the order
of their rows, so ties fall as they do everywhere else.
"""

from typing import Any

import numpy as np

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import WIDTH, aligned_empty, higher, if_less, load, lower, splat, store
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold._search.groups import lengths_among


def flatness(points: Points, rows: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """λ for the patches of some points, given the nearest others of all."""
    m = nearest.shape[1] + 1
    if m == 1:
        return np.ones(len(rows))
    batches = np.resize(rows, (-(-len(rows) // WIDTH), WIDTH))
    out, step = np.empty(batches.shape), max(2**14 // m**2, 1)  # so that the lengths stay in cache

    def work(start: int, stop: int) -> None:
        members = np.sort(np.dstack([batches[start:stop], nearest[batches[start:stop]]]).astype(np.int32, copy=False))
        ways, scratch = aligned_empty(m * (m - 1) // 2, WIDTH), aligned_empty(4, m, WIDTH)
        for first in range(0, len(members), step):
            _flatness(lengths_among(points, members[first : first + step]), ways, scratch, out[start + first : stop])

    run_chunks(work, len(batches), 2**25 // m**3, "Measuring patches")
    return out.ravel()[: len(rows)]


def adapted_sizes(lambdas: np.ndarray, n: int, k: int, most: int) -> np.ndarray:
    """The size of each row. The mean is that of n values; the others are zero.

    It is summed in integers, as multiples of 2⁻³², so it does not depend on the order.
    """
    mean = int((lambdas * 2.0**32).astype(np.int64).sum()) / 2**32 / max(n, 1)
    return np.rint(k * lambdas / mean).clip(min(k, 6, most), most).astype(np.int64)


@kernel(allocates=True)
def _flatness(patches: np.ndarray, ways: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    m, pair = scratch.shape[1], 0
    pairs = np.zeros((m, m), np.int32)  # the number of each pair, from both ends
    for i in range(m):
        for j in range(i + 1, m):
            pairs[i, j] = pairs[j, i] = pair
            pair += 1
    for batch in range(len(patches)):
        ways.fill(np.inf)
        _link_nearest(patches[batch], pairs, ways)
        _link_tree(patches[batch], pairs, scratch, ways)
        _shorten(ways, pairs, scratch)
        direct = around = splat(0.0)
        for place in range(0, ways.size, WIDTH):
            direct, around = direct + load(patches[batch], place), around + load(ways, place)
        store(out, batch * WIDTH, if_less(splat(0.0), direct, direct / around, splat(1.0)))


@kernel
def _link_nearest(straight: np.ndarray, pairs: np.ndarray, ways: np.ndarray) -> None:
    """A sorting network finds each member's 7 lowest lengths. At the last there may be a tie, which the first win."""
    zero, one = splat(0.0), splat(1.0)
    for i in range(len(pairs)):
        a = b = c = d = e = f = radius = splat(np.inf)
        for j in range(len(pairs)):
            if j != i:
                x = load(straight, pairs[i, j] * WIDTH)
                radius, f, e = lower(radius, higher(f, x)), lower(f, higher(e, x)), lower(e, higher(d, x))
                d, c, b, a = lower(d, higher(c, x)), lower(c, higher(b, x)), lower(b, higher(a, x)), lower(a, x)
        left = one  # the places at the radius itself
        for x in a, b, c, d, e, f:
            left = left + if_less(x, radius, zero, one)
        for j in range(len(pairs)):
            if j != i:
                x, old = load(straight, pairs[i, j] * WIDTH), load(ways, pairs[i, j] * WIDTH)
                store(ways, pairs[i, j] * WIDTH, _by_sign(x, radius, x, if_less(zero, left, x, old), old))
                left = left - _by_sign(x, radius, zero, one, zero)


@kernel(inline=True)
def _by_sign(a: Any, b: Any, if_below: Any, if_equal: Any, if_above: Any) -> Any:
    return if_less(a, b, if_below, if_less(b, a, if_above, if_equal))


@kernel
def _link_tree(straight: np.ndarray, pairs: np.ndarray, scratch: np.ndarray, ways: np.ndarray) -> None:
    """Prim's method. A member's gap to the tree is NaN once it is inside, so that it wins no comparison.

    A gap's key is 2¹⁶·(smaller end) + (larger end), which settles ties.
    """
    m, gaps, keys, lengths, newest = len(pairs), scratch[0], scratch[1], scratch[2], scratch[3, 0]
    gaps.fill(np.inf)
    newest.fill(0)
    for _ in range(m - 1):
        for lane in range(WIDTH):
            i = int(newest[lane])
            gaps[i, lane] = np.nan
            for j in range(m):
                lengths[j, lane] = straight[index(pairs[i, j]), lane]
        ends, least, best = load(newest, 0), splat(np.inf), splat(np.inf)
        for j in range(m):
            x, gap, old, end = load(lengths, j * WIDTH), load(gaps, j * WIDTH), load(keys, j * WIDTH), splat(j)
            key = lower(ends, end) * splat(65536.0) + higher(ends, end)
            key, gap = _by_sign(x, gap, key, lower(key, old), old), lower(x, gap)
            store(keys, j * WIDTH, key), store(gaps, j * WIDTH, gap)
            gap = lower(gap, splat(np.inf))
            best, least = _by_sign(gap, least, key, lower(key, best), best), lower(gap, least)
        store(newest, 0, best)
        for lane in range(WIDTH):
            i, j = int(newest[lane]) >> 16, int(newest[lane]) & 65535
            ways[pairs[i, j], lane], newest[lane] = straight[pairs[i, j], lane], j if np.isnan(gaps[i, lane]) else i


@kernel
def _shorten(ways: np.ndarray, pairs: np.ndarray, pivots: np.ndarray) -> None:
    """Floyd and Warshall's method, four pivots to a pass. The pivots' own rows are settled first."""
    m, row = len(pairs), len(pairs) * WIDTH
    for first in range(0, m, 4):
        for p in range(4):
            i = min(first + p, m - 1)
            for j in range(m):
                store(pivots, p * row + j * WIDTH, load(ways, pairs[i, j] * WIDTH))
            store(pivots, p * row + i * WIDTH, splat(0.0))
        for p in range(min(4, m - first)):
            for q in range(p + 1, 4):
                length = load(pivots, q * row + (first + p) * WIDTH)
                for j in range(0, row, WIDTH):
                    store(pivots, q * row + j, lower(load(pivots, q * row + j), length + load(pivots, p * row + j)))
        place = 0
        for i in range(0, row, WIDTH):
            a, b, c, d = load(pivots, i), load(pivots, row + i), load(pivots, 2 * row + i), load(pivots, 3 * row + i)
            for j in range(i + WIDTH, row, WIDTH):
                x = lower(a + load(pivots, j), b + load(pivots, row + j))
                y = lower(c + load(pivots, 2 * row + j), d + load(pivots, 3 * row + j))
                store(ways, place, lower(load(ways, place), lower(x, y)))
                place += WIDTH
