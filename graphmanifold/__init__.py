"""Manifold learning in which the neighbourhood graph is the central object."""

from graphmanifold import datasets, errors
from graphmanifold.builders import KMST, KNN, Builder, Epsilon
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
    "Arcs",
    "Builder",
    "DiffusionMap",
    "Embedder",
    "Epsilon",
    "GraphStore",
    "HessianLLE",
    "Isomap",
    "LaplacianEigenmaps",
    "MemoryStore",
    "ModifiedLLE",
    "NeighborhoodGraph",
    "Points",
    "check_builder",
    "datasets",
    "errors",
]
