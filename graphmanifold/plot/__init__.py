"""Pictures. Each function returns a matplotlib figure; matplotlib is imported only when one is called."""

from graphmanifold.plot.degrees import degrees
from graphmanifold.plot.embeddings import grid
from graphmanifold.plot.network import graph
from graphmanifold.plot.profile import profile
from graphmanifold.plot.sizes import adaptive_sizes
from graphmanifold.plot.spectra import residual_variance, spectrum

__all__ = ["adaptive_sizes", "degrees", "graph", "grid", "profile", "residual_variance", "spectrum"]
