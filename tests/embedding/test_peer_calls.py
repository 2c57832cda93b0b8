"""The calls that scikit-learn's users expect: the inverse, the error, scores, and sparse distances."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphmanifold as gm
from graphmanifold.embedding.registry import BUILT_IN
from graphmanifold.errors import InputError, UnsupportedError
from tests.embedding.samples import OF_EDGES, assert_same_axes, bent_sheet

X = bent_sheet(300)[0]
NEW = bent_sheet(40, seed=1)[0]
SPACING = 0.13


@pytest.mark.parametrize("kind", BUILT_IN.values())
def test_the_inverse_gives_the_fitted_points_and_comes_near_new_ones(kind):
    embedder = kind(builder=gm.KNN(12)).fit(X[:290]).partial_fit(np.r_[X[290:], X[:5]])
    np.testing.assert_allclose(embedder.inverse_transform(embedder.embedding_), embedder.graph_.points, atol=1e-9)
    errors = np.linalg.norm(embedder.inverse_transform(embedder.transform(NEW)) - NEW, axis=1)
    assert np.median(errors) < SPACING / 2


def test_a_walk_between_two_points_stays_on_the_manifold_and_has_no_jumps():
    embedder = gm.Isomap(builder=gm.KNN(12)).fit(X)
    ends = embedder.embedding_[[X[:, 0].argmin(), X[:, 0].argmax()]]
    walk = embedder.inverse_transform(np.linspace(*ends, 3000))
    steps = np.linalg.norm(np.diff(walk, axis=0), axis=1)
    assert steps.max() < 1.5 * np.median(steps)
    np.testing.assert_allclose(np.hypot(walk[:, 0], walk[:, 2]), 0.7, atol=0.02)  # the cylinder's radius


def test_the_inverse_is_in_the_users_units_whatever_the_metric_and_dtype():
    counts = np.rint(40 * (X + 2)).astype(np.uint8)
    for data in counts, sparse.csr_array(counts):
        embedder = gm.Isomap(metric="cosine").fit(data)
        np.testing.assert_allclose(embedder.inverse_transform(embedder.embedding_[:9]), counts[:9], atol=1e-6)
    assert np.array_equal(gm.Isomap().partial_fit(X[:1]).inverse_transform([[0, 0], [3, 4]]), X[[0, 0]])


def test_the_inverse_refuses_what_it_cannot_map():
    with pytest.raises(InputError, match="3 columns, but the embedding has 2"):
        gm.Isomap().fit(X).inverse_transform(NEW)
    with pytest.raises(UnsupportedError, match="precomputed"):
        gm.Isomap(metric="precomputed").fit(cdist(X, X)).inverse_transform([[0, 0]])


def test_the_reconstruction_error_is_scikit_learns_also_after_an_update():
    ours = gm.Isomap(builder=gm.KNN(8), window=290).fit(X[:290])
    for step in range(2):
        theirs = manifold.Isomap(n_neighbors=8).fit(ours.graph_.points)
        assert ours.reconstruction_error() == pytest.approx(theirs.reconstruction_error(), rel=1e-7)
        ours.partial_fit(X[[290 + step]])


def test_the_reconstruction_error_of_landmarks_is_among_them():
    ours = gm.Isomap(landmarks=40).fit(X)
    rows = ours.landmarks_
    difference = ours.graph_.geodesics.matrix(rows)[:, rows] ** 2 - cdist(*[ours.embedding_[rows]] * 2) ** 2
    centring = np.eye(40) - 1 / 40
    assert ours.reconstruction_error() == pytest.approx(np.linalg.norm(centring @ difference @ centring) / 80)


def test_novelty_works_at_the_end_of_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), gm.LaplacianEigenmaps()).fit(X)
    assert np.array_equal(pipeline.score_samples(NEW), -pipeline[-1].novelty(pipeline[0].transform(NEW)))
    assert pipeline.score_samples(NEW + 5).max() < pipeline.score_samples(NEW).min()


@pytest.mark.parametrize("kind", OF_EDGES)
def test_sparse_distances_give_what_the_points_give(kind):
    direct = kind(builder=gm.KNN(8)).fit(X)
    neighbors = KNeighborsTransformer(n_neighbors=8).fit(X)
    chained = kind(metric="precomputed").fit(neighbors.transform(X))
    np.testing.assert_allclose(chained.embedding_, direct.embedding_, atol=1e-6)
    np.testing.assert_allclose(
        chained.transform(neighbors.kneighbors_graph(NEW, 8, "distance")), direct.transform(NEW), atol=1e-6
    )
    assert np.array_equal(chained.transform(neighbors.transform(X)), chained.embedding_)


def test_a_pipeline_on_sparse_distances():
    ours = make_pipeline(KNeighborsTransformer(n_neighbors=8), gm.Isomap(metric="precomputed"))
    assert_same_axes(ours.fit_transform(X), manifold.Isomap(n_neighbors=8).fit_transform(X))
    layout = make_pipeline(KNeighborsTransformer(n_neighbors=8), gm.NeighborEmbedding(metric="precomputed")).fit(X)
    nearest = cdist(layout.transform(NEW), layout[-1].embedding_).argmin(axis=1)
    assert np.median(np.linalg.norm(X[nearest] - NEW, axis=1)) < 2 * SPACING


def test_sparse_distances_that_cannot_be_placed():
    distances = KNeighborsTransformer(n_neighbors=8).fit_transform(X)
    embedder = gm.Isomap(metric="precomputed").fit(distances)
    for queries, message in [
        (distances[:, :9], "300 fitted points"),
        (-distances, "negative"),
        (sparse.csr_array((2, 300)), "no distance in rows 0"),
    ]:
        with pytest.raises(InputError, match=message):
            embedder.transform(queries)
    for builder, message in (gm.KMST(3), "None or a KNN"), (gm.KNN(9), "fewer than 9 neighbours"):
        with pytest.raises(InputError, match=message):
            embedder.set_params(builder=builder).fit(distances)


@pytest.mark.parametrize("stored", [8, 20])
def test_knn_chooses_among_sparse_distances_as_scikit_learn_does(stored):
    ours = make_pipeline(KNeighborsTransformer(n_neighbors=stored), gm.Isomap(builder=gm.KNN(8), metric="precomputed"))
    assert_same_axes(ours.fit(X).transform(NEW), manifold.Isomap(n_neighbors=8).fit(X).transform(NEW))
