"""The small inputs on which the checks try a builder or a store."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def sample_inputs() -> Iterator[tuple[str, Any, str]]:
    """The description, the points and the metric of each input."""
    random = np.random.default_rng(0)
    cloud = random.normal(size=(60, 3))
    yield "a cloud of points", cloud, "euclidean"
    yield "ties and copies", random.integers(0, 5, (60, 2)), "euclidean"
    yield "far clusters", cloud + 1e3 * (np.arange(60) % 3)[:, None], "euclidean"
    yield "a sparse matrix under the cosine metric", sparse.csr_array(random.random((40, 12))), "cosine"
    yield "identical points", np.ones((12, 2)), "euclidean"
    yield "three points", cloud[:3], "euclidean"
    yield "two points", cloud[:2], "euclidean"
    yield "one point", cloud[:1], "euclidean"


def adapted_to(metric: str, X: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """Points like X that a metric can measure, with the arguments that give a graph this metric. Copies stay copies."""
    n, width = X.shape
    options: dict[str, Any] = {"metric": metric}
    if metric in ("cosine", "correlation", "braycurtis", "jensenshannon"):  # positive, and no row is constant
        X = np.c_[X - X.min() + 2, np.ones(n)]
    elif metric in ("dice", "hamming", "jaccard"):  # sets, of which none is empty
        X = np.c_[X > 0, X > 1, X > 2, np.ones(n)]
    elif metric == "haversine":
        X = X[:, :2] / np.abs(X).max()
    elif metric == "precomputed":
        X = cdist(X, X)
    elif metric == "minkowski":
        options["metric_params"] = {"p": 3}
    elif metric == "seuclidean":
        options["metric_params"] = {"V": np.arange(1.0, width + 1)}
    elif metric == "mahalanobis":
        options["metric_params"] = {"VI": np.eye(width) + 0.5}
    elif metric == "callable":
        options["metric"] = _manhattan
    return X, options


def _manhattan(x: Any, y: Any) -> float:
    return float(abs(x - y).sum())


def require(holds: Any, rule: str) -> None:
    """Raise `AssertionError` with a rule that does not hold. Unlike `assert`, it also works under ``python -O``."""
    if not holds:
        raise AssertionError(rule)
