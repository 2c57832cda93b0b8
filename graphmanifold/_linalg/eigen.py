"""The extreme eigenpairs of a symmetric matrix with a known null vector, which is projected out.

All come from block Lanczos, or from dense LAPACK if the matrix is small beside the number that is wanted. For the
smallest, Lanczos runs on the shifted inverse where the graph is thin, and on a Chebyshev polynomial where it is thick:
there a factor fills in, but the spectral gap is wide. Either way, the residuals are checked.
"""

import contextlib
import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from graphmanifold._algorithms.breadth_first import layers, view
from graphmanifold._core.csr import CSR
from graphmanifold._costs import eigensolver as costs
from graphmanifold._linalg.cholesky import Cholesky
from graphmanifold._linalg.lanczos import Operator, Ritz, lanczos, lanczos_bytes, project_out
from graphmanifold._linalg.products import chebyshev, multiply
from graphmanifold._runtime.memory import fits, require_memory
from graphmanifold._runtime.progress import progress
from graphmanifold._runtime.threads import threaded_blas
from graphmanifold.errors import ConvergenceError, TooLargeError

TOLERANCE = 1e-8
"""The residual at which an iteration stops, relative to the eigenvalues that it seeks."""
_ACCEPTED = 1e-7
"""The largest residual that is returned, relative to the matrix."""
_ROUNDING = 1e-13
"""A residual this small, relative to the operator, is rounding. It ends the search for an eigenvalue near zero."""
_EPS = float(np.finfo(float).eps)
_MOST_STEPS = 500
_GUESS_NOISE = 1e-5
"""The noise that stays in a guess, which could else lack an eigenvector that has just come into range."""
_WIDEST_SPREAD = 1e7
"""Where the wanted eigenvalues of an inverse differ by more, the largest drowns the smallest in rounding."""
_LOWEST_CUTOFF = 1e-7
_HIGHEST_DEGREE = 1000
"""The limits of a polynomial's cutoff, relative to the bound, and of its degree. They keep one step short."""
_STEPS_PER_ESTIMATE = 4
"""The Lanczos steps that go into each estimate of the highest wanted eigenvalue."""
_ROWS_FOR_THREADS = 500
"""On a smaller dense matrix, BLAS threads only wait for each other."""


class TooThickError(Exception):
    """The matrix is too thick to factorise, and the caller has a better conditioned one to offer."""


class Eigenpairs(NamedTuple):
    """Eigenvalues, the most extreme first, and their vectors."""

    values: np.ndarray
    vectors: np.ndarray
    """Orthonormal columns."""
    is_determined: bool = True
    """False if the next eigenvalue is zero to rounding as well, so that other vectors would have done."""
    block: np.ndarray | None = None
    """The vectors and some that follow them, if the solver had any: a better start for a changed problem."""


def largest_eigenpairs(apply: Operator, null: np.ndarray, count: int, guess: np.ndarray | None = None) -> Eigenpairs:
    """The algebraically largest, of an operator whose cost is that of reading it, so that a wide block is free."""
    n = len(null)
    null = null / np.linalg.norm(null)
    block_size = (count + 5) // 4 * 4  # a multiple of four, with at least two to spare
    require_eigenpairs(n, count, block_size)
    if _is_small(n, block_size):
        values, vectors = _dense(-apply(np.eye(n)), null, count)
        return Eigenpairs(-values, vectors.T)

    def is_done(ritz: Ritz) -> bool:
        allowed = TOLERANCE * np.abs(ritz.values[:count]) + _ROUNDING * np.abs(ritz.values).max()
        return bool(np.all(ritz.residuals[:count] <= allowed))

    ritz = _iterate(apply, _start(block_size, n, guess), null, is_done, _MOST_STEPS)
    _check_residuals(ritz.residuals[:count], np.abs(ritz.values).max())
    block = ritz.vectors.T
    return Eigenpairs(ritz.values[:count], block[:, :count], block=block)


def smallest_eigenpairs(
    matrix: sparse.csr_array,
    null: np.ndarray,
    count: int,
    order: int,
    bound: float | None = None,
    guess: np.ndarray | None = None,
    only_thin: bool = False,
) -> Eigenpairs:
    """The smallest, of a positive semi-definite matrix.

    `order` is that of the differential operator that the matrix stands for: 2 for a Laplacian, and 4 for LLE and
    its kin, whose gaps are far narrower. No eigenvalue is above `bound`. The columns of `guess` start the iteration.
    With `only_thin`, a matrix that is too thick to factorise raises `TooThickError` before any long work.
    """
    n = len(null)
    require_eigenpairs(n, count)
    null = null / np.linalg.norm(null)
    bound = bound or float(np.add.reduceat(np.abs(matrix.data), matrix.indptr[:-1]).max())  # Gershgorin's
    if _is_small(n, count):
        values, vectors = _dense(matrix.toarray(), null, min(count + 1, n - 1), bound)
        vectors = vectors[:count]
        next_value = values[count:].min(initial=np.inf)
    else:
        vectors, next_value = _sparse(matrix, bound, null, _start(count, n, guess), order, only_thin)
    images = multiply(matrix, vectors)
    values = np.einsum("ij,ij->i", images, vectors)
    _check_residuals(np.linalg.norm(images - values[:, None] * vectors, axis=1), bound)
    rising = np.argsort(values, kind="stable")
    is_determined = bool(next_value > 2 * _EPS * bound)
    return Eigenpairs(np.maximum(values[rising], 0), vectors[rising].T, is_determined)


