"""Choose the method of search for some points. All methods give the same results."""

from functools import partial
from typing import TypeGuard

import numpy as np
from scipy import sparse

from graphmanifold._costs.search import (
    TREE_ALWAYS_COLUMNS,
    is_subspace_worth_a_trial,
    is_tree_faster,
    is_tree_worth_a_trial,
    tile_query_cost,
)
from graphmanifold._search.distributed import TaskSearch
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.metric_names import make_metric
from graphmanifold._search.metrics import Coordinates, Metric, Minkowski
from graphmanifold._search.norms import L2
from graphmanifold._search.pairwise import Mahalanobis
from graphmanifold._search.subspace import SubspaceSearch
from graphmanifold._search.subspace.projection import effective_dimension, is_in_range
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.whitened import LARGEST_ERROR, WhitenedSearch

Search = TreeSearch | TileSearch

_TRIAL_QUERIES = 32
_TRIAL_NEIGHBORS = 15


def choose_search(metric: Metric, coordinates: Coordinates, dask_values: np.ndarray | None = None) -> Search:
    """A tree or a subspace index where one is faster, and otherwise tiles. Dask runs those of a Dask array."""
    tree = _tree_if_faster(metric, coordinates) if isinstance(metric, Minkowski) else None
    if tree is not None:
        return tree
    if dask_values is not None:
        norm = metric.norm if _suits_subspace(metric, coordinates) else None
        return TaskSearch(metric, coordinates, dask_values, choose_search, norm)
    if isinstance(metric, Mahalanobis) and metric.error < LARGEST_ERROR:
        return WhitenedSearch(metric, coordinates, partial(choose_search, make_metric("euclidean", {})))
    return _subspace_if_faster(metric, coordinates) or TileSearch(metric, coordinates)


def can_use_subspace(metric: Metric, coordinates: Coordinates) -> TypeGuard[Minkowski]:
    """Whether the points are dense, and the metric is a Euclidean distance between their coordinates."""
    return isinstance(metric, Minkowski) and isinstance(metric.norm, L2) and not sparse.issparse(coordinates)


def _suits_subspace(metric: Metric, coordinates: Coordinates) -> TypeGuard[Minkowski]:
    """Whether a few rows show a spectrum that is not flat."""
    if not can_use_subspace(metric, coordinates):
        return False
    n, d = coordinates.shape
    return is_subspace_worth_a_trial(n, d, lambda: effective_dimension(coordinates)) and is_in_range(coordinates)


def _subspace_if_faster(metric: Metric, coordinates: Coordinates) -> SubspaceSearch | None:
    """Where it may suit the points, the index is built, and tried on a few of them."""
    if not _suits_subspace(metric, coordinates):
        return None
    n, d = coordinates.shape
    search = SubspaceSearch(metric, coordinates)
    rows = np.linspace(0, n - 1, _TRIAL_QUERIES).astype(np.int32)
    return search if search.cost(rows, _TRIAL_NEIGHBORS) < tile_query_cost(n, d) else None


def _tree_if_faster(metric: Minkowski, coordinates: Coordinates) -> TreeSearch | None:
    """With a middling number of columns, a tree is built and tried: the data may have fewer dimensions than columns."""
    n, d = coordinates.shape
    if d <= TREE_ALWAYS_COLUMNS:
        return TreeSearch(metric.norm, coordinates)
    if sparse.issparse(coordinates) or not is_tree_worth_a_trial(n, d):
        return None
    tree = TreeSearch(metric.norm, coordinates)
    has_products = isinstance(metric.norm, L2)
    return tree if is_tree_faster(n, d, tree.points_scanned(), has_products) else None
