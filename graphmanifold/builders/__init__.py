"""The rules that decide who is whose neighbour."""

from graphmanifold.builders.base import Builder
from graphmanifold.builders.epsilon import Epsilon
from graphmanifold.builders.kmst import KMST
from graphmanifold.builders.knn import KNN

__all__ = ["KMST", "KNN", "Builder", "Epsilon", "default_builder"]


def default_builder() -> Builder:
    """What `builder=None` means, for graphs and embedders alike."""
    return KNN(10)
