"""Exact search in high dimension and under any metric: all pairs, one cache-sized tile at a time."""

from graphmanifold._search.tiles.search import TileSearch

__all__ = ["TileSearch"]
