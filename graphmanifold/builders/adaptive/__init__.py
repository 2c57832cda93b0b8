"""A neighbourhood size for each point, from how much the manifold bends there."""

from graphmanifold.builders.adaptive.builder import AdaptiveK

__all__ = ["AdaptiveK"]
