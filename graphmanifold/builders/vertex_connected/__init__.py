"""The greedy k-vertex-connected graph."""

from graphmanifold.builders.vertex_connected.builder import KVertexConnected

__all__ = ["KVertexConnected"]
