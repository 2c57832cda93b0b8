"""Every builder under every embedder, in one table of measures."""

from graphmanifold.comparison.table import Embedding, compare

__all__ = ["Embedding", "compare"]
