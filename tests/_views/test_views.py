"""Each view against a dense one, made from the definition."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold._algorithms.components import component_labels
from graphmanifold.errors import InputError
from tests import reference
from tests.reference import awkward_points, rows_of

X = np.r_[awkward_points("cloud", 60, 3), awkward_points("cloud", 4, 3)]  # four copies
D = reference.distances(X)


@pytest.fixture(params=[gm.KNN(5), gm.KNN(3, mutual=True), gm.Epsilon(1.0), gm.KMST(2)], ids=repr)
def graph(request):
    return gm.NeighborhoodGraph(X, request.param)


def stored(matrix):
    mask = np.zeros(matrix.shape, bool)
    mask[matrix.tocoo().coords] = True
    return mask


def test_lengths_edges_and_neighbors(graph):
    chose, lengths = stored(graph.neighborhoods()), graph.lengths()
    joined = chose | chose.T
    assert np.array_equal(stored(lengths), joined)
    assert np.array_equal(lengths.toarray(), D * joined)
    assert (lengths.data == 0).sum() == 8
    u, v = np.nonzero(np.triu(joined))
    assert np.array_equal(graph.edges(), (u, v, D[u, v]))
    expected = [[j for _, j in row] for row in reference.nearest(D, allowed=joined)]
    assert [graph.neighbors(i).tolist() for i in graph.ids] == expected
    labels = component_labels(graph.frozen().arcs)
    assert np.array_equal(labels[:, None] == labels, np.isfinite(reference.geodesics(graph)))


def test_weights(graph):
    chose, joined = stored(graph.neighborhoods()), stored(graph.lengths())
    width = np.mean(D[chose & (D > 0)] ** 2)
    squares = np.sum(chose * D**2, axis=1) / np.maximum(chose.sum(axis=1), 1)
    scales = np.sqrt(np.where(squares > 0, squares, width))
    for arguments, expected in {
        ("binary",): 1,
        ("heat", 0.7): np.exp(-(D**2) / 0.7),
        ("heat",): np.maximum(np.exp(-(D**2) / width), 0.01),
        ("local",): np.maximum(np.exp(-(D**2) / np.outer(scales, scales)), 0.01),
    }.items():
        weights = graph.weights(*arguments).toarray()
        np.testing.assert_allclose(weights, joined * expected, rtol=1e-12)
        assert np.array_equal(weights, weights.T)


def test_laplacians(graph):
    W = graph.weights().toarray()
    plain, degrees = csgraph.laplacian(W), W.sum(axis=1, keepdims=True)
    for normalization, expected in {
        "unnormalized": plain,
        "symmetric": csgraph.laplacian(W, normed=True),
        "random_walk": plain / np.where(degrees > 0, degrees, 1),
    }.items():
        np.testing.assert_allclose(graph.laplacian(normalization=normalization).toarray(), expected, atol=1e-14)


@pytest.mark.parametrize("kernel", ["heat", "local"])
@pytest.mark.parametrize("scale", [1e-8, 1e3])
def test_default_weights_do_not_depend_on_the_unit(kernel, scale):
    plain, scaled = (gm.NeighborhoodGraph(X * s, gm.KNN(5)).weights(kernel).toarray() for s in (1, scale))
    np.testing.assert_allclose(scaled, plain, rtol=1e-9)


def test_an_outlier_neither_sets_the_width_nor_falls_off():
    graph = gm.NeighborhoodGraph(np.r_[X, [[1e6, 0, 0]]], gm.KNN(5))
    weights = graph.weights().toarray()
    np.testing.assert_allclose(weights[:-1, :-1], gm.NeighborhoodGraph(X, gm.KNN(5)).weights().toarray())
    assert weights[-1].sum() == pytest.approx(0.05)
    assert graph.weights(width=1).data.min() > 0


def test_identical_points_and_no_edges():
    same, apart = gm.NeighborhoodGraph(np.ones((5, 2)), gm.KNN(2)), gm.NeighborhoodGraph(np.eye(3), gm.Epsilon(0))
    assert set(same.weights().data) == set(same.weights("local").data) == {1}
    assert set(same.reconstruction_weights().data) == {0.5}
    assert apart.laplacian("local", normalization="symmetric").count_nonzero() == 0
    assert apart.reconstruction_weights().nnz == 0


def dense_reconstruction(graph, X, reg):
    W = np.zeros((len(X), len(X)))
    for i, row in enumerate(rows_of(graph.neighborhoods())):
        if others := [j for _, j in row]:
            gram = (X[others] - X[i]) @ (X[others] - X[i]).T
            w = np.linalg.solve(gram + (reg * np.trace(gram) or 1) * np.eye(len(others)), np.ones(len(others)))
            W[i, others] = w / w.sum()
    return W


@pytest.mark.parametrize("reg", [1e-3, 1e-7])
def test_reconstruction_weights(graph, reg):
    expected = dense_reconstruction(graph, X, reg)
    np.testing.assert_allclose(graph.reconstruction_weights(reg).toarray(), expected, atol=1e-13 / reg)


@pytest.mark.parametrize("d", [2, 20])
def test_reconstruction_weights_from_lengths_alone(d):
    X = awkward_points("cloud", 50, d)
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    for data, metric, vectors in [
        (X + 1e3, "euclidean", X),
        (X, "sqeuclidean", X),
        (sparse.csr_array(X), "euclidean", X),
        (cdist(X, X), "precomputed", X),
        (X, "cosine", units),
        (sparse.csr_array(X), "cosine", units),
    ]:
        graph = gm.NeighborhoodGraph(data, gm.KNN(8), metric=metric)
        expected = dense_reconstruction(graph, vectors, 1e-3)
        np.testing.assert_allclose(graph.reconstruction_weights().toarray(), expected, atol=1e-8, err_msg=metric)


def test_reconstruction_weights_under_a_metric_that_is_not_euclidean():
    weights = gm.NeighborhoodGraph(X, gm.KNN(8), metric="manhattan").reconstruction_weights()
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert np.linalg.norm(weights @ X - X) < 0.3 * np.linalg.norm(X)


@pytest.mark.parametrize(
    "method, arguments, message",
    [
        ("weights", {"kernel": "gauss"}, "kernel"),
        ("weights", {"width": 0}, "width"),
        ("weights", {"kernel": "binary", "width": 1}, "width"),
        ("laplacian", {"normalization": True}, "normalization"),
        ("reconstruction_weights", {"reg": -1}, "reg"),
    ],
)
def test_bad_parameters(method, arguments, message):
    with pytest.raises(InputError, match=f"^{message}"):
        getattr(gm.NeighborhoodGraph(X, gm.KNN(2)), method)(**arguments)
