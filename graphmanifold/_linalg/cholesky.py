"""A multifrontal Cholesky factorisation: one dense LAPACK step for each part of a nested dissection.

A part's *front* is its separator and its *border*: the later vertices that touch the part. Eliminating the separator
gives a panel of the factor, and leaves an update on the border, which the parent adds to its own front.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.dissection import Dissection, dissect
from graphmanifold._linalg.lapack import BLOCK, eliminate
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.progress import progress
from graphmanifold._runtime.threads import run_each, run_interruptibly, threaded_blas

_TASK = 4e9
"""The most multiplications in one task on a thread. A larger step runs alone, with BLAS on all threads."""


class Fronts(NamedTuple):
    tree: Dissection
    places: np.ndarray
    """Where each vertex is in `tree.order`."""
    border_offsets: np.ndarray
    borders: np.ndarray
    """Each part's border, as rising places."""
    panel_offsets: np.ndarray


class Cholesky:
    """The plan is made at once, and tells the cost. `factorize` then does the arithmetic."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
        tree = dissect(matrix)
        places = np.empty_like(tree.order)
        places[tree.order] = np.arange(len(places))
        border_offsets, borders = _find_borders(*self.matrix[:2], tree, places)
        p, q = tree.stops - tree.pivots, np.diff(border_offsets)
        self.fronts = Fronts(tree, places, border_offsets, borders, np.cumsum(np.r_[0, p * (p + q)]))
        self.steps = p * (p * p / 6 + p * q / 2 + q * q / 2) + 30.0 * (p + q) ** 2
        self.work = float(self.steps.sum())
        self.bytes = 8.0 * (self.fronts.panel_offsets[-1] + 4.0 * q.max() ** 2)

    def factorize(self, shift: float) -> bool:
        """Factorise the matrix plus `shift` times the identity. Return whether that was positive definite."""
        tree = self.fronts.tree
        self.panels = np.zeros(self.fronts.panel_offsets[-1])
        state = self.matrix, shift, self.fronts, self.panels
        firsts = np.searchsorted(tree.stops, tree.starts, "right")  # the subtree of part i is firsts[i], …, i
        before = np.cumsum(np.r_[0, self.steps])
        subtree_work = before[1:] - before[firsts]

        def reduce(itself: Callable[..., np.ndarray], part: int) -> np.ndarray:
            """The update that a subtree leaves. Inside a thread, the two children run one after the other.

            A closure that named itself would be a cycle, and keep the panels until the next garbage collection.
            """
            if subtree_work[part] <= min(max(self.work / 8, 2e7), _TASK):
                return _reduce_subtree(*state, firsts[part], part)
            left, updates = part, [np.empty((0, 0))] * 2
            if firsts[part] < part:
                left = firsts[part - 1] - 1
                is_short, child = subtree_work[part] <= 2 * _TASK, partial(itself, itself)
                updates = run_each(child, [left, part - 1]) if is_short else [child(left), child(part - 1)]
            step = partial(_reduce_part, *state, part, left, updates[0], updates[1], np.empty_like(self.fronts.places))
            if subtree_work[part] <= 2 * _TASK:
                return step()
            advance(round(100 * before[part] / self.work) - advance(0))
            with threaded_blas():
                return run_interruptibly(step)

        with progress("Factorising", 100) as advance:
            reduce(reduce, len(firsts) - 1)
        return bool(self.panels[self.fronts.panel_offsets[:-1][tree.stops > tree.pivots]].min() > 0)

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """Solve for each row of right-hand sides."""

        def one(row: np.ndarray) -> np.ndarray:
            x = row[self.fronts.tree.order]
            _substitute(self.fronts, self.panels, x)
            return x[self.fronts.places]

        return np.array(run_each(one, list(rows)) if len(self.panels) > 2**19 else [one(row) for row in rows])


@kernel(allocates=True)
def _find_borders(
    offsets: np.ndarray, targets: np.ndarray, tree: Dissection, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A vertex borders each part on the way up from a lower neighbour's part to its own. Count, then fill."""
    count = len(tree.stops)
    owners, parents, stack = np.empty_like(places), np.empty(count, np.int32), np.empty(count, np.int32)
    top = 0
    for part in range(count):
        for place in range(tree.pivots[part], tree.stops[part]):
            owners[place] = part
        if tree.pivots[part] > tree.starts[part]:
            top -= 2
            parents[stack[top]] = parents[stack[top + 1]] = part
        stack[top], top = part, top + 1
    ends, marks, borders = np.zeros(count + 1, np.int64), stack, np.empty(0, np.int32)
    for filling in False, True:
        marks.fill(-1)
        for place in range(len(places) - 1, -1, -1):
            own, v = owners[place], tree.order[place]
            if tree.pivots[own] > tree.starts[own]:
                for u in targets[offsets[v] : offsets[v + 1]]:
                    part = owners[places[u]]
                    while part < own and marks[part] != place:
                        ends[part] += -1 if filling else 1
                        if filling:
                            borders[ends[part]] = place
                        marks[part], part = place, parents[part]
        if not filling:
            for part in range(count):
                ends[part + 1] += ends[part]
            borders = np.empty(ends[-1], np.int32)
    return ends, borders


