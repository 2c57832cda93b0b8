"""Shortest paths along the edges."""

from graphmanifold._algorithms.shortest_paths.dynamic import AllPairs, FromSources
from graphmanifold._algorithms.shortest_paths.table import shortest_paths

__all__ = ["AllPairs", "FromSources", "shortest_paths"]
