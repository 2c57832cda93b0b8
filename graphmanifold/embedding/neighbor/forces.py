"""The forces on a point, and its step by Adam (Kingma and Ba, 2015).

With d the offset to another point, an edge of weight w pulls by w·d / (1 + |d|²), and every point pushes by
strength·d / ((softening + |d|²)(1 + |d|²)). A small softening gives the forces of UMAP with a = b = 1, and a softening
of 1 those of t-SNE (Böhm, Berens and Kobak, 2022).

A point reads the last epoch's positions and moves only itself. So threads need no locks, and cannot change the result.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import aligned_empty, prefetch
from graphmanifold.embedding.neighbor.tree import MOST_SOURCES, Groups, Nodes

_ZERO = np.float32(0)
_ONE = np.float32(1)
_FORCE_DECAY = np.float32(0.8)
_SQUARE_DECAY = np.float32(0.95)
"""Adam's β₁ and β₂. They forget sooner than in deep learning, as there are only hundreds of steps."""
_LEAST_SQUARE = np.float32(0.05**2)
"""A force weaker than the root of this makes shorter steps. Else the faintest push would drive a small component far
out of the picture at full speed."""
_SIMD_BLOCK = 64
"""Lists are padded with massless sources to a multiple of this, so that the vector loop leaves no scalar remainder."""
_ITEMS_PER_CACHE_LINE = 16


class Epoch(NamedTuple):
    """The settings of one step of all moving points."""

    rate: np.float32
    strength: np.float32
    softening: np.float32


class Motion(NamedTuple):
    """For each row, in float32: where it steps to, and Adam's running means of the force and of its squared norm."""

    positions: np.ndarray
    mean_forces: np.ndarray
    mean_squares: np.ndarray


