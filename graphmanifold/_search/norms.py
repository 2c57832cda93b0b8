"""The kernels that compute every length of the Minkowski family.

A length is computed in two steps. The gaps of the coordinates are accumulated into a *reduced length*, such as a sum
of squares (scikit-learn's "reduced distance"), which orders pairs as their lengths do. `to_length` then finishes it.

Gaps are accumulated in float64, from the first coordinate to the last, and a zero gap changes nothing. So dense rows,
sparse rows and a kd-tree's columns all give the same bits, and no point in a box is nearer than the box itself.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.numba_internals import compile_by_class

# The forms of the last step, from a reduced length to a length.
SQUARE_ROOT = 0
IDENTITY = 1
HALF = 2  # between unit vectors, half the squared distance is 1 − cos
GREAT_CIRCLE = 3  # between unit vectors, the angle
PTH_ROOT = 4

_ROUNDING_MARGIN = 1e-12
"""Far more than the relative rounding of `to_length` and of its inverse together, also for the highest power."""

_WIDE_BLOCK = 128

SparseArrays: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The `indptr`, `indices` and `data` of a scipy matrix, in their own dtypes and with sorted indices."""


def arrays_of(matrix: sparse.csr_array) -> SparseArrays:
    """The arrays of a sparse matrix of points, as kernels take them."""
    return matrix.indptr, matrix.indices, matrix.data


class Norm(NamedTuple):
    """How gaps become a length. The subclass says how they are accumulated, and compiles to kernels of its own."""

    form: int
    p: float = 1.0


class L1(Norm):
    """The sum of the absolute gaps."""


class L2(Norm):
    """The sum of the squared gaps."""


class PresentL2(Norm):
    """The sum of the squares of those gaps that are not NaN."""


class LInfinity(Norm):
    """The largest absolute gap."""


class Lp(Norm):
    """The sum of the p-th powers of the absolute gaps."""


class IntegerLp(Norm):
    """As `Lp`, and faster, for an integer p below 32."""


@kernel(inline=True)
def _integer_power(x: float, p: int) -> float:
    """By squaring, for p below 32. A fixed number of steps becomes vector code, which a general power does not."""
    power = 1.0
    for bit in range(5):
        power *= x if (p >> bit) & 1 else 1.0
        x *= x
    return power


_ACCUMULATE = {
    L1: lambda norm, reduced, gap: reduced + abs(gap),
    L2: lambda norm, reduced, gap: reduced + gap * gap,
    PresentL2: lambda norm, reduced, gap: reduced + (gap * gap if gap == gap else 0.0),
    LInfinity: lambda norm, reduced, gap: max(reduced, abs(gap)),
    Lp: lambda norm, reduced, gap: reduced + abs(gap) ** norm.p,
    IntegerLp: lambda norm, reduced, gap: reduced + _integer_power(abs(gap), int(norm.p)),
}


def accumulate(norm: Norm, reduced: float, gap: float) -> float:
    """Take one coordinate's gap into a reduced length."""
    return _ACCUMULATE[type(norm)](norm, reduced, gap)


compile_by_class(accumulate, _ACCUMULATE)


@kernel(inline=True)
def to_length(norm: Norm, reduced: float) -> float:
    """Finish a reduced length. The result never falls as the reduced length rises."""
    if norm.form == SQUARE_ROOT:
        return math.sqrt(reduced)
    if norm.form == IDENTITY:
        return reduced
    if norm.form == HALF:
        return reduced / 2
    if norm.form == GREAT_CIRCLE:
        return 2 * math.asin(min(math.sqrt(reduced) / 2, 1.0))
    return reduced ** (1 / norm.p)


@kernel(inline=True)
def reduced_limit(norm: Norm, length: float) -> float:
    """A bound on the reduced length of every pair within `length`. Rounding can give several of them one length."""
    if norm.form == SQUARE_ROOT:
        reduced = length * length
    elif norm.form == IDENTITY:
        reduced = length
    elif norm.form == HALF:
        reduced = 2 * length
    elif norm.form == GREAT_CIRCLE:
        reduced = (2 * math.sin(length / 2)) ** 2 if length < math.pi else math.inf
    else:
        reduced = length**norm.p
    return reduced * (1 + _ROUNDING_MARGIN)


