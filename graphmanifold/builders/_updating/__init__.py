"""The structures from which the builders' updaters are made. They speak slots, as `DynamicPoints` does."""

from graphmanifold._search.dynamic import RebuildNeeded
from graphmanifold.builders._updating.forests import Forests
from graphmanifold.builders._updating.links import Links
from graphmanifold.builders._updating.nearest import NearestTable
from graphmanifold.builders._updating.updater import Updater

__all__ = ["Forests", "Links", "NearestTable", "RebuildNeeded", "Updater"]
