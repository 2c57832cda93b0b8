"""Placing new points."""

from functools import partial

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist

import graphmanifold as gm
from tests.embedding.samples import OF_EDGES, OF_PATCHES, bent_sheet

X, TRUTH = bent_sheet(250)
NEW, NEW_TRUTH = bent_sheet(40, seed=1)
SUBMANIFOLD = partial(gm.LaplacianEigenmaps, out_of_sample="submanifold")
OTHERS = {
    "submanifold": SUBMANIFOLD,
    "local": partial(gm.LaplacianEigenmaps, kernel="local"),
    "landmarks": partial(gm.Isomap, landmarks=30),
}
every_placer = pytest.mark.parametrize(
    "embedder", OF_EDGES + OF_PATCHES + [pytest.param(value, id=name) for name, value in OTHERS.items()]
)
under_each_builder = pytest.mark.parametrize("builder", [None, gm.KNN(10), gm.Epsilon(0.35), gm.KMST(5)], ids=repr)


@every_placer
@under_each_builder
def test_each_row_is_placed_alone_and_a_training_row_gets_its_own_coordinates(embedder, builder):
    points = np.r_[X, X[:3]]
    model, queries = embedder(builder=builder).fit(points), np.r_[NEW[:4], X[:1], [[50, 0, 0]]]
    np.testing.assert_array_equal(model.transform(points), model.embedding_)
    alone = np.vstack([model.transform([query]) for query in queries])
    np.testing.assert_allclose(model.transform(queries), alone, rtol=1e-9, atol=1e-12)


@every_placer
def test_new_points_land_where_they_belong(embedder):
    model = embedder(builder=gm.KNN(10)).fit(X)
    nearest = cdist(model.transform(NEW), model.embedding_).argmin(axis=1)
    assert np.linalg.norm(TRUTH[nearest] - NEW_TRUTH, axis=1).mean() < 0.15  # the grid's spacing is 0.14


@every_placer
@pytest.mark.parametrize("distance", [30, 1e6, 1e30])
def test_a_far_point_is_placed_and_not_lost_to_underflow(embedder, distance):
    placed = embedder(builder=gm.KNN(10)).fit(X).transform([[distance, 0.2, 0]])
    assert np.isfinite(placed).all() and placed.all()


@pytest.mark.parametrize("embedder", OF_PATCHES)
def test_a_stray_gets_its_own_coordinates_back(embedder):
    model = embedder(builder=gm.KNN(10)).fit(np.r_[X, [[9, 1, 0]] * 2])
    np.testing.assert_allclose(model.transform([[9, 1, 0]] * 2), model.embedding_[-2:])


def test_both_methods_of_eigenmaps_follow_their_definitions():
    differential = gm.LaplacianEigenmaps(width=0.1, builder=gm.KNN(8)).fit(X)
    submanifold = SUBMANIFOLD(width=0.1, builder=gm.KNN(8)).fit(X)
    for point, mean, mix in zip(NEW, differential.transform(NEW), submanifold.transform(NEW), strict=True):
        nearest = np.argsort(np.linalg.norm(X - point, axis=1))[:8]
        patch, known = np.r_[[point], X[nearest]], differential.embedding_[nearest]
        squares = cdist(patch, patch, "sqeuclidean")
        np.testing.assert_allclose(mean, np.average(known, axis=0, weights=np.exp(-squares[0, 1:] / 0.1)))
        weights = np.exp(-squares / (squares.sum() / 72)) - np.eye(9)
        degrees = np.diag(weights.sum(axis=1))
        v = linalg.eigh(degrees - weights, degrees)[1][:, 1:3]
        gram = (v[1:] - v[0]) @ (v[1:] - v[0]).T
        c = np.linalg.solve(gram + 1e-3 * np.trace(gram) * np.eye(8), np.ones(8))
        np.testing.assert_allclose(mix, c @ known / c.sum(), atol=1e-10)


def error(placed, batch, rows):
    """The root mean square over some rows, in standard deviations of the batch embedding."""
    return np.sqrt(np.mean(((placed - batch[rows]) / batch.std(axis=0)) ** 2))


on_both_manifolds = pytest.mark.parametrize("manifold", [gm.datasets.swiss_roll, gm.datasets.s_curve])


@on_both_manifolds
@pytest.mark.parametrize(
    ("method", "old", "new", "bound"),
    [
        ("differential", 300, 300, 0.05),
        ("submanifold", 300, 300, 0.18),
        ("differential", 2000, 500, 0.012),
        ("submanifold", 2000, 500, 0.025),
    ],
)
def test_held_out_points_come_close_to_a_batch_fit(manifold, method, old, new, bound):
    """The old points take their coordinates from the batch fit, so that only the placing is measured."""
    for seed in range(3):
        points, model = (
            manifold(old + new, seed=seed)[0],
            gm.LaplacianEigenmaps(out_of_sample=method, builder=gm.KNN(8)),
        )
        batch = model.fit_transform(points)
        fitted = model.fit(points[:old])._fitted
        fitted.solution.coordinates[:], fitted.rotation = batch[:old], np.eye(2)
        assert error(model.transform(points[old:]), batch, slice(old, None)) <= bound


@on_both_manifolds
@pytest.mark.parametrize(("method", "bound"), [("differential", 1.3), ("submanifold", 1.5)])
def test_new_points_are_hardly_further_from_a_refit_than_the_old_ones(manifold, method, bound):
    for seed in range(3):
        points, model = manifold(1200, seed=seed)[0], gm.LaplacianEigenmaps(out_of_sample=method, builder=gm.KNN(8))
        batch, fitted = model.fit_transform(points), model.fit_transform(points[:900])
        alignment = np.linalg.lstsq(fitted, batch[:900])[0]
        movement = error(fitted @ alignment, batch, slice(900))
        assert error(model.transform(points[900:]) @ alignment, batch, slice(900, None)) <= bound * movement