def require_eigenpairs(n: int, count: int, block_size: int | None = None) -> None:
    """Raise `TooLargeError` unless all that the solver holds at one time fits in memory."""
    require_memory(
        _solver_bytes(n, block_size or count),
        f"Finding {count:,} eigenvectors of {n:,} points",
        "Ask for fewer (n_components), or use fewer points.",
    )


def _solver_bytes(n: int, block_size: int) -> float:
    """The solver's peak memory, apart from a sparse matrix and its factor."""
    if _is_small(n, block_size):
        return 8.0 * n * (3 * n + 2 * block_size)  # the matrix, its lifted twin, LAPACK's copy, and the vectors twice
    return lanczos_bytes(n, block_size)


def _is_small(n: int, block_size: int) -> bool:
    """Whether the matrix is tiny, or a Lanczos basis would span much of the space."""
    return n <= max(100, 12 * block_size)


def _start(block_size: int, n: int, guess: np.ndarray | None) -> np.ndarray:
    """Seeded noise, or the columns of a guess with a little of it."""
    start = np.random.default_rng(0).random((block_size, n)) - 0.5
    if guess is not None:
        known = guess.T[:block_size]
        start[: len(known)] *= _GUESS_NOISE
        start[: len(known)] += known / np.maximum(known.std(axis=1, keepdims=True), 1e-300)
    return start


def _check_residuals(residuals: np.ndarray, scale: float) -> None:
    """Raise `ConvergenceError` unless all are small beside the scale of the matrix."""
    if not np.all(residuals <= _ACCEPTED * scale):
        raise ConvergenceError(
            f"The eigensolver stopped at a relative residual of {residuals.max() / scale:.1e}. The spectrum is too "
            "crowded: use larger neighbourhoods, or fewer points."
        )


