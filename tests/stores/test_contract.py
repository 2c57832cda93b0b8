"""One contract for all stores: `check_store`, and the state machine with commits that fail."""

import itertools
import linecache
import sys
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

import graphmanifold as gm
from graphmanifold.errors import StoreError
from graphmanifold.stores import log
from graphmanifold.stores.sqlite import tables
from tests.stores.probes import X, assert_same, assert_shown, connect, read, small
from tests.streams.machine import SEEDS, GraphMachine, run


class Kind:
    """Makes stores of one kind, and reads back what the last one has committed."""

    def __init__(self, name, folder):
        self.name, self.paths = name, (folder / f"{number}.db" for number in itertools.count())
        self.is_durable = name in ("sqlite", "connection")

    def make(self):
        if self.name == "sqlite":
            self.source = partial(gm.SQLiteStore, next(self.paths))
        elif self.name == "connection":
            self.source = partial(gm.LadybugStore, connect())
        else:
            self.source = {"memory": gm.MemoryStore, "ladybug": gm.LadybugStore}[self.name]
        return self.source()

    def failing(self, store, error):
        """A database fails when all has been written but the commit itself."""
        if not self.is_durable:
            return mock.patch.object(store, "commit", side_effect=error)
        if self.name == "sqlite":
            return mock.patch.object(tables, "write_commit", then_raising(tables.write_commit, error))
        return mock.patch.object(store._database, "_put", then_raising(store._database._put, error))


def then_raising(function, error):
    def call(*arguments):
        function(*arguments)
        raise error

    return call


@pytest.fixture(params=["memory", "sqlite", "ladybug", "connection"])
def kind(request, tmp_path):
    if request.param == "ladybug":
        pytest.importorskip("ladybug")
    return Kind(request.param, tmp_path)


def test_the_stores_pass_the_check(kind):
    gm.check_store(kind.make, (lambda store: gm.NeighborhoodGraph.open(kind.source())) if kind.is_durable else None)


class Log(gm.GraphStore):
    """A store of a user's, with the three methods that it must have."""

    first = None

    def create(self, snapshot):
        assert self.first is None
        self.first, self.log = snapshot, []

    def load(self, read_only):
        return self.first.after(self.log)

    def commit(self, deltas, result):
        self.log += deltas


class Forgetful(Log):
    def commit(self, deltas, result):
        self.log += [replace(delta, edit=None) for delta in deltas]


class Hasty(Log):
    def commit(self, deltas, result):
        self.log += deltas[-1:]


class Lax(Log):
    def create(self, snapshot):
        self.first, self.log = snapshot, []


class Timeless(Log):
    def revision(self):
        return 0


@pytest.mark.parametrize(
    "bad, message", [(Forgetful, "properties differ"), (Hasty, ""), (Lax, "second"), (Timeless, "revision")]
)
def test_bad_stores_are_caught(bad, message):
    with pytest.raises(AssertionError, match=f"{bad.__name__} fails on .*{message}"):
        gm.check_store(bad)


def test_a_store_of_three_methods_passes_and_opens():
    gm.check_store(Log, gm.NeighborhoodGraph.open)


@pytest.mark.parametrize("has_committed", [False, True])
def test_a_store_that_fails_and_cannot_say_whether_it_committed_is_asked_again(has_committed):
    graph = small(store := Log())
    commit = then_raising(store.commit if has_committed else lambda *_: None, ConnectionError)
    with mock.patch.object(store, "commit", commit), mock.patch.object(store, "load", side_effect=ConnectionError):
        with pytest.raises(ConnectionError):
            graph.delete(0)
        assert len(graph) == 30
        with pytest.raises(ConnectionError):
            graph.delete(1)
    graph.delete(2)
    assert graph.ids[:2].tolist() == ([1, 3] if has_committed else [0, 1])
    graph.close()
    assert_same(read(store), graph)


def test_what_a_store_gives_back_is_checked():
    small(store := Log()).close()
    arcs = store.first.arcs
    store.first = replace(store.first, arcs=gm.Arcs(arcs.offsets, arcs.targets + 1, arcs.lengths))
    with pytest.raises(gm.errors.FormatError, match="leads to no vertex"):
        gm.NeighborhoodGraph.open(store)


def test_a_store_has_one_open_writer(kind):
    with small(store := kind.make()) as graph:
        for share in lambda: small(store, 5), lambda: gm.NeighborhoodGraph.open(store):
            with pytest.raises(gm.errors.InputError, match="holds a graph already"):
                share()
        read(store).close()
        graph.delete(0)


