"""A whole graph at one moment, and the difference between two moments. None is changed once it is made."""

from graphmanifold._state.delta import Delta
from graphmanifold._state.edge_properties import EdgeValues
from graphmanifold._state.snapshot import Snapshot
from graphmanifold._state.version import Version
from graphmanifold._state.vertices import Moved, Vertex, Vertices

__all__ = ["Delta", "EdgeValues", "Moved", "Snapshot", "Version", "Vertex", "Vertices"]
