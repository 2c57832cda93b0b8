"""Labels and properties that arrive in another type than the graph's keep their values."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold.errors import InputError
from graphmanifold.stores import Schema

HUGE = 2**60
DAYS = pd.date_range("2024-01-01", periods=3, tz="Europe/Zurich")


def frame(labels):
    return pd.DataFrame({"x": np.arange(len(labels)) ** 2.0}, labels)


def with_reopened(graph, folder):
    graph.close()
    return graph, gm.NeighborhoodGraph.open(folder / "g.db", read_only=True)


def stored(labels, folder, **options):
    return gm.NeighborhoodGraph(frame(labels), gm.KNN(1), store=gm.SQLiteStore(folder / "g.db"), **options)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (np.array([HUGE + 1, HUGE + 2], "u8"), 7),
        (np.array([2**63 + 1, 2**63 + 2], "u8"), 7),
        (np.array([2**63 + 1, 2**63 + 2], "u8"), -1),
        (np.array([HUGE + 1, HUGE + 2]), 1.5),
        (np.array([0.5, 1.5]), HUGE + 1),
    ],
)
def test_large_integer_labels_are_not_rounded(old, new, tmp_path):
    graph = stored(old, tmp_path)
    graph.upsert(frame([new]))
    assert graph.labels.tolist() == [*old.tolist(), new]
    graph.upsert(frame([9]))
    expected = [*old.tolist(), new, 9]
    for each in with_reopened(graph, tmp_path):
        assert each.labels.tolist() == expected
        assert [each.find(label) for label in expected] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (np.array([2**63 + 1] * 2, "u8"), [3]),
        (np.array([2**63 + 1] * 2, "u8"), [-3]),
        (np.array([HUGE + 1] * 2), np.array([3], "u8")),
        (np.array([HUGE + 1] * 2), np.array([2**63 + 1], "u8")),
        (pd.array([2**63 + 1] * 2, "UInt64"), [3]),
    ],
)
def test_signed_and_unsigned_properties_are_not_rounded(old, new, tmp_path):
    graph = stored(["a", "b"], tmp_path, properties={"hash": old})
    graph.upsert(frame(["a"]), {"hash": new})
    for each in with_reopened(graph, tmp_path):
        assert [int(value) for value in each.properties["hash"]] == [int(new[0]), int(old[1])]


def test_times_of_another_zone_take_that_of_the_graph(tmp_path):
    graph = stored(DAYS[:2], tmp_path, properties={"seen": DAYS[:2]})
    later = DAYS[1:].tz_convert("UTC")
    assert graph.upsert(frame(later), {"seen": later}).tolist() == [1, 2]
    for each in with_reopened(graph, tmp_path):
        assert each.labels.dtype == each.properties["seen"].dtype == DAYS.dtype
        assert each.labels.tolist() == each.properties["seen"].tolist() == DAYS.tolist()
        assert each.find("2024-01-03") == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [(DAYS[:2], DAYS[2:].tz_convert("UTC")), (np.array([2**63 + 1, 2**63 + 2], "u8"), [7]), ([HUGE + 1, 2], [0.5])],
)
def test_a_schema_gives_back_the_same_labels_and_properties(old, new):
    class Rows(gm.MemoryStore):
        def create(self, snapshot):
            self.schema = Schema(snapshot)
            self.rows = list(snapshot.vertex_records())
            super().create(snapshot)

        def commit(self, deltas, result):
            self.schema = self.schema.after(deltas)
            self.rows += deltas[0].vertex_records()
            super().commit(deltas, result)

    store = Rows()
    graph = gm.NeighborhoodGraph(frame(old), gm.KNN(1), properties={"key": old}, store=store)
    graph.insert(frame(new), {"key": new})
    snapshot = store.schema.assemble(store.rows, graph.frozen().arc_records())
    pd.testing.assert_frame_equal(snapshot.vertices.properties, graph.properties, check_freq=False, check_exact=True)


@pytest.mark.parametrize("labels", [["2024-01-02", "2024-02-01"], [DAYS[1].date(), DAYS[2].date()]])
def test_an_upsert_of_times_as_text_or_dates_can_be_repeated(labels):
    graph = gm.NeighborhoodGraph(frame(DAYS[:2]), gm.KNN(1))
    for _ in range(2):
        assert graph.upsert(frame(labels)).tolist() == [1, 2]
        assert graph.labels.tz == DAYS.tz


def test_an_upsert_refuses_times_that_lack_the_zone():
    graph = gm.NeighborhoodGraph(frame(DAYS), gm.KNN(1))
    with pytest.raises(InputError, match="tz_localize"):
        graph.upsert(frame(DAYS.tz_localize(None)))
    assert len(graph) == 3


def test_an_upsert_matches_levels_by_name():
    labels = pd.MultiIndex.from_tuples([(1, 2), (2, 1), (3, 4)], names=["site", "sensor"])
    graph = gm.NeighborhoodGraph(frame(labels), gm.KNN(1))
    assert graph.upsert(frame(labels.swaplevel())).tolist() == [0, 1, 2]


def test_sparse_rows_may_have_the_labels_zero_and_one():
    X = sparse.csr_array(np.eye(3))
    graph = gm.NeighborhoodGraph(X, gm.KNN(1))
    assert graph.upsert(2 * X[:2], pd.DataFrame({"a": [1, 2]}, pd.Index(np.arange(2)))).tolist() == [0, 1]


def test_a_point_with_missing_values_has_not_moved():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X[::3, 0] = np.nan
    graph = gm.NeighborhoodGraph(X, gm.KNN(3), metric="nan_euclidean")
    graph.move([0, 3], [X[0], X[3] + 1])
    assert graph.last_change.moved.tolist() == [3]
    with graph.transaction():
        graph.insert(X[:1] + 1)
        graph.edges()
        graph.insert(X[:1] + 2)
    assert graph.last_change.moved.tolist() == []
