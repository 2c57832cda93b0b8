"""Exact search on Dask's workers, for points that came in a Dask array."""

from graphmanifold._search.distributed.search import TaskSearch

__all__ = ["TaskSearch"]
