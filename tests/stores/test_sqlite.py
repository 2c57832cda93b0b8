"""The file survives kills and full disks, has one writer, and does not grow with age."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pytest

import graphmanifold as gm
from graphmanifold._state import Snapshot
from graphmanifold.errors import FormatError, StoreError
from graphmanifold.stores import log
from graphmanifold.stores.sqlite import locks
from tests.stores.probes import X, assert_same, read, small

Graph = gm.NeighborhoodGraph

# It forks a writer for each line that it reads, so that the imports are paid for once.
WRITERS = """
import os, signal, sys, time, numpy as np, graphmanifold as gm
from graphmanifold.stores import log
log.LEAST_LOG = 8 * log.LEAST_WEIGHT
X, pieces_of = np.random.default_rng(0).normal(size=(400, 2)), log.pieces_of

def slide(graph, padding=""):
    with graph.transaction():
        graph.insert(X[(graph.ids[-1:] + 1) % 400], {"padding": [padding]})
        graph.delete(graph.ids[0])

def halting(records, most):
    for number, piece in enumerate(pieces_of(records, most)):
        if number == 5:  # more than SQLite's cache holds, so part of the commit is on the disk
            os.write(1, b"inside\\n")
            time.sleep(60)
        yield piece

slide(warm := gm.NeighborhoodGraph(X[:30], gm.KNN(3), n_jobs=1))
for mode in sys.stdin:
    if child := os.fork():
        os.waitpid(child, 0)
        os.write(1, b"dead\\n")
        continue
    try:
        signal.alarm(60)
        os.write(1, b"%d\\n" % os.getpid())
        log.pieces_of = halting
        if mode == "overwrite\\n":
            warm.set_properties({"padding": "x" * 2**18})
            warm.save(sys.argv[1], overwrite=True)
        graph = gm.NeighborhoodGraph.open(sys.argv[1], n_jobs=1)
        while True:
            slide(graph, "x" * 2**23 * (mode == "large\\n"))
            os.write(1, b"%d\\n" % graph.ids[-1])
    finally:
        os._exit(1)
