"""Coordinates that are worked out when they are read, so that large narrow points never become float64 as a whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmanifold._core.inputs.tables import Table
from graphmanifold._runtime.threads import run_chunks


class UnitRows:
    """The images of rows on the unit sphere. It has what the searches ask of an array, and indexing gives an array."""

    dtype = np.dtype(np.float64)

    def __init__(self, table: Table, project: Callable[[Table], np.ndarray]) -> None:
        self.values, self.project = table.values, project
        self.shape, self.size = self.values.shape, self.values.size

        def check(start: int, stop: int) -> None:
            index = np.arange(start, stop) if table.index is None else table.index[start:stop]
            project(Table(self.values[start:stop], index))

        run_chunks(check, len(self), 2**20 // self.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.project(Table(self.values[rows]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[:]

    def astype(self, dtype: Any, copy: bool) -> np.ndarray:
        return self[:]

    def min(self) -> float:
        return -1.0

    def max(self) -> float:
        return 1.0


def gathered(coordinates: Any, rows: np.ndarray) -> tuple[Any, np.ndarray]:
    """An array that holds some rows, and their places in it."""
    if not isinstance(coordinates, UnitRows):
        return coordinates, rows
    distinct, places = np.unique(rows, return_inverse=True)
    return coordinates[distinct], places.astype(np.int32)
