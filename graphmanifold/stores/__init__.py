"""Where a graph lives."""

from graphmanifold.stores.cypher import LadybugStore
from graphmanifold.stores.memory import MemoryStore
from graphmanifold.stores.protocol import GraphStore
from graphmanifold.stores.sqlite import SQLiteStore

__all__ = ["GraphStore", "LadybugStore", "MemoryStore", "SQLiteStore"]
