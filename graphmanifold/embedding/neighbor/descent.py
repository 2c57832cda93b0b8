"""Gradient descent on a layout, epoch by epoch."""

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.progress import progress
from graphmanifold._runtime.threads import run_chunks
from graphmanifold.embedding.neighbor.forces import Epoch, Motion, Workspace, adam_correction, step_groups
from graphmanifold.embedding.neighbor.schedule import Schedule
from graphmanifold.embedding.neighbor.tree import Groups, Nodes, build_tree, summarize

_GROUPS_PER_TASK = 256
"""About half a millisecond of work, which repays the start of a thread."""


def descend(
    weights: sparse.csr_array, start: np.ndarray, is_moving: np.ndarray, schedule: Schedule, random: np.random.Generator
) -> np.ndarray:
    """The positions after all epochs. Every point pushes, but only the moving rows of `weights` are read."""
    n, n_axes = start.shape
    if n_axes == 1:  # the kernels take two axes, and no force leaves a line
        return descend(weights, np.column_stack([start, np.zeros(n)]), is_moving, schedule, random)[:, :1]
    offsets = weights.indptr.astype(np.int64)
    edges = CSR(offsets[:-1], offsets[1:], weights.indices.astype(np.int32), weights.data.astype(np.float32))
    nodes = Nodes.of_points(start)
    motion = Motion(nodes.positions.copy(), np.zeros((n, n_axes), np.float32), np.zeros(n, np.float32))

    with progress("Laying out", len(schedule.rates)) as advance:
        for number, rate in enumerate(schedule.rates):
            if number % schedule.epochs_per_tree == 0:
                groups = build_tree(nodes, is_moving, schedule.softening, random)
            else:
                summarize(nodes, groups.ancestors)
            corrected_rate = rate * adam_correction(number + 1)
            epoch = Epoch(np.float32(corrected_rate), np.float32(schedule.strengths[number]), np.float32(schedule.softening))
            _run_epoch(edges, nodes, groups, epoch, motion)
            np.multiply(motion.positions, np.float32(schedule.zooms[number]), out=nodes.positions)
            advance(1)
    return np.where(is_moving[:, None], motion.positions, start)


def _run_epoch(edges: CSR, nodes: Nodes, groups: Groups, epoch: Epoch, motion: Motion) -> None:
    def step(start: int, stop: int) -> None:
        work = Workspace.allocate(nodes.centres.shape[1])
        step_groups(edges, nodes, groups, epoch, motion, work, start, stop)

    run_chunks(step, len(groups.sources), _GROUPS_PER_TASK)
