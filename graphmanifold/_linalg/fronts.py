"""The kernels of the multifrontal Cholesky factorisation (Duff and Reid), with one front for each part of a dissection.

A part's *front* is a dense matrix on its pivots, which are its separator, and on its *border*: the later vertices that
touch the part. Eliminating the pivots gives a *panel* of the factor, and leaves an *update* on the border, which the
parent adds to its own front.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.dissection import Dissection
from graphmanifold._core.csr import CSR
from graphmanifold._linalg.lapack import BLOCK, eliminate
from graphmanifold._runtime.jit import index, kernel


class Fronts(NamedTuple):
    """The shape of a factor."""

    tree: Dissection
    places: np.ndarray
    """Where each vertex is in `tree.order`."""
    border_offsets: np.ndarray
    borders: np.ndarray
    """Each part's border, as rising places."""
    panel_offsets: np.ndarray
    """Where each part's panel starts. It has one row for each pivot, over the pivots and the border."""


class Workspace(NamedTuple):
    """What one thread needs for itself."""

    positions: np.ndarray
    """For each place in the present front, its row there."""
    integers: np.ndarray
    """LAPACK's integer arguments."""


@kernel(allocates=True)
def find_borders(matrix: CSR, tree: Dissection, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the places of all borders.

    A vertex borders each part on the path up the tree from a lower neighbour's part to its own. One pass counts, and
    another fills each border from its end.
    """
    n_parts = len(tree.stops)
    owners = np.empty_like(places)
    parents = np.empty(n_parts, np.int32)
    orphans = np.empty(n_parts, np.int32)  # a stack of the parts whose parent is still to come
    n_orphans = 0
    for part in range(n_parts):
        for place in range(tree.pivots[part], tree.stops[part]):
            owners[place] = part
        if tree.pivots[part] > tree.starts[part]:
            n_orphans -= 2
            parents[orphans[n_orphans]] = part
            parents[orphans[n_orphans + 1]] = part
        orphans[n_orphans] = part
        n_orphans += 1

    offsets = np.zeros(n_parts + 1, np.int64)
    borders = np.empty(0, np.int32)
    last_added = np.empty(n_parts, np.int32)
    for is_filling in False, True:
        last_added.fill(-1)
        for place in range(len(places) - 1, -1, -1):
            own = owners[place]
            if tree.pivots[own] == tree.starts[own]:  # no part is below a leaf
                continue
            v = tree.order[place]
            for u in matrix.targets[matrix.starts[v] : matrix.stops[v]]:
                part = owners[places[u]]
                while part < own and last_added[part] != place:
                    if is_filling:
                        offsets[part] -= 1
                        borders[offsets[part]] = place
                    else:
                        offsets[part] += 1
                    last_added[part] = place
                    part = parents[part]
        if not is_filling:
            for part in range(n_parts):
                offsets[part + 1] += offsets[part]
            borders = np.empty(offsets[-1], np.int32)
    return offsets, borders


@kernel(allocates=True, inline=True)
def _front(fronts: Fronts, panels: np.ndarray, part: int) -> tuple[int, np.ndarray, np.ndarray]:
    """The place of a part's first pivot, its border, and its panel as a flat array."""
    border = fronts.borders[fronts.border_offsets[part] : fronts.border_offsets[part + 1]]
    panel = panels[fronts.panel_offsets[part] : fronts.panel_offsets[part + 1]]
    return fronts.tree.pivots[part], border, panel


@kernel(allocates=True)
def eliminate_part(
    matrix: CSR,
    shift: float,
    fronts: Fronts,
    panels: np.ndarray,
    part: int,
    left: int,
    left_update: np.ndarray,
    right_update: np.ndarray,
    workspace: Workspace,
) -> np.ndarray:
    """Assemble and eliminate one front, and return its update. After a failure, the panel's first pivot is negative.

    `left` is the left child; the right one is the part just before this. A child's border lies within this front, and
    both rise, so the upper triangle of its update lands in the upper triangle here.
    """
    first, border, flat_panel = _front(fronts, panels, part)
    n_pivots = fronts.tree.stops[part] - first
    panel = flat_panel.reshape(n_pivots, n_pivots + len(border))
    update = np.zeros((len(border), len(border)))
    positions = workspace.positions
    for i in range(n_pivots):
        positions[first + i] = i
    for i in range(len(border)):
        positions[border[i]] = n_pivots + i

    for i in range(n_pivots):
        v = fronts.tree.order[first + i]
        panel[i, i] = shift
        for entry in range(matrix.starts[v], matrix.stops[v]):
            place = fronts.places[matrix.targets[entry]]
            if place >= first + i:
                panel[i, positions[place]] += matrix.lengths[entry]

    for child, child_update in (left, left_update), (part - 1, right_update):
        rows = np.empty(len(child_update), np.int32)
        for i in range(len(rows)):
            rows[i] = positions[fronts.borders[fronts.border_offsets[child] + i]]
        for i in range(len(rows)):
            if rows[i] < n_pivots:
                target = panel[rows[i]]
                first_column = 0
            else:
                target = update[rows[i] - n_pivots]
                first_column = n_pivots
            for j in range(i, len(rows)):
                target[index(rows[index(j)] - first_column)] += child_update[i, index(j)]

    if not eliminate(panel, update, BLOCK, workspace.integers):
        flat_panel[0] = -1
    return update


@kernel(allocates=True)
def eliminate_subtree(
    matrix: CSR, shift: float, fronts: Fronts, panels: np.ndarray, first: int, root: int, workspace: Workspace
) -> np.ndarray:
    """Eliminate the parts from `first` to `root`, and return the root's update.

    Children come first, so the two updates that a part needs are on top of the stack.
    """
    nothing = np.empty((0, 0))
    stack = [(first, nothing)]  # this entry only gives the list its type
    for part in range(first, root + 1):
        left = part
        left_update = right_update = nothing
        if fronts.tree.pivots[part] > fronts.tree.starts[part]:
            _, right_update = stack.pop()
            left, left_update = stack.pop()
        update = eliminate_part(matrix, shift, fronts, panels, part, left, left_update, right_update, workspace)
        stack.append((part, update))
    _, update = stack.pop()
    return update


@kernel(allocates=True, reorder_sums=True)
def substitute(fronts: Fronts, panels: np.ndarray, x: np.ndarray) -> None:
    """Solve L y = x going up the tree, and then Lᵀ x = y going down, in place.

    Each front works on a dense copy of its entries of x.
    """
    n_parts = len(fronts.tree.stops)
    local = np.empty_like(x)
    for step in range(2 * n_parts):
        is_forward = step < n_parts
        part = step if is_forward else 2 * n_parts - 1 - step
        first, border, panel = _front(fronts, panels, part)
        n_pivots = fronts.tree.stops[part] - first
        size = n_pivots + len(border)
        for i in range(n_pivots):
            local[i] = x[index(first + i)]
        for i in range(len(border)):
            local[index(n_pivots + i)] = x[index(border[i])]

        if is_forward:
            for i in range(n_pivots):
                row = panel[i * size + i + 1 : (i + 1) * size]
                later = local[i + 1 : size]
                value = local[i] / panel[i * size + i]
                local[i] = value
                for j in range(len(row)):
                    later[j] -= value * row[j]
            for i in range(len(border)):
                x[index(border[i])] = local[index(n_pivots + i)]
        else:
            for i in range(n_pivots - 1, -1, -1):
                row = panel[i * size + i + 1 : (i + 1) * size]
                later = local[i + 1 : size]
                total = 0.0
                for j in range(len(row)):
                    total += row[j] * later[j]
                local[i] = (local[i] - total) / panel[i * size + i]
        for i in range(n_pivots):
            x[index(first + i)] = local[i]