class Workspace(NamedTuple):
    """One thread's float32 arrays. A group's sources are copied here, so that the loops over them are contiguous."""

    axes: np.ndarray  # of shape (n_axes, MOST_SOURCES)
    masses: np.ndarray
    softenings: np.ndarray
    further_squares: np.ndarray  # the part of each squared distance that lies beyond the first two axes
    factors: np.ndarray
    force: np.ndarray  # of shape (n_axes,)

    @classmethod
    def allocate(cls, n_axes: int) -> "Workspace":
        """Arrays of zeros, in which no SIMD vector straddles two cache lines."""
        rows = aligned_empty(n_axes + 4, MOST_SOURCES // 2).view(np.float32)
        rows.fill(0)
        return cls(rows[4:], rows[0], rows[1], rows[2], rows[3], np.zeros(n_axes, np.float32))


def adam_correction(n_steps: int) -> float:
    """The factor on the rate that makes up for running means that began at zero."""
    return float(np.sqrt(1 - _SQUARE_DECAY**n_steps) / (1 - _FORCE_DECAY**n_steps))


@kernel
def step_groups(
    edges: CSR, nodes: Nodes, groups: Groups, epoch: Epoch, motion: Motion, work: Workspace, start: int, stop: int
) -> None:
    """Step the rows of some groups. There are at least two axes, and `edges` has float32 weights for its lengths."""
    last_member = len(groups.rows) - 1
    for group in range(start, stop):
        n_sources = _gather_sources(nodes, groups, group, epoch, work)
        for member in range(groups.offsets[group], groups.offsets[group + 1]):
            prefetch(edges.starts, groups.rows[min(member + 4, last_member)])
            ahead = edges.starts[index(groups.rows[min(member + 2, last_member)])]
            for line in range(3):
                prefetch(edges.targets, ahead + line * _ITEMS_PER_CACHE_LINE)
                prefetch(edges.lengths, ahead + line * _ITEMS_PER_CACHE_LINE)
            row = index(groups.rows[member])
            _set_push(nodes.centres, row, n_sources, work)
            _add_pull(nodes.centres, row, edges, work.force)
            _step(nodes.centres, row, work.force, epoch.rate, motion)


@kernel(inline=True)
def _gather_sources(nodes: Nodes, groups: Groups, group: int, epoch: Epoch, work: Workspace) -> int:
    """Copy a group's sources, and return their padded number. A node's variance softens its push."""
    n_sources = groups.n_sources[group]
    for source in range(n_sources):
        node = index(groups.sources[group, source])
        work.masses[source] = epoch.strength * nodes.masses[node]
        work.softenings[source] = epoch.softening + nodes.variances[node]
        work.axes[0, source] = nodes.centres[node, 0]
        work.axes[1, source] = nodes.centres[node, 1]
    for axis in range(2, len(work.force)):
        for source in range(n_sources):
            work.axes[axis, source] = nodes.centres[index(groups.sources[group, source]), axis]
    n_padded = (n_sources + _SIMD_BLOCK - 1) // _SIMD_BLOCK * _SIMD_BLOCK
    for source in range(n_sources, n_padded):
        work.masses[index(source)] = 0
        work.softenings[index(source)] = 1
    return n_padded


@kernel(inline=True, reorder_sums=True)
def _set_push(positions: np.ndarray, row: int, n_sources: int, work: Workspace) -> None:
    """Set the force to the push of the sources. The first two axes share one loop, all that a picture needs."""
    n_axes = len(work.force)
    if n_axes > 2:
        for source in range(n_sources):
            work.further_squares[source] = 0
    for axis in range(2, n_axes):
        own = positions[row, axis]
        for source in range(n_sources):
            offset = own - work.axes[axis, source]
            work.further_squares[source] += offset * offset

    x, y = positions[row, 0], positions[row, 1]
    push_x = push_y = _ZERO
    for source in range(n_sources):
        offset_x = x - work.axes[0, source]
        offset_y = y - work.axes[1, source]
        square = work.further_squares[source] + offset_x * offset_x + offset_y * offset_y
        factor = work.masses[source] / ((work.softenings[source] + square) * (_ONE + square))
        push_x += factor * offset_x
        push_y += factor * offset_y
        if n_axes > 2:
            work.factors[source] = factor
    work.force[0] = push_x
    work.force[1] = push_y

    for axis in range(2, n_axes):
        own = positions[row, axis]
        push = _ZERO
        for source in range(n_sources):
            push += work.factors[source] * (own - work.axes[axis, source])
        work.force[axis] = push


@kernel(inline=True)
def _add_pull(positions: np.ndarray, row: int, edges: CSR, force: np.ndarray) -> None:
    """Add the pull of a row's edges to the force. A picture has a loop of its own, whose sums stay in registers."""
    n_axes = len(force)
    if n_axes == 2:
        x, y = positions[row, 0], positions[row, 1]
        pull_x = pull_y = _ZERO
        for edge in range(edges.starts[row], edges.stops[row]):
            other = index(edges.targets[index(edge)])
            offset_x = positions[other, 0] - x
            offset_y = positions[other, 1] - y
            factor = edges.lengths[index(edge)] / (_ONE + offset_x * offset_x + offset_y * offset_y)
            pull_x += factor * offset_x
            pull_y += factor * offset_y
        force[0] += pull_x
        force[1] += pull_y
        return
    for edge in range(edges.starts[row], edges.stops[row]):
        other = index(edges.targets[index(edge)])
        square = _ZERO
        for axis in range(n_axes):
            offset = positions[other, axis] - positions[row, axis]
            square += offset * offset
        factor = edges.lengths[index(edge)] / (_ONE + square)
        for axis in range(n_axes):
            force[axis] += factor * (positions[other, axis] - positions[row, axis])


@kernel(inline=True)
def _step(positions: np.ndarray, row: int, force: np.ndarray, rate: np.float32, motion: Motion) -> None:
    """Adam, with one mean square for all axes of a point, so that no direction is special."""
    square = _ZERO
    for axis in range(len(force)):
        square += force[axis] * force[axis]
    mean_square = _SQUARE_DECAY * motion.mean_squares[row] + (_ONE - _SQUARE_DECAY) * square
    motion.mean_squares[row] = mean_square
    factor = rate / np.sqrt(mean_square + _LEAST_SQUARE)
    for axis in range(len(force)):
        mean_force = _FORCE_DECAY * motion.mean_forces[row, axis] + (_ONE - _FORCE_DECAY) * force[axis]
        motion.mean_forces[row, axis] = mean_force
        motion.positions[row, axis] = positions[row, axis] + factor * mean_force
