"""Small, ordinary inputs of the kinds on which neighbourhood methods are known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold.errors import DisconnectedWarning, InputError
from tests.embedding.samples import assert_same_axes, assert_unrolls, bent_sheet, every_embedder, tilted

X, TRUTH = bent_sheet()


def embed(embedder, points, d=2, **params):
    return embedder(d, builder=gm.KNN(12), **params).fit_transform(points)


def on_circle(angles):
    return np.c_[np.cos(angles), np.sin(angles)]


@every_embedder
@pytest.mark.parametrize("scale", [1e3, 1e-8, 1e45, 1e-45])
def test_the_unit_of_length_does_not_matter(embedder, scale):
    control, scaled = embed(embedder, X), embed(embedder, X * scale)
    assert_unrolls(embedder, control, TRUTH)
    assert_same_axes(scaled / (scale if embedder in (gm.Isomap, gm.HessianLLE, gm.LTSA) else 1), control, 1e-5)


@every_embedder
def test_a_large_offset(embedder):
    points = tilted(X, 20) + 1e7
    model = embedder(builder=gm.KNN(12)).fit(points)
    nearest = np.argsort(cdist(points, points))[:, 1:13]
    np.testing.assert_array_equal(model.graph_.neighborhoods().indices, nearest.ravel())
    assert_unrolls(embedder, model.embedding_, TRUTH)


@every_embedder
def test_copies_coincide_and_crowd_out_nobody(embedder):
    rows = np.r_[: len(X), [0] * 30]
    np.testing.assert_array_equal(embed(embedder, X[rows]), embed(embedder, X)[rows])


@every_embedder
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_copies_that_rounding_has_set_apart_crowd_out_nobody_either(embedder, metric):
    rows = np.r_[: len(X), np.repeat(range(5), 20), 0]
    points = X[rows] + np.pad(np.random.default_rng(0).normal(0, 1e-7, (100, 3)), [(len(X), 1), (0, 0)])
    points = cdist(points, points) if metric == "precomputed" else points
    model = embedder(builder=gm.KNN(12), metric=metric).fit(points)
    assert_unrolls(embedder, model.embedding_, TRUTH[rows])
    np.testing.assert_array_equal(model.transform(points), model.embedding_)


@every_embedder
def test_identical_rows_are_refused(embedder):
    with pytest.raises(InputError, match="All 250 rows are identical"):
        embed(embedder, np.ones((250, 3)))


@every_embedder
def test_edges_of_length_zero(embedder):
    line = np.array([[0.0], [1], [2], [3], [3], [3]])
    tree = gm.NeighborhoodGraph(line, gm.KMST(1))
    assert sorted(tree.edges()[2]) == [0, 0, 1, 1, 1]
    np.testing.assert_array_equal(tree.geodesics.matrix(), cdist(line, line))
    embedding = embed(embedder, line, 1)
    assert embedding[3] == embedding[4] == embedding[5]
    assert_unrolls(embedder, embedding, line)


@every_embedder
def test_a_lattice_full_of_ties(embedder):
    cells = np.random.default_rng(0).permutation(np.argwhere(np.ones((27, 15))))
    narrow, wide = (embedder(builder=gm.KNN(12)).fit(np.pad(cells, [(0, 0), (0, more)])) for more in (1, 40))
    np.testing.assert_array_equal(narrow.graph_.neighborhoods().indices, wide.graph_.neighborhoods().indices)
    assert_unrolls(embedder, narrow.embedding_, cells)


@every_embedder
def test_a_flat_plane_keeps_both_axes(embedder):
    flat = bent_sheet(180)[1]
    embedding = embed(embedder, tilted(flat, 3))
    assert_unrolls(embedder, embedding, flat)
    assert np.linalg.cond(embedding - embedding.mean(axis=0)) < 2.5


@every_embedder
def test_a_far_outlier_spoils_no_other_row(embedder):
    embedding = embed(embedder, np.r_[X, [[9, 0.8, 0]]])
    assert np.isfinite(embedding).all()
    if embedder is not gm.Isomap:  # which keeps the outlier's true distance, and may give it an axis
        assert_unrolls(embedder, embedding[:-1], TRUTH)


@every_embedder
def test_a_broken_arc_gets_only_the_bridges_that_it_needs(embedder):
    angles = np.add.outer(0.91 * np.arange(6), np.linspace(0, 0.68, 40)).ravel()
    with pytest.warns(DisconnectedWarning, match="6 components.* 5 shortest bridges"):
        model = embedder(1, builder=gm.KNN(12)).fit(on_circle(angles))
    assert model.n_bridges_ == 5
    if embedder is gm.Isomap:
        assert abs(model.embedding_[0, 0] - model.embedding_[-1, 0]) == pytest.approx(5.2, abs=0.05)


@every_embedder
def test_paired_eigenvalues_give_the_same_output_twice(embedder):
    ring = on_circle(np.arange(300) * 2 * np.pi / 300)
    embedding = embed(embedder, ring)
    np.testing.assert_array_equal(embedding, embed(embedder, ring))
    assert_unrolls(embedder, embedding, ring)


@every_embedder
def test_a_long_chain_stays_in_order(embedder):
    along = np.arange(3000) + np.random.default_rng(0).uniform(-0.3, 0.3, 3000)
    steps = np.diff(embed(embedder, along[:, None] * [1, 2, 2] / 3, 1).ravel())
    assert np.all(steps > 0) or np.all(steps < 0)


@every_embedder
def test_points_that_nobody_chose(embedder):
    model = embedder(builder=gm.KNN(12)).fit(np.random.default_rng(0).normal(size=(300, 30)))
    assert len(np.unique(model.graph_.neighborhoods().indices)) < 300
    assert np.isfinite(model.embedding_).all() and model.embedding_.std(axis=0).all()


@every_embedder
def test_a_missing_value_is_named(embedder):
    points = X.copy()
    points[17, 1] = np.nan
    with pytest.raises(InputError, match="row 17, column 1"):
        embed(embedder, points)
    with pytest.raises(InputError, match="row 1017, column 'y'"):
        embed(embedder, pd.DataFrame(points, 1000 + np.arange(len(X)), list("xyz")))


@every_embedder
def test_rows_with_no_direction_are_named(embedder):
    points = np.random.default_rng(0).normal(size=(60, 5))
    points[[3, 4]] = 0
    with pytest.raises(InputError, match="rows 3 and 4"):
        embed(embedder, points, metric="cosine")
