"""A whole graph at one moment, and the difference between two moments. None is changed once it is made."""

from graphmanifold._state.snapshot import Delta, Snapshot, Vertices
from graphmanifold._state.version import Version

__all__ = ["Delta", "Snapshot", "Version", "Vertices"]
