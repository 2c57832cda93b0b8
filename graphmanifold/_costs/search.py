"""The costs that choose a method of neighbour search, and size its tiles.

Times are rough nanoseconds on one core, and only their ratios matter. To fit one anew, force each of the two methods
that it chooses between, and time both on inputs to either side of the crossover.
"""

TREE_ALWAYS_COLUMNS = 4
"""With at most this many columns, the kd-tree is used without a trial."""
_TREE_MOST_COLUMNS = 64
_TREE_LEAST_POINTS_PER_COLUMN = 200

SWEEP_MOST_NEIGHBORS = 200
"""The largest k for which the kd-tree is searched a leaf of queries at a time. That ranking is quadratic in k."""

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
