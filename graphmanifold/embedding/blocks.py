"""`transform` for a Dask array."""

from collections.abc import Callable
from typing import Any

import numpy as np


def map_rows(transform: Callable[[np.ndarray], np.ndarray], X: Any, width: int) -> Any:
    """A lazy Dask array with `width` columns. The fitted model travels to each worker once."""
    from dask import delayed

    blocks = X.rechunk({1: -1})
    chunks, meta = (blocks.chunks[0], (width,)), np.empty((0, width))
    return blocks.map_blocks(_place, delayed(transform, traverse=False), width, chunks=chunks, meta=meta)


def _place(block: np.ndarray, transform: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
    return transform(block) if len(block) else np.empty((0, width))
