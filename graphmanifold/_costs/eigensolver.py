"""What the methods for the smallest eigenpairs cost, in nanoseconds.

The estimates only choose among methods whose results are checked alike, so a poor one costs time and nothing else.
The factors of `elimination_work` were fitted to measurements. Neither those measurements nor the origin of the other
factors are on record: to fit them again, time both methods on graphs of several sizes and intrinsic dimensions.
"""

MOST_NANOSECONDS = 2e11
"""The estimated time after which polynomials are given up, even if no factorisation fits in memory."""

_SLOW_FACTORIZATION = 2e10
_FEW_LAYERS = 30
"""A sheet or a solid that is large enough to factorise slowly has more breadth-first layers than this."""


def is_too_thick(factorization: float, depth: int) -> bool:
    """Whether the graph has so many dimensions that its factor is nearly dense, and that takes too long."""
    return factorization > _SLOW_FACTORIZATION and depth < _FEW_LAYERS


def elimination_work(n: int, width: int) -> float:
    """Roughly the multiplications of a Cholesky factorisation, from the graph's widest breadth-first layer.

    The first term is for the dense blocks of the top separators, and the second for the many small ones. No matrix
    takes more than a dense one.
    """
    return min(2.0 * width**3 + 30.0 * n * width**0.5, n**3 / 6)


def factorization_cost(n: int, n_entries: int, width: int) -> float:
    """The cost of finding eigenpairs through a factorisation."""
    return 0.04 * elimination_work(n, width) + 100 * n_entries


def product_cost(n: int, n_entries: int, n_vectors: int) -> float:
    """The cost of multiplying a block of vectors by the matrix once."""
    return 0.5 * n_vectors * (n_entries + 8 * n) + 5000


def products_needed(depth: int, order: int, factorization: float) -> float:
    """About how many products the polynomials take, on a graph with `depth` breadth-first layers.

    The gaps of an operator of this `order` shrink as depth to that power, and the degree that resolves them grows as
    the root of that. But with fewer axes than the data has dimensions, an operator of order 4 may well have the gaps of
    a Laplacian. So it gets the benefit of the doubt where the `factorization` would cost more than a second.
    """
    if order == 2:
        return 15 * depth
    if factorization > 1e9:
        return depth * min(40 * depth, 100)
    return 40 * depth**2
