import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from graphmanifold._algorithms.breadth_first import Layers
from graphmanifold._core.csr import CSR
from graphmanifold._linalg import eigen, largest_eigenpairs, smallest_eigenpairs
from graphmanifold._linalg.products import chebyshev
from graphmanifold.errors import ConvergenceError, TooLargeError
from tests._linalg.matrices import GRAPHS, laplacian, neighbours


def forbid(monkeypatch, name):
    monkeypatch.setattr(eigen, name, lambda *_: pytest.fail(f"{name} ran"))


@pytest.fixture(params=["chosen", "dense", "inverse", "polynomials"])
def method(request, monkeypatch):
    if request.param == "dense":
        monkeypatch.setattr(eigen, "_is_small", lambda *_: True)
    if request.param == "inverse":
        monkeypatch.setattr(eigen, "layers", lambda m: Layers(np.arange(m.shape[0]), 10**9, 1))
        forbid(monkeypatch, "_by_polynomials")
    if request.param == "polynomials":
        monkeypatch.setattr(eigen, "fits", lambda _: False)
        forbid(monkeypatch, "_by_inverse")


def assert_eigenpairs(pairs, dense, expected, null):
    """With repeated eigenvalues the vectors are not unique, so they are held to the equation."""
    scale, vectors = np.abs(dense).sum(axis=1).max(), np.c_[null / np.linalg.norm(null), pairs.vectors]
    np.testing.assert_allclose(pairs.values, expected, rtol=1e-7, atol=1e-13 * scale)
    np.testing.assert_allclose(dense @ pairs.vectors, pairs.vectors * pairs.values, atol=1e-7 * scale)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(expected) + 1), atol=1e-9)


def assert_smallest(matrix, count, order=2, null=None, **options):
    dense, null = matrix.toarray(), np.ones(matrix.shape[0]) if null is None else null
    pairs = smallest_eigenpairs(matrix, null, count, order, **options)
    assert_eigenpairs(pairs, dense, np.linalg.eigvalsh(dense)[1 : count + 1], null)
    return pairs


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_smallest_are_those_of_eigh(method, name, count):
    assert assert_smallest(laplacian(GRAPHS[name]()), count).is_determined


@pytest.mark.parametrize("name", ["star", "tree", "complete", "hypercube", "thin"])
def test_a_null_vector_that_is_not_constant(method, name):
    dense = laplacian(GRAPHS[name]()).toarray()
    roots = np.sqrt(dense.diagonal())
    assert_smallest(sparse.csr_array(dense / np.outer(roots, roots)), 3, null=roots, bound=2.0)


@pytest.mark.parametrize("name", ["torus", "thin", "thick"])
def test_an_operator_of_fourth_order(method, name):
    matrix = laplacian(GRAPHS[name]())
    assert_smallest(matrix @ matrix, 2, order=4)


@given(st.integers(3, 220), st.integers(0, 3), st.integers(1, 6), st.integers(0, 999))
def test_random_connected_graphs(n, extra, count, seed):
    graph = nx.compose(nx.random_labeled_tree(n, seed=seed), nx.gnm_random_graph(n, n * extra, seed))
    assert_smallest(laplacian(graph), min(count, n - 1))


@pytest.mark.parametrize("size", [20, 100])
def test_more_zero_eigenvalues_than_were_asked_for_are_reported(size):
    matrix = laplacian(nx.disjoint_union_all([nx.path_graph(size)] * 4))
    assert [assert_smallest(matrix, count).is_determined for count in (2, 3, 4)] == [False, True, True]


def test_a_guess_that_lacks_the_smallest_does_not_hide_it(method):
    matrix = laplacian(GRAPHS["thin"]())
    assert_smallest(matrix, 2, guess=np.linalg.eigh(matrix.toarray())[1][:, 2:4])


@pytest.mark.parametrize(("dimension", "wrong"), [(2, "_by_polynomials"), (20, "_by_inverse")])
def test_thin_graphs_are_factorised_and_thick_ones_are_not(monkeypatch, dimension, wrong):
    forbid(monkeypatch, wrong)
    matrix = laplacian(neighbours(2000, dimension))
    pairs = smallest_eigenpairs(matrix, np.ones(2000), 2, 2)
    np.testing.assert_allclose(matrix @ pairs.vectors, pairs.vectors * pairs.values, atol=1e-6)


def test_a_solve_that_stops_early_raises(monkeypatch):
    monkeypatch.setattr(eigen, "_MOST_STEPS", 2)
    with pytest.raises(ConvergenceError, match="residual"):
        smallest_eigenpairs(laplacian(GRAPHS["thin"]()), np.ones(400), 2, 2)


def test_what_can_be_neither_iterated_nor_factorised_is_refused(monkeypatch):
    monkeypatch.setattr(eigen, "fits", lambda _: False)
    monkeypatch.setattr(eigen.costs, "MOST_NANOSECONDS", 1)
    with pytest.raises(TooLargeError, match="fewer points"):
        smallest_eigenpairs(laplacian(GRAPHS["thin"]()), np.ones(400), 2, 2)


@pytest.mark.parametrize("n", [30, 250])
@pytest.mark.parametrize("top", [[9, 5, 2], [4, 4, 4, 4], [3], [1, 0.999, 0.998, 0.997], [2, 1, 0.5, -50]])
def test_the_largest_are_the_algebraically_largest(n, top):
    axes = np.linalg.qr(np.c_[np.ones(n), np.random.default_rng(0).normal(size=(n, len(top)))])[0][:, 1:]
    dense = axes * top @ axes.T
    pairs = largest_eigenpairs(lambda block: block @ dense, np.ones(n), 3)
    assert_eigenpairs(pairs, dense, np.linalg.eigvalsh(dense)[:-4:-1], np.ones(n))


@pytest.mark.parametrize("degree", [1, 2, 7])
def test_chebyshev_is_the_polynomial_of_the_matrix(degree):
    matrix = laplacian(nx.cycle_graph(9))
    values, axes = np.linalg.eigh(matrix.toarray())
    expected = axes * np.polynomial.Chebyshev.basis(degree)((2.5 - values) / 1.5) @ axes.T
    np.testing.assert_allclose(chebyshev(CSR.from_scipy(matrix), np.eye(9), 1.0, 4.0, degree), expected, atol=1e-9)


@pytest.mark.parametrize("count", [50_000, 500_000], ids=["lanczos", "dense"])
def test_too_many_eigenvectors_are_refused_before_any_work(count):
    n = 10**6
    with pytest.raises(TooLargeError, match=f"{count:,} eigenvectors of 1,000,000 points.*n_components"):
        smallest_eigenpairs(sparse.eye_array(n, format="csr"), np.ones(n), count, 2)
    with pytest.raises(TooLargeError, match=f"{count:,} eigenvectors"):
        largest_eigenpairs(lambda _: pytest.fail("the operator ran"), np.ones(n), count)


@pytest.mark.parametrize("count", [24, 200])
def test_the_memory_that_is_asked_for_is_about_the_peak(method, count):
    matrix = laplacian(GRAPHS["thin"]())
    smallest_eigenpairs(matrix, np.ones(400), 2, 2)  # loads the kernels
    tracemalloc.start()
    try:
        smallest_eigenpairs(matrix, np.ones(400), count, 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 <= peak / eigen._solver_bytes(400, count) <= 1.1
