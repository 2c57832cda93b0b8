"""The pairs of a new point that may become edges, for builders that take pairs by rising length.

No pair beyond the longest edge need be offered, and mostly few are within it. But one outlier, a far cluster or a
heavy tail puts most points within it. Then the new point's nearest neighbours rule out what lies behind them: a pair
(p, y) is refused if enough points x have both (p, x) and (x, y) before it.
"""

from collections.abc import Callable

import numpy as np

from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold._search.lists import Pairs
from graphmanifold.builders._updating.dynamic_graph import DynamicGraph
from graphmanifold.builders._updating.updater import slots_of

# These change the time, and never the graph.
_FEW_PAIRS = 256
"""So many pairs are quicker to offer than to rule out."""
_SHARE_WITHOUT_TREE = 16
"""Without a tree, a further search costs as much as measuring one in this many of all points."""
_SLOTS_PER_CROWDED_INSERT = 4096
"""The longest edge is found anew after one crowded insert for each so many slots, which keeps the cost level."""
_OCCLUDERS = 16
"""The neighbours that surround a point on a surface or in a cloud of a few dimensions, if one must occlude."""
_MOST_OCCLUDERS = 256
_LEAST_RATIO = 3
"""Occlusion pays if the radius is this many times the length to the last occluder. In high dimension it is not."""

ChooseOccluders = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the slots and the lengths of a new point's nearest, those that may occlude."""


class NewPairs:
    """Finds them among the dynamic points of a graph."""

    def __init__(self, dynamic: DynamicPoints, adjacency: DynamicGraph) -> None:
        self.dynamic = dynamic
        self.adjacency = adjacency
        self.longest = adjacency.longest()
        """No edge is longer. The owner of the graph raises it when it adds one."""
        self._n_crowded = 0
        self._is_crowded = False

    def within(self, slot: int, radius: float) -> Pairs | None:
        """All pairs of a slot within a radius, or None if they are many. Without a tree, it does not try again soon."""
        dynamic = self.dynamic
        if dynamic.has_tree or not self._is_crowded:
            most = _FEW_PAIRS if dynamic.has_tree else max(len(dynamic) // _SHARE_WITHOUT_TREE, _FEW_PAIRS)
            pairs = dynamic.few_near(slot, radius, most)
            if pairs is not None:
                return pairs
        self._is_crowded = True
        self._n_crowded += 1
        if self._n_crowded > len(dynamic) // _SLOTS_PER_CROWDED_INSERT:  # the longest edge may be gone
            longest = self.adjacency.longest()
            self._is_crowded = longest >= self.longest
            self.longest = longest
            self._n_crowded = 0
        return None

    def unoccluded(self, slot: int, radius: float, needed: int, choose: ChooseOccluders | None = None) -> Pairs:
        """The pairs of a slot within a radius, less some that `needed` of its nearest occlude. They are distinct."""
        dynamic = self.dynamic
        count = _OCCLUDERS * needed
        while dynamic.has_tree and count <= _MOST_OCCLUDERS * needed:
            rows, lengths = (column[0] for column in dynamic.nearest(slots_of(slot), count, radius))
            if rows[-1] == NO_NEIGHBOR or radius < _LEAST_RATIO * lengths[-1] or not dynamic.has_tree:
                break
            occluders = rows if choose is None else choose(rows, lengths)
            most = _FEW_PAIRS + 4 * count
            further = dynamic.unoccluded(slot, occluders, needed, radius, most)
            if further is not None:
                nearest = Pairs(np.full(count, slot, np.int32), rows, lengths)
                return Pairs.joined([nearest, further.where(~np.isin(further.targets, rows))])
            count *= 4
        return dynamic.near(slots_of(slot), radius)
