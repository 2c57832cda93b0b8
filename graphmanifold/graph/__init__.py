"""`NeighborhoodGraph`. It coordinates the store, the builder and the views, and holds no algorithm."""

from graphmanifold.graph.neighborhood import NeighborhoodGraph

__all__ = ["NeighborhoodGraph"]
