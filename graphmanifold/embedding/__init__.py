"""The embedders, and all that is needed to write another. docs/extending-embedders.md shows how."""

from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import AlignmentEmbedder
from graphmanifold.embedding.base import Embedder
from graphmanifold.embedding.diffusion import DiffusionMap
from graphmanifold.embedding.eigenmaps import LaplacianEigenmaps
from graphmanifold.embedding.eigensolver import smallest_eigenpairs
from graphmanifold.embedding.hessian import HessianLLE
from graphmanifold.embedding.isomap import Isomap
from graphmanifold.embedding.lle import LLE
from graphmanifold.embedding.ltsa import LTSA
from graphmanifold.embedding.modified import ModifiedLLE
from graphmanifold.embedding.neighbor import NeighborEmbedding
from graphmanifold.embedding.patch_matrices import PatchMatrices
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

__all__ = [
    "LLE",
    "LTSA",
    "AlignmentEmbedder",
    "DiffusionMap",
    "Embedder",
    "HessianLLE",
    "Isomap",
    "LaplacianEigenmaps",
    "ModifiedLLE",
    "NeighborEmbedding",
    "PatchMatrices",
    "Patches",
    "Requirements",
    "Solution",
    "WarmStart",
    "WorkingGraph",
    "smallest_eigenpairs",
]
