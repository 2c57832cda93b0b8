"""`graph.nearest` against all lengths, after every kind of change."""

import contextlib
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold._search import dynamic, points
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError, InputTypeError, UnknownIdError, UnsupportedError


def assert_nearest(graph, Q, k, among=None):
    ids = graph.ids if among is None else np.unique(among)
    found = graph.nearest(Q, k, among)
    snapshot = graph._history.version.overlay.base.after(graph._history.version.overlay.pending)  # folds nothing
    queries = snapshot.points.as_queries(Q)
    lengths = snapshot.points.lengths(np.arange(len(queries))[:, None], graph.rows(ids), queries)
    order = np.argsort(lengths, axis=1, kind="stable")[:, :k]
    np.testing.assert_equal(found, (ids[order], np.take_along_axis(lengths, order, axis=1)))


def city_block(x, y):
    return np.abs(x - y).sum()


@pytest.mark.parametrize(
    ("width", "metric", "form"),
    [
        (2, "euclidean", "dense"),
        (2, "haversine", "dense"),
        (7, "euclidean", "overlaid"),
        (7, "cosine", "sparse"),
        (7, "hamming", "dense"),
        (2, city_block, "dense"),
    ],
)
def test_it_follows_changes_folds_and_rollbacks(width, metric, form, monkeypatch):
    if form == "overlaid":
        monkeypatch.setattr(dynamic, "_MOST_COPIED_VALUES", 0)
        monkeypatch.setattr(dynamic, "_MOST_COPIED_COLUMNS", 0)
    random = np.random.default_rng(0)

    def rows(n):
        X = random.integers(1, 4, (n, width)) / 4
        return sparse.csr_array(X) if form == "sparse" else X

    def change():
        step = random.integers(4)
        if step == 0:
            graph.insert(rows(random.integers(1, 4)))
        elif step == 1:
            graph.delete(random.choice(graph.ids, 2))
        elif step == 2:
            graph.move(random.choice(graph.ids, 1), rows(1))
        else:
            graph.frozen()
        if random.random() < 0.7:
            among = random.choice(graph.ids, random.choice([2, 30])) if random.random() < 0.5 else None
            assert_nearest(graph, rows(random.choice([1, 1, 35])), 4, among)

    graph = gm.NeighborhoodGraph(rows(50), gm.KNN(2), metric=metric)
    for _ in range(15):
        change()
        with contextlib.suppress(ZeroDivisionError), graph.transaction():
            change()
            change()
            1 / int(random.integers(2))
        assert_nearest(graph, rows(1), 4)


def test_changes_cost_no_fold_and_no_index():
    X = np.random.default_rng(0).random((3040, 3))
    graph = gm.NeighborhoodGraph(X[:3000], gm.KNN(5))
    with mock.patch.object(points, "choose_search", side_effect=AssertionError):
        with mock.patch.object(Snapshot, "after", side_effect=AssertionError):
            for row in range(3000, 3020):
                (id,) = graph.insert(X[row : row + 1])
                assert graph.nearest(X[row : row + 1], 1)[0] == id
                graph.delete(row - 3000)
        for row in range(3020, 3040):
            (id,) = graph.insert(X[row : row + 1])
            graph.frozen()
            assert graph.nearest(X[row : row + 1], 1)[0] == id


def test_a_window_that_is_emptied_and_filled_again():
    graph = gm.NeighborhoodGraph(np.arange(300.0)[:, None], gm.KNN(1))
    assert_nearest(graph, [[0]], 3)
    graph.delete(graph.ids[:298])
    assert graph.nearest([[0]], 3)[0].tolist() == [[298, 299]]
    graph.delete(graph.ids)
    assert graph.nearest([[0]])[0].shape == (1, 0)
    graph.insert([[7]])
    assert graph.nearest([[0]])[1].tolist() == [[7]]


def test_graphs_without_a_builder_and_of_distances(tmp_path):
    X = np.random.default_rng(0).random((40, 3))
    graph = gm.NeighborhoodGraph(X, gm.Approximate(gm.KNN(2)))
    assert_nearest(graph, X[:3] + 0.1, 5)
    assert_nearest(graph.subgraph(range(10, 30)), X[:3], 5)
    graph.save(tmp_path / "graph.db")
    with gm.NeighborhoodGraph.open(tmp_path / "graph.db", read_only=True) as opened:
        assert_nearest(opened, X[:3], 5)
    distances = gm.NeighborhoodGraph(cdist(X, X), gm.KNN(2), metric="precomputed")
    assert_nearest(distances, cdist(X[:3], X), 5)
    distances.delete(0)
    for among in None, [3, 7], range(1, 30):
        assert_nearest(distances, cdist(X[:3], X[1:]), 5, among)


def test_forms_of_queries():
    graph = gm.NeighborhoodGraph(pd.DataFrame({"x": [0, 1, 5], "y": [0, 0, 9]}), gm.KNN(1))
    row = np.array([[4.0, 8.0]])
    forms = [row, row.astype(np.int8), row.astype(">f8"), row.astype(np.float32), row.tolist(), sparse.csr_array(row)]
    for Q in *forms, pd.Series({"y": 8, "x": 4}), pd.DataFrame({"y": [8], "x": [4]}):
        np.testing.assert_equal(graph.nearest(Q, 1), ([[2]], [[2**0.5]]))
    assert graph.nearest(np.empty((0, 2)), 2)[0].shape == (0, 2)
    assert graph.nearest(row, among=[])[0].shape == (1, 0)
    assert graph.nearest(row, among=1)[0].tolist() == [[1]]


def test_errors():
    graph = gm.NeighborhoodGraph([[0, 0], [1, 1]], gm.KNN(1))
    for Q in [[np.nan, 0]], [[np.inf, 0]], [[1e300, 0]], [[0.0, 0, 0]]:
        with pytest.raises(InputError):
            graph.nearest(np.array(Q))
    with pytest.raises(InputError, match="k must"):
        graph.nearest([[0, 0]], 0)
    with pytest.raises(UnknownIdError, match="id 2"):
        graph.nearest([[0, 0]], among=[1, 2])
    with pytest.raises(InputTypeError, match="mask"):
        graph.nearest([[0, 0]], among=[True, False])
    with pytest.raises(UnsupportedError, match="needs points"):
        gm.NeighborhoodGraph.from_edges([0], [1]).nearest([[0]])


def test_a_reader_sees_what_it_has_refreshed(tmp_path):
    X = np.random.default_rng(0).random((44, 3))
    path = tmp_path / "graph.db"
    with (
        gm.NeighborhoodGraph(X[:40], gm.KNN(2), store=gm.SQLiteStore(path)) as writer,
        gm.NeighborhoodGraph.open(path, read_only=True) as reader,
    ):
        before = reader.nearest(X[40:], 3)
        writer.insert(X[40:42])
        writer.move([0], X[42:43])
        writer.delete(before[0][3, 0])
        np.testing.assert_equal(reader.nearest(X[40:], 3), before)
        reader.refresh()
        np.testing.assert_equal(reader.nearest(X[40:], 3), writer.nearest(X[40:], 3))
        assert_nearest(reader, X[40:], 3)
