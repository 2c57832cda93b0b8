"""A small symmetric matrix for each patch, and their sparse sum, which is the *alignment matrix*.

The sum is formed row by row, as in Gustavson's sparse matrix product (1978). The patches' matrices stay in factored
form, and none is ever formed whole.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR, positions_among
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.memory import fits, require_memory
from graphmanifold._runtime.simd import WIDTH, load, splat, store
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches, map_patches
from graphmanifold.errors import InputError

BYTES_PER_FACTOR = 16
"""An entry of a factor is a float64 that is held twice: in its batch, and packed."""
_BYTES_PER_ENTRY = 24
"""An entry of the sum is a float64 and an int32, and is held twice while the rows are put in order."""
_SAMPLED_ROWS = 64
"""The rows from which the size of the sum is estimated. Rows are much alike, so a few will do."""
_PRODUCTS_PER_CHUNK = 2**20


@dataclass(frozen=True, eq=False)
class PatchMatrices:
    """For each patch of a batch, the symmetric matrix diag(diagonal) + F diag(signs) Fᵀ.

    A patch has k + 1 members: its centre, and then the k neighbours. Each matrix must be positive semi-definite, have
    entries of about 1 at most, and map the constant vector to zero.

    Parameters
    ----------
    factors : ndarray of shape (n_patches, k + 1, n_columns)
        The factor F of each patch.
    signs : ndarray of shape (n_columns,)
        The sign of each column, 1 or −1. Batches may differ in their number of columns, but a column must have the
        same sign in all that have it.
    diagonal : float or ndarray of shape (k + 1,) or (n_patches, k + 1), default=0.0
        The diagonal that is added.

    Examples
    --------
    >>> import numpy as np
    >>> import graphmanifold as gm
    >>> constant = np.full((10, 4, 1), 0.5)
    >>> centring = gm.embedding.PatchMatrices(constant, signs=-np.ones(1), diagonal=1.0)  # I − 11ᵀ/4
    """

    factors: np.ndarray
    signs: np.ndarray
    diagonal: np.ndarray | float = 0.0


class _Batch(NamedTuple):
    rows: np.ndarray
    matrices: PatchMatrices


class _Membership(NamedTuple):
    """Which points are in which patches. There is one *slot* for each member of each patch."""

    offsets: np.ndarray
    """Patch p has the slots ``offsets[p]:offsets[p + 1]``."""
    members: np.ndarray
    """The point in each slot."""
    point_offsets: np.ndarray
    """Point i has the entries ``point_offsets[i]:point_offsets[i + 1]`` of the next two arrays."""
    patches: np.ndarray
    slots: np.ndarray


class _Packed(NamedTuple):
    """The matrices of all patches."""

    factors: np.ndarray
    """Patch by patch, and inside a patch column by column. A patch with fewer columns than signs has zeros."""
    signs: np.ndarray
    diagonal: np.ndarray
    """One value for each slot."""


def alignment_matrix(matrices_of: Callable[[Patches], PatchMatrices], points: Points, arcs: Arcs) -> sparse.csr_array:
    """The sum of the matrices that a function gives for the patches, each at the rows and columns of its members."""
    membership = _membership(arcs)
    batches = _compute_batches(matrices_of, points, arcs, membership)
    return _sum(membership, _pack(batches, membership), points.order)


def _membership(arcs: Arcs) -> _Membership:
    n = arcs.n_rows
    offsets = arcs.offsets + np.arange(n + 1)
    members = np.insert(arcs.targets, arcs.offsets[:-1], np.arange(n))
    by_point = sparse.csr_array((np.arange(len(members)), members, offsets), shape=(n, n)).tocsc()
    return _Membership(offsets, members, by_point.indptr, by_point.indices, by_point.data)


def _count_products(membership: _Membership) -> int:
    """The number of entries in all the patches' matrices."""
    return int(np.sum(np.diff(membership.offsets) ** 2))


