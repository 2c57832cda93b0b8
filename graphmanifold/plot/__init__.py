"""Pictures. Each function returns a matplotlib figure; matplotlib is imported only when one is called."""

from graphmanifold.plot.embeddings import grid
from graphmanifold.plot.network import graph
from graphmanifold.plot.sizes import adaptive_sizes
from graphmanifold.plot.spectra import residual_variance, spectrum

__all__ = ["adaptive_sizes", "graph", "grid", "residual_variance", "spectrum"]
