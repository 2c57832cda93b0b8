"""Pictures. Each function returns a matplotlib figure; matplotlib is imported only when one is called."""

from graphmanifold.plot.embeddings import grid
from graphmanifold.plot.sizes import adaptive_sizes

__all__ = ["adaptive_sizes", "grid"]
