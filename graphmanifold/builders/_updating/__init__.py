"""The structures from which updaters are made. They name each point by its slot, as `DynamicPoints` does."""

from graphmanifold._search.dynamic import RebuildNeeded
from graphmanifold.builders._updating.dynamic_graph import DynamicGraph
from graphmanifold.builders._updating.nearest_table import NearestTable
from graphmanifold.builders._updating.spanning_forests import SpanningForests
from graphmanifold.builders._updating.updater import Updater

__all__ = ["DynamicGraph", "NearestTable", "RebuildNeeded", "SpanningForests", "Updater"]
