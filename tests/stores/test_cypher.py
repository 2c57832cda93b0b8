"""`graph.query` and `LadybugStore`, and the traps of Ladybug that they guard against."""

import sys

import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.errors import QueryError, StoreError
from graphmanifold.stores.cypher.tables import Tables
from tests.stores.probes import X, assert_same, assert_shown, connect, listed, read, small

pytest.importorskip("ladybug")

SHORTEST = (
    "MATCH (a:Point {id: $a})-[e:NEIGHBOR* WSHORTEST(length)]-(b:Point) RETURN b.id, cost(e) AS cost ORDER BY b.id"
)


def test_weighted_shortest_paths_are_the_geodesics_also_past_30_hops(store):
    angles = np.r_[0, np.linspace(0, 5, 120)]  # with a copy, so an edge of length zero
    graph = gm.NeighborhoodGraph(np.c_[np.cos(angles), np.sin(angles)], gm.KNN(2), store=store)
    graph.delete(120)
    assert len(graph.geodesics.path(0, 119)) > 60
    found = graph.query(SHORTEST, {"a": graph.ids[0]})
    assert found["b.id"].tolist() == graph.ids[1:].tolist()
    np.testing.assert_allclose(found["cost"], graph.geodesics.matrix([0])[0, 1:], rtol=1e-12)


def test_a_query_that_writes_is_refused_and_changes_nothing(store, tmp_path):
    graph = small(store, properties={"p": np.arange(30)})
    for cypher in [
        "CREATE (:Point {id: 99})",
        "WITH 99 AS n CREATE (a:Point {id: n}) RETURN a",
        "MATCH (a:Point) SET a.p = 0 RETURN a",
        "MATCH (a:Point) DETACH DELETE a RETURN 1",
        "UNWIND [99] AS n MERGE (a:Point {id: n}) RETURN a",
        "PROFILE MATCH (a:Point) SET a.p = 0 RETURN a",
        "RETURN 1; COMMIT; MATCH (a:Point) DETACH DELETE a",
        "RETURN ';' /* ' */; COMMIT; DROP TABLE NEIGHBOR // '",
        "DROP TABLE NEIGHBOR",
        "CALL var_length_extend_max_depth = 1",
        f"COPY (MATCH (a) RETURN a.id) TO '{tmp_path}/out.csv'",
    ]:
        with pytest.raises(QueryError, match="only reads"):
            graph.query(cypher)
    with pytest.raises(QueryError):  # for Ladybug, **/ may not end a comment
        graph.query("RETURN 1 /* **/ ' */; COMMIT; MATCH (a:Point) DETACH DELETE a // '")
    with pytest.raises(QueryError, match="Cannot find property"):
        graph.query("MATCH (a:Point) RETURN a.q")
    graph.insert(X[40:41], {"q": [1]})
    assert_shown(graph, "p", "q")
    assert graph.query("MATCH (a:Point) RETURN a.q")["a.q"].count() == 1
    assert not (tmp_path / "out.csv").exists()


def test_names_and_values_stay_text(store):
    names = [
        "a b",
        "it's",
        'a"b',
        "a`b",
        "`) DETACH DELETE a //",
        "$t",
        "a\\",
        "Age",
        "age",
        "id",
        "_ID",
        "",
        "label",
        3,
    ]
    shown = [*names[:8], "age_2", "id_2", "_ID_2", "unnamed", "label", "3"]
    texts = ["'; DROP TABLE Point; //", '{"a": 1}', "[1, 2]", "`\\\0é", ""]
    columns = {name: [f"{text}{place or ''}" for text in texts] for place, name in enumerate(names)}
    graph = small(store, 5, properties=dict(list(columns.items())[::2]))
    graph.query("RETURN 1")
    graph.set_properties(columns)
    graph.insert(X[5:10], columns)
    graph.set_properties(columns, range(5))
    order = dict(zip(names, shown, strict=True)) | {"age": "age", "Age": "Age_2"}  # "age" came first
    for name, column in order.items():
        cypher = f"MATCH (a:Point) RETURN a.`{column.replace('`', '``')}` AS v ORDER BY a.id"
        assert graph.query(cypher)["v"].tolist() == columns[name] * 2
    for row, text in enumerate(texts):
        found = graph.query("MATCH (a:Point) WHERE a.`a b` = $text RETURN a.id ORDER BY a.id", {"text": text})
        assert found["a.id"].tolist() == [row, row + 5]


def test_types_are_kept_and_widened(store):
    days = pd.to_datetime(["2020-01-01 12:00", None])
    frame = pd.DataFrame({"n": pd.array([2**60 + 1, None]), "b": pd.array([None, True]), "m": [1, 2], "t": days})
    frame = frame.assign(z=days.tz_localize("Asia/Tokyo"), d=days - days[0], c=pd.Categorical([7, None]), e=days.date)
    graph = small(store, 2, properties=frame.set_axis(["u", "v"]))
    assert_shown(graph, *frame)
    graph.insert(X[2:4], frame.assign(m=[4.7, None]))
    graph.insert(X[4:5])
    graph.set_properties({"n": None, "t": days[0]}, [0, 1])
    assert_shown(graph, *frame)
    assert listed(graph.query("MATCH (a:Point) RETURN a.row_label AS l ORDER BY a.id")["l"]) == list("uv234")


