"""Manifold learning in which the neighbourhood graph is the central object."""

from graphmanifold import datasets, errors, plot
from graphmanifold.builders import KMST, KNN, AdaptiveK, Builder, Epsilon, KVertexConnected, PrunedKNN
from graphmanifold.comparison import compare
from graphmanifold.embedding import (
    LLE,
    LTSA,
    DiffusionMap,
    Embedder,
    HessianLLE,
    Isomap,
    LaplacianEigenmaps,
    ModifiedLLE,
)
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.search import Points
from graphmanifold.stores import GraphStore, MemoryStore
from graphmanifold.testing import check_builder
from graphmanifold.values import Arcs

__all__ = [
    "KMST",
    "KNN",
    "LLE",
    "LTSA",
    "AdaptiveK",
    "Arcs",
    "Builder",
    "DiffusionMap",
    "Embedder",
    "Epsilon",
    "GraphStore",
    "HessianLLE",
    "Isomap",
    "KVertexConnected",
    "LaplacianEigenmaps",
    "MemoryStore",
    "ModifiedLLE",
    "NeighborhoodGraph",
    "Points",
    "PrunedKNN",
    "check_builder",
    "compare",
    "datasets",
    "errors",
    "plot",
]
