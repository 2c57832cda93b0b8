"""Users name vertices by id. A vertex's row is the rank of its id among those of the graph."""

from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputTypeError, UnknownIdError


def read_ids(ids: Any, name: str = "ids") -> np.ndarray:
    """One id or any iterable of them, as int64 of the same shape."""
    if np.ndim(ids) == 0 and np.iterable(ids) and not isinstance(ids, str):
        ids = list(ids)  # numpy takes a set or a generator for one object
    array = np.asarray(ids)
    if array.size and array.dtype.kind not in "iu":
        example = array.ravel()[:1].tolist()[0]
        raise InputTypeError(
            f"{name} must be integers, not {array.dtype.name} such as {example!r}. "
            "To go from a mask to ids use graph.ids[mask], and from labels graph.find(labels)."
        )
    return array.astype(np.int64)


def find_rows(all_ids: np.ndarray, ids: Any) -> np.ndarray:
    """The places of `ids` in the sorted array `all_ids`."""
    wanted = read_ids(ids)
    rows = np.searchsorted(all_ids, wanted)
    is_found = all_ids.take(rows, mode="clip") == wanted if len(all_ids) else np.zeros(wanted.shape, bool)
    if not is_found.all():
        raise UnknownIdError(f"The graph has no vertex with {listing('id', wanted[~is_found])}.")
    return rows


def are_among(all_ids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A mask of the `ids` that are in the sorted array `all_ids`, which is only searched."""
    if not len(all_ids):
        return np.zeros(ids.shape, bool)
    return all_ids.take(np.searchsorted(all_ids, ids), mode="clip") == ids
