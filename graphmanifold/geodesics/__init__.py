"""Shortest paths along the edges."""

from graphmanifold.geodesics.table import shortest_paths
from graphmanifold.geodesics.view import Geodesics

__all__ = ["Geodesics", "shortest_paths"]
