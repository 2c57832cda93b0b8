"""The eigensolver that all embedders share, and the sparse factorisation under it."""

from graphmanifold._linalg.eigen import Eigenpairs, largest_eigenpairs, smallest_eigenpairs

__all__ = ["Eigenpairs", "largest_eigenpairs", "smallest_eigenpairs"]
