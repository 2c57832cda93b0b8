"""The fixture of format 2 opens for good, and the migration from format 1 is safe beside readers and kills."""

import os
import shutil
import signal
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.stores import log
from graphmanifold.stores.sqlite import tables
from tests.stores.probes import assert_same, listed, read
from tests.stores.test_format import VERSION_1, assert_is_the_history

Graph = gm.NeighborhoodGraph
VERSION_2 = Path(__file__).with_name("version2.db")


def make_version_2(path):
    """What made version2.db: every field of a snapshot and of a change, a kept log, and a saved embedder."""
    points = pd.DataFrame({"x": [0.0, 3, 3, 0, 6, 6], "y": [0.0, 0, 4, 4, 0, 4]}, pd.Index(list("abcdef"), name="cell"))
    built = Graph(points, gm.KNN(3), properties={"age": range(6), "old": True}).without_edges([0], [2])
    built.set_edge_properties({"affinity": 0.5, "old": "it's"}, *built.edges()[:2])
    (store := gm.MemoryStore()).create(replace(built.frozen(), weight_property="affinity"))
    gm.Isomap(1).fit(Graph.open(store)).save(path)
    with Graph.open(path) as graph:
        graph.set_properties({"age": 9}, 1)
        with mock.patch.object(log.LogStore, "_is_due_for_compaction", return_value=True):
            graph.set_properties({"age": 8}, 2)
        with graph.transaction():
            graph.upsert(pd.DataFrame({"x": [9.0, 9], "y": [0.0, 4]}, ["e", "g"]), {"age": [7, 7]})
            graph.delete(3)
            graph.drop_properties("old")
            graph.drop_edge_properties("old")
            graph.set_edge_properties({"affinity": 2.0}, [4, 5], [6, 6])
    return graph


def test_the_file_of_version_2_opens_for_good_and_takes_changes(path):
    shutil.copy(VERSION_2, path)
    expected = make_version_2(path.with_name("again.db"))
    with Graph.open(path) as graph:
        assert graph.labels.tolist() == list("abcefg") and graph.properties.to_dict("list") == {
            "age": [0, 9, 8, 7, 5, 7]
        }
        assert graph.points.tolist() == [[0, 0], [3, 0], [3, 4], [9, 0], [6, 4], [9, 4]]
        assert graph.frozen().removed_pairs.tolist() == [[0, 2]] and graph.frozen().weight_property == "affinity"
        assert graph.frozen().arcs == expected.frozen().arcs
        assert list(graph.edge_properties) == ["affinity"]
        assert listed(graph.edge_properties["affinity"]) == listed(expected.edge_properties["affinity"])
        assert graph.edge_properties.loc[[(0, 1), (4, 6)], "affinity"].tolist() == [0.5, 2]
        assert path.read_bytes() == VERSION_2.read_bytes()
        graph.delete(1)
    assert_same(read(path), graph)
    saved, again = gm.Embedder.open(VERSION_2), gm.Embedder.open(path.with_name("again.db"))
    np.testing.assert_allclose(abs(saved.embedding_), abs(again.embedding_), atol=1e-9)


def left_with_a_wal(path):
    """The files of version1.db as a writer of that format leaves them when it is killed: with commits in the -wal."""
    live = shutil.copy(VERSION_1, path.with_name("live.db"))
    with closing(sqlite3.connect(live, isolation_level=None)) as db:
        later = db.execute("SELECT * FROM pieces WHERE number > 1").fetchall()
        db.executescript("PRAGMA journal_mode = DELETE; DELETE FROM pieces WHERE number > 1; PRAGMA journal_mode = WAL")
        db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", later)
        for suffix in "", "-wal", "-shm":
            shutil.copy(f"{live}{suffix}", f"{path}{suffix}")
    os.remove(live)


def test_a_reader_leaves_a_wal_of_version_1_untouched_and_follows_the_migration(path):
    left_with_a_wal(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    reader = read(store := gm.SQLiteStore(path))
    with mock.patch.object(store, "load", side_effect=AssertionError("it reloaded")):
        reader.refresh()
        assert_is_the_history(reader)
        assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
        with Graph.open(path) as graph, mock.patch.object(log, "LEAST_LOG", 0):
            graph.move([0], [[1, 1]])
            reader.refresh()
    assert_same(reader, graph)
    assert list(path.parent.iterdir()) == [path]


def test_the_migration_waits_for_a_reader_of_the_wal(path):
    left_with_a_wal(path)
    with Graph.open(path) as graph:
        other = sqlite3.connect(path, check_same_thread=False)
        other.execute("SELECT count(*) FROM pieces").fetchall()
        threading.Timer(0.1, other.close).start()
        graph.delete(0)
    assert_same(read(path), graph)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the writer is forked")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("step", ["last_token", "write_attachment", "write_commit"])
def test_a_kill_inside_the_migration_leaves_version_1_whole(path, step):
    left_with_a_wal(path)
    if not (child := os.fork()):
        try:
            graph, function = Graph.open(path), getattr(tables, step)
            setattr(tables, step, lambda *arguments: (function(*arguments), os.kill(os.getpid(), signal.SIGKILL)))
            graph.set_properties({"large": "x" * 2**22}, 0)  # more than SQLite's cache holds
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert_is_the_history(read(path))
    with Graph.open(path) as graph:
        graph.delete(0)
    assert_same(read(path), graph)
