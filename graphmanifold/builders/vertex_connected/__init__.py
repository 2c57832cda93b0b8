"""The greedy k-vertex-connected graph. Start reading at `builder`, which says how an edge is decided."""

from graphmanifold.builders.vertex_connected.builder import KVertexConnected

__all__ = ["KVertexConnected"]
