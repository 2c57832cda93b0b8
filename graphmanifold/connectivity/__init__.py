"""How a graph holds together. Each function takes a graph, changes nothing, and names vertices by their ids."""

from graphmanifold.connectivity.bottleneck import Bottleneck, bottlenecks
from graphmanifold.connectivity.cuts import (
    Cut,
    edge_connectivity,
    is_k_connected,
    minimum_edge_cut,
    minimum_vertex_cut,
    vertex_connectivity,
)
from graphmanifold.connectivity.decomposition import biconnected_parts, bridges, components, cut_vertices
from graphmanifold.connectivity.detour_search import ShortCircuits
from graphmanifold.connectivity.profile import Profile, connectivity_profile
from graphmanifold.connectivity.short_circuit import short_circuits
from graphmanifold.connectivity.spectral import algebraic_connectivity

__all__ = [
    "Bottleneck",
    "Cut",
    "Profile",
    "ShortCircuits",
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