def _estimate_entries(membership: _Membership) -> float:
    """The number of entries in the sum, from an even sample of its rows."""
    n = len(membership.offsets) - 1
    ones = np.ones(len(membership.members), bool)
    points_of_patches = sparse.csr_array((ones, membership.members, membership.offsets), shape=(n, n))
    patches_of_points = sparse.csr_array((ones, membership.patches, membership.point_offsets), shape=(n, n))
    sample = np.arange(0, n, n // _SAMPLED_ROWS + 1)
    return (patches_of_points[sample] @ points_of_patches).nnz * n / len(sample)


def _check_memory(membership: _Membership, n_columns: int, held_bytes: int) -> None:
    """Refuse unless the factors and their sum fit. The batches computed so far already have `held_bytes` of that."""
    n = len(membership.offsets) - 1
    n_slots = len(membership.members)
    while_packing = float(BYTES_PER_FACTOR) * n_slots * n_columns
    packed = while_packing / 2

    def peak(n_entries: float) -> float:
        return max(while_packing, packed + _BYTES_PER_ENTRY * n_entries) - held_bytes

    if not fits(peak(min(_count_products(membership), n * n))):  # a bound, which is free but far too high
        require_memory(
            peak(_estimate_entries(membership)),
            f"Aligning {n:,} patches of {n_slots // n:,} points",
            "Use a smaller n_components, smaller neighbourhoods or fewer points.",
        )


def _compute_batches(
    matrices_of: Callable[[Patches], PatchMatrices], points: Points, arcs: Arcs, membership: _Membership
) -> list[_Batch]:
    """Check the memory for the whole job as soon as a batch shows how wide the factors are."""
    lock = threading.Lock()
    widest = 0
    held_bytes = 0

    def compute(patches: Patches) -> _Batch:
        nonlocal widest, held_bytes
        matrices = matrices_of(patches)
        _check_shapes(matrices, patches)
        with lock:
            held_bytes += matrices.factors.nbytes
            if len(matrices.signs) > widest:
                widest = len(matrices.signs)
                _check_memory(membership, widest, held_bytes)
        return _Batch(patches.rows, matrices)

    return map_patches(compute, points, arcs)


def _check_shapes(matrices: PatchMatrices, patches: Patches) -> None:
    n_patches, k = patches.targets.shape
    expected = (n_patches, k + 1, np.size(matrices.signs))
    if np.ndim(matrices.signs) != 1 or np.size(matrices.signs) == 0:
        raise InputError("The signs of PatchMatrices must be a 1-d array with at least one entry.")
    if np.shape(matrices.factors) != expected:
        raise InputError(
            f"The factors of PatchMatrices must have the shape {expected}, not {np.shape(matrices.factors)}."
        )


def _pack(batches: list[_Batch], membership: _Membership) -> _Packed:
    """Copy the batches into flat arrays. The list is emptied on the way, to free them."""
    n_slots = len(membership.members)
    signs = np.array(max((batch.matrices.signs for batch in batches), key=len), dtype=np.float64)
    factors = np.zeros(n_slots * len(signs) + WIDTH)  # the last SIMD load may run past the end
    diagonal = np.zeros(n_slots)
    while batches:
        rows, matrices = batches.pop()
        _, size, n_columns = matrices.factors.shape
        if not np.array_equal(matrices.signs, signs[:n_columns]):
            raise InputError("A column of PatchMatrices must have the same sign in all batches.")
        first_slots = membership.offsets[rows]
        spans = sliding_window_view(factors, size * n_columns, writeable=True)
        spans[first_slots * len(signs)] = matrices.factors.mT.reshape(len(rows), -1)
        diagonal[first_slots[:, None] + np.arange(size)] = matrices.diagonal
    return _Packed(factors, signs, diagonal)


def _sum(membership: _Membership, packed: _Packed, order: np.ndarray) -> sparse.csr_array:
    """Sum the rows in an order in which neighbours follow each other, since those read the same patches."""
    n = len(order)
    scratch = threading.local()

    def sum_chunk(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not hasattr(scratch, "sums"):
            scratch.sums = np.zeros(n)
            scratch.is_seen = np.zeros(n, bool)
        return _sum_rows(membership, packed, order[start:stop], scratch.sums, scratch.is_seen)

    chunks = run_chunks(sum_chunk, n, _PRODUCTS_PER_CHUNK * n // _count_products(membership), "Aligning")
    sizes, columns, values = map(np.concatenate, zip(*chunks, strict=True))
    del chunks
    in_order = CSR.packed(np.cumsum(np.r_[0, sizes]), columns, values)
    return in_order.take(positions_among(order, n)).to_scipy()


@kernel(allocates=True)
def _sum_rows(
    membership: _Membership, packed: _Packed, rows: np.ndarray, sums: np.ndarray, is_seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some rows of the sum, as their sizes, columns and values.

    Row i is the sum of i's rows in the patches that hold it. It accumulates in the dense `sums`, while `is_seen` marks
    the columns that have been listed. Both are all zero between rows.
    """
    capacity = 0
    largest_size = 0
    for row in rows:
        for patch in membership.patches[membership.point_offsets[row] : membership.point_offsets[row + 1]]:
            size = membership.offsets[patch + 1] - membership.offsets[patch]
            capacity += size
            largest_size = max(largest_size, size)
    capacity = min(capacity, len(rows) * len(sums))
    sizes = np.empty(len(rows), np.int32)
    columns = np.empty(capacity + 1, np.int32)
    values = np.empty(capacity)
    patch_row = np.empty(largest_size + WIDTH)

    count = 0
    for number, row in enumerate(rows):
        row_start = count
        for entry in range(membership.point_offsets[row], membership.point_offsets[row + 1]):
            patch = membership.patches[entry]
            slot = membership.slots[entry]
            first_slot = membership.offsets[patch]
            size = membership.offsets[patch + 1] - first_slot
            member = slot - first_slot

            # The point's row of diag(diagonal) + F diag(signs) Fᵀ.
            for i in range(0, size, WIDTH):
                total = splat(0.0)
                column_start = first_slot * len(packed.signs)
                for sign in packed.signs:
                    coefficient = sign * packed.factors[index(column_start + member)]
                    total = total + splat(coefficient) * load(packed.factors, column_start + i)
                    column_start += size
                store(patch_row, i, total)
            patch_row[member] += packed.diagonal[slot]

            # Every column is written, but only a new one advances the count. That spares a branch.
            for i in range(size):
                column = index(membership.members[index(first_slot + i)])
                columns[index(count)] = column
                count += not is_seen[column]
                sums[column] += patch_row[i]
                is_seen[column] = True

        for position in range(row_start, count):
            column = index(columns[position])
            values[position] = sums[column]
            sums[column] = 0.0
            is_seen[column] = False
        sizes[number] = count - row_start
    return sizes, columns[:count].copy(), values[:count].copy()
