"""Gradient descent on a layout, epoch by epoch."""

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import CSR, positions_among
from graphmanifold._runtime.progress import progress
from graphmanifold._runtime.threads import run_chunks, use_threads
from graphmanifold.embedding.neighbor.forces import Epoch, Motion, Workspace, adam_correction, step_groups
from graphmanifold.embedding.neighbor.schedule import Schedule
from graphmanifold.embedding.neighbor.tree import Groups, Nodes, build_tree, morton_order, summarize

_GROUPS_PER_TASK = 256
"""About 8,000 points, whose step repays the start of a thread."""
_RENUMBERED_TREES = (0, 3)
"""If all points move, they are renumbered before these trees: at the start, and once the clusters have formed."""


def descend(
    weights: sparse.csr_array, start: np.ndarray, is_moving: np.ndarray, schedule: Schedule, random: np.random.Generator
) -> np.ndarray:
    """The positions after all epochs. Every point pushes, but only the moving rows of `weights` are read."""
    n, n_axes = start.shape
    if n_axes == 1:  # the kernels take two axes, and no force leaves a line
        return descend(weights, np.column_stack([start, np.zeros(n)]), is_moving, schedule, random)[:, :1]

    layout = _Layout(weights, start)
    with use_threads(), progress("Laying out", len(schedule.rates)) as advance:
        for number, rate in enumerate(schedule.rates):
            n_trees, age = divmod(number, schedule.epochs_per_tree)
            if age == 0:
                if n_trees in _RENUMBERED_TREES and is_moving.all():
                    layout.renumber(morton_order(layout.nodes.positions, random))
                groups = build_tree(layout.nodes, is_moving, schedule.softening, random)
            else:
                summarize(layout.nodes, groups.ancestors)
            corrected_rate = np.float32(rate * adam_correction(number + 1))
            epoch = Epoch(corrected_rate, np.float32(schedule.strengths[number]), np.float32(schedule.softening))
            layout.step(groups, epoch, schedule.zooms[number])
            advance(1)

    result = start.copy()  # a point that did not move keeps its digits beyond float32
    moved = np.flatnonzero(is_moving)
    result[layout.rows[moved]] = layout.nodes.positions[moved]
    return result


class _Layout:
    """The arrays that the kernels read and write, in a numbering of their own."""

    def __init__(self, weights: sparse.csr_array, start: np.ndarray) -> None:
        self.rows = np.arange(len(start))
        """The caller's row for each of ours."""
        self.nodes = Nodes.of_points(start)
        positions = self.nodes.positions
        self.motion = Motion(positions.copy(), np.zeros_like(positions), np.zeros(len(start), np.float32))
        self._adopt(weights.astype(np.float32, copy=False))

    def renumber(self, order: np.ndarray) -> None:
        """Keep points that are near in the picture near in memory, so that two threads seldom share a cache line."""
        self.rows = self.rows[order]
        self.nodes.positions[:] = self.nodes.positions.take(order, axis=0)
        self.motion = Motion(*(array.take(order, axis=0) for array in self.motion))
        weights = self.weights[order]
        weights.indices[:] = positions_among(order, len(order))[weights.indices]
        self._adopt(weights)

    def step(self, groups: Groups, epoch: Epoch, zoom: float) -> None:
        """Step the points of all groups, and then enlarge the picture."""

        def step_some(start: int, stop: int) -> None:
            work = Workspace.allocate(self.nodes.centres.shape[1])
            step_groups(self.edges, self.nodes, groups, epoch, self.motion, work, start, stop)

        run_chunks(step_some, len(groups.sources), _GROUPS_PER_TASK)
        np.multiply(self.motion.positions, np.float32(zoom), out=self.nodes.positions)

    def _adopt(self, weights: sparse.csr_array) -> None:
        self.weights = weights
        self.edges = CSR.view(weights)
