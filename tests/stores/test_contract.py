"""One contract for all stores: `check_store`, and the state machine with commits that fail."""

import itertools
from functools import partial
from unittest import mock

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

import graphmanifold as gm
from graphmanifold.errors import StoreError
from graphmanifold.stores import logged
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
        if self.name == "memory":
            return mock.patch.object(store, "commit", side_effect=error)
        if self.name != "ladybug":
            return mock.patch.object(store, "_put", then_raising(store._put, error))
        write = store._write

        def failing_write(commit):
            with mock.patch.object(store._tables, "apply", then_raising(store._tables.apply, error)):
                write(commit._replace(is_whole=False))

        return mock.patch.object(store, "_write", failing_write)


def then_raising(function, error):
    def call(*arguments):
        function(*arguments)
        raise error

    return call


@pytest.fixture(params=["memory", "sqlite", "ladybug", "connection"])
def kind(request, tmp_path):
    return Kind(request.param, tmp_path)


def test_the_stores_pass_the_check(kind):
    gm.check_store(kind.make, (lambda store: gm.NeighborhoodGraph.open(kind.source())) if kind.is_durable else None)


class Forgetful(gm.MemoryStore):
    def apply(self, delta):
        if delta.edit is None:
            super().apply(delta)


class Stubborn(gm.MemoryStore):
    def rollback(self, depth):
        while self.depth > depth:
            self.commit()


class Lax(gm.MemoryStore):
    def _check_is_empty(self):
        pass


@pytest.mark.parametrize("bad, message", [(Forgetful, "properties differ"), (Stubborn, "rollback"), (Lax, "second")])
def test_bad_stores_are_caught(bad, message):
    with pytest.raises(AssertionError, match=f"{bad.__name__} fails on .*{message}"):
        gm.check_store(bad)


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
    monkeypatch.setattr(logged, "LEAST_LOG", 12 * logged.LEAST_WEIGHT)
    faults = []
    counts = run(partial(StoreMachine, kind, faults), gm.KNN(3), examples=8, steps=15)
    assert counts["updates"] >= 10 and len(faults) >= 2, (counts, faults)


@pytest.mark.parametrize("name", ["sqlite", "ladybug", "connection"])
def test_an_interrupt_just_after_the_commit_keeps_the_change(name, tmp_path):
    kind = Kind(name, tmp_path)
    graph = small(store := kind.make())
    with (
        mock.patch.object(store, "_write", then_raising(store._write, KeyboardInterrupt)),
        pytest.raises(KeyboardInterrupt),
    ):
        graph.insert(X[40:41])
    graph.delete(0)
    assert np.array_equal(graph.ids, np.arange(1, 31))
    assert_shown(graph)
    if kind.is_durable:
        assert_same(read(kind.source()), graph)
