"""Each method against scikit-learn where that has the same definition, and against plain dense algebra."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from sklearn import manifold

import graphmanifold as gm
from graphmanifold._runtime.threads import use_threads
from graphmanifold.embedding.tangent import true_scale
from graphmanifold.errors import FlatAxisWarning
from tests.embedding.samples import assert_same_axes, bent_sheet, tilted

X, TRUTH = bent_sheet(220)
NOISY = tilted(X, 20) + np.random.default_rng(0).normal(0, 0.01, (len(X), 20))
NEW = bent_sheet(30, seed=1)[0]
on_ragged_too = pytest.mark.parametrize("builder", [gm.KNN(10), gm.Epsilon(0.52)], ids=repr)
on_wide_too = pytest.mark.parametrize("points", [X, NOISY], ids=["narrow", "wide"])


def scaling(distances, d):
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    return values[: -d - 1 : -1], vectors[:, : -d - 1 : -1] * np.sqrt(values[: -d - 1 : -1])


def tangent_sum(graph, d, block):
    """The sum over the patches of `block` of the constant and the tangent coordinates."""
    total, arcs = np.zeros((len(graph), len(graph))), graph.neighborhoods()
    for i, targets in enumerate(np.split(arcs.indices, arcs.indptr[1:-1])):
        members = np.r_[i, targets]
        tangent = np.linalg.svd(graph.points[members] - graph.points[members].mean(axis=0))[0][:, :d]
        total[np.ix_(members, members)] += block(tangent)
    return total


def ltsa_block(U):
    return np.eye(len(U)) - 1 / len(U) - U @ U.T


def hessian_block(U):
    d = U.shape[1]
    products = [U[:, a] * U[:, b] for a in range(d) for b in range(a, d)]
    H = np.linalg.qr(np.column_stack([np.ones(len(U)), U, *products]))[0][:, 1 + d :]
    return H @ H.T


def assert_bottom_of(matrix, model):
    values, vectors = np.linalg.eigh(matrix + 100 / len(matrix))  # lifts the constant out of the way
    np.testing.assert_allclose(model.eigenvalues_, values[: model.n_components], rtol=1e-6, atol=1e-13)
    assert linalg.subspace_angles(model.embedding_, vectors[:, : model.n_components]).max() < 1e-5


@pytest.mark.parametrize("n", [60, 220])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_isomap_is_scikit_learns(n, metric):
    ours = gm.Isomap(builder=gm.KNN(8), metric=metric).fit(X[:n])
    theirs = manifold.Isomap(n_neighbors=8, metric=metric, eigen_solver="dense").fit(X[:n])
    np.testing.assert_allclose(ours.eigenvalues_, theirs.kernel_pca_.eigenvalues_)
    assert_same_axes(np.r_[ours.embedding_, ours.transform(NEW)], np.r_[theirs.embedding_, theirs.transform(NEW)])


@settings(max_examples=15)
@given(st.integers(8, 160), st.integers(3, 6), st.integers(1, 3), st.integers(0, 999))
def test_isomap_scales_the_geodesics_of_a_ragged_graph(n, width, d, seed):
    graph = gm.NeighborhoodGraph(np.random.default_rng(seed).normal(size=(n, width)), gm.KMST(2))
    values, expected = scaling(shortest_path(graph.lengths()), d)
    model = gm.Isomap(d).fit(graph)
    np.testing.assert_allclose(model.eigenvalues_, values)
    assert_same_axes(model.embedding_, expected, 1e-5)


def test_landmark_isomap_is_de_silva_and_tenenbaums():
    model = gm.Isomap(landmarks=20, builder=gm.KNN(10)).fit(X)
    geodesics, landmarks = shortest_path(model.graph_.lengths()), [0]
    while len(landmarks) < 20:
        landmarks.append(geodesics[landmarks].min(axis=0).argmax())
    among = geodesics[np.ix_(landmarks, landmarks)]
    values, placed = scaling(among, 2)
    lengths = np.linalg.norm(NEW[:, None] - X, axis=2)
    lengths[lengths > np.sort(lengths)[:, 9:10]] = np.inf
    ways = np.r_[geodesics[:, landmarks], np.min(lengths[:, :, None] + geodesics[:, landmarks], axis=1)]
    expected = (np.mean(among**2, axis=0) - ways**2) @ (placed / values) / 2
    assert_same_axes(np.r_[model.embedding_, model.transform(NEW)], expected)
    assert gm.datasets.score(model.embedding_, TRUTH) > 0.98


def test_as_many_landmarks_as_points_is_plain_isomap():
    np.testing.assert_array_equal(gm.Isomap(landmarks=999).fit_transform(X), gm.Isomap().fit_transform(X))


@pytest.mark.parametrize("landmarks", [None, 10])
@pytest.mark.parametrize("n", [30, 150])
def test_isomap_leaves_an_axis_flat_that_the_geodesics_lack(n, landmarks):
    line = np.arange(n)[:, None] ** 1.2
    with pytest.warns(FlatAxisWarning, match="only 1 of 3"):
        model = gm.Isomap(3, landmarks=landmarks, builder=gm.KNN(4)).fit(line)
    placed = np.r_[model.embedding_, model.transform([[-2.0]])]
    assert not placed[:, 1:].any()
    np.testing.assert_allclose(pdist(placed), pdist(np.r_[line, [[-2.0]]]))


@on_ragged_too
@pytest.mark.parametrize("kernel", [("heat", None), ("heat", 0.05), ("local", None), ("binary", None)], ids=str)
def test_eigenmaps_solve_the_generalised_problem(builder, kernel):
    model = gm.LaplacianEigenmaps(3, kernel=kernel[0], width=kernel[1], builder=builder).fit(X)
    weights = model.graph_.weights(*kernel).toarray()
    degrees = np.diag(weights.sum(axis=1))
    values, vectors = linalg.eigh(degrees - weights, degrees)
    np.testing.assert_allclose(model.eigenvalues_, values[1:4])
    assert_same_axes(model.embedding_, vectors[:, 1:4])
    theirs = manifold.SpectralEmbedding(3, affinity="precomputed", random_state=0).fit_transform(weights)
    assert_same_axes(model.embedding_, theirs)


@on_ragged_too
@pytest.mark.parametrize(("alpha", "time"), [(0, 0), (0.5, 1), (1, 8)])
def test_diffusion_map_and_its_nystrom_extension(builder, alpha, time):
    model = gm.DiffusionMap(alpha=alpha, time=time, width=0.1, builder=builder).fit(X)
    weights = model.graph_.weights(width=0.1).toarray()
    factors = weights.sum(axis=1) ** -alpha
    weights *= np.outer(factors, factors)
    values, vectors = linalg.eigh(weights / weights.sum(), np.diag(weights.sum(axis=1) / weights.sum()))
    values, expected = values[-2:-4:-1], vectors[:, -2:-4:-1] * values[-2:-4:-1] ** time
    lengths = np.linalg.norm(NEW[:, None] - X, axis=2)
    reach = getattr(builder, "radius", np.sort(lengths)[:, 9:10])
    step = np.exp(-(lengths**2) / 0.1) * (lengths <= reach) * factors
    expected = np.r_[expected, step @ expected / step.sum(axis=1, keepdims=True) / values]
    np.testing.assert_allclose(model.eigenvalues_, values)
    assert_same_axes(np.r_[model.embedding_, model.transform(NEW)], expected)


@on_wide_too
@pytest.mark.parametrize(("embedder", "method"), [(gm.LLE, "standard"), (gm.ModifiedLLE, "modified")])
def test_lle_is_scikit_learns(points, embedder, method):
    fitted, new = points[:200], points[200:]
    ours = embedder(builder=gm.KNN(12)).fit(fitted)
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=12, method=method, eigen_solver="dense").fit(fitted)
    expected = np.r_[theirs.embedding_, theirs.transform(new)] * np.sqrt(200)
    assert_same_axes(np.r_[ours.embedding_, ours.transform(new)], expected, 1e-5)
    np.testing.assert_allclose(ours.eigenvalues_.sum(), theirs.reconstruction_error_, rtol=1e-5)
    np.testing.assert_allclose(np.cov(ours.embedding_.T, bias=True), np.eye(2), atol=1e-9)


@on_ragged_too
def test_lle_reads_the_graphs_reconstruction_weights(builder):
    model = gm.LLE(reg=0.01, builder=builder).fit(X)
    rest = np.eye(len(X)) - model.graph_.reconstruction_weights(0.01).toarray()
    assert_bottom_of(rest.T @ rest, model)


@on_wide_too
@on_ragged_too
def test_ltsa_is_the_bottom_of_its_sum(points, builder):
    model = gm.LTSA(builder=builder).fit(points)
    assert_bottom_of(tangent_sum(model.graph_, 2, ltsa_block), model)


@pytest.mark.parametrize(("points", "d", "k"), [(X, 2, 8), (X, 2, 15), (NOISY, 2, 12), (NOISY, 3, 20)])
def test_hessian_lle_is_the_bottom_of_its_sum(points, d, k):
    model = gm.HessianLLE(d, builder=gm.KNN(k)).fit(points)
    assert_bottom_of(tangent_sum(model.graph_, d, hessian_block), model)


def test_ltsa_is_close_to_scikit_learns():
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=12, method="ltsa", eigen_solver="dense").fit_transform(X)
    assert gm.datasets.score(gm.LTSA(builder=gm.KNN(12)).fit_transform(X), theirs) > 0.999


@pytest.mark.parametrize("embedder", [gm.HessianLLE, gm.LTSA])
def test_the_tangent_methods_restore_the_true_scale(embedder):
    embedding = embedder(builder=gm.KNN(12)).fit_transform(X)
    assert procrustes(embedding, TRUTH)[2] < 1e-3
    np.testing.assert_allclose(embedding.std(axis=0), TRUTH.std(axis=0), rtol=0.03)


def test_the_true_scale_of_many_axes_is_found_in_little_memory():
    points, mix = np.split(np.random.default_rng(0).normal(size=(630, 30)), [600])
    frozen = gm.NeighborhoodGraph(points, gm.KNN(60)).frozen()
    tracemalloc.start()
    with use_threads(2):
        scaled = true_scale(points @ mix, frozen.arcs, frozen.points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(pdist(scaled), pdist(points), rtol=1e-4)
    assert peak < 1e8
