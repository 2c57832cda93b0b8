"""The public entry to the sparse eigensolver. It checks what the compiled code takes on trust."""

from typing import Any

import numpy as np
from scipy import sparse

from graphmanifold import _linalg
from graphmanifold._core.inputs.parameters import check_choice, check_integer
from graphmanifold._runtime.threads import thread_count, use_threads
from graphmanifold.errors import InputError

_ROUNDING = 1e-8
"""Relative to the largest entry, how far a matrix may be from symmetric, and its null vector from null."""


def smallest_eigenpairs(
    matrix: Any, count: int, *, null_vector: Any = None, guess: Any = None, order: int = 2
) -> _linalg.Eigenpairs:
    """Find the smallest eigenpairs of a sparse positive semi-definite matrix, apart from a known null vector.

    This is the solver of the spectral embedders. It runs block Lanczos, on the inverse where the matrix has a sparse
    Cholesky factor and on a Chebyshev polynomial where it has none, and checks the residuals.

    Parameters
    ----------
    matrix : sparse matrix or array-like of shape (n, n)
        A symmetric, positive semi-definite matrix with a positive diagonal, such as a connected graph's Laplacian.
    count : int
        The number of eigenpairs, below n.
    null_vector : array-like of shape (n,), default=None
        A vector that the matrix maps to zero, and that is left out of the result. None means the constant vector.
    guess : array-like of shape (n, n_vectors), default=None
        Columns from which the iteration starts, such as `WarmStart.eigenvectors`.
    order : {2, 4}, default=2
        The order of the differential operator that the matrix stands for: 2 for a Laplacian, and 4 for its square, as
        in LLE. It only guides the choice of algorithm.

    Returns
    -------
    Eigenpairs
        A named tuple. Its `values` rise, and its `vectors` are orthonormal columns of length n. Its `is_determined` is
        False if the next eigenvalue is zero too, so that other vectors would have done.

    Raises
    ------
    InputError
        If the matrix is not square, finite and symmetric with a positive diagonal, or does not have that null vector.
    ConvergenceError
        If the residuals stay too large.
    TooLargeError
        If the problem would not fit in memory.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.embedding.smallest_eigenpairs([[1, -1, 0], [-1, 2, -1], [0, -1, 1]], 2).values.round(6)
    array([1., 3.])
    """
    matrix = _read_matrix(matrix)
    n = matrix.shape[0]
    check_integer("count", count)
    check_choice("order", str(order), ("2", "4"))
    if count >= n:
        raise InputError(f"count={count} must be less than the {n} rows of the matrix.")

    null_vector = np.ones(n) if null_vector is None else np.array(null_vector, dtype=float)
    if null_vector.shape != (n,) or not np.isfinite(null_vector).all() or not null_vector.any():
        raise InputError(f"null_vector must hold {n} finite numbers that are not all zero.")
    if np.abs(matrix @ null_vector).max() > _ROUNDING * matrix.data.max() * np.abs(null_vector).max():
        raise InputError(
            "The matrix does not map null_vector, by default the constant, to zero. Pass one that it does."
        )

    if guess is not None:
        guess = np.asarray(guess, dtype=float)
        if guess.ndim != 2 or len(guess) != n or not np.isfinite(guess).all():
            raise InputError(f"guess must be a finite array of shape ({n}, n_vectors).")
    with use_threads(thread_count()):
        return _linalg.smallest_eigenpairs(matrix, null_vector, count, int(order), guess=guess)


def _read_matrix(given: Any) -> sparse.csr_array:
    try:
        matrix = sparse.csr_array(given, copy=True)
        matrix.check_format(full_check=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"matrix must be a sparse matrix or a 2-d array of numbers: {error}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] < 2:
        raise InputError(f"matrix must be square with at least 2 rows, but its shape is {matrix.shape}.")
    if matrix.dtype.kind == "c" or not np.isfinite(matrix.data).all():
        raise InputError("matrix must hold finite real numbers.")
    matrix = matrix.astype(np.float64, copy=False)
    if not np.all(matrix.diagonal() > 0):
        raise InputError("matrix must have a positive diagonal, as a connected graph's Laplacian does.")
    if abs(matrix - matrix.T).max() > _ROUNDING * matrix.data.max():
        raise InputError("matrix must be symmetric.")
    return sparse.csr_array((matrix + matrix.T) / 2)  # the factorisation needs the pattern to be exactly symmetric
