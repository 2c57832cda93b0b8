"""The structures from which the builders' updaters are made. They speak slots, as `LivePoints` does."""

from graphmanifold.builders.live.forests import Forests
from graphmanifold.builders.live.links import Links
from graphmanifold.builders.live.nearest import NearestTable
from graphmanifold.builders.live.updater import Updater
from graphmanifold.search.live import OverBudget

__all__ = ["Forests", "Links", "NearestTable", "OverBudget", "Updater"]
