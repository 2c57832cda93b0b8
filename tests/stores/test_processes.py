"""A file that the writer reads itself, that other programs open, and that forked children inherit."""

import os
import shutil
import subprocess
import sys

import pytest

import graphmanifold as gm
from graphmanifold.errors import StoreError
from graphmanifold.stores.sqlite import tables
from tests.stores.probes import X, assert_same, read, small

Graph = gm.NeighborhoodGraph
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
PLAIN_SQLITE = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0)
try:
    print(db.execute("SELECT count(*) FROM pieces").fetchone()[0])
except sqlite3.OperationalError as error:
    print(error)
db.close()
"""


def open_in_plain_sqlite(path):
    return subprocess.check_output([sys.executable, "-S", "-c", PLAIN_SQLITE, path], text=True).strip()


def read_all_files(path):
    for file in path.parent.iterdir():
        file.read_bytes()


def test_the_file_alone_has_every_commit_after_a_backup_and_a_visit(path, tmp_path_factory):
    with small(gm.SQLiteStore(path)) as graph:
        graph.insert(X[30:31])
        read_all_files(path)
        assert open_in_plain_sqlite(path) == "2"
        graph.insert(X[31:32])
        assert_same(read(shutil.copy(path, tmp_path_factory.mktemp("backup"))), graph)  # what a kill would leave
        with pytest.raises(StoreError, match="another writer"):
            Graph.open(path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no locks that survive a close")
def test_a_backup_in_the_middle_of_a_commit_lets_nobody_undo_it(path, monkeypatch):
    write, visits = tables.write_commit, []

    def write_and_get_a_visit(db, commit):
        write(db, commit)
        read_all_files(path)
        visits.append(open_in_plain_sqlite(path))

    with small(gm.SQLiteStore(path)) as graph:
        monkeypatch.setattr(tables, "write_commit", write_and_get_a_visit)
        graph.set_properties({"large": "x" * 2**22}, 0)  # more than SQLite's cache, so the file is half written
    assert visits == ["database is locked"]
    assert_same(read(path), graph)


FORKS = """
import multiprocessing, sys, numpy as np, graphmanifold as gm
Graph, path, X = gm.NeighborhoodGraph, sys.argv[1], np.random.default_rng(0).random((40, 2))

def count(): return len(Graph.open(path, read_only=True))
def change_the_inherited():
    try: graph.delete(0)
    except gm.errors.StoreError as error: return "forked" in str(error), len(graph), graph.close()
def write():
    with Graph.open(path) as own: own.delete(0)

graph = Graph(X[:30], gm.KNN(3), store=gm.SQLiteStore(path), n_jobs=1)
graph.insert(X[30:31])
with multiprocessing.get_context("fork").Pool(1) as pool:
    graph.insert(X[31:32])
    print(pool.apply(count), pool.apply(change_the_inherited))
    graph.insert(X[32:33])
    graph.close()
    pool.apply(write)
    with Graph.open(path) as graph:
        graph.insert(X[33:])
    print(pool.apply(count))
"""


@needs_fork
def test_a_forked_child_reads_the_last_commit_and_leaves_the_writer_alone(path):
    output = subprocess.check_output([sys.executable, "-c", FORKS, path], text=True, timeout=120)
    assert output.splitlines() == ["32 (True, 31, None)", "39"]
