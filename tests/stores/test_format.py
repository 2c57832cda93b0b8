"""Every kind of graph comes back from a file as it was, or is refused before anything is written."""

import datetime as dt
import shutil
import sqlite3
import sys
import uuid
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold.errors import FormatError, InputError
from graphmanifold.stores import names
from tests.stores.probes import HAS_LADYBUG, X, assert_same, assert_shown, connect, listed, read, small
from tests.stores.test_contract import then_raising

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


def in_rows(graph):
    """A store that holds the graph as it comes back from one record for each vertex and arc."""
    snapshot, store = graph.frozen(), gm.MemoryStore()
    schema = gm.stores.Schema.from_bytes(gm.stores.Schema(snapshot).to_bytes())
    vertices = [gm.stores.loads(gm.stores.dumps(tuple(vertex))) for vertex in snapshot.vertex_records()]
    store.create(schema.assemble(vertices[::-1], list(snapshot.arc_records())[::-1]))
    return store


@pytest.mark.parametrize("name", GRAPHS)
def test_every_kind_of_graph_comes_back(name, path):
    (graph := GRAPHS[name]()).save(path)
    assert_same(read(path), graph)
    assert_same(Graph.open(in_rows(graph)), graph)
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
        assert_same(Graph.open(in_rows(graph)), graph, check_freq=False)
        if HAS_LADYBUG:
            assert len(graph.query("MATCH (a:Point) RETURN a.*")) == 7


@pytest.mark.parametrize(
    "builder",
    [gm.KMST(2), gm.KVertexConnected(2), gm.AdaptiveK(5), gm.PrunedKNN(), gm.Approximate(gm.KMST(2), 0.9)],
    ids=repr,
)
def test_builders_come_back_and_do_not_run(builder, path, monkeypatch):
    (graph := Graph(X[:30], builder)).save(path)
    monkeypatch.delattr(gm.Points, "nearest")
    monkeypatch.delattr(gm.Points, "_shared_nearest")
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
    monkeypatch.setattr(names, "describe", lambda builder: names.Named(name, True, {}, {}))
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
        (changed("PRAGMA user_version = 3"), "format 3.*Upgrade"),
        (changed("DELETE FROM pieces"), "damaged"),
        (changed("DROP TABLE pieces"), "damaged"),
        (changed("DELETE FROM seal"), "damaged"),
        (changed("PRAGMA user_version = 0"), "damaged"),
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


def with_a_log(path, version):
    with small(gm.SQLiteStore(path), 12) as graph:
        for row in range(12, 24):
            graph.insert(X[row : row + 1])
    if version == 1:
        changed("DROP TABLE seal; DROP TABLE attachment; PRAGMA user_version = 1")(path)
    return graph


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM pieces WHERE number = 13",
        "DELETE FROM pieces WHERE number = 7",
        "UPDATE pieces SET number = -number; UPDATE pieces SET number = iif(number < -1, 15 + number, 1)",
        "INSERT INTO pieces (revision, data) SELECT revision, data FROM pieces WHERE number = 5",
    ],
    ids=["the last is lost", "one is lost", "reversed", "repeated"],
)
def test_whole_records_that_are_not_in_their_place_are_noticed(path, statement):
    with_a_log(path, 2)
    changed(statement)(path)
    with pytest.raises(FormatError, match="damaged"):
        read(path)


@pytest.mark.parametrize("version", [1, 2])
def test_any_damage_gives_the_same_graph_or_a_format_error(path, version):
    graph, random = with_a_log(path, version), np.random.default_rng(version)
    whole = path.read_bytes()
    pages = range(4096, len(whole), 4096)
    places = [*range(16, 124), *range(3900, 4096, 3), *(page + offset for page in pages for offset in range(14))]
    damaged = [whole[:place] + bytes([whole[place] ^ 1 << random.integers(8)]) + whole[place + 1 :] for place in places]
    damaged += [whole[: page + 4] + bytes([max(whole[page + 4] - 1, 0)]) + whole[page + 5 :] for page in pages]
    damaged += [whole[:page] + bytes(4096) + whole[page + 4096 :] for page in pages]
    damaged += [whole[:size] for size in range(1, len(whole), 1000)]
    refused = 0
    for data in damaged:
        path.write_bytes(data)
        try:
            again = read(path)
        except FormatError:
            refused += 1
        else:
            assert again.frozen().arcs == graph.frozen().arcs and np.array_equal(again.points, graph.points)
    assert 100 < refused < len(damaged)


def history(store):
    """What made version1.db. Its numbers are exact, so that any machine gives the same."""
    points = pd.DataFrame({"x": [-0.0, 3, 3], "y": [0.0, 0, 4]}, pd.Index(list("abc"), name="cell"))
    properties = {name: COLUMNS[name] for name in ("float", "text", "Int8", "category", "zoned", "tuples")}
    with Graph(points, gm.KNN(2), properties=properties, store=store) as graph:
        graph.insert(pd.DataFrame({"x": [6.0, 9], "y": [0.0, 4]}, ["d", "e"]), {"Int8": np.int8([4, 5])})
        graph.delete(4)
        graph.set_properties({"seen": True}, 1)
    return graph


VERSION_1 = Path(__file__).with_name("version1.db")


def assert_is_the_history(graph):
    assert graph.labels.tolist() == list("abcd") and graph.edges()[2].tolist() == [3, 5, 4, 3, 5]
    expected = history(None)
    if int(pd.__version__.split(".")[0]) >= 3:  # the fixture has pandas 3's types of text and times
        assert_same(graph, expected)
    assert graph.points.tobytes() == expected.points.tobytes()
    assert {name: listed(column) for name, column in graph.properties.items()} == {
        name: listed(column) for name, column in expected.properties.items()
    }


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_file_of_version_1_opens_for_good_and_only_a_change_migrates_it(path, journal):
    shutil.copy(VERSION_1, path)
    changed(f"PRAGMA journal_mode = {journal}")(path)
    before = path.read_bytes()
    assert_is_the_history(read(path))
    with Graph.open(path) as graph:
        assert_is_the_history(graph)
        assert path.read_bytes() == before
        assert graph.insert([[1, 1]]).tolist() == [5]
    assert_same(read(path), graph)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_ladybug_database_of_version_1_opens_and_takes_changes():
    history(gm.LadybugStore(connection := connect()))
    connection.execute("DROP TABLE GraphSeal")
    connection.execute("MATCH (p:GraphPiece) DELETE p")
    with closing(sqlite3.connect(f"{VERSION_1.as_uri()}?immutable=1", uri=True)) as db:
        for number, revision, data in db.execute("SELECT * FROM pieces"):
            statement = "CREATE (:GraphPiece {number: $n, revision: $r, format: 1, data: $d})"
            connection.execute(statement, {"n": number, "r": revision, "d": data})
    reader = read(gm.LadybugStore(connection))
    with Graph.open(store := gm.LadybugStore(connection)) as graph:
        failing = then_raising(store._database._put, KeyboardInterrupt)
        with mock.patch.object(store._database, "_put", failing), pytest.raises(KeyboardInterrupt):
            graph.delete(0)
        assert_is_the_history(read(gm.LadybugStore(connection)))
        assert_is_the_history(graph)
        graph.insert([[1, 1]])
        graph.delete(0)
        reader.refresh()
        assert_same(reader, graph)
        assert_shown(graph)
    assert_same(read(gm.LadybugStore(connection)), graph)
    connection.execute("MATCH (p:GraphPiece) WHERE p.number = 6 DELETE p")
    with pytest.raises(FormatError, match="damaged"):
        read(gm.LadybugStore(connection))
