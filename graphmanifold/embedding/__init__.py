"""The embedders: one to a file, over one base, one preparing step and one eigensolver."""

from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.diffusion import DiffusionMap
from graphmanifold.embedding.eigenmaps import LaplacianEigenmaps
from graphmanifold.embedding.hessian import HessianLLE
from graphmanifold.embedding.isomap import Isomap
from graphmanifold.embedding.lle import LLE
from graphmanifold.embedding.ltsa import LTSA
from graphmanifold.embedding.modified import ModifiedLLE

__all__ = ["LLE", "LTSA", "DiffusionMap", "Embedder", "HessianLLE", "Isomap", "LaplacianEigenmaps", "ModifiedLLE"]