def _dense(matrix: np.ndarray, null: np.ndarray, count: int, bound: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The smallest eigenpairs, after the null vector has been lifted above all others."""
    lifted = np.outer(null, null)
    lifted *= 2 * (bound or np.abs(matrix).sum(axis=1).max() or 1.0)
    lifted += matrix
    with threaded_blas() if len(matrix) > _ROWS_FOR_THREADS else contextlib.nullcontext():
        values, vectors = linalg.eigh(lifted, subset_by_index=(0, count - 1))
    return values, np.ascontiguousarray(vectors.T)


def _iterate(
    apply: Operator, start: np.ndarray, null: np.ndarray, is_done: Callable[[Ritz], bool], most_steps: int
) -> Ritz:
    """Run Lanczos until it is done or out of steps, and return the last estimate."""
    with progress("Solving the eigenproblem") as advance:
        for ritz in itertools.islice(lanczos(apply, start, null), most_steps):
            if is_done(ritz):
                break
            advance(1)
    return ritz


def _sparse(
    matrix: sparse.csr_array, bound: float, null: np.ndarray, start: np.ndarray, order: int, only_thin: bool
) -> tuple[np.ndarray, float]:
    """The eigenvectors, and an upper bound on the next eigenvalue.

    Polynomials are tried if they promise to be cheaper than a factorisation, and for as long as that would take. If
    the factor then does not fit in memory, they get as long as anyone would wait.
    """
    block_size, n = start.shape
    search = layers(matrix)
    factorization = costs.factorization_cost(n, matrix.nnz, search.width)
    is_too_thick = costs.is_too_thick(factorization, search.depth)
    if is_too_thick and only_thin:
        raise TooThickError
    # In breadth-first order, neighbours are near each other in memory.
    places, entries = view(matrix).renumbered(search.order)
    matrix = entries.to_scipy()
    null = null[search.order]
    vectors = start.take(search.order, axis=1)

    product = costs.product_cost(n, matrix.nnz, block_size)
    most_products = costs.MOST_NANOSECONDS / product
    budget = min(factorization / product, most_products)
    is_done = False
    next_value = np.inf
    needed = costs.products_needed(search.depth, order, factorization)
    if is_too_thick and order == 4 and not fits(8.0 * search.width**2):
        # No factor will fit. Polynomials soon converge on a wide gap, and never on the narrow ones of this order.
        vectors, is_done = _by_polynomials(matrix, bound, null, vectors, needed)
        if not is_done:
            raise _too_large(8.0 * search.width**2)
    elif budget > needed:
        vectors, is_done = _by_polynomials(matrix, bound, null, vectors, budget)
    if not is_done:
        factor = Cholesky(matrix)
        size = factor.bytes + lanczos_bytes(n, block_size)
        if fits(size):
            vectors, next_value = _by_inverse(factor, bound, null, vectors)
            is_done = True
        elif budget < most_products:
            vectors, is_done = _by_polynomials(matrix, bound, null, vectors, most_products)
        if not is_done:
            raise _too_large(size)
    return vectors.take(places, axis=1), next_value


def _too_large(size: float) -> TooLargeError:
    return TooLargeError(
        f"The eigenproblem is too ill-conditioned to iterate on, and factorising it would take {size / 1e9:,.1f} GB. "
        "Use fewer points, a larger smoothing if the method has one, or LaplacianEigenmaps or Isomap with landmarks."
    )


def _by_inverse(
    factor: Cholesky, bound: float, null: np.ndarray, start: np.ndarray, least_shift: float = 0.0
) -> tuple[np.ndarray, float]:
    """Lanczos on the inverse, shifted just enough to be positive definite. Returns as `_sparse` does.

    Along an eigenvalue that is zero to rounding, each solve errs in its own way. One solve before and one after
    keep that from mixing other directions in. If such an eigenvalue is wanted beside a far larger one, its inverse
    drowns the other's in rounding, so the iteration is run again with a shift that brings them closer.
    """
    count, n = start.shape
    shifts = max(8 * _EPS * bound, least_shift) * 100.0 ** np.arange(9)  # the last is above the bound
    shift = next(shift for shift in shifts if factor.factorize(shift))

    def is_done(ritz: Ritz) -> bool:
        """A solve is exact for a matrix within a few roundings of ours, and no residual can be better than that."""
        values = ritz.values[:count]
        allowed = values * (TOLERANCE + _EPS * bound * values / 10) + 100 * _EPS * values[0]
        return len(ritz.values) > count and bool(np.all(ritz.residuals <= allowed))

    def invert(block: np.ndarray) -> np.ndarray:
        return project_out(factor.solve(block), null[None])

    ritz = _iterate(invert, invert(project_out(start, null[None])), null, is_done, _MOST_STEPS)
    first, last, following = ritz.values[[0, count - 1, count]]
    if not least_shift and first > _WIDEST_SPREAD * last:
        del ritz  # so that two bases are never held at once
        return _by_inverse(factor, bound, null, start, least_shift=1e-4 / max(last, 1 / bound))

    solved_again = ritz.coefficients @ ritz.images
    orthonormal, _ = np.linalg.qr(np.vstack([null, solved_again]).T)
    vectors = orthonormal.T[1:]
    if last * shift > 0.1:  # all are about zero, and a block of this size would not see one more such
        found = np.vstack([null, vectors])
        noise = project_out(_start(count + 1, n, None)[count:], found)
        probe = project_out(invert(noise), found)
        following = max(following, np.vdot(probe, invert(probe)) / np.vdot(probe, probe))
    return vectors, (1 / following - shift if following > 0 else np.inf)


def _by_polynomials(
    matrix: sparse.csr_array, bound: float, null: np.ndarray, vectors: np.ndarray, budget: float
) -> tuple[np.ndarray, bool]:
    """Lanczos on a Chebyshev polynomial that is flat from a cutoff to `bound`, and steep below.

    Ritz values are never below the eigenvalues of their rank, so a cutoff above them loses none that is wanted. As they
    fall, the iteration starts again with a lower cutoff. Return the best vectors, and whether they converged within a
    `budget` of products with the matrix.
    """
    count = len(vectors)
    entries = CSR.from_scipy(matrix)
    ritz = _iterate(lambda block: -multiply(matrix, block), vectors, null, lambda _: False, _STEPS_PER_ESTIMATE)
    vectors = ritz.vectors
    highest = -ritz.values[count - 1]
    with progress("Solving the eigenproblem") as advance:
        while budget > 3 * np.sqrt(bound / max(highest, _EPS * bound)):  # else it cannot be enough
            cutoff = min(max(1.5 * highest, _LOWEST_CUTOFF * bound), (highest + bound) / 2)
            degree = int(min(2 * np.sqrt(bound / cutoff), _HIGHEST_DEGREE))
            polynomial = partial(chebyshev, entries, low=cutoff, high=bound, degree=degree)
            del ritz  # so that two bases are never held at once
            for step, ritz in enumerate(lanczos(polynomial, vectors, null), start=1):
                budget -= degree
                advance(degree)
                if np.all(ritz.residuals <= TOLERANCE * ritz.values[:count]):
                    return ritz.vectors, True
                if budget <= 0:
                    return ritz.vectors, False
                if step % _STEPS_PER_ESTIMATE == 0:
                    vectors = ritz.vectors
                    highest = float(vectors[-1] @ (matrix @ vectors[-1]))
                    if cutoff > max(4 * highest, _LOWEST_CUTOFF * bound):
                        break
    return vectors, False
