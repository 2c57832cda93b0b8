"""What runs on the workers. Each task is a search of one process, on one thread, between at most two blocks.

`Pairs` count rows from the start of their block, and `NeighborLists` among all points. Arrays may arrive read-only, and
a task runs again when its worker is lost, so none writes to its arguments.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search.lists import OUTSIDE, Exclusions, NeighborLists, Pairs, empty_lists, entries, excluding
from graphmanifold._search.metrics import Coordinates, Metric
from graphmanifold._search.tiles import TileSearch


def coordinates_of(metric: Metric, values: np.ndarray) -> Coordinates:
    """Prepare a block of the user's rows."""
    return metric.coordinates(Table(np.require(values, requirements=["C", "W"])))[:]


def search_of(choose: Callable[[Metric, Coordinates], Any], metric: Metric, block: Coordinates) -> Any:
    """The fastest search of a block, with its tree or index. It stays on the worker, and serves all visitors."""
    with use_threads(1):
        return choose(metric, np.require(block, requirements=["C", "W"]))


def nearest_inside(search: Any, rows: np.ndarray, k: int) -> NeighborLists:
    """Each point's k nearest in its own block, which has these rows among all points."""
    lists = empty_lists(len(rows), k)
    width = min(k, len(rows) - 1)
    if width:
        with use_threads(1):
            found = search.all_nearest(width)
        lists.rows[:, :width] = rows[found.rows]
        lists.lengths[:, :width] = found.lengths
    return lists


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


class Block(NamedTuple):
    """Some points, their rows among all, and their nearest so far."""

    coordinates: Coordinates
    rows: np.ndarray
    lists: NeighborLists


def nearest_between(metric: Metric, first: Block, second: Block) -> tuple[NeighborLists, NeighborLists]:
    """For both blocks, what the other may add to its lists. One product serves both ends of a pair."""
    both = np.concatenate([first.coordinates, second.coordinates])
    labels = np.repeat([0, 1], [len(first.rows), len(second.rows)])
    radii = np.concatenate([first.lists.lengths[:, -1], second.lists.lengths[:, -1]])
    lists = empty_lists(len(both), first.lists.rows.shape[1], radii)
    search = TileSearch(metric, both)
    with use_threads(1):
        search.nearest(both, excluding(labels, labels), lists, search.order, is_grouped=True)
    rows = np.concatenate([first.rows, second.rows, [NO_NEIGHBOR]], dtype=np.int32).take(lists.rows, mode="clip")
    split = len(first.rows)
    return NeighborLists(rows[:split], lists.lengths[:split]), NeighborLists(rows[split:], lists.lengths[split:])


def merged(*found: NeighborLists) -> NeighborLists:
    """The nearest in several lists of the same points, none of which has a neighbour that another has."""
    rows, lengths = (np.hstack(arrays) for arrays in zip(*found, strict=True))
    nearest = np.lexsort((rows, lengths))[:, : found[0].rows.shape[1]]
    return NeighborLists(np.take_along_axis(rows, nearest, axis=1), np.take_along_axis(lengths, nearest, axis=1))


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
