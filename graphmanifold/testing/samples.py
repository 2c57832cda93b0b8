"""The small inputs on which the checks try a builder or a store."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse


def sample_inputs() -> Iterator[tuple[str, Any, str]]:
    random = np.random.default_rng(0)
    cloud = random.normal(size=(60, 3))
    yield "a cloud of points", cloud, "euclidean"
    yield "ties and copies", random.integers(0, 5, (60, 2)), "euclidean"
    yield "far clusters", cloud + 1e3 * (np.arange(60) % 3)[:, None], "euclidean"
    yield "a sparse matrix under the cosine metric", sparse.csr_array(random.random((40, 12))), "cosine"
    yield "identical points", np.ones((12, 2)), "euclidean"
    for n in 1, 2, 3:
        yield f"{n} point(s)", cloud[:n], "euclidean"


def require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
