"""Arcs and the CSR arrays under them, and the reading and refusing of input."""

from graphmanifold._core.arcs import Arcs

__all__ = ["Arcs"]
