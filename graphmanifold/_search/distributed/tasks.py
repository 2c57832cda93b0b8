"""What runs on the workers. Each task is a search of one process, on one thread, between at most two blocks.

Rows count from the start of their block. Arrays may arrive read-only, and a task runs again when its worker is lost, so
none writes to its arguments.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search.lists import OUTSIDE, Exclusions, Pairs, empty_lists, entries, excluding
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold._search.tiles import TileSearch


def coordinates_of(metric: Metric, values: np.ndarray) -> Coordinates:
    """Prepare a block of the user's rows."""
    return metric.coordinates(Table(np.require(values, requirements=["C", "W"])))[:]


def search_of(choose: Callable[[Metric, Coordinates], Any], metric: Metric, block: Coordinates) -> Any:
    """The fastest search of a block, with its tree or index. It stays on the worker, and serves all visitors."""
    with use_threads(1):
        return choose(metric, np.require(block, requirements=["C", "W"]))


def nearest_inside(search: Any, k: int) -> Pairs:
    """Each point's k nearest in its own block."""
    with use_threads(1):
        return entries(search.all_nearest(k)) if k else Pairs.empty(0)


def nearest_in(
    search: Any, block: Coordinates, chosen: np.ndarray, k: int, radii: np.ndarray, exclusions: Exclusions | None
) -> Pairs:
    """The k nearest within a radius, for some rows of another block."""
    lists = empty_lists(len(chosen), k, radii)
    if exclusions is None:
        allowed = excluding(np.arange(len(search.order)), np.full(len(chosen), OUTSIDE))
    else:
        allowed = Exclusions(*map(np.array, exclusions))
    with use_threads(1):
        search.nearest(block[chosen], allowed, lists, np.arange(len(chosen), dtype=np.int32), exclusions is not None)
    return entries(lists)


def nearest_between(metric: Metric, first: Coordinates, second: Coordinates, k: int, radii: np.ndarray) -> Pairs:
    """For both blocks, the k nearest in the other, from one product for each pair. Their rows count in turn."""
    both = np.concatenate([first, second])
    labels = np.repeat([0, 1], [len(first), len(second)])
    lists = empty_lists(len(both), k, radii)
    search = TileSearch(metric, both)
    with use_threads(1):
        search.nearest(both, excluding(labels, labels), lists, search.order, is_grouped=True)
    return entries(lists)


def within_inside(search: Any, radii: np.ndarray, degree: float) -> Pairs:
    """The arcs from each point to the others of its block that are within its radius."""
    pieces = [Pairs.empty(0)]
    with use_threads(1):
        search.all_within(np.array(radii), degree, pieces.append)
    return Pairs.joined(pieces)


def within(search: Any, block: Coordinates, chosen: np.ndarray, radii: np.ndarray, degree: float) -> Pairs:
    """The arcs from some rows of another block to the points within their radius."""
    pieces = [Pairs.empty(0)]
    with use_threads(1):
        search.within(block[chosen], np.array(radii), degree, pieces.append)
    return Pairs.joined(pieces)
