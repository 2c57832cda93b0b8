"""The flatness λ of a patch: the sum of its straight lengths over the sum of its geodesics.

The geodesics run on the patch's own 7-NN graph and minimum spanning tree. These are found by insertion into a sorted
list, Prim's method, and Floyd and Warshall's method.

All three are written without branches, so that `WIDTH` patches run side by side, one in each SIMD lane. A symmetric
matrix of a patch is thus stored as one vector for each pair i < j, and `pairs[i, j]` is the number of that vector.
The members of a patch are in the order of their rows, so ties fall as they do everywhere else.
"""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import WIDTH, aligned_empty, higher, if_less, load, lower, splat, store
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold._search.patch_lengths import lengths_among

PATCH_FACTOR = 3
"""A patch holds this many times k neighbours. It must be much wider than its own graph, or λ would always be 1."""

_FEWEST_ARCS = 6
"""No row shrinks below this, unless k does. Hessian LLE fits six coefficients to each patch of a surface."""

_FIXED_POINT = 2.0**32
"""The mean of λ is summed in integers, as multiples of the inverse of this, so that the order does not matter."""

_KEY_BASE = 2**16
"""The key of a pair of members is ``smaller * _KEY_BASE + larger``. It orders the pairs of equal length."""

_PIVOTS = 4
"""The pivots that one pass of Floyd and Warshall's method takes. `_relax_through_pivots` is unrolled for them."""

_CACHED_PAIRS = 2**14
"""About this many vectors of lengths are measured at a time, so that they stay in the cache."""

_CHUNK_STEPS = 2**25
"""The size of a thread's task. A batch of patches of m members takes about m³ steps."""


class _Prim(NamedTuple):
    """The state of Prim's method. The first three hold one vector for each member."""

    gaps: np.ndarray
    """The length of the member's lightest pair into the tree. NaN once it is inside, so that it wins no comparison."""
    keys: np.ndarray
    """The key of that pair."""
    to_newest: np.ndarray
    """The length to the member that joined last."""
    newest: np.ndarray
    """One vector: the member that joined last."""
    chosen: np.ndarray
    """One vector: the key of the pair that joins next."""


