"""The points that a query still sees, when some of its neighbours hide what lies behind them.

A point x *occludes* y if y is nearer to x than to the query, as in the relative neighbourhood graph (Toussaint, 1980).
Ours tests a whole box at once. A few neighbours around a query occlude all but a small region, however long the
longest edge of the graph is.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree.search import TreeSearch, as_dense
from graphmanifold._search.kdtree.tree import ROOT, STACK_SIZE, Tree, reduced_to_node
from graphmanifold._search.lists import Exclusions, is_allowed
from graphmanifold._search.norms import LInfinity, Norm, accumulate, reduced_limit

_MARGIN = 1e-9
"""A point must be nearer by this share of the reduced length, which is far more than rounding can undo."""
_TINY = 1e-290
"""And by this much, below which reduced lengths lose their precision."""


class Occluders(NamedTuple):
    """The coordinates of a query and of some of its neighbours, and how many of those must occlude a point."""

    query: np.ndarray
    points: np.ndarray
    needed: int
    is_sum: bool
    """Whether a reduced length is the sum of its terms. Otherwise it is the largest."""

    @classmethod
    def of(cls, norm: Norm, query: np.ndarray, points: np.ndarray, needed: int) -> "Occluders":
        """From one row of coordinates and some more, dense or sparse."""
        query, points = (np.array(as_dense(rows), np.float64) for rows in (query, points))
        return cls(query[0], points, needed, not isinstance(norm, LInfinity))


def unoccluded_rows(
    search: TreeSearch, occluders: Occluders, exclusions: Exclusions, radius: float, most: int
) -> np.ndarray:
    """The allowed rows within a radius that are not shown to be occluded. It stops when it has more than `most`."""
    found = np.empty(most + 1, np.int32)
    return found[: _find(search.norm, search.tree, occluders, exclusions, radius, found)]


def are_occluded(norm: Norm, occluders: Occluders, points: np.ndarray) -> np.ndarray:
    """Whether each of some points is shown to be occluded."""
    answers = np.empty(len(points), bool)
    _test_all(norm, occluders, np.array(as_dense(points), np.float64), answers)
    return answers


@kernel
def _test_all(norm: Norm, occluders: Occluders, points: np.ndarray, answers: np.ndarray) -> None:
    for i in range(len(points)):
        answers[i] = _is_occluded(norm, occluders, points[i], points[i])


@kernel(allocates=True)
def _find(
    norm: Norm, tree: Tree, occluders: Occluders, exclusions: Exclusions, radius: float, found: np.ndarray
) -> int:
    """Depth first, nearer child first, until `found` is full. A node is passed over only if it is far or occluded."""
    query = occluders.query
    limit = reduced_limit(norm, radius)
    stack = np.empty(STACK_SIZE, np.int64)
    point = np.empty(len(query))
    leaves = len(tree.starts) - 1
    count = 0
    stack[0] = ROOT
    top = 1
    while top:
        top -= 1
        node = stack[top]
        if reduced_to_node(norm, tree, node, query, query) > limit:
            continue
        if _is_occluded(norm, occluders, tree.low[node], tree.high[node]):
            continue
        if node < leaves:
            left, right = 2 * node, 2 * node + 1
            to_left = reduced_to_node(norm, tree, left, query, query)
            is_right_nearer = reduced_to_node(norm, tree, right, query, query) < to_left
            stack[top] = right - is_right_nearer
            stack[top + 1] = left + is_right_nearer
            top += 2
            continue
        for place in range(tree.starts[node - leaves], tree.starts[node - leaves + 1]):
            for axis in range(len(point)):
                point[axis] = tree.columns[axis, place]
            if is_allowed(exclusions, 0, tree.order[place]) and not _is_occluded(norm, occluders, point, point):
                found[count] = tree.order[place]
                count += 1
                if count == len(found):
                    return count
    return count


@kernel
def _is_occluded(norm: Norm, occluders: Occluders, low: np.ndarray, high: np.ndarray) -> bool:
    """Whether enough of the occluders each occlude all of a box.

    Along one axis, a point's term for an occluder less that for the query is monotone. So it is greatest at one side
    of the box, and the sum of those bounds the difference of the reduced lengths. Where the largest term is the
    length, each term for the occluder must be below the same term for the query, or below the query's gap to the box.
    """
    query = occluders.query
    nearest = 0.0
    furthest = 0.0
    for axis in range(len(query)):
        nearest = accumulate(norm, nearest, max(low[axis] - query[axis], query[axis] - high[axis], 0.0))
        furthest = accumulate(norm, furthest, max(query[axis] - low[axis], high[axis] - query[axis]))
    margin = _MARGIN * furthest + _TINY
    count = 0
    for i in range(len(occluders.points)):
        total = 0.0
        worst = -np.inf
        for axis in range(len(query)):
            at_low = accumulate(norm, 0.0, low[axis] - occluders.points[i, axis])
            at_high = accumulate(norm, 0.0, high[axis] - occluders.points[i, axis])
            excess = max(
                at_low - accumulate(norm, 0.0, low[axis] - query[axis]),
                at_high - accumulate(norm, 0.0, high[axis] - query[axis]),
            )
            total += excess
            worst = max(worst, min(excess, max(at_low, at_high) - nearest))
        count += (total if occluders.is_sum else worst) < -margin
        if count >= occluders.needed:
            return True
    return False
