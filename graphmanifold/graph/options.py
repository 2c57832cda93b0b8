"""The options that all ways to make a graph share. The graph keeps its own copy of each."""

import copy
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from graphmanifold.builders import Builder, default_builder
from graphmanifold.builders.base import check_is_builder
from graphmanifold.errors import InputTypeError

OPTIONS = """
    metric : str or callable, default="euclidean"
        "euclidean", "cosine", "manhattan", another name in the guide, a function of two rows, or "precomputed".
    metric_params : dict, optional
        Such as ``{"p": 3}`` for "minkowski", or keyword arguments for a function.
    properties : DataFrame or dict of columns, optional
        Values that the vertices carry. If both they and the points have an index, rows are matched by label.
    store : GraphStore, optional
        Where the graph is kept: a `SQLiteStore`, a `LadybugStore`, one of your own, or by default a `MemoryStore`.
    n_jobs : int, optional
        The number of threads. By default all cores, within threadpoolctl's limit.
"""


def own_builder(builder: Any) -> Builder:
    """A copy of the builder, or the default one."""
    return default_builder() if builder is None else clone(check_is_builder(builder))


def own_params(params: Any) -> dict[str, Any]:
    """A copy of the metric's parameters."""
    if params is not None and not isinstance(params, Mapping):
        raise InputTypeError(f"metric_params must be a dict or None, not {params!r}.")
    return copy.deepcopy(dict(params or {}))
