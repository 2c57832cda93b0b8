"""The greedy k-vertex-connected graph."""

from graphmanifold.builders.connected.builder import KVertexConnected

__all__ = ["KVertexConnected"]
