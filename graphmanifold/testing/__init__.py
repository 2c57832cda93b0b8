"""Checks for users' own builders and stores."""

from graphmanifold.testing.builders import check_builder
from graphmanifold.testing.stores import check_store

__all__ = ["check_builder", "check_store"]