"""


def last_of_a_whole_window(graph):
    last = graph.ids[-1]
    assert graph.ids.tolist() == list(range(last - 29, last + 1))
    assert np.array_equal(graph.points, X[graph.ids % 400])
    assert graph.frozen().arcs == graph.with_builder(gm.KNN(3)).frozen().arcs
    return last


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the writers are forked")
def test_a_killed_writer_leaves_all_that_it_acknowledged_and_nothing_half_done(path):
    small().save(path)
    random, last, command = np.random.default_rng(0), 29, [sys.executable, "-c", WRITERS, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as writers:
        for turn, mode in enumerate(["large", "overwrite", *["small"] * 10, "large", "small", "overwrite"]):
            print(mode, file=writers.stdin)
            writer = int(writers.stdout.readline())
            try:
                lines = [writers.stdout.readline()]
                assert (lines == ["inside\n"]) == (mode != "small")
                with pytest.raises(StoreError, match="another writer"):
                    Graph.open(path)
                if mode == "small":  # a reader waits for a commit to end
                    assert last_of_a_whole_window(read(path)) >= last
                time.sleep(random.uniform(0, 0.03))
            finally:
                os.kill(writer, signal.SIGKILL)
            lines += iter(writers.stdout.readline, "dead\n")
            acknowledged = int(lines[-1]) if mode == "small" else last
            with Graph.open(path, read_only=turn % 2 == 0) as graph:
                last = last_of_a_whole_window(graph)
            assert last in (acknowledged, acknowledged + (mode == "small"))


def test_a_full_disk_leaves_the_file_and_the_graph_in_step(path):
    with small(store := gm.SQLiteStore(path)) as graph:
        store._writer._db.execute("PRAGMA max_page_count = 8")
        with pytest.raises(StoreError, match="disk is full"):
            graph.insert(X[30:])
        assert_same(graph, small())
        assert_same(read(path), graph)
        store._writer._db.execute("PRAGMA max_page_count = 9999")
        graph.insert(X[30:])
        assert_same(read(path), graph)


def test_a_write_that_the_system_refuses_leaves_them_in_step_too(path):
    resource = pytest.importorskip("resource")
    graph, big, limits = small(gm.SQLiteStore(path)), {"p": "x" * 2**20}, resource.getrlimit(resource.RLIMIT_FSIZE)
    other = small(n=2, properties={"p": [big["p"] * 8] * 2})
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**23, limits[1]))
    try:
        with pytest.raises(StoreError):
            graph.set_properties(big, range(10))
        with pytest.raises(StoreError):
            other.save(path.with_name("other.db"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(graph, small())
    graph.delete(0)
    graph.close()
    assert_same(read(path), graph)
    assert list(path.parent.iterdir()) == [path]


def test_nothing_is_overwritten_unless_asked_and_other_files_never(path):
    small().save(path)
    for create in lambda: small(n=5).save(path), lambda: small(gm.SQLiteStore(path)):
        with pytest.raises(FileExistsError, match="overwrite=True"):
            create()
    assert len(read(path)) == 30
    small(n=5).save(path, overwrite=True)
    assert len(read(path)) == 5
    with closing(sqlite3.connect(path.with_name("theirs.db"))) as db:
        db.execute("CREATE TABLE orders (n)")
    path.with_name("notes.txt").write_text("notes\n" * 50)
    path.with_name("one.txt").write_text("1")
    for name in "theirs.db", "notes.txt", "one.txt":
        before = path.with_name(name).read_bytes()
        with pytest.raises(FormatError, match="not a graphmanifold file"):
            small().save(path.with_name(name), overwrite=True)
        assert path.with_name(name).read_bytes() == before


def test_odd_and_missing_paths(tmp_path):
    small().save(odd := tmp_path / "a b?mode=ro#%20'é.db")
    assert list(tmp_path.iterdir()) == [odd] and len(read(str(odd))) == 30
    with pytest.raises(FileNotFoundError):
        Graph.open(tmp_path / "absent.db")
    with pytest.raises(FileNotFoundError):
        small().save(tmp_path / "absent" / "g.db")
    assert list(tmp_path.iterdir()) == [odd]


def test_a_second_writer_is_refused_and_a_reader_sees_whole_commits(path):
    with small(gm.SQLiteStore(path)) as graph:
        for intrude in lambda: Graph.open(path), lambda: small().save(path, overwrite=True):
            with pytest.raises(StoreError, match="another writer"):
                intrude()
        with graph.transaction():
            graph.delete(0)
            reader = read(path)
        assert (len(reader), len(read(path))) == (30, 29)
    for each, message in (reader, "read-only"), (graph, "closed"):
        before = each.ids.tolist()
        with pytest.raises(StoreError, match=message):
            each.delete(1)
        assert each.ids.tolist() == before


def test_if_the_sidecar_lock_is_lost_the_later_writer_is_still_refused(path, monkeypatch):
    monkeypatch.setattr(locks, "WriterLocks", locks.SidecarLock)
    with small(gm.SQLiteStore(path)) as first:
        with pytest.raises(StoreError, match="another writer"):
            Graph.open(path)
        path.with_name("graph.db-lock").unlink()
        with Graph.open(path) as second:
            second.delete(0)
        with pytest.raises(StoreError, match="Another writer has changed"):
            first.delete(1)
    assert_same(read(path), second)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_change_to_a_deleted_file_is_not_acknowledged(path, is_replaced):
    with small(gm.SQLiteStore(path)) as graph:
        graph.delete(0)
        data = path.read_bytes()
        path.unlink()
        if is_replaced:
            path.write_bytes(data)
        with pytest.raises(StoreError, match="moved or deleted"):
            graph.delete(1)


def test_ids_of_an_undone_transaction_are_not_given_again_after_reopening(path):
    with small(gm.SQLiteStore(path)) as graph, suppress(ZeroDivisionError), graph.transaction():
        graph.insert(X[:5])
        raise ZeroDivisionError
    with Graph.open(path) as graph:
        assert graph.insert(X[:1]).tolist() == [35]


def test_a_small_change_writes_one_piece_and_does_not_fold_the_overlay(path, monkeypatch):
    with small(store := gm.SQLiteStore(path), 380) as graph:
        before = store._writer._db.total_changes
        monkeypatch.delattr(Snapshot, "after")
        for row in range(380, 400):
            graph.neighbors(graph.insert(X[row : row + 1])[0])
        assert store._writer._db.total_changes - before == 2 * 20  # a piece and the seal


def test_the_file_does_not_grow_under_a_sliding_window_even_when_reopened(path, monkeypatch):
    monkeypatch.setattr(log, "LEAST_LOG", 30 * log.LEAST_WEIGHT)
    small(n=200).save(path)
    sizes = []
    for turn in range(24):
        with Graph.open(path) as graph:
            for row in range(10 * turn, 10 * turn + 10):
                graph.insert(X[(200 + row) % 400][None])
                graph.delete(row)
        sizes.append(path.stat().st_size)
    assert max(sizes[12:]) <= 1.1 * max(sizes[:6])
    assert_same(read(path), graph)
