"""Coordinates with a few rows added or replaced, so that a change need not copy them all."""

from typing import Any

import numpy as np


class OverlaidRows:
    """The rows of `base`, with `values` in the rising `rows`. Those include every row beyond the base.

    It has what `Points` asks of an array, and indexing gives an array.
    """

    def __init__(self, base: Any, rows: np.ndarray, values: np.ndarray) -> None:
        self.base = base
        self.rows = rows
        self.values = values
        self.shape = max(len(base), int(rows[-1]) + 1), base.shape[1]
        self.size = self.shape[0] * self.shape[1]
        self.dtype = np.result_type(base.dtype, values.dtype)

    @classmethod
    def over(cls, coordinates: Any, rows: np.ndarray, values: np.ndarray) -> "OverlaidRows":
        """Some coordinates, which may be overlaid already, with new values in some distinct rows."""
        if isinstance(coordinates, cls):
            rows = np.concatenate([rows, coordinates.rows])
            values = np.concatenate([values, coordinates.values])
            coordinates = coordinates.base
        rows, newest = np.unique(rows, return_index=True)
        return cls(coordinates, rows, values[newest])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        places, is_overlaid = self._find(rows)
        taken = self.base[np.where(is_overlaid, 0, rows)].astype(self.dtype, copy=False)
        taken[is_overlaid] = self.values[places[is_overlaid]]
        return taken

    def holding(self, rows: np.ndarray) -> tuple[Any, np.ndarray]:
        """Plain coordinates that hold some rows, and their places there."""
        _, is_overlaid = self._find(rows)
        if not is_overlaid.any():
            return self.base, rows
        distinct, places = np.unique(rows, return_inverse=True)
        return self[distinct], places.astype(np.int32)

    def _find(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.searchsorted(self.rows, rows)
        return places, self.rows.take(places, mode="clip") == rows


def holding(coordinates: Any, rows: np.ndarray) -> tuple[Any, np.ndarray]:
    """Coordinates that a metric can measure, and the places of some rows there."""
    return coordinates.holding(rows) if isinstance(coordinates, OverlaidRows) else (coordinates, rows)
