import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold.errors import InputError

X, TRUTH = gm.datasets.s_curve(200)
MEASURES = ["edges", "trustworthiness", "continuity", "residual_variance"]


def test_a_row_for_each_pair_and_one_build_for_each_builder():
    built = []

    class Counting(gm.KNN):
        def build(self, points):
            built.append(self.k)
            return super().build(points)

    embedders = [gm.Isomap(), gm.LLE()]
    table = gm.compare(X, [Counting(8), Counting(9)], embedders)
    assert built == [8, 9]
    assert table["builder"].tolist() == ["Counting(k=8)"] * 2 + ["Counting(k=9)"] * 2
    assert table["embedder"].tolist() == ["Isomap()", "LLE()"] * 2
    assert (table[["build_seconds", "embed_seconds"]] > 0).all(axis=None)
    assert not {"score", "accuracy"} & set(table) and not hasattr(embedders[0], "embedding_")
    assert len(table.to_string()) < 1500


def test_names():
    table = gm.compare(X, [gm.KNN(8), gm.KNN(8), None], {"plain": gm.Isomap()})
    assert table["builder"].tolist() == ["KNN(k=8)", "KNN(k=8) #2", "PrunedKNN(k=None)"]
    assert set(table["embedder"]) == {"plain"}


def test_a_failure_is_a_row_with_its_reason_and_a_warning_stays_with_its_pair():
    embedders = [gm.Isomap(on_disconnected="raise"), gm.Isomap()]
    table = gm.compare(np.r_[X, X + 100], [gm.KNN(0), gm.KNN(8), gm.KMST(3)], embedders)
    kinds = [error.partition(":")[0] for error in table["error"]]
    assert kinds == ["InputError", "InputError", "DisconnectedError", "", "", ""]
    assert "k must be" in table["error"][0]
    assert table["components"].tolist() == [pd.NA, pd.NA, 2, 2, 1, 1]
    for column in "trustworthiness", "residual_variance", "collapsed", "embedding":
        assert table[column].notna().tolist() == [False] * 3 + [True] * 3
    assert ["2 components" in text for text in table["warning"]] == [False] * 3 + [True, False, False]


def test_an_interrupt_is_not_a_row():
    class Interrupted(gm.KNN):
        def build(self, points):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gm.compare(X, [Interrupted()])


def test_every_form_of_the_points_gives_the_same_table():
    expected, changed = gm.compare(X, [gm.KNN(8)])[MEASURES], gm.NeighborhoodGraph(np.r_[X[:5] + 1, X], gm.KNN(8))
    changed.delete(range(5))
    tables = [gm.compare(form, [gm.KNN(8)]) for form in (X.tolist(), pd.DataFrame(X), sparse.csr_array(X), changed)]
    for table in *tables, gm.compare(changed), gm.compare(cdist(X, X), [gm.KNN(8)], metric="precomputed"):
        pd.testing.assert_frame_equal(table[MEASURES], expected)


def test_a_graph_of_edges_alone_gets_the_measures_that_need_no_points():
    row = gm.compare(gm.NeighborhoodGraph.from_edges(range(9), range(1, 10)), embedders=[gm.Isomap(1)]).iloc[0]
    assert (row["builder"], row["error"]) == ("given", "")
    assert row["residual_variance"] < 1e-12 and np.isnan(row["trustworthiness"])


def test_truth_and_labels_are_matched_by_index():
    index, classes = [f"p{i}" for i in range(200)], np.where(TRUTH[:, 0] > 1, "late", "early")
    expected = gm.compare(X, truth=TRUTH, labels=classes)[["score", "accuracy"]]
    truth, labels = pd.DataFrame(TRUTH, index)[::-1], pd.Series(classes, index, "category")[::-1]
    found = gm.compare(pd.DataFrame(X, index), truth=truth, labels=labels)
    pd.testing.assert_frame_equal(found[["score", "accuracy"]], expected)


def test_far_clusters_collapse_under_eigenmaps_but_copies_in_the_data_are_no_collapse():
    clusters = np.random.default_rng(0).normal(size=(600, 5)) + 50 * np.eye(5)[np.arange(600) % 3]
    row = gm.compare(clusters, embedders=[gm.LaplacianEigenmaps()]).iloc[0]
    assert row["collapsed"] and row["trustworthiness"] > 0.85
    assert not gm.compare(np.repeat(X[:80], 20, axis=0), sample=50)["collapsed"][0]


def test_nothing_is_quadratic():
    points, _ = gm.datasets.s_curve(20_000)
    gm.compare(X, [gm.KNN(8)], [gm.Isomap(landmarks=10)])  # compiles
    tracemalloc.start()
    row = gm.compare(points, [gm.KNN(8)], [gm.Isomap(landmarks=10)], labels=points[:, 0] > 0, sample=200).iloc[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert row["trustworthiness"] > 0.99 and peak < 20_000**2 / 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"builders": []}, "builders must be"),
        ({"builders": [gm.KNN]}, "builders must be"),
        ({"embedders": "isomap"}, "embedders must be"),
        ({"embedders": [gm.Isomap(builder=gm.KNN(5))]}, "builder of its own"),
        ({"truth": TRUTH[1:]}, "truth has 199 rows"),
        ({"truth": np.ones(200)}, "constant"),
        ({"truth": ["a", "b"] * 100}, "pass classes as labels"),
        ({"labels": TRUTH}, "one column"),
        ({"labels": [None] + ["a"] * 199}, "missing at row 0"),
        ({"k": 0}, "k must be"),
        ({"sample": 1}, "sample must be"),
        ({"X": np.r_[X, [[np.nan] * 3]]}, "row 200"),
    ],
)
def test_bad_arguments_are_refused_and_are_not_rows(arguments, message):
    with pytest.raises(InputError, match=message):
        gm.compare(**{"X": X} | arguments)


def test_a_graph_keeps_its_metric():
    with pytest.raises(InputError, match="its own metric"):
        gm.compare(gm.NeighborhoodGraph(X), metric="cosine")
