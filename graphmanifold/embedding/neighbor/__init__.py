"""`NeighborEmbedding`, and the force-directed layout under it."""

from graphmanifold.embedding.neighbor.embedder import NeighborEmbedding

__all__ = ["NeighborEmbedding"]