@kernel(inline=True)
def to_lengths(norm: Norm, values: np.ndarray) -> None:
    """Finish reduced lengths in place. With the form fixed, the usual case becomes vector code."""
    if norm.form == SQUARE_ROOT:
        for i in range(len(values)):
            values[i] = math.sqrt(values[i])
    elif norm.form != IDENTITY:
        for i in range(len(values)):
            values[i] = to_length(norm, values[i])


@kernel
def reduced_limits(norm: Norm, lengths: np.ndarray, out: np.ndarray) -> None:
    """`reduced_limit` of each length."""
    for i in range(len(lengths)):
        out[i] = reduced_limit(norm, lengths[i])


@kernel(inline=True)
def reduced_to_points(
    norm: Norm, point: np.ndarray, columns: np.ndarray, start: int, count: int, out: np.ndarray
) -> None:
    """The reduced lengths from a point to `count` points from `start` on, which are stored one coordinate to a row."""
    for axis in range(len(point)):
        x = np.float64(point[axis])
        for j in range(count):
            so_far = out[j] if axis else 0.0
            out[j] = accumulate(norm, so_far, x - columns[axis, index(start + j)])


@kernel
def dense_pairs(norm: Norm, a: np.ndarray, u: np.ndarray, b: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """The length from each `a[u[i]]` to `b[v[i]]`. Two go at a time, since each step must wait for the one before."""
    for first in range(0, len(u), 2):
        second = min(first + 1, len(u) - 1)
        x1, y1 = a[u[first]], b[v[first]]
        x2, y2 = a[u[second]], b[v[second]]
        reduced1 = 0.0
        reduced2 = 0.0
        for axis in range(len(x1)):
            reduced1 = accumulate(norm, reduced1, np.float64(x1[axis]) - y1[axis])
            reduced2 = accumulate(norm, reduced2, np.float64(x2[axis]) - y2[axis])
        out[first] = to_length(norm, reduced1)
        out[second] = to_length(norm, reduced2)


@kernel(allocates=True)
def wide_pairs(norm: L2, a: np.ndarray, u: np.ndarray, b: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """As `dense_pairs`, with the same bits, for long rows. Squaring is vector code, and then four sums run together."""
    squares = np.empty((4, _WIDE_BLOCK))
    for first in range(0, len(u), 4):
        sum0 = sum1 = sum2 = sum3 = 0.0
        for start in range(0, a.shape[1], _WIDE_BLOCK):
            size = min(_WIDE_BLOCK, a.shape[1] - start)
            for line in range(4):
                pair = min(first + line, len(u) - 1)
                for axis in range(size):
                    column = index(start + axis)
                    gap = np.float64(a[index(u[pair]), column]) - b[index(v[pair]), column]
                    squares[line, axis] = gap * gap
            for axis in range(size):
                sum0 += squares[0, axis]
                sum1 += squares[1, axis]
                sum2 += squares[2, axis]
                sum3 += squares[3, axis]
        for line, reduced in enumerate((sum0, sum1, sum2, sum3)):
            out[min(first + line, len(u) - 1)] = to_length(norm, reduced)


@kernel
def dense_block(norm: Norm, a: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """The lengths from every row of `a` to some points that are stored one coordinate to a row."""
    for i in range(len(a)):
        row = out[i]
        reduced_to_points(norm, a[i], columns, 0, len(row), row)
        to_lengths(norm, row)


@kernel
def sparse_pairs(norm: Norm, a: SparseArrays, u: np.ndarray, b: SparseArrays, v: np.ndarray, out: np.ndarray) -> None:
    """As `dense_pairs`, by merging the sorted columns of two rows."""
    a_offsets, a_columns, a_values = a
    b_offsets, b_columns, b_values = b
    for pair in range(len(u)):
        i, i_stop = a_offsets[u[pair]], a_offsets[u[pair] + 1]
        j, j_stop = b_offsets[v[pair]], b_offsets[v[pair] + 1]
        reduced = 0.0
        while i < i_stop and j < j_stop:  # with no branch inside, which the processor could not predict
            is_in_a = a_columns[index(i)] <= b_columns[index(j)]
            is_in_b = b_columns[index(j)] <= a_columns[index(i)]
            gap = a_values[index(i)] * is_in_a - b_values[index(j)] * is_in_b
            reduced = accumulate(norm, reduced, gap)
            i += is_in_a
            j += is_in_b
        rest = a_values[i:i_stop] if i < i_stop else b_values[j:j_stop]
        for gap in rest:
            reduced = accumulate(norm, reduced, gap)
        out[pair] = to_length(norm, reduced)
