"""From the `metric` and `metric_params` that a user gives to a `Metric`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphmanifold._core.inputs.parameters import check_choice, check_number
from graphmanifold._search.jaccard import Jaccard
from graphmanifold._search.metrics import Haversine, Metric, Minkowski
from graphmanifold._search.missing import NanEuclidean
from graphmanifold._search.norms import (
    GREAT_CIRCLE,
    HALF,
    IDENTITY,
    L1,
    L2,
    PTH_ROOT,
    SQUARE_ROOT,
    IntegerLp,
    LInfinity,
    Lp,
)
from graphmanifold._search.pairwise import Mahalanobis, Pairwise
from graphmanifold._search.precomputed import Precomputed
from graphmanifold._search.sphere import centered_unit_rows, points_on_globe, unit_rows
from graphmanifold.errors import InputError

_COMPILED: dict[str, Metric] = {
    "euclidean": Minkowski(("euclidean", "l2", "minkowski"), L2(SQUARE_ROOT)),
    "sqeuclidean": Minkowski(("sqeuclidean",), L2(IDENTITY)),
    "manhattan": Minkowski(("manhattan", "l1", "cityblock", "minkowski"), L1(IDENTITY)),
    "chebyshev": Minkowski(("chebyshev", "minkowski"), LInfinity(IDENTITY)),
    "cosine": Minkowski(("cosine",), L2(HALF), unit_rows),
    "correlation": Minkowski(("correlation",), L2(HALF), centered_unit_rows),
    "haversine": Haversine(("haversine",), L2(GREAT_CIRCLE), points_on_globe),
    "jaccard": Jaccard(),
    "nan_euclidean": NanEuclidean(),
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_NAMED_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_FROM_SCIPY = "braycurtis", "canberra", "dice", "hamming", "jensenshannon", "mahalanobis", "seuclidean"
_PARAMETERS = {"minkowski": {"p"}, "mahalanobis": {"VI"}, "seuclidean": {"V"}}

_HIGHEST_POWER = 20
"""A higher power of an ordinary gap underflows, and distinct points would pass for copies."""


def make_metric(metric: Any, params: Mapping[str, Any]) -> Metric:
    """The metric that a user names."""
    if callable(metric):
        return Pairwise(metric, params)
    name = check_choice("metric", metric, [*_COMPILED, "minkowski", *_ALIASES, *_FROM_SCIPY, "precomputed"])
    if name == "minkowski":
        params = {"p": 2, **params}
    needed = _PARAMETERS.get(name, set())
    if set(params) != needed:
        raise InputError(f"metric_params for {name!r} must have the keys {sorted(needed)}, not {list(params)}.")
    if name == "minkowski":
        return _minkowski(params["p"])
    if name == "precomputed":
        return Precomputed()
    if name in ("mahalanobis", "seuclidean"):
        return Mahalanobis(name, params)
    if name in _FROM_SCIPY:
        return Pairwise(name, params)
    return _COMPILED[_ALIASES.get(name, name)]


def allows_missing(metric: Any) -> bool:
    """Whether the metric that a user names takes rows with NaN."""
    return isinstance(metric, str) and metric in _COMPILED and _COMPILED[metric].allows_missing


def _minkowski(p: Any) -> Metric:
    is_infinite = isinstance(p, float) and p == np.inf
    if not is_infinite:
        p = check_number("metric_params['p'], unless inf,", p, 1, _HIGHEST_POWER)
    if p in _NAMED_POWERS:
        return _COMPILED[_NAMED_POWERS[p]]
    norm = IntegerLp if p.is_integer() else Lp
    return Minkowski(("minkowski",), norm(PTH_ROOT, p))
