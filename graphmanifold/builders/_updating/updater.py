"""What every updater is."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._search.dynamic import DynamicPoints


class Updater(ABC):
    """Follows inserts and deletes, so that its arcs stay those of a fresh build on the living points.

    It is made from a builder whose parameters are settled, and from the arcs of that builder on `live`.
    """

    worthwhile: ClassVar[float]
    """The largest batch, as a share of the points, for which updating was measured to beat a rebuild."""

    @classmethod
    def can_follow(cls, builder: Any) -> bool:
        """Whether a builder's parameters are settled. One that is still chosen from the points needs a rebuild."""
        return True

    @abstractmethod
    def __init__(self, builder: Any, live: DynamicPoints, arcs: Arcs) -> None: ...

    @abstractmethod
    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        """Revive and remove some slots. Return the slots whose arcs may differ, in any order and with repeats."""

    @abstractmethod
    def arcs_of(self, slots: np.ndarray) -> Arcs:
        """One row for each of some living slots."""


def slots_of(*items: Any) -> np.ndarray:
    return np.array(items, np.int32)
