"""The extreme eigenpairs of a symmetric matrix with a known null vector, which is projected out.

The smallest are found through a factorisation where the graph is thin, and through Chebyshev polynomials where it
is thick: there a factor fills in, but the spectral gap is wide. Either way, the residuals are checked.
"""

import contextlib
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from graphmanifold._algorithms.dissection import layers
from graphmanifold._core.csr import renumbered
from graphmanifold._linalg.cholesky import Cholesky
from graphmanifold._linalg.krylov import Operator, Ritz, lanczos, project_out
from graphmanifold._linalg.products import chebyshev, multiply
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.progress import progress
from graphmanifold._runtime.threads import threaded_blas
from graphmanifold.errors import ConvergenceError, TooLargeError

TOLERANCE = 1e-8
"""The residual at which an iteration stops, relative to the eigenvalues that it seeks."""
_ACCEPTED = 1e-7
"""The largest residual that is returned, relative to the matrix."""
_EPS = float(np.finfo(float).eps)
_MOST_STEPS = 500
_MOST_NANOSECONDS = 2e11
"""The estimated time after which polynomials are given up."""


class Eigenpairs(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    """Orthonormal columns."""
    is_determined: bool = True
    """False if the next eigenvalue is zero to rounding as well, so that other vectors would have done."""
    block: np.ndarray | None = None
    """The vectors and some that follow them, if the solver had any: a better start for a changed problem."""


def largest_eigenpairs(apply: Operator, null: np.ndarray, count: int, guess: np.ndarray | None = None) -> Eigenpairs:
    """The algebraically largest, of an operator whose cost is that of reading it, so that a wide block is free."""
    null, b = null / np.linalg.norm(null), (count + 5) // 4 * 4
    if _is_small(len(null), b):
        values, vectors = _dense(-apply(np.eye(len(null))), null, count)
        return Eigenpairs(-values, vectors.T)

    def is_done(ritz: Ritz) -> bool:
        scale = np.abs(ritz.values).max()
        return bool(np.all(ritz.errors[:count] <= TOLERANCE * np.abs(ritz.values[:count]) + 1e-13 * scale))

    ritz = _iterate(apply, _start(b, len(null), guess), null, is_done, _MOST_STEPS)
    _check(ritz.errors[:count], np.abs(ritz.values).max())
    block = ritz.vectors.T
    return Eigenpairs(ritz.values[:count], block[:, :count], block=block)


def smallest_eigenpairs(
    matrix: sparse.csr_array,
    null: np.ndarray,
    count: int,
    order: int,
    bound: float | None = None,
    guess: np.ndarray | None = None,
) -> Eigenpairs:
    """The smallest, of a positive semi-definite matrix.

    `order` is that of the differential operator that the matrix stands for: 2 for a Laplacian, and 4 for LLE and
    its kin, whose gaps are far narrower. No eigenvalue is above `bound`. The columns of `guess` start the iteration.
    """
    null = null / np.linalg.norm(null)
    bound = bound or float(np.add.reduceat(np.abs(matrix.data), matrix.indptr[:-1]).max())  # Gershgorin's
    if _is_small(len(null), count):
        values, vectors = _dense(matrix.toarray(), null, min(count + 1, len(null) - 1), bound)
        vectors, following = vectors[:count], values[count:].min(initial=np.inf)
    else:
        vectors, following = _sparse(matrix, bound, null, _start(count, len(null), guess), order)
    images = multiply(matrix, vectors)
    values = np.einsum("ij,ij->i", images, vectors)
    _check(np.linalg.norm(images - values[:, None] * vectors, axis=1), bound)
    rising = np.argsort(values, kind="stable")
    return Eigenpairs(np.maximum(values[rising], 0), vectors[rising].T, bool(following > 2 * _EPS * bound))


def _is_small(n: int, block: int) -> bool:
    return n <= max(100, 12 * block)


def _start(b: int, n: int, guess: np.ndarray | None) -> np.ndarray:
    """Seeded noise. A little stays in a guess, which could else lack an eigenvector that has just come into range."""
    start = np.random.default_rng(0).random((b, n)) - 0.5
    if guess is not None:
        known = guess.T[:b]
        start[: len(known)] = 1e-5 * start[: len(known)] + known / np.maximum(known.std(axis=1, keepdims=True), 1e-300)
    return start


def _check(errors: np.ndarray, scale: float) -> None:
    if not np.all(errors <= _ACCEPTED * scale):
        raise ConvergenceError(
            f"The eigensolver stopped at a relative residual of {errors.max() / scale:.1e}. The spectrum is too "
            "crowded: use larger neighbourhoods, or fewer points."
        )


def _dense(matrix: np.ndarray, null: np.ndarray, count: int, bound: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The smallest eigenpairs, after the null vector has been moved above all others."""
    lift = 2 * (bound or np.abs(matrix).sum(axis=1).max() or 1.0)
    with threaded_blas() if len(matrix) > 500 else contextlib.nullcontext():
        values, vectors = linalg.eigh(matrix + lift * np.outer(null, null), subset_by_index=(0, count - 1))
    return values, np.ascontiguousarray(vectors.T)


def _iterate(apply: Operator, start: np.ndarray, null: np.ndarray, is_done: Callable[[Ritz], bool], most: int) -> Ritz:
    with progress("Solving the eigenproblem") as advance:
        for ritz in itertools.islice(lanczos(apply, start, null), most):
            if is_done(ritz):
                break
            advance(1)
    return ritz


def _sparse(
    matrix: sparse.csr_array, bound: float, null: np.ndarray, start: np.ndarray, order: int
) -> tuple[np.ndarray, float]:
    """The eigenvectors, and an upper bound on the next eigenvalue.

    Polynomials are tried if they promise to be cheaper than a factorisation, and for as long as that would take.
    """
    walk = layers(matrix)
    # In the order of the walk, neighbours are near each other in memory.
    places, (offsets, columns, values) = renumbered(matrix, walk.order)
    matrix = sparse.csr_array((values, columns, offsets.astype(matrix.indptr.dtype)), shape=matrix.shape)
    null, start = null[walk.order], start.take(walk.order, axis=1)
    product = 0.5 * len(start) * (matrix.nnz + 8 * len(null)) + 5000  # nanoseconds
    direct, most = 0.04 * walk.elimination_work + 100 * matrix.nnz, _MOST_NANOSECONDS / product
    budget = min(direct / product, most)
    is_done, following = False, np.inf
    # With fewer axes than the data has dimensions, an operator of order 4 may well have the gaps of a Laplacian.
    if budget > walk.depth * (15 if order == 2 else min(40 * walk.depth, 100 if direct > 1e9 else np.inf)):
        start, is_done = _by_polynomials(matrix, bound, null, start, budget)
    if not is_done:
        factor = Cholesky(matrix)
        if fits(factor.bytes):
            start, following = _by_inverse(factor, bound, null, start)
        elif budget == most or not (result := _by_polynomials(matrix, bound, null, start, most))[1]:
            raise TooLargeError(
                f"The eigenproblem is too ill-conditioned to iterate on, and factorising it would take "
                f"{factor.bytes / 1e9:,.1f} GB. Use fewer points, or LaplacianEigenmaps or Isomap with landmarks."
            )
        else:
            start = result[0]
    return start.take(places, axis=1), following


def _by_inverse(
    factor: Cholesky, bound: float, null: np.ndarray, start: np.ndarray, least_shift: float = 0.0
) -> tuple[np.ndarray, float]:
    """Lanczos on the inverse, shifted just enough to be positive definite.

    Along an eigenvalue that is zero to rounding, each solve errs in its own way. One solve before and one after
    keep that from mixing other directions in. If such an eigenvalue is wanted beside a far larger one, its inverse
    drowns the other's in rounding, so the iteration is run again with a shift that brings them closer.
    """
    shifts = max(8 * _EPS * bound, least_shift) * 100.0 ** np.arange(9)
    shift = next(shift for shift in shifts if factor.factorize(shift))
    b = len(start)

    def is_settled(ritz: Ritz) -> bool:
        """A solve is exact for a matrix within a few roundings of ours, and no residual can be better than that."""
        values = ritz.values[:b]
        allowed = values * (TOLERANCE + _EPS * bound * values / 10) + 100 * _EPS * values[0]
        return len(ritz.values) > b and bool(np.all(ritz.errors <= allowed))

    def invert(block: np.ndarray) -> np.ndarray:
        return project_out(factor.solve(block), null[None])

    ritz = _iterate(invert, invert(project_out(start, null[None])), null, is_settled, _MOST_STEPS)
    vectors = np.linalg.qr(np.vstack([null, ritz.mixes @ ritz.images]).T)[0].T[1:]
    if not least_shift and ritz.values[0] > 1e7 * ritz.values[b - 1]:
        return _by_inverse(factor, bound, null, start, 1e-4 / max(ritz.values[b - 1], 1 / bound))
    following = ritz.values[b]
    if ritz.values[b - 1] * shift > 0.1:  # all are about zero, and a block of b would not see one more such
        found = np.vstack([null, vectors])
        probe = project_out(invert(project_out(_start(b + 1, len(null), None)[b:], found)), found)
        following = max(following, np.vdot(probe, invert(probe)) / np.vdot(probe, probe))
    return vectors, 1 / following - shift if following > 0 else np.inf


def _by_polynomials(
    matrix: sparse.csr_array, bound: float, null: np.ndarray, vectors: np.ndarray, budget: float
) -> tuple[np.ndarray, bool]:
    """Lanczos on a Chebyshev polynomial that is flat from `edge` to `bound`, and steep below.

    Ritz values are never below the eigenvalues of their rank, so an edge above them loses none that is wanted.
    """
    ritz = _iterate(lambda block: -multiply(matrix, block), vectors, null, lambda ritz: False, 4)
    vectors, highest = ritz.vectors, -ritz.values[len(vectors) - 1]
    with progress("Solving the eigenproblem") as advance:
        while budget > 3 * np.sqrt(bound / max(highest, _EPS * bound)):  # else it cannot be enough
            edge = min(max(1.5 * highest, 1e-7 * bound), (highest + bound) / 2)
            degree = int(min(2 * np.sqrt(bound / edge), 1000))

            def apply(block: np.ndarray, edge: float = edge, degree: int = degree) -> np.ndarray:
                return chebyshev(matrix, block, edge, bound, degree)

            for step, ritz in enumerate(lanczos(apply, vectors, null)):
                budget -= degree
                advance(degree)
                is_done = bool(np.all(ritz.errors <= TOLERANCE * ritz.values[: len(vectors)]))
                if is_done or budget <= 0 or step % 4 == 3:
                    vectors = ritz.vectors
                    highest = float(vectors[-1] @ (matrix @ vectors[-1]))
                    if is_done:
                        return vectors, True
                    if budget <= 0 or 1e-7 * bound < edge > 4 * highest:
                        break
    return vectors, False
