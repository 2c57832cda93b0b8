"""Where a graph lives."""

from graphmanifold.stores.memory import MemoryStore
from graphmanifold.stores.protocol import GraphStore

__all__ = ["GraphStore", "MemoryStore"]
