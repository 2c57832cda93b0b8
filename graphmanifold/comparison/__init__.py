"""Every builder under every embedder, in one table of measures."""

from graphmanifold.comparison.pairs import Embedding
from graphmanifold.comparison.table import compare

__all__ = ["Embedding", "compare"]