def test_every_type_can_be_added_and_edited_later(store):
    days = pd.to_datetime(["2020-01-01 12:00", None, "1960-06-01 01:00"])
    frame = pd.DataFrame({"n": pd.array([2**60 + 1, None, 1]), "b": pd.array([None, True, False]), "t": days})
    frame = frame.assign(z=days.tz_localize("Asia/Tokyo"), d=days - days[0], e=days.date, f=[0.1, None, 2])
    frame = frame.assign(u=np.array([0, 1, 2**64 - 1], np.uint64), s=["'", None, "1"])
    graph = small(store, 3)
    assert_shown(graph)
    graph.set_properties(frame)
    assert_shown(graph, *frame)
    graph.set_properties(frame.iloc[[2, 0]].set_axis([1, 2]), [1, 2])
    assert_shown(graph, *frame)
    graph.insert(X[3:4], {"later": frame["z"].array[:1]})
    assert_shown(graph, *frame, "later")


def test_parameters_of_numpy_and_pandas_bind():
    graph = small(properties={"t": pd.date_range("2020-01-01", periods=30)})
    cypher = "MATCH (a:Point) WHERE a.id IN $ids AND a.t > $t RETURN a.id ORDER BY a.id"
    for ids, expected in (graph.ids[:4], [2, 3]), ([], []), ({np.int32(5)}, [5]), (graph.ids[:0], []):
        assert graph.query(cypher, {"ids": ids, "t": np.datetime64("2020-01-02")})["a.id"].tolist() == expected
    assert graph.query("UNWIND $ids AS id MATCH (a:Point {id: id}) RETURN a.id", {"ids": []}).empty
    assert graph.query("MATCH (a:Point) RETURN sum(a.id) AS s;")["s"].dtype == np.int64
    with pytest.raises(QueryError, match=r"no value for \$ids"):
        graph.query(cypher)


def test_the_copy_is_not_reloaded_for_a_small_change_or_a_rollback(monkeypatch):
    graph = small(n=300, properties={"p": np.arange(300)})
    assert_shown(graph)
    with monkeypatch.context() as patch:
        patch.delattr(Tables, "create")
        with pytest.raises(ZeroDivisionError), graph.transaction():
            graph.delete([3, 4])
            graph.insert(X[300:302], {"p": [0, 0]})
            graph.set_properties({"p": -1}, 9)
            assert_shown(graph, "p")
            raise ZeroDivisionError
        assert_shown(graph, "p")
    graph.delete(graph.ids[::2])
    graph.insert(X[100:])
    assert_shown(graph, "p")


def test_many_graphs_can_be_queried_at_once():
    graphs = [small(n=n) for n in range(1, 21)]
    assert [graph.query("MATCH (a) RETURN count(a)").iloc[0, 0] for graph in graphs] == list(range(1, 21))


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ladybug", None)
    for call in gm.LadybugStore, lambda: small().query("RETURN 1"):
        with pytest.raises(ImportError, match=r'pip install "graphmanifold\[cypher\]"'):
            call()


def test_the_graph_lives_beside_the_users_tables_and_reopens_from_their_file(tmp_path):
    connection = connect(tmp_path / "theirs")
    connection.execute("CREATE NODE TABLE Donor(name STRING PRIMARY KEY); CREATE (:Donor {name: 'Ada'})")
    with small(gm.LadybugStore(connection), properties={"p": np.arange(30)}) as graph:
        connection.execute("CREATE REL TABLE GAVE(FROM Donor TO Point)")
        connection.execute("MATCH (d:Donor), (a:Point) WHERE a.id < 3 CREATE (d)-[:GAVE]->(a)")
        graph.delete(1)
        graph.insert(X[30:], {"p": np.full(370, 0.5)})
        for row in range(70):  # past a new snapshot
            graph.delete(100 + row)
        assert graph.query("MATCH (:Donor)-[:GAVE]->(a) RETURN a.id ORDER BY a.id")["a.id"].tolist() == [0, 2]
        assert connection.execute("CALL current_setting('var_length_extend_max_depth') RETURN *").get_all() == [["30"]]
    connection.close()
    connection.database.close()
    with gm.NeighborhoodGraph.open(gm.LadybugStore(connect(tmp_path / "theirs"))) as again:
        assert_same(again, graph)
        again.insert(X[:1], {"p": [3]})
        assert_shown(again, "p")


def test_nothing_is_overwritten_unless_asked_and_the_users_tables_never():
    connection = connect()
    first = small(gm.LadybugStore(connection))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        small(gm.LadybugStore(connection), 5)
    assert_shown(first)
    assert_shown(second := small(gm.LadybugStore(connection, overwrite=True), 5))
    with pytest.raises(StoreError, match="Another writer"):
        first.delete(0)
    assert_same(read(gm.LadybugStore(connection)), second)
    (connection := connect()).execute("CREATE NODE TABLE point(x INT64 PRIMARY KEY)")
    with pytest.raises(FileExistsError, match="of its own"):
        small(gm.LadybugStore(connection, overwrite=True))
    with pytest.raises(FileNotFoundError, match="no graph"):
        read(gm.LadybugStore(connection))


@pytest.mark.parametrize(
    "meddling, message",
    [("CREATE (:Point {id: 30})", "primary key"), ("MATCH (a:Point {id: 7}) DETACH DELETE a", "lacks some")],
)
def test_a_commit_that_ladybug_cannot_make_changes_nothing(meddling, message):
    graph = small(gm.LadybugStore(connection := connect()))
    connection.execute(meddling)
    arcs = "MATCH ()-[r:NEIGHBOR]->() RETURN count(r)"
    before = connection.execute(arcs).get_all()
    with pytest.raises(StoreError, match=message), graph.transaction():
        graph.delete(0)
        graph.insert(X[7:8])
    assert_same(graph, small())
    assert connection.execute(arcs).get_all() == before
