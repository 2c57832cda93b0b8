"""A reader follows a writer, by the commits since its last refresh."""

import multiprocessing
import os
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest

import graphmanifold as gm
from graphmanifold.errors import FormatError, GraphNotFoundError, StoreError
from graphmanifold.stores import log
from graphmanifold.stores.cypher.tables import Tables
from tests.stores.probes import HAS_LADYBUG, X, assert_same, assert_shown, connect, read, small
from tests.stores.test_contract import Log
from tests.stores.test_format import changed

Graph = gm.NeighborhoodGraph


@pytest.fixture(params=["sqlite", "connection"])
def source(request, path, monkeypatch):
    """Makes stores on one database, which compacts at every fifth delta."""
    monkeypatch.setattr(log, "LEAST_LOG", 4 * log.LEAST_WEIGHT)
    if request.param == "sqlite":
        return partial(gm.SQLiteStore, path)
    return partial(gm.LadybugStore, connect(path))


def slide(graph):
    with graph.transaction():
        graph.insert(X[(graph.ids[-1:] + 1) % len(X)])
        graph.delete(graph.ids[0])


def test_a_reader_crosses_compactions_by_the_deltas_alone(source):
    writer = small(source())
    reader = read(store := source())
    with mock.patch.object(store, "load", side_effect=AssertionError("it reloaded")):
        for n_commits in 1, 0, 2, 3, 1, 3:
            before = reader.ids
            for _ in range(n_commits):
                slide(writer)
            assert np.array_equal(reader.ids, before)
            reader.refresh()
            assert_same(reader, writer)
            assert reader.last_change.deleted.tolist() == before[:n_commits].tolist()
            assert reader.last_change.inserted.tolist() == writer.ids[30 - n_commits :].tolist()


def test_a_reader_that_is_far_behind_reloads(source):
    writer = small(source())
    reader = read(store := source())
    reader.geodesics.matrix()
    for _ in range(7):
        slide(writer)
    with mock.patch.object(store, "load", wraps=store.load) as load:
        reader.refresh()
        slide(writer)
        reader.refresh()
    assert load.call_count == 1
    assert_same(reader, writer)
    np.testing.assert_allclose(reader.geodesics.matrix(), writer.geodesics.matrix())


@pytest.mark.parametrize("n_commits", [0, 1, 3])
def test_a_reader_takes_up_a_graph_that_has_replaced_its_own(source, n_commits):
    small(source()).close()
    reader = read(source())
    other = Graph(X[:30] ** 2, gm.KNN(2), store=source(overwrite=True))
    assert_shown(reader)
    for _ in range(n_commits):
        slide(other)
    reader.refresh()
    assert_same(reader, other)
    slide(other)
    assert_shown(reader)


def test_a_failed_refresh_changes_nothing_and_the_next_one_recovers(path):
    small().save(path)
    reader = read(path)
    path.unlink()
    with pytest.raises(GraphNotFoundError):
        reader.refresh()
    with small(gm.SQLiteStore(other := path.with_name("other.db")), 20) as writer:
        slide(writer)
    os.replace(other, path)
    reader.refresh()
    assert_same(reader, writer)
    with Graph.open(path) as later:
        slide(later)
    changed("UPDATE pieces SET data = zeroblob(length(data)) WHERE number = 3")(path)
    with pytest.raises(FormatError, match="damaged"):
        reader.refresh()
    assert_same(reader, writer)
    reader.close()
    with pytest.raises(StoreError, match="closed"):
        reader.refresh()


def test_a_reader_learns_a_parameter_that_settles(path):
    writer = Graph(X, gm.Epsilon(), store=gm.SQLiteStore(path))
    reader = read(path, builder=gm.Epsilon())
    writer.insert(X[:100] + 0.01)
    writer.delete(0)
    reader.refresh()
    assert reader.builder.radius == writer.builder.radius > 0


def test_a_reader_can_share_the_store_of_its_writer(store):
    with small(store) as writer:
        reader = read(store)
        with writer.transaction():
            slide(writer)
            reader.refresh()
            assert reader.ids[0] == 0
        assert_shown(reader)
        reader.refresh()
        assert_same(reader, writer)
        reader.close()
        slide(writer)
        writer.refresh()
        assert writer.last_change.deleted.tolist() == [1]