def flatness(points: Points, rows: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """λ for the patches of some rows. `nearest` holds the other members of every point's patch."""
    m = nearest.shape[1] + 1
    if m == 1:
        return np.ones(len(rows))
    n_batches = (len(rows) + WIDTH - 1) // WIDTH
    batches = np.resize(rows, (n_batches, WIDTH))  # repeats fill the last batch
    lambdas = np.empty(batches.shape)
    step = max(_CACHED_PAIRS // m**2, 1)

    def work(start: int, stop: int) -> None:
        centres = batches[start:stop]
        members = np.sort(np.dstack([centres, nearest[centres]]).astype(np.int32, copy=False))
        geodesics = aligned_empty(m * (m - 1) // 2, WIDTH)
        pivots = aligned_empty(_PIVOTS, m, WIDTH)
        prim = _Prim(*aligned_empty(3, m, WIDTH), *aligned_empty(2, WIDTH))
        for first in range(0, len(members), step):
            straight = lengths_among(points, members[first : first + step])
            _measure_batches(straight, geodesics, prim, pivots, lambdas[start + first : stop])

    run_chunks(work, n_batches, _CHUNK_STEPS // m**3, "Measuring patches")
    return lambdas.ravel()[: len(rows)]


def adapted_sizes(lambdas: np.ndarray, n: int, k: int, most: int) -> np.ndarray:
    """The number of arcs of each row. n of the `lambdas` count for the mean, and any others must be zero."""
    total = int((lambdas * _FIXED_POINT).astype(np.int64).sum()) / _FIXED_POINT
    mean = total / max(n, 1)
    return np.rint(k * lambdas / mean).clip(min(k, _FEWEST_ARCS, most), most).astype(np.int64)


@kernel(allocates=True)
def _measure_batches(
    straight: np.ndarray, geodesics: np.ndarray, prim: _Prim, pivots: np.ndarray, lambdas: np.ndarray
) -> None:
    """Store λ for each batch of patches. The spanning tree makes every geodesic finite. Copies alone have λ = 1."""
    m = len(prim.gaps)
    pairs = np.zeros((m, m), np.int32)
    number = 0
    for i in range(m):
        for j in range(i + 1, m):
            pairs[i, j] = pairs[j, i] = number
            number += 1
    for batch in range(len(straight)):
        geodesics.fill(np.inf)
        _link_seven_nearest(straight[batch], pairs, geodesics)
        _link_spanning_tree(straight[batch], pairs, prim, geodesics)
        _floyd_warshall(geodesics, pairs, pivots)
        straight_sum = splat(0.0)
        geodesic_sum = splat(0.0)
        for place in range(0, geodesics.size, WIDTH):
            straight_sum = straight_sum + load(straight[batch], place)
            geodesic_sum = geodesic_sum + load(geodesics, place)
        store(lambdas, batch * WIDTH, if_less(splat(0.0), straight_sum, straight_sum / geodesic_sum, splat(1.0)))


@kernel(inline=True)
def _three_way(a: Any, b: Any, if_below: Any, if_equal: Any, if_above: Any) -> Any:
    """In each lane, one of three values, by how a compares with b. NaN counts as equal."""
    return if_less(a, b, if_below, if_less(b, a, if_above, if_equal))


@kernel
def _link_seven_nearest(straight: np.ndarray, pairs: np.ndarray, geodesics: np.ndarray) -> None:
    """Copy into `geodesics` the lengths from each member to its 7 nearest.

    The 7 lowest lengths so far stay sorted in registers, as a ≤ b ≤ c ≤ d ≤ e ≤ f ≤ radius. In the end every pair
    below the radius is taken, and those at it fill the remaining places, the first members first.
    """
    zero = splat(0.0)
    one = splat(1.0)
    for i in range(len(pairs)):
        a = b = c = d = e = f = radius = splat(np.inf)
        for j in range(len(pairs)):
            if j != i:
                length = load(straight, pairs[i, j] * WIDTH)
                radius = lower(radius, higher(f, length))
                f = lower(f, higher(e, length))
                e = lower(e, higher(d, length))
                d = lower(d, higher(c, length))
                c = lower(c, higher(b, length))
                b = lower(b, higher(a, length))
                a = lower(a, length)
        places_at_radius = one
        for length in a, b, c, d, e, f:
            places_at_radius = places_at_radius + if_less(length, radius, zero, one)
        for j in range(len(pairs)):
            if j != i:
                length = load(straight, pairs[i, j] * WIDTH)
                old = load(geodesics, pairs[i, j] * WIDTH)
                if_tied = if_less(zero, places_at_radius, length, old)
                store(geodesics, pairs[i, j] * WIDTH, _three_way(length, radius, length, if_tied, old))
                places_at_radius = places_at_radius - _three_way(length, radius, zero, one, zero)


@kernel
def _link_spanning_tree(straight: np.ndarray, pairs: np.ndarray, prim: _Prim, geodesics: np.ndarray) -> None:
    """Copy into `geodesics` the edges of the minimum spanning tree, by Prim's method.

    Before each choice, every member outside the tree knows its lightest pair into it, by (length, key).
    """
    m = len(pairs)
    gaps, keys, to_newest, newest, chosen = prim
    gaps.fill(np.inf)
    newest.fill(0)
    for _ in range(m - 1):
        for lane in range(WIDTH):
            i = int(newest[lane])
            gaps[i, lane] = np.nan
            for j in range(m):
                to_newest[j, lane] = straight[index(pairs[i, j]), lane]
        joined = load(newest, 0)
        best_gap = splat(np.inf)
        best_key = splat(np.inf)
        for j in range(m):
            # The pair to the newest member replaces the lightest one of j, if it is lighter.
            length = load(to_newest, j * WIDTH)
            old_gap = load(gaps, j * WIDTH)
            old_key = load(keys, j * WIDTH)
            member = splat(j)
            new_key = lower(joined, member) * splat(float(_KEY_BASE)) + higher(joined, member)
            key = _three_way(length, old_gap, new_key, lower(new_key, old_key), old_key)
            gap = lower(length, old_gap)  # NaN stays
            store(keys, j * WIDTH, key)
            store(gaps, j * WIDTH, gap)
            gap = lower(gap, splat(np.inf))  # NaN becomes infinity
            best_key = _three_way(gap, best_gap, key, lower(key, best_key), best_key)
            best_gap = lower(gap, best_gap)
        store(chosen, 0, best_key)
        for lane in range(WIDTH):
            i = int(chosen[lane]) // _KEY_BASE
            j = int(chosen[lane]) % _KEY_BASE
            geodesics[pairs[i, j], lane] = straight[pairs[i, j], lane]
            newest[lane] = j if np.isnan(gaps[i, lane]) else i


@kernel
def _floyd_warshall(geodesics: np.ndarray, pairs: np.ndarray, pivots: np.ndarray) -> None:
    """Turn the lengths of edges into those of shortest paths, with `_PIVOTS` members as the pivots of each pass.

    After a pass, each entry is the shortest path whose inner members are all pivots of this pass or an earlier one.
    """
    m = len(pairs)
    row = m * WIDTH  # the size of one pivot's row
    for first in range(0, m, _PIVOTS):
        for p in range(_PIVOTS):
            pivot = min(first + p, m - 1)  # the last pass may repeat a pivot
            for j in range(m):
                store(pivots, p * row + j * WIDTH, load(geodesics, pairs[pivot, j] * WIDTH))
            store(pivots, p * row + pivot * WIDTH, splat(0.0))
        # Each pivot's row must allow for the earlier pivots of this pass.
        for p in range(min(_PIVOTS, m - first)):
            for q in range(p + 1, _PIVOTS):
                between = load(pivots, q * row + (first + p) * WIDTH)
                for j in range(0, row, WIDTH):
                    through_p = between + load(pivots, p * row + j)
                    store(pivots, q * row + j, lower(load(pivots, q * row + j), through_p))
        _relax_through_pivots(geodesics, pivots, row)


@kernel(inline=True)
def _relax_through_pivots(geodesics: np.ndarray, pivots: np.ndarray, row: int) -> None:
    """Shorten the entry of every pair i < j to its path through any of the four pivots."""
    place = 0
    for i in range(0, row, WIDTH):
        to_a = load(pivots, i)
        to_b = load(pivots, row + i)
        to_c = load(pivots, 2 * row + i)
        to_d = load(pivots, 3 * row + i)
        for j in range(i + WIDTH, row, WIDTH):
            through_ab = lower(to_a + load(pivots, j), to_b + load(pivots, row + j))
            through_cd = lower(to_c + load(pivots, 2 * row + j), to_d + load(pivots, 3 * row + j))
            store(geodesics, place, lower(load(geodesics, place), lower(through_ab, through_cd)))
            place += WIDTH
