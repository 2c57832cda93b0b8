"""Choose the method of search for some points. All methods give the same results."""

from functools import partial

import numpy as np
from scipy import sparse

from graphmanifold._costs.search import TREE_ALWAYS_COLUMNS, is_tree_faster, is_tree_worth_a_trial
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.metric_names import make_metric
from graphmanifold._search.metrics import Coordinates, Metric, Minkowski
from graphmanifold._search.norms import L2
from graphmanifold._search.pairwise import Mahalanobis
from graphmanifold._search.tiles import TileSearch
from graphmanifold._search.tiles.tasks import TaskSearch
from graphmanifold._search.whitened import LARGEST_ERROR, WhitenedSearch

Search = TreeSearch | TileSearch


def choose_search(metric: Metric, coordinates: Coordinates, dask_values: np.ndarray | None = None) -> Search:
    """A tree where it is faster, and otherwise tiles. These run on Dask if the values came from there."""
    tree = _tree_if_faster(metric, coordinates) if isinstance(metric, Minkowski) else None
    if tree is not None:
        return tree
    if dask_values is not None:
        return TaskSearch(metric, coordinates, dask_values)
    if isinstance(metric, Mahalanobis) and metric.error < LARGEST_ERROR:
        return WhitenedSearch(metric, coordinates, partial(choose_search, make_metric("euclidean", {})))
    return TileSearch(metric, coordinates)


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
