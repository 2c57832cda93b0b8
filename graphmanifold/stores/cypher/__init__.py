"""The graph in Ladybug, which answers Cypher. Ladybug and pyarrow are imported at first use."""

from graphmanifold.stores.cypher.mirror import Backlog, Mirror
from graphmanifold.stores.cypher.store import LadybugStore

__all__ = ["Backlog", "LadybugStore", "Mirror"]
