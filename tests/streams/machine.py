"""State machines that change a graph, and hold it to a fresh build.

`GraphMachine` changes a graph in every way, beside a plain dictionary of its points. `SmallGraphMachine` stays at the
sizes where updaters meet their corner cases, and checks every single change.

For another store, subclass `GraphMachine`, override `make_store`, and pass the class to `run`.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from scipy.spatial.distance import cdist

import graphmanifold as gm
from tests.streams.probes import assert_fresh, assert_geodesics, counting, updating_batches

SEEDS = st.integers(0, 2**16)
KINDS = {
    "cloud": lambda random, n: random.normal(size=(n, 2)) * 1.5,
    "ties": lambda random, n: random.integers(0, 6, (n, 2)) * 1.0,
    "copies": lambda random, n: random.integers(0, 2, (n, 2)) * 0.75,
    "line": lambda random, n: random.integers(0, 60, (n, 1)) * [0.5, 0],
    "clusters": lambda random, n: random.normal(size=(n, 2)) / 2 + 40 * random.integers(0, 2, (n, 2)),
}


class Undo(Exception):
    pass


class GraphMachine(RuleBasedStateMachine):
    """No read follows a change unless a rule draws one, so that changes also pile up unread."""

    def __init__(self, builder):
        super().__init__()
        self.builder, self.graph = builder, None
        self.points, self.before, self.next_id = {}, {}, 0
        """The living points by id, the same before the last change, and the next id to be given out."""
        self.labels = {}
        """The label of each id that was ever given out, unless it is the id."""
        self.removed = set()
        """The pairs that were removed before the first change."""
        self.notes = {}
        """The value of each edge that has one."""
        self.transactions = []
        """For each open one: its context, and `points`, `before` and `notes` at its start."""

    def make_store(self):
        """A new, empty store."""
        return gm.MemoryStore()

    @initialize(
        kind=st.sampled_from(list(KINDS)), n=st.sampled_from([30, 45, 14, 2]), seed=SEEDS, is_curated=st.booleans()
    )
    def build(self, kind, n, seed, is_curated):
        self.kind, X = kind, KINDS[kind](np.random.default_rng(seed), n)
        store = None if is_curated else self.make_store()
        self.graph = gm.NeighborhoodGraph(X, self.builder, properties={"tag": 10 * np.arange(n)}, store=store)
        if is_curated:
            u, v, _ = self.graph.edges()
            self.graph = self.graph.without_edges(u[::6], v[::6], store=self.make_store())
            self.removed = set(zip(u[::6].tolist(), v[::6].tolist(), strict=True))
        self.points = self.before = dict(enumerate(X))
        self.next_id = n

    @rule(size=st.sampled_from([1, 3, 1, 8, 25]), seed=SEEDS, other=st.none() | st.sampled_from(list(KINDS)))
    def insert(self, size, seed, other):
        X, ids = KINDS[other or self.kind](np.random.default_rng(seed), size), self.next_id + np.arange(size)
        assert np.array_equal(self.graph.insert(X, properties={"tag": 10 * ids}), ids)
        self.next_id += size
        self.change_to(self.points | dict(zip(ids.tolist(), X, strict=True)), seed)

    @rule(size=st.sampled_from([1, 3, 1, 6, 1, 2, 0, 1, 10**6]), seed=SEEDS)
    def delete(self, size, seed):
        ids = np.random.default_rng(seed).permutation(list(self.points))[:size].astype(int).tolist()
        self.graph.delete(ids)
        self.change_to({id: x for id, x in self.points.items() if id not in ids}, seed)

    @rule(size=st.sampled_from([1, 2, 1, 20]), n_new=st.sampled_from([None, 1, None, 0]), seed=SEEDS)
    def move(self, size, n_new, seed):
        """By id if `n_new` is None, and otherwise by label, in an upsert that brings so many new points too."""
        random = np.random.default_rng(seed)
        ids = random.permutation(list(self.points))[:size].astype(int).tolist()
        new = [self.next_id + i for i in range(n_new or 0)]
        self.labels |= {id: -id for id in new}
        ids = np.array(new + ids, int)
        X = KINDS[self.kind](random, len(ids))
        if n_new is None:
            self.graph.move(ids, X)
        else:
            frame = pd.DataFrame(X, pd.Index([self.labels.get(id, id) for id in ids.tolist()], "int64"))
            assert np.array_equal(self.graph.upsert(frame, {"tag": 10 * ids}), ids)
        self.next_id += len(new)
        self.change_to(self.points | dict(zip(ids.tolist(), X, strict=True)), seed)

    @rule(seed=SEEDS, share=st.sampled_from([1, 0.5, 1, 0]))
    def note_edges(self, seed, share):
        """Set a property on a share of the edges. With none, drop it."""
        random = np.random.default_rng(seed)
        pairs = [edge[:2] for edge in sorted(self.fresh_edges(self.points)) if random.random() < share]
        if pairs:
            values = random.integers(0, 100, len(pairs)).tolist()
            u, v = np.transpose(pairs)
            self.graph.set_edge_properties({"note": values}, v, u)
            self.notes = self.notes | dict(zip(pairs, values, strict=True))
        elif self.notes:
            self.graph.drop_edge_properties("note")
            self.notes = {}
        else:
            return
        self.before = self.points

    def change_to(self, points, seed):
        """Follow a change of the points. Some are followed by the reads that leave the changes unfolded."""
        self.before, self.points = self.points, points
        if self.notes:
            edges = {edge[:2] for edge in self.fresh_edges(points)}
            self.notes = {pair: value for pair, value in self.notes.items() if pair in edges}
        if seed % 3 == 0:
            self.read_labels()
        if seed % 4 == 0:
            self.read_last_change()
        if seed % 5 < 2 and points:
            self.read_nearest(seed)

    def read_nearest(self, seed):
        random = np.random.default_rng(seed)
        among = random.permutation(list(self.points))[:8] if seed % 2 else None
        ids = np.sort(list(self.points) if among is None else among)
        queries = KINDS[self.kind](random, 3)
        lengths = cdist(queries, [self.points[id] for id in ids.tolist()])
        order = np.argsort(lengths, axis=1, kind="stable")[:, :4]
        found, found_lengths = self.graph.nearest(queries, 4, among)
        assert np.array_equal(found, ids[order])
        np.testing.assert_allclose(found_lengths, np.take_along_axis(lengths, order, axis=1), rtol=1e-12)

    def read_labels(self):
        assert self.graph.find([self.labels.get(id, id) for id in self.points]).tolist() == list(self.points)
        for id in sorted(set(range(self.next_id)) - self.points.keys())[-2:]:
            with pytest.raises(gm.errors.UnknownIdError):
                self.graph.find(self.labels.get(id, id))

    @rule(steps=st.integers(1, 4), seed=SEEDS)
    def slide(self, steps, seed):
        """Both tables are read before and after, so both are repaired."""
        self.read_geodesics(seed)
        for step in range(steps):
            self.insert(1, seed + step, None)
            self.delete(1, seed + step)
        self.read_geodesics(seed)
        self.read_graph()

    @precondition(lambda self: len(self.points) < 10)
    @rule(seed=SEEDS)
    def grow_point_by_point(self, seed):
        for step in range(14):
            self.insert(1, seed + step, None)
            self.read_graph()

    @precondition(lambda self: len(self.points) < 20)
    @rule(seed=SEEDS)
    def shrink_point_by_point(self, seed):
        while self.points:
            self.delete(1, seed)
            self.read_graph()
            assert_geodesics(self.graph)

    @precondition(lambda self: len(self.transactions) < 3)
    @rule()
    def begin(self):
        context = self.graph.transaction()
        context.__enter__()
        self.transactions.append((context, self.points, self.before, self.notes))

    @precondition(lambda self: self.transactions)
    @rule()
    def commit(self):
        context, self.before, _, _ = self.transactions.pop()
        context.__exit__(None, None, None)

    @precondition(lambda self: self.transactions)
    @rule()
    def roll_back(self):
        context, self.points, self.before, self.notes = self.transactions.pop()
        assert not context.__exit__(Undo, Undo(), None)

    @rule()
    def read_graph(self):
        assert self.graph.ids.tolist() == list(self.points)
        assert self.graph.properties["tag"].tolist() == [10 * id for id in self.points]
        assert np.array_equal(self.graph.points, np.reshape(list(self.points.values()), (-1, 2)))
        assert self.graph.labels.tolist() == [self.labels.get(id, id) for id in self.points]
        assert self.graph.edge_properties.get("note", pd.Series()).dropna().to_dict() == self.notes
        if self.points:
            assert list(self.graph.frozen().arc_records()) == self.fresh_arcs(self.points)
        else:
            assert self.graph.neighborhoods().shape == (0, 0)

    @rule(seed=SEEDS)
    def read_geodesics(self, seed):
        assert_geodesics(self.graph)
        if self.points:
            assert_geodesics(self.graph, [id for id in self.points if id % 4 == seed % 2] or self.graph.ids[-1:])

    @rule()
    def read_last_change(self):
        change, old, new = self.graph.last_change, self.fresh_edges(self.before), self.fresh_edges(self.points)
        assert change.inserted.tolist() == sorted(self.points.keys() - self.before.keys())
        assert change.deleted.tolist() == sorted(self.before.keys() - self.points.keys())
        stayed = sorted(self.before.keys() & self.points.keys())
        assert change.moved.tolist() == [id for id in stayed if any(self.before[id] != self.points[id])]
        assert list(zip(*change.added_edges, strict=True)) == sorted(new - old)
        assert list(zip(*change.removed_edges, strict=True)) == sorted(old - new)

    def fresh_arcs(self, points):
        """The arcs of a fresh build, in ids and in order, less the removed pairs."""
        if not points:
            return []
        ids = list(points)
        fresh = gm.NeighborhoodGraph(np.array(list(points.values())), self.builder)
        arcs = [(ids[u], ids[v], length) for u, v, length in fresh.frozen().arc_records()]
        return [(u, v, length) for u, v, length in arcs if (min(u, v), max(u, v)) not in self.removed]

    def fresh_edges(self, points):
        return {(min(u, v), max(u, v), length) for u, v, length in self.fresh_arcs(points)}

    def teardown(self):
        if self.graph is not None:
            try:
                while self.transactions:
                    self.roll_back()
                self.read_graph()
                self.read_labels()
                self.read_last_change()
            finally:
                self.graph.close()


class SmallGraphMachine(RuleBasedStateMachine):
    """A graph of 8 to 16 points, where a builder takes a large share of all pairs.

    An updater searches only as far as some bound, such as the longest edge. A point drawn like the others seldom falls
    where that bound decides, so new points are also put there on purpose.
    """

    FEWEST, MOST = 8, 16
    KINDS = KINDS | {
        "heavy tails": lambda random, n: random.standard_cauchy((n, 2)),
        "corners of a cube": lambda random, n: random.integers(0, 2, (n, 5)) * 1.0,
        "two clusters": lambda random, n: random.normal(size=(n, 2)) + 12 * random.integers(0, 2, (n, 1)),
    }

    def __init__(self, builder):
        super().__init__()
        self.builder = builder

    @initialize(seed=st.integers(0, 2**32))
    def build(self, seed):
        """The kind follows from the seed, since hypothesis favours the first of a list."""
        self.random = np.random.default_rng(seed)
        self.kind = self.KINDS[self.random.choice(list(self.KINDS))]
        X = self.kind(self.random, self.random.integers(self.FEWEST, self.MOST - 2))
        self.graph = gm.NeighborhoodGraph(X, self.builder)

    @rule(size=st.integers(1, 3))
    def insert(self, size):
        if len(self.graph) + size <= self.MOST:
            self.graph.insert(self.kind(self.random, size))
            assert_fresh(self.graph)

    @rule(size=st.integers(1, 3))
    def delete(self, size):
        if len(self.graph) - size >= self.FEWEST:
            self.graph.delete(self.random.choice(self.graph.ids, size, replace=False))
            assert_fresh(self.graph)

    @rule(size=st.integers(1, 2))
    def move(self, size):
        self.graph.move(self.random.choice(self.graph.ids, size, replace=False), self.kind(self.random, size))
        assert_fresh(self.graph)

    @rule()
    def visit_with_a_copy_and_an_outlier(self):
        X = self.graph.points
        self.visit(self.random.choice(X))
        self.visit(self.random.choice(X) + self.step_up_to(2 * np.ptp(X)))

    @invariant()
    def visit_around_the_longest_edge(self):
        u, v, lengths = self.graph.edges()
        if len(lengths):
            longest = lengths.argmax()
            ends = self.graph.points[self.graph.rows([u[longest], v[longest]])]
            self.visit(self.random.choice(ends) + self.step_up_to(0.3 * lengths[longest]))
            self.visit(ends.mean(axis=0) + self.step_up_to(lengths[longest]))

    def step_up_to(self, length):
        direction = self.random.normal(size=self.graph.points.shape[1])
        return direction / np.linalg.norm(direction) * self.random.uniform(0, length)

    def visit(self, point):
        """Insert a point and delete it again."""
        before = self.graph.frozen().arcs
        ids = self.graph.insert([point])
        assert_fresh(self.graph)
        self.graph.delete(ids)
        assert self.graph.frozen().arcs == before


def run(machine, builder, examples=12, steps=25):
    """Run a machine class, and return how often each path was taken; see `counting`."""
    with updating_batches(), counting() as counts:
        limits = settings(max_examples=examples, stateful_step_count=steps)
        run_state_machine_as_test(lambda: machine(builder), settings=limits)
    return counts