@kernel(allocates=True, inline=True)
def _front(fronts: Fronts, panels: np.ndarray, part: int) -> tuple[int, np.ndarray, np.ndarray]:
    """A part's first pivot, its border, and its panel, flat: one row of pivots and border for each pivot."""
    border = fronts.borders[fronts.border_offsets[part] : fronts.border_offsets[part + 1]]
    return fronts.tree.pivots[part], border, panels[fronts.panel_offsets[part] : fronts.panel_offsets[part + 1]]


@kernel(allocates=True)
def _reduce_part(
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    shift: float,
    fronts: Fronts,
    panels: np.ndarray,
    part: int,
    left: int,
    left_update: np.ndarray,
    right_update: np.ndarray,
    slots: np.ndarray,
) -> np.ndarray:
    """Assemble and eliminate one front, and return its update. A failure leaves −1 in the panel's first place."""
    offsets, targets, values = matrix
    first, border, flat = _front(fronts, panels, part)
    p, q = fronts.tree.stops[part] - first, len(border)
    panel, update = flat.reshape(p, p + q), np.zeros((q, q))
    for i in range(p + q):
        slots[first + i if i < p else border[i - p]] = i
    for i in range(p):
        v = fronts.tree.order[first + i]
        panel[i, i] = shift
        for entry in range(offsets[v], offsets[v + 1]):
            place = fronts.places[targets[entry]]
            if place >= first + i:
                panel[i, slots[place]] += values[entry]
    for child, theirs in (left, left_update), (part - 1, right_update):
        spots = np.empty(len(theirs), np.int32)
        for i in range(len(spots)):
            spots[i] = slots[fronts.borders[fronts.border_offsets[child] + i]]
        for i in range(len(spots)):
            row = panel[spots[i]] if spots[i] < p else update[spots[i] - p]
            skipped = 0 if spots[i] < p else p
            for j in range(i, len(spots)):
                row[index(spots[index(j)] - skipped)] += theirs[i, index(j)]
    if not eliminate(panel, update, BLOCK, np.empty(6, np.int32)):
        flat[0] = -1
    return update


@kernel(allocates=True)
def _reduce_subtree(
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    shift: float,
    fronts: Fronts,
    panels: np.ndarray,
    first: int,
    last: int,
) -> np.ndarray:
    slots, nothing = np.empty_like(fronts.places), np.empty((0, 0))
    stack = [(first, nothing)]
    for part in range(first, last + 1):
        left, left_update, right_update = part, nothing, nothing
        if fronts.tree.pivots[part] > fronts.tree.starts[part]:
            right_update = stack.pop()[1]
            left, left_update = stack.pop()
        stack.append((part, _reduce_part(matrix, shift, fronts, panels, part, left, left_update, right_update, slots)))
    return stack.pop()[1]


@kernel(allocates=True, reorder_sums=True)
def _substitute(fronts: Fronts, panels: np.ndarray, x: np.ndarray) -> None:
    """Solve L y = x and then Lᵀ x = y, in place, front by front."""
    count, local = len(fronts.tree.stops), np.empty_like(x)
    for step in range(2 * count):
        part = step if step < count else 2 * count - 1 - step
        first, border, panel = _front(fronts, panels, part)
        p = fronts.tree.stops[part] - first
        m = p + len(border)
        for i in range(m):
            local[i] = x[index(first + i if i < p else border[i - p])]
        for turn in range(p):
            i = turn if step < count else p - 1 - turn
            row, rest = panel[i * m + i + 1 : (i + 1) * m], local[i + 1 : m]
            if step < count:
                value = local[i] = local[i] / panel[i * m + i]
                for j in range(len(row)):
                    rest[j] -= value * row[j]
            else:
                value = 0.0
                for j in range(len(row)):
                    value += row[j] * rest[j]
                local[i] = (local[i] - value) / panel[i * m + i]
        for i in range(m if step < count else p):
            x[index(first + i if i < p else border[i - p])] = local[i]
