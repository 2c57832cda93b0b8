"""Exact search in wide data that has a falling spectrum or clusters, as real data does."""

from graphmanifold._search.subspace.search import SubspaceSearch

__all__ = ["SubspaceSearch"]