class Followed(Log):
    def deltas_since(self, revision):
        return self.log[revision:]


@pytest.mark.parametrize("kind", [Log, Followed])
def test_a_reader_follows_a_store_of_the_users(kind):
    writer = small(store := kind())
    reader = read(store)
    for _ in range(2):
        slide(writer)
        reader.refresh()
        assert_same(reader, writer)
        assert reader.last_change.inserted.tolist() == [writer.ids[-1]]


@pytest.mark.parametrize("field", ["targets", "rewired", "sizes", "removed"])
def test_the_deltas_that_a_store_gives_back_are_checked(field):
    writer = small(store := Followed())
    reader = read(store)
    writer.delete(0)
    store.log = [replace(delta, **{field: getattr(delta, field) + 99}) for delta in store.log]
    with pytest.raises(FormatError, match="damaged"):
        reader.refresh()
    assert len(reader) == 30


@pytest.mark.skipif(not HAS_LADYBUG, reason="it needs Ladybug")
def test_a_change_a_refresh_and_their_queries_make_no_pass_over_the_graph(path, monkeypatch):
    writer = small(gm.SQLiteStore(path), 300, properties={"p": np.arange(300)})
    u, v, _ = writer.edges()
    writer.set_edge_properties({"toll": u}, u, v)
    reader = read(path)
    slide(writer)
    for graph in reader, writer:
        graph.query("RETURN 1")
    with monkeypatch.context() as patch:
        patch.delattr(Tables, "create")
        patch.delattr(gm.Snapshot, "after")
        (new,) = writer.insert(X[301:302], {"p": [1]})
        writer.move([new, 9], X[302:304])
        writer.set_properties({"p": -1}, [new, 9])
        writer.set_edge_properties({"toll": -2}, [new], np.setdiff1d(writer.neighbors(new), [5, 9])[:1])
        writer.delete(5)
        reader.refresh()
        for graph in reader, writer:
            assert graph.query("MATCH (a {p: -1})-[{toll: -2}]->(b) RETURN a.id")["a.id"].tolist() == [new]
    assert_shown(reader, "p")


def test_a_reader_behind_a_ladybug_database_does_not_mix_states_with_the_users_tables():
    writer = small(gm.LadybugStore(connection := connect()))
    connection.execute("CREATE NODE TABLE Donor(name STRING PRIMARY KEY); CREATE (:Donor {name: 'Ada'})")
    reader = read(gm.LadybugStore(connection))
    slide(writer)
    assert_shown(reader)
    with pytest.raises(StoreError, match="Call refresh"):
        reader.query("MATCH (d:Donor) RETURN d.name")
    reader.refresh()
    assert reader.query("MATCH (d:Donor) RETURN d.name").iloc[0, 0] == "Ada"


def follow(path, last, barrier):
    """Refresh until the writer's last commit. Each state is a whole window, with the arcs of a fresh build."""
    reader = read(path, n_jobs=1)
    barrier.wait(60)
    while reader.ids[-1] < last:
        reader.refresh()
        assert reader.ids.tolist() == list(range(reader.ids[0], reader.ids[0] + 30))
        assert reader.frozen().arcs == Graph(X[reader.ids], gm.KNN(3), n_jobs=1).frozen().arcs


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the readers are forked")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_two_reading_processes_see_only_whole_commits(path, monkeypatch):
    monkeypatch.setattr(log, "LEAST_LOG", 16 * log.LEAST_WEIGHT)
    writer = small(gm.SQLiteStore(path))
    slide(writer)
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(3)
    readers = [context.Process(target=follow, args=(path, 70, barrier), daemon=True) for _ in range(2)]
    for reader in readers:
        reader.start()
    barrier.wait(60)
    while writer.ids[-1] < 70:
        slide(writer)
    for reader in readers:
        reader.join(60)
    assert [reader.exitcode for reader in readers] == [0, 0]
