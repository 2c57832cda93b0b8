"""The rules that decide who is whose neighbour."""

from graphmanifold.builders.adaptive import AdaptiveK
from graphmanifold.builders.approximate import Approximate
from graphmanifold.builders.base import Builder
from graphmanifold.builders.default import default_builder
from graphmanifold.builders.dimension import intrinsic_dimension
from graphmanifold.builders.epsilon import Epsilon
from graphmanifold.builders.kmst import KMST
from graphmanifold.builders.knn import KNN
from graphmanifold.builders.pruned import PrunedKNN
from graphmanifold.builders.vertex_connected import KVertexConnected

__all__ = [
    "KMST",
    "KNN",
    "AdaptiveK",
    "Approximate",
    "Builder",
    "Epsilon",
    "KVertexConnected",
    "PrunedKNN",
    "default_builder",
    "intrinsic_dimension",
]
