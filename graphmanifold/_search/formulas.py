"""The routine that computes every length of the Minkowski family.

A length is `finish` of a *total*, into which `add` folds the gap of each coordinate: in float64, from the first
coordinate to the last. A zero gap changes nothing, so dense rows, sparse rows and a kd-tree's columns all give the
same bits, and the gap from a point to a box gives a total that no point in the box can undercut.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from graphmanifold._runtime.jit import index, kernel

ROOT, PLAIN, HALF, ARC, POWER = range(5)


class Formula(NamedTuple):
    """How a total becomes a length. Each subclass folds in its own way, and compiles to its own kernels."""

    form: int
    p: float = 1.0


class Squares(Formula):
    pass


class Absolutes(Formula):
    pass


class Largest(Formula):
    pass


class Powers(Formula):
    pass


class WholePowers(Formula):
    pass


@kernel(inline=True)
def _whole_power(x: float, p: int) -> float:
    """By squaring, for p below 32. A fixed number of steps becomes vector code, which a general power does not."""
    power = 1.0
    for bit in range(5):
        power, x = power * (x if p >> bit & 1 else 1.0), x * x
    return power


_FOLDS = {
    Squares: lambda formula, total, gap: total + gap * gap,
    Absolutes: lambda formula, total, gap: total + abs(gap),
    Largest: lambda formula, total, gap: max(total, abs(gap)),
    Powers: lambda formula, total, gap: total + abs(gap) ** formula.p,
    WholePowers: lambda formula, total, gap: total + _whole_power(abs(gap), int(formula.p)),
}


def add(formula: Formula, total: float, gap: float) -> float:
    """Fold one coordinate's gap into a total."""
    return _FOLDS[type(formula)](formula, total, gap)


overload(add, jit_options={"forceinline": True})(lambda formula, total, gap: _FOLDS[formula.instance_class])


@kernel(inline=True)
def finish(formula: Formula, total: float) -> float:
    """The length of a total. It never falls as the total rises."""
    if formula.form == ROOT:
        return math.sqrt(total)
    if formula.form == PLAIN:
        return total
    if formula.form == HALF:
        return total / 2
    if formula.form == ARC:
        return 2 * math.asin(min(math.sqrt(total) / 2, 1.0))
    return total ** (1 / formula.p)


@kernel(inline=True)
def ceiling(formula: Formula, length: float) -> float:
    """A bound on the total of every pair within `length`. Rounding can give several totals one length."""
    if formula.form == ROOT:
        total = length * length
    elif formula.form == PLAIN:
        total = length
    elif formula.form == HALF:
        total = 2 * length
    elif formula.form == ARC:
        total = (2 * math.sin(length / 2)) ** 2 if length < math.pi else math.inf
    else:
        total = length**formula.p
    return total * (1 + 1e-12)


@kernel(inline=True)
def finish_all(formula: Formula, totals: np.ndarray) -> None:
    """In place. With the form fixed, the usual case becomes vector code."""
    if formula.form == ROOT:
        for i in range(len(totals)):
            totals[i] = finish(Formula(ROOT, 1.0), totals[i])
    elif formula.form != PLAIN:
        for i in range(len(totals)):
            totals[i] = finish(formula, totals[i])


@kernel
def ceilings(formula: Formula, lengths: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(lengths)):
        out[i] = ceiling(formula, lengths[i])


@kernel(inline=True)
def totals_to(formula: Formula, point: np.ndarray, columns: np.ndarray, start: int, m: int, out: np.ndarray) -> None:
    """The totals from a point to `m` points from `start` on, which are stored one coordinate to a row."""
    for axis in range(len(point)):
        x = np.float64(point[axis])
        for j in range(m):
            out[j] = add(formula, out[j] if axis else 0.0, x - columns[axis, index(start + j)])


@kernel
def dense_pairs(formula: Formula, a: np.ndarray, u: np.ndarray, b: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """Two pairs at a time, since each step of a total must wait for the one before."""
    for pair in range(0, len(u), 2):
        other = min(pair + 1, len(u) - 1)
        x, y, p, q, total, second = a[u[pair]], b[v[pair]], a[u[other]], b[v[other]], 0.0, 0.0
        for axis in range(len(x)):
            total = add(formula, total, np.float64(x[axis]) - y[axis])
            second = add(formula, second, np.float64(p[axis]) - q[axis])
        out[pair], out[other] = finish(formula, total), finish(formula, second)


@kernel
def dense_block(formula: Formula, a: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(a)):
        row = out[i]
        totals_to(formula, a[i], columns, 0, len(row), row)
        finish_all(formula, row)


@kernel
def sparse_pairs(formula: Formula, a: Any, u: np.ndarray, b: Any, v: np.ndarray, out: np.ndarray) -> None:
    """As `dense_pairs`, for matrices given as (indptr, indices, data) with sorted indices."""
    for pair in range(len(u)):
        i, i_stop, j, j_stop, total = a[0][u[pair]], a[0][u[pair] + 1], b[0][v[pair]], b[0][v[pair] + 1], 0.0
        while i < i_stop and j < j_stop:  # with no branch inside, which would be a coin toss
            in_a, in_b = a[1][index(i)] <= b[1][index(j)], b[1][index(j)] <= a[1][index(i)]
            total = add(formula, total, a[2][index(i)] * in_a - b[2][index(j)] * in_b)
            i, j = i + in_a, j + in_b
        for gap in a[2][i:i_stop] if i < i_stop else b[2][j:j_stop]:
            total = add(formula, total, gap)
        out[pair] = finish(formula, total)
