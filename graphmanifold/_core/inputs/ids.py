"""Ids come from users; rows are their ranks among the living."""

from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputTypeError, UnknownIdError


def read_ids(ids: Any, name: str = "ids") -> np.ndarray:
    """One id or any iterable of them, as int64 of the same shape."""
    array = np.asarray(ids if np.ndim(ids) or not np.iterable(ids) or isinstance(ids, str) else list(ids))
    if array.size and array.dtype.kind not in "iu":
        raise InputTypeError(
            f"{name} must be integers, not {array.dtype.name} such as {array.ravel()[:1].tolist()[0]!r}. "
            "To go from a mask to ids use graph.ids[mask], and from labels graph.ids[graph.labels.isin(labels)]."
        )
    return array.astype(np.int64)


def find_rows(living: np.ndarray, ids: Any) -> np.ndarray:
    """The places of `ids` in the sorted array `living`."""
    wanted = read_ids(ids)
    rows = np.searchsorted(living, wanted)
    found = living[np.minimum(rows, len(living) - 1)] == wanted if len(living) else np.zeros(wanted.shape, bool)
    if not found.all():
        raise UnknownIdError(f"The graph has no vertex with {listing('id', wanted[~found])}.")
    return rows
