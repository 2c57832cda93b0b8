"""Exact search in low dimension, on a balanced kd-tree."""

from graphmanifold._search.kdtree.search import TreeSearch

__all__ = ["TreeSearch"]
