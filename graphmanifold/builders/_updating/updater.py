"""The interface of an updater, which changes a builder's graph without building it again."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._search.dynamic import DynamicPoints


class Updater(ABC):
    """Follows inserts and deletes, so that its arcs stay those of a fresh build on the points that are left.

    It is made from a builder, the points, and the arcs of that builder on those points. The constructor and `update`
    may raise `RebuildNeeded`, after which the updater is thrown away.
    """

    largest_batch_share: ClassVar[float]
    """The largest batch, as a share of the points, for which updating beats a rebuild; see `_costs/updates.py`."""

    @classmethod
    def can_follow(cls, builder: Any) -> bool:
        """Whether a builder's parameters are settled. One that is still chosen from the points needs a rebuild."""
        return True

    @abstractmethod
    def __init__(self, builder: Any, dynamic: DynamicPoints, arcs: Arcs) -> None: ...

    @abstractmethod
    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """Revive some slots and remove others, in the `DynamicPoints` too.

        A point that moves is removed by one call, and added in its old slot by the next.
        Return the slots whose arcs may differ, in any order and with repeats.
        """

    @abstractmethod
    def arcs_of(self, slots: np.ndarray) -> Arcs:
        """One row of arcs for each of some slots that hold a point. The targets are slots."""


def slots_of(*items: Any) -> np.ndarray:
    """Some slots, as the array that the searches take."""
    return np.array(items, np.int32)
