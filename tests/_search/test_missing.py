"""Rows with missing values, under the one metric that takes them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import nan_euclidean_distances

import graphmanifold as gm
from graphmanifold.errors import InputError

RANDOM = np.random.default_rng(0)
SHEET, TRUTH = gm.datasets.s_curve(620)
X = np.where(RANDOM.random((620, 40)) < 0.1, np.nan, SHEET @ RANDOM.normal(size=(3, 40)))
METRIC = {"metric": "nan_euclidean"}


def test_lengths_are_scikit_learns_and_the_same_in_a_search():
    points, rows = gm.Points(X, **METRIC), np.arange(len(X))
    lengths = points.lengths(rows[:, None], rows)
    np.testing.assert_allclose(lengths, nan_euclidean_distances(X), atol=1e-5)
    assert np.array_equal(points.nearest(5).lengths, np.sort(lengths)[:, 1:6])


@pytest.mark.parametrize("builder", [gm.KNN(6), gm.KMST(2), gm.PrunedKNN(10)], ids=repr)
def test_a_changed_and_saved_graph_is_a_fresh_build(builder, tmp_path):
    with gm.NeighborhoodGraph(X[:200], builder, store=gm.SQLiteStore(tmp_path / "g.db"), **METRIC) as graph:
        graph.insert(pd.DataFrame(X[200:201]).astype("Float64"))
        graph.move([3], X[201:202])
        graph.delete(0)
    again = gm.NeighborhoodGraph.open(tmp_path / "g.db", read_only=True)
    assert again.frozen().arcs == gm.NeighborhoodGraph(graph.points, builder, **METRIC).frozen().arcs
    assert again.nearest(X[7:8], 1)[0].tolist() == [[7]]


@pytest.mark.parametrize("embedder", [gm.Isomap, gm.LTSA, gm.LaplacianEigenmaps, gm.NeighborEmbedding])
def test_embedders_fit_place_and_stream(embedder):
    model = embedder(builder=gm.KNN(12), **METRIC).partial_fit(np.r_[X[:600], X[:3]]).partial_fit(X[600:610])
    assert np.array_equal(model.embedding_[:3], model.embedding_[600:603])
    assert gm.datasets.score(model.embedding_[:600], TRUTH[:600, :1]) > 0.9
    assert np.isfinite(model.transform(X[610:])).all() and np.median(model.novelty(X[610:])) < 1.5


def test_rows_with_no_column_in_common_are_never_joined():
    rows = np.array([[0, np.nan], [np.nan, 1], [0.1, 1.1], [5, 5]])
    assert gm.NeighborhoodGraph(rows, gm.KNN(2), **METRIC).neighbors(0).tolist() == [2, 3]
    with pytest.raises(InputError, match="no column in common"):
        gm.NeighborhoodGraph(rows, gm.KNN(3), **METRIC)
    graph = gm.NeighborhoodGraph(np.c_[np.arange(20.0), np.full(20, np.nan)], gm.KNN(2), **METRIC)
    for row, message in (
        ([np.nan, 1], "no column in common"),
        ([np.nan, np.nan], "every column"),
        ([np.inf, 1], "inf"),
    ):
        with pytest.raises(InputError, match=message):
            graph.insert([row])
    assert len(graph) == 20
