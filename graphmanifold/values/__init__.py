"""The values that layers pass to each other. None is changed once it is made."""

from graphmanifold.values.arcs import Arcs
from graphmanifold.values.state import Delta, Snapshot, Vertices
from graphmanifold.values.version import Version

__all__ = ["Arcs", "Delta", "Snapshot", "Version", "Vertices"]
