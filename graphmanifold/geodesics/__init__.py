"""Shortest paths along the edges."""

from graphmanifold.geodesics.living import AllPairs, FromSources
from graphmanifold.geodesics.table import shortest_paths
from graphmanifold.geodesics.view import Geodesics, Tables

__all__ = ["AllPairs", "FromSources", "Geodesics", "Tables", "shortest_paths"]
