"""Every kind of graph comes back from a file as it was, or is refused before anything is written."""

import datetime as dt
import shutil
import sqlite3
import sys
import uuid
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold.errors import FormatError, InputError
from graphmanifold.stores import records
from tests.stores.probes import X, assert_same, read, small

Graph = gm.NeighborhoodGraph
DAYS = pd.date_range("2021-03-27", periods=3)
ODD = [(1, ("a", None)), b"\0", Decimal("1.10"), dt.date(2020, 1, 2), dt.time(3, 4), dt.timedelta(1, 2, 3), 2**70]
ODD += [uuid.UUID(int=5), pd.NA, pd.NaT, np.float32(0.1), [1, {"a": {2}}], float("inf"), 1j, DAYS[0], "\udc80"]
ODD += [dt.datetime(2020, 1, 1, tzinfo=dt.UTC), DAYS.tz_localize("Asia/Tokyo")[1], pd.Period("2020Q1"), np.str_("s")]
COLUMNS = {
    "float": [-0.0, np.nan, np.inf],
    "uint64": np.array([0, 1, 2**64 - 1], np.uint64),
    "bool": [True, False, True],
    "text": ['it\'s "a" `b`;--', None, "\0é😀"],
    "string": pd.array(["a", None, ""], "string"),
    "object": pd.Index(["a", "b", "c"], dtype=object),
    "Int8": pd.array([1, None, 3], "Int8"),
    "boolean": pd.array([True, None, False]),
    "category": pd.Categorical(["b", None, "a"], ["z", "b", "a"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
    "days": DAYS,
    "nanoseconds": pd.to_datetime([1, None, 3]),
    "zoned": DAYS.tz_localize("Europe/Paris"),
    "offset": DAYS.tz_localize("+05:30"),
    "spans": DAYS - DAYS[0],
    "periods": DAYS.to_period("M"),
    "sparse": pd.arrays.SparseArray([0, 0, 2]),
    "arrow": pd.array([1, None, 3], "int32[pyarrow]"),
    "tuples": pd.Index([(1, "a"), (2,), (1, "a")], tupleize_cols=False),
    "mixed": [1, "1", 1.5],
}
GRAPHS = {
    "float32 with −0": lambda: Graph(np.float32([[-0.0, 1], [0, 2], [1e-40, 3]]), gm.KNN(1)),
    **{name: lambda name=name: Graph((X[:9] > 0).astype(name), gm.KNN(2)) for name in ("bool", "uint8", "float16")},
    "sparse": lambda: Graph(sparse.csr_array(X[:9].clip(0)), gm.KNN(2)),
    "precomputed": lambda: Graph(cdist(X[:9], X[:9]), gm.KNN(2), metric="precomputed"),
    "edges alone": lambda: Graph.from_edges(["a", "b"], ["b", "c"], [0, 2]),
    "no edges": lambda: Graph(X[:1], gm.KNN(2)),
    "no builder": lambda: small().subgraph(range(3, 20)),
    "no vertices": lambda: small().subgraph([]),
    "array parameters": lambda: small(metric="mahalanobis", metric_params={"VI": np.diag([1.0, 2])}),
    "infinite p": lambda: small(metric="minkowski", metric_params={"p": np.inf}),
    "numpy k": lambda: Graph(X[:9], gm.KNN(np.int64(2), mutual=True)),
    "unsettled": lambda: Graph(X[:9], gm.Epsilon()),
    "odd cells": lambda: small(n=len(ODD), properties={("a", 1): ODD, 7: 1, "": 2}),
    "nested names": lambda: Graph(
        pd.DataFrame(X[:3], *(pd.MultiIndex.from_arrays([["a"] * n, DAYS[:n]], names=["k", None]) for n in (3, 2))),
        gm.KNN(1),
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_every_kind_of_graph_comes_back(name, path):
    (graph := GRAPHS[name]()).save(path)
    assert_same(read(path), graph)
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    if graph.builder is not None:
        with Graph.open(path) as live:
            for each in graph, live:
                if name != "precomputed":
                    each.insert(X[50:52])
                each.delete(0)
        assert_same(read(path), graph)


@pytest.mark.parametrize("name", COLUMNS)
def test_every_kind_of_column_comes_back_as_a_property_and_as_labels(name, path):
    frame = pd.DataFrame({name: COLUMNS[name]})
    frame.index = pd.Index(COLUMNS[name], name="key", tupleize_cols=False)
    with small(gm.SQLiteStore(path), 3, properties=frame) as graph:
        pd.testing.assert_frame_equal(read(path).properties, frame, check_exact=True)
        graph.insert(X[3:6], frame)
        graph.insert(X[6:7])
        graph.set_properties({name: frame[name].array[:1]}, 1)
        assert_same(read(path), graph)
        assert len(graph.query("MATCH (a:Point) RETURN a.*")) == 7


@pytest.mark.parametrize(
    "builder",
    [gm.KMST(2), gm.KVertexConnected(2), gm.AdaptiveK(5), gm.PrunedKNN(), gm.Approximate(gm.KMST(2), 0.9)],
    ids=repr,
)
def test_builders_come_back_and_do_not_run(builder, path, monkeypatch):
    (graph := Graph(X[:30], builder)).save(path)
    monkeypatch.delattr(gm.Points, "nearest")
    assert_same(read(path), graph)


def test_a_parameter_that_settles_in_a_change_is_stored(path):
    with Graph(X, gm.Epsilon(), store=gm.SQLiteStore(path)) as graph:
        graph.insert(X[:100] + 0.01)
        graph.delete(0)
    assert read(path).builder.radius == read(path, builder=gm.Epsilon()).builder.radius == graph.builder.radius > 0


def test_what_cannot_be_stored_is_refused_before_anything_is_written(path):
    with pytest.raises(InputError, match=r"In property 'p', the object .* cannot be stored"):
        small(n=2, properties={"ok": [1, 2], "p": [1, object()]}).save(path)
    assert not list(path.parent.iterdir())
    with small(gm.SQLiteStore(path)) as graph:
        with pytest.raises(InputError, match="In the labels, the ellipsis"):
            graph.insert(pd.DataFrame(X[:1], [...]))
        assert graph.insert(X[:1]).tolist() == [30]
        assert_same(read(path), graph)


class KNN(gm.Builder):
    """It has the name of a built-in builder, and a parameter that cannot be stored."""

    def __init__(self, k=2, hook=print):
        self.k, self.hook = k, hook

    def build(self, points):
        return gm.Arcs.from_lists(*points.nearest(self.k))


def blocks(a, b, scale):
    return scale * np.abs(a - b).sum()


def test_code_of_the_user_is_passed_to_open(path):
    (graph := Graph(X[:9], KNN(), metric=blocks, metric_params={"scale": 2})).save(path)
    for options, message in [
        ({"metric": blocks}, r"builder=KNN\(k=2\)"),
        ({"builder": KNN()}, "metric=blocks"),
        ({"builder": KNN(3), "metric": blocks}, "with_builder"),
        ({"builder": gm.KNN(2), "metric": blocks}, "with_builder"),
        ({"builder": KNN(), "metric": lambda a, b, scale: np.abs(a - b).max()}, "stored lengths"),
    ]:
        with pytest.raises(InputError, match=message):
            Graph.open(path, **options)
    with Graph.open(path, builder=KNN(), metric=blocks) as live:
        assert live.insert(X[9:10]) == graph.insert(X[9:10])
        assert_same(live, graph)


def test_a_builder_of_the_user_inside_a_built_in_one_is_passed_to_open_too(path):
    (graph := Graph(X[:9], gm.Approximate(KNN()))).save(path)
    with pytest.raises(InputError, match="builder of your own"):
        read(path)
    assert_same(read(path, builder=gm.Approximate(KNN())), graph)


@pytest.mark.parametrize("name", ["antigravity.fly", "default_builder"])
def test_a_name_in_the_file_is_neither_imported_nor_called(path, name, monkeypatch):
    monkeypatch.setattr(records, "describe", lambda builder: records.Named(name, True, {}, {}))
    small().save(path)
    with pytest.raises(FormatError, match="not known here"):
        read(path)
    assert "antigravity" not in sys.modules


def changed(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript(statement)

    return damage


def cut(size):
    return lambda path: path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize(
    "damage, message",
    [
        *((cut(size), "truncated") for size in (0, 100, 4096, 9000, -4096, -50)),
        (lambda path: path.write_bytes(path.read_bytes().replace(X[7].tobytes(), X[8].tobytes())), "checksum"),
        (lambda path: path.write_text("x,y\n" * 99), "not a graphmanifold file"),
        (changed("PRAGMA application_id = 0"), "not a graphmanifold file"),
        (changed("PRAGMA user_version = 2"), "format 2.*Upgrade"),
        (changed("DELETE FROM pieces"), "damaged"),
        (changed("DROP TABLE pieces"), "damaged"),
    ],
)
@pytest.mark.parametrize("read_only", [True, False])
def test_a_bad_file_is_named_as_such_and_left_alone(path, damage, message, read_only):
    small(n=400).save(path)
    damage(path)
    before = path.read_bytes()
    with pytest.raises(FormatError, match=message):
        Graph.open(path, read_only=read_only)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def history(store):
    """What made version1.db. Its numbers are exact, so that any machine gives the same."""
    points = pd.DataFrame({"x": [-0.0, 3, 3], "y": [0.0, 0, 4]}, pd.Index(list("abc"), name="cell"))
    properties = {name: COLUMNS[name] for name in ("float", "text", "Int8", "category", "zoned", "tuples")}
    with Graph(points, gm.KNN(2), properties=properties, store=store) as graph:
        graph.insert(pd.DataFrame({"x": [6.0, 9], "y": [0.0, 4]}, ["d", "e"]), {"Int8": np.int8([4, 5])})
        graph.delete(4)
        graph.set_properties({"seen": True}, 1)
    return graph


def test_a_file_of_version_1_opens_for_good(path):
    shutil.copy(Path(__file__).with_name("version1.db"), path)
    with Graph.open(path) as graph:
        assert graph.labels.tolist() == list("abcd") and graph.edges()[2].tolist() == [3, 5, 4, 3, 5]
        assert_same(graph, history(None))
        assert graph.insert([[1, 1]]).tolist() == [5]
