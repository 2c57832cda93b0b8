"""The costs that choose a method of neighbour search, and size its tiles.

Times are rough nanoseconds on one core, and only their ratios matter. To fit one anew, force each of the two methods
that it chooses between, and time both on inputs to either side of the crossover.
"""

import math
from collections.abc import Callable

TREE_ALWAYS_COLUMNS = 4
"""With at most this many columns, the kd-tree is used without a trial."""
_TREE_MOST_COLUMNS = 64
_TREE_LEAST_POINTS_PER_COLUMN = 200

SWEEP_MOST_NEIGHBORS = 200
"""The largest k for which the kd-tree is searched a leaf of queries at a time. That ranking is quadratic in k."""

WIDE_COLUMNS = 96
"""From this many columns on, Euclidean lengths are quicker when their squares are made first."""

PRODUCT_SPEEDUP = 50
"""How many pairs a float32 matrix product bounds in the time that one length takes."""
SCAN_COST = 0.25
"""The time to compare the bound of one pair with its limit."""

TAIL_PAIRS_PER_POINT = 30
"""The pairs that can be scanned in the time that indexing takes for one point."""

LEAST_PAIRS_FOR_DASK = 2**24
"""A search for chosen points that has fewer pairs than this stays on the client, where it is done sooner."""


def is_tree_worth_a_trial(n_points: int, n_columns: int) -> bool:
    """Whether the all-pairs search takes so long that a kd-tree which is then discarded adds little to it."""
    return n_columns <= _TREE_MOST_COLUMNS and n_points >= _TREE_LEAST_POINTS_PER_COLUMN * n_columns


def is_tree_faster(n_points: int, n_columns: int, points_scanned: float, has_products: bool) -> bool:
    """Compare the time for one query: the tree scans some points, and the tiles take half of all pairs."""
    tree_pair_cost = 2 + 0.3 * n_columns
    column_cost = 0.016 if has_products else 0.1
    tile_pair_cost = 0.15 + column_cost * n_columns
    return points_scanned * tree_pair_cost < n_points / 2 * tile_pair_cost


def tile_side(pair_cost: float, is_compiled: bool) -> int:
    """The side of a tile. One on the diagonal measures each pair twice, so the dearer a pair, the smaller the tiles."""
    cheap = 200 if is_compiled else 16
    if pair_cost < cheap:
        return 512
    return 128 if pair_cost < 5000 else 32


SUBSPACE_HEAD_WIDTHS = 16, 32, 64, 128
"""The widths of the subspace's head that are tried."""
_HEAD_COLUMN = 0.012
_HEAD_PAIR = 0.15
_SUMMED_COLUMN = 0.07
_SUMMED_PAIR = 5.0
_ESTIMATED_PAIR = 25.0
_USUAL_SHARE_OF_CELLS = 0.25


def tile_query_cost(n_points: int, n_columns: int) -> float:
    """The time of one query in the all-pairs search by matrix products, which takes each pair once."""
    return n_points / 2 * (0.15 + 0.011 * n_columns)


def is_subspace_worth_a_trial(n_points: int, n_columns: int, effective_dimension: Callable[[], float]) -> bool:
    """Whether the points are so many that the index could repay its building, and their spectrum is not flat."""
    return n_points >= 8000 and 8 <= n_columns <= 10**5 and effective_dimension() < min(n_columns / 2, 64)


def subspace_cells(n_points: int) -> int:
    """The number of cells. Each query is compared with every centroid, and with every member of the cells it visits."""
    return max(math.isqrt(n_points), 1)


def subspace_width(head: int, n_columns: int) -> int:
    """The axes of the head and the tail. A tail pays only if it fills whole vector loops, and has far fewer columns."""
    tail = min(2 * SUBSPACE_HEAD_WIDTHS[-1], n_columns // 3, 4 * head) - head
    return head + max(tail // 64 * 64, 0)


def subspace_cost(
    ranked: float, heads: float, tails: float, estimates: float, head: int, tail: int, n_columns: int
) -> float:
    """The time for so many pairs in each of the index's steps, of these widths."""
    products = ranked * (_HEAD_PAIR + _HEAD_COLUMN * (head + tail)) + heads * (_HEAD_PAIR + _HEAD_COLUMN * head)
    sums = tails * (_SUMMED_PAIR + _SUMMED_COLUMN * tail) + estimates * (_ESTIMATED_PAIR + _SUMMED_COLUMN * n_columns)
    return float(products + sums)


def subspace_pair_cost(head: int, width: int, n_columns: int, pass_head: float, pass_tail: float) -> float:
    """The mean time for a pair, from the shares of all pairs that pass the head and the tail."""
    return subspace_cost(0, _USUAL_SHARE_OF_CELLS, pass_head, pass_tail, head, width - head, n_columns)
