"""Manifold learning in which the neighbourhood graph is the central object."""

from graphmanifold import datasets, embedding, errors, plot, stores
from graphmanifold._core import Arcs
from graphmanifold._search import Points
from graphmanifold.builders import KMST, KNN, AdaptiveK, Approximate, Builder, Epsilon, KVertexConnected, PrunedKNN
from graphmanifold.comparison import compare
from graphmanifold.connectivity import (
    Bottleneck,
    Cut,
    Profile,
    algebraic_connectivity,
    biconnected_parts,
    bottlenecks,
    bridges,
    components,
    connectivity_profile,
    cut_vertices,
    edge_connectivity,
    is_k_connected,
    minimum_edge_cut,
    minimum_vertex_cut,
    short_circuits,
    vertex_connectivity,
)
from graphmanifold.diagnosis import Diagnosis, diagnose
from graphmanifold.embedding import (
    LLE,
    LTSA,
    DiffusionMap,
    Embedder,
    HessianLLE,
    Isomap,
    LaplacianEigenmaps,
    ModifiedLLE,
    NeighborEmbedding,
)
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.stores import Delta, GraphStore, LadybugStore, MemoryStore, Snapshot, SQLiteStore
from graphmanifold.testing import check_builder, check_store
from graphmanifold.transformer import GraphTransformer

__version__ = "0.2.0"

__all__ = [
    "KMST",
    "KNN",
    "LLE",
    "LTSA",
    "AdaptiveK",
    "Approximate",
    "Arcs",
    "Bottleneck",
    "Builder",
    "Cut",
    "Delta",
    "Diagnosis",
    "DiffusionMap",
    "Embedder",
    "Epsilon",
    "GraphStore",
    "GraphTransformer",
    "HessianLLE",
    "Isomap",
    "KVertexConnected",
    "LadybugStore",
    "LaplacianEigenmaps",
    "MemoryStore",
    "ModifiedLLE",
    "NeighborEmbedding",
    "NeighborhoodGraph",
    "Points",
    "Profile",
    "PrunedKNN",
    "SQLiteStore",
    "Snapshot",
    "algebraic_connectivity",
    "biconnected_parts",
    "bottlenecks",
    "bridges",
    "check_builder",
    "check_store",
    "compare",
    "components",
    "connectivity_profile",
    "cut_vertices",
    "datasets",
    "diagnose",
    "edge_connectivity",
    "embedding",
    "errors",
    "is_k_connected",
    "minimum_edge_cut",
    "minimum_vertex_cut",
    "plot",
    "short_circuits",
    "stores",
    "vertex_connectivity",
]
