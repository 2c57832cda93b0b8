"""A multifrontal Cholesky factorisation (Duff and Reid): one dense LAPACK step for each part of a nested dissection.

This module plans the factor and shares the work among threads; `fronts` does the arithmetic. It is our own because the
choices each lack something: scipy has only a sparse LU, which ignores symmetry; qdldl works one entry at a time,
without BLAS; and CHOLMOD's supernodal part is under the GPL. Ours also knows its time and memory before any arithmetic,
and can be interrupted.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.dissection import dissect
from graphmanifold._core.csr import CSR, positions_among
from graphmanifold._linalg.fronts import Fronts, Workspace, eliminate_part, eliminate_subtree, find_borders, substitute
from graphmanifold._linalg.lapack import integer_room
from graphmanifold._runtime.progress import progress
from graphmanifold._runtime.threads import run_each, run_interruptibly, threaded_blas

_LARGEST_TASK = 4e9
"""The most multiplications in one task on a thread, so that Ctrl-C is prompt."""
_SMALLEST_TASK = 2e7
_TASKS = 8
"""A subtree is not shared further if it is this part of all the work, or smaller than the smallest task."""
_ASSEMBLY_WORK = 30.0
"""Assembling an entry of a front counts as this many multiplications."""
_ENTRIES_FOR_THREADS = 2**19
"""With a smaller factor, a solve is too short for a thread."""


class Cholesky:
    """The plan is made at once, and tells the cost in `work` and `bytes`. `factorize` then does the arithmetic."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = CSR.from_scipy(matrix)
        tree = dissect(matrix)
        places = positions_among(tree.order, len(tree.order))
        border_offsets, borders = find_borders(self.matrix, tree, places)
        pivots = tree.stops - tree.pivots
        border = np.diff(border_offsets)
        panel_offsets = np.cumsum(np.r_[0, pivots * (pivots + border)])
        self.fronts = Fronts(tree, places, border_offsets, borders, panel_offsets)

        elimination = pivots * (pivots * pivots / 6 + pivots * border / 2 + border * border / 2)
        self._work_before = np.cumsum(np.r_[0, elimination + _ASSEMBLY_WORK * (pivots + border) ** 2])
        self._firsts = np.searchsorted(tree.stops, tree.starts, "right")  # the subtree of part i is firsts[i], …, i
        self.work = float(self._work_before[-1])
        self.bytes = 8.0 * (panel_offsets[-1] + 4.0 * border.max() ** 2)  # the panels, and a few updates at a time

    def factorize(self, shift: float) -> bool:
        """Factorise the matrix plus `shift` times the identity. Return whether that was positive definite."""
        tree = self.fronts.tree
        self.panels = np.zeros(self.fronts.panel_offsets[-1])
        with progress("Factorising", 100) as advance:
            self._eliminate(shift, advance, len(tree.stops) - 1)
        first_pivots = self.panels[self.fronts.panel_offsets[:-1][tree.stops > tree.pivots]]
        return bool(first_pivots.min() > 0)

    def _eliminate(self, shift: float, advance: Callable[[int], int], part: int) -> np.ndarray:
        """Eliminate the subtree of a part, and return the update that it leaves.

        A small subtree is one call. A larger one gives a thread to each child. In the largest, the children take turns,
        and BLAS gets all threads for the part itself.
        """
        first = self._firsts[part]
        work = self._work_before[part + 1] - self._work_before[first]
        state = self.matrix, shift, self.fronts, self.panels
        workspace = Workspace(np.empty_like(self.fronts.places), integer_room())
        if work <= min(max(self.work / _TASKS, _SMALLEST_TASK), _LARGEST_TASK):
            return eliminate_subtree(*state, first, part, workspace)

        is_large = work > 2 * _LARGEST_TASK
        left = part
        left_update = right_update = np.empty((0, 0))
        if first < part:
            right = part - 1
            left = self._firsts[right] - 1
            child = partial(self._eliminate, shift, advance)
            left_update, right_update = map(child, [left, right]) if is_large else run_each(child, [left, right])
        step = partial(eliminate_part, *state, part, left, left_update, right_update, workspace)
        if not is_large:
            return step()
        percent = round(100 * self._work_before[part] / self.work)
        advance(percent - advance(0))
        with threaded_blas():
            return run_interruptibly(step)

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """Solve for each row of right-hand sides."""

        def solve_one(row: np.ndarray) -> np.ndarray:
            x = row[self.fronts.tree.order]
            substitute(self.fronts, self.panels, x)
            return x[self.fronts.places]

        if len(self.panels) > _ENTRIES_FOR_THREADS:
            return np.array(run_each(solve_one, list(rows)))
        return np.array([solve_one(row) for row in rows])
