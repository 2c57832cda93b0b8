"""`transform` for a Dask array."""

from collections.abc import Callable
from typing import Any

import numpy as np

Transform = Callable[[np.ndarray], np.ndarray]


def transform_lazily(transform: Transform, X: Any, n_components: int) -> Any:
    """A lazy Dask array of the transformed rows of X. The fitted model travels to each worker once."""
    from dask import delayed

    whole_rows = X.rechunk({1: -1})
    return whole_rows.map_blocks(
        _transform_chunk,
        delayed(transform, traverse=False),
        n_components,
        chunks=(whole_rows.chunks[0], (n_components,)),
        meta=np.empty((0, n_components)),
    )


def _transform_chunk(chunk: np.ndarray, transform: Transform, n_components: int) -> np.ndarray:
    if len(chunk) == 0:
        return np.empty((0, n_components))
    return transform(chunk)
