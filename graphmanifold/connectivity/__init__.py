"""How a graph holds together. Each function takes a graph, and speaks ids."""

from graphmanifold.connectivity.cuts import (
    Cut,
    edge_connectivity,
    is_k_connected,
    minimum_edge_cut,
    minimum_vertex_cut,
    vertex_connectivity,
)
from graphmanifold.connectivity.necks import Bottleneck, bottlenecks
from graphmanifold.connectivity.parts import biconnected_parts, bridges, components, cut_vertices
from graphmanifold.connectivity.profile import Profile, connectivity_profile
from graphmanifold.connectivity.spectral import algebraic_connectivity
from graphmanifold.connectivity.suspects import Suspects, short_circuits

__all__ = [
    "Bottleneck",
    "Cut",
    "Profile",
    "Suspects",
    "algebraic_connectivity",
    "biconnected_parts",
    "bottlenecks",
    "bridges",
    "components",
    "connectivity_profile",
    "cut_vertices",
    "edge_connectivity",
    "is_k_connected",
    "minimum_edge_cut",
    "minimum_vertex_cut",
    "short_circuits",
    "vertex_connectivity",
]
