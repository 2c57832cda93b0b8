"""A graph in one SQLite file."""

from graphmanifold.stores.sqlite.store import SQLiteStore

__all__ = ["SQLiteStore"]