def test_an_interrupt_on_any_line_leaves_the_graph_and_its_store_in_step(kind):
    graph = small(store := kind.make())
    graph.insert(X[30:31])
    outcomes = set()
    for moment in itertools.count(1, 1 if kind.name in ("memory", "sqlite") else 9):
        before = len(graph)
        if not interrupt_at(moment, partial(graph.insert, X[30 + moment % 300][None])):
            break
        outcomes.add(len(graph) - before)
        assert store.load(read_only=True).arcs == graph.frozen().arcs
    assert outcomes >= {0, 1} if kind.name in ("memory", "sqlite") else 0 in outcomes
    assert graph.frozen().arcs == graph.with_builder(graph.builder).frozen().arcs


def interrupt_at(moment, call):
    """Raise KeyboardInterrupt at a line of the graph's history or of a store. Tell whether there were so many."""
    lines = itertools.count(1)

    def trace(frame, event, argument):
        if not frame.f_code.co_filename.endswith(("history.py", "log.py", "store.py", "memory.py", "shared.py")):
            return None
        is_with = linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("with ")
        if event == "line" and not is_with and next(lines) == moment:  # Python takes no signal just before __exit__
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
    return False


def test_a_store_that_loses_its_graph_is_caught():
    with pytest.raises(AssertionError, match="reopened"):
        gm.check_store(gm.MemoryStore, lambda store: small())


VALUES = st.sampled_from([1, 4.7, None])


class StoreMachine(GraphMachine):
    def __init__(self, kind, faults, builder):
        super().__init__(builder)
        self.kind_of_store, self.faults = kind, faults

    def make_store(self):
        self.store = self.kind_of_store.make()
        return self.store

    @rule(seed=SEEDS, value=VALUES, is_whole=st.booleans())
    def edit(self, seed, value, is_whole):
        ids = None if is_whole else [id for id in self.points if (id + seed) % 3 == 0]
        self.graph.set_properties({"note": 2 if is_whole else value}, ids)
        self.before = self.points

    @precondition(lambda self: not self.transactions)
    @rule(seed=SEEDS, value=VALUES, error=st.sampled_from([StoreError, KeyboardInterrupt]))
    def fail_to_commit(self, seed, value, error):
        context = self.graph.transaction()
        context.__enter__()
        self.graph.insert(X[seed % 300 :][:2], {"note": [value] * 2})
        self.graph.delete(self.graph.ids[:1])
        with self.kind_of_store.failing(self.store, error("injected")), pytest.raises(error, match="injected"):
            context.__exit__(None, None, None)
        self.next_id += 2
        self.faults.append(error)
        self.read_graph()
        self.read_database()

    @rule()
    def read_database(self):
        assert_shown(self.graph, *self.graph.properties)
        if self.kind_of_store.is_durable and not self.transactions:
            assert_same(read(self.kind_of_store.source()), self.graph)

    def teardown(self):
        while self.transactions:
            self.roll_back()
        if self.graph is not None:
            self.read_database()
        super().teardown()


def test_any_mix_of_changes_and_failed_commits(kind, monkeypatch):
    monkeypatch.setattr(log, "LEAST_LOG", 12 * log.LEAST_WEIGHT)
    faults = []
    counts = run(partial(StoreMachine, kind, faults), gm.KNN(3), examples=8, steps=15)
    assert counts["updates"] >= 10 and len(faults) >= 2, (counts, faults)


def test_an_interrupt_just_after_the_commit_keeps_the_change(kind):
    graph = small(store := kind.make())
    store = store._database if kind.name == "connection" else store
    step = "_write" if kind.is_durable else "commit"
    with (
        mock.patch.object(store, step, then_raising(getattr(store, step), KeyboardInterrupt)),
        pytest.raises(KeyboardInterrupt),
    ):
        graph.insert(X[40:41])
    graph.delete(0)
    assert np.array_equal(graph.ids, np.arange(1, 31))
    assert_shown(graph)
    if kind.is_durable:
        assert_same(read(kind.source()), graph)


def test_a_reader_on_a_connection_finds_what_the_writer_has_upserted():
    connection = connect()
    with gm.NeighborhoodGraph(pd.DataFrame(X[:20]), gm.KNN(3), store=gm.LadybugStore(connection)) as writer:
        reader = gm.NeighborhoodGraph.open(gm.LadybugStore(connection), read_only=True)
        assert reader.nearest(X[:1], 1)[0].tolist() == [[0]]
        far = X[:2] + 100
        assert writer.upsert(pd.DataFrame(far, [77, 3])).tolist() == [20, 3]
        reader.refresh()
        for graph in writer, reader:
            assert graph.nearest(far, 1)[0].tolist() == [[20], [3]]
            assert graph.find([77, 3]).tolist() == [20, 3]
