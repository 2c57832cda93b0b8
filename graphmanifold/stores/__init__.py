"""Where a graph is kept, and what it takes to write a store of one's own."""

from graphmanifold._state import Delta, Snapshot, Vertex, Vertices
from graphmanifold.stores.base import GraphStore
from graphmanifold.stores.cypher import LadybugStore
from graphmanifold.stores.framing import dumps, loads
from graphmanifold.stores.memory import MemoryStore
from graphmanifold.stores.schema import Schema
from graphmanifold.stores.sqlite import SQLiteStore

__all__ = [
    "Delta",
    "GraphStore",
    "LadybugStore",
    "MemoryStore",
    "SQLiteStore",
    "Schema",
    "Snapshot",
    "Vertex",
    "Vertices",
    "dumps",
    "loads",
]
