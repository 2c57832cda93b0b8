import gc
import weakref

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from graphmanifold._linalg import cholesky
from graphmanifold._linalg.cholesky import Cholesky
from tests._linalg.matrices import GRAPHS, laplacian


def assert_solves(matrix, shift=0.5):
    factor, rows = Cholesky(matrix), np.random.default_rng(0).normal(size=(3, matrix.shape[0]))
    assert factor.factorize(shift)
    expected = np.linalg.solve(matrix.toarray() + shift * np.eye(matrix.shape[0]), rows.T).T
    np.testing.assert_allclose(factor.solve(rows), expected, atol=1e-10)


@pytest.mark.parametrize("name", GRAPHS)
def test_solves_as_a_dense_solver_does(name):
    assert_solves(laplacian(GRAPHS[name]()))


@given(st.integers(1, 200), st.floats(0, 6), st.integers(0, 999))
def test_solves_on_random_patterns_connected_or_not(n, degree, seed):
    assert_solves(laplacian(nx.gnm_random_graph(n, int(n * degree / 2), seed)))


@pytest.mark.parametrize("task", [1e3, 3e5, 2e6])
def test_every_way_to_share_out_the_work_solves(monkeypatch, task):
    monkeypatch.setattr(cholesky, "_LARGEST_TASK", task)
    assert_solves(laplacian(GRAPHS["thin"]()))


@pytest.mark.parametrize("name", ["thin", "star", "complete"])
def test_an_indefinite_matrix_is_reported_and_can_be_tried_again(name):
    factor = Cholesky(laplacian(GRAPHS[name]()))
    assert not factor.factorize(-1e-6)
    assert factor.factorize(1e-6)


def test_the_factor_of_a_sheet_stays_sparse():
    matrix = sparse.csr_array(nx.laplacian_matrix(nx.grid_2d_graph(80, 80)), dtype=float)
    matrix.indices = matrix.indices.astype(np.int32)
    assert Cholesky(matrix).fronts.panel_offsets[-1] < 6400 * 80 * 0.75  # a band takes 80 for each vertex


def test_a_factor_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        factor = Cholesky(sparse.eye_array(100, format="csr"))
        assert factor.factorize(1.0)
        panels = weakref.ref(factor.panels)
        del factor
        assert panels() is None
    finally:
        gc.enable()
