"""The default builder: nearest neighbours, less the short circuits."""

from graphmanifold.builders.pruned.builder import PrunedKNN

__all__ = ["PrunedKNN"]
