"""The SQLite file, beside the plainest way to put the same bytes on the disk. TMPDIR chooses the disk."""

import os
import sqlite3
import tempfile
from pathlib import Path

import numpy as np

import graphmanifold as gm
from tests.benchmarks.data import roll
from tests.benchmarks.harness import Agreement, Case, Peer

INSERTS = 1024  # so that each run includes one fold of the overlay


class Saved:
    """A graph and its arrays, each also in a file."""

    def __init__(self, n):
        self._folder = tempfile.TemporaryDirectory()
        self.folder, self.graph = Path(self._folder.name), gm.NeighborhoodGraph(roll(n), gm.KNN(10))
        save(self)
        save_arrays(self)


def arrays_of(graph):
    arcs = graph.frozen().arcs
    return {"ids": graph.ids, "points": graph.points} | {
        name: vars(arcs)[name] for name in ("offsets", "targets", "lengths")
    }


def save(saved):
    (saved.folder / "graph.db").unlink(missing_ok=True)
    saved.graph.save(saved.folder / "graph.db")


def save_arrays(saved):
    (saved.folder / "graph.npz").unlink(missing_ok=True)
    with open(saved.folder / "graph.npz", "wb") as file:
        np.savez(file, **arrays_of(saved.graph))
        file.flush()
        os.fsync(file.fileno())


def open_graph(saved):
    with gm.NeighborhoodGraph.open(saved.folder / "graph.db") as graph:
        return graph


def load_arrays(saved):
    with np.load(saved.folder / "graph.npz") as file:
        return dict(file)


def same_arrays(graph, arrays):
    return Agreement(
        all(np.array_equal(array, arrays[name]) for name, array in arrays_of(graph).items()), "same arrays"
    )


class Live:
    """One graph in a file and one in memory, and a bare table that is as durable as ours."""

    def __init__(self, n):
        self._folder, X = tempfile.TemporaryDirectory(), roll(n)
        self.durable = gm.NeighborhoodGraph(X, gm.KNN(10), store=gm.SQLiteStore(f"{self._folder.name}/graph.db"))
        self.in_memory, self.X = gm.NeighborhoodGraph(X, gm.KNN(10)), X
        self.table = sqlite3.connect(f"{self._folder.name}/bare.db", isolation_level=None)
        self.table.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (data BLOB)")

    def new_points(self, graph):
        random = np.random.default_rng(len(graph))
        return random.choice(self.X, (INSERTS, 1)) + random.normal(0, 0.05, (INSERTS, 1, self.X.shape[1]))


def insert_durably(live):
    for point in live.new_points(live.durable):
        live.durable.insert(point)


def insert_and_commit(live):
    for point in live.new_points(live.in_memory):
        live.in_memory.insert(point)
        live.table.execute("INSERT INTO rows VALUES (?)", [point.tobytes()])


CASES = [
    Case("Save, 1M points and 10M arcs", Saved, 10**6, save, [Peer("np.savez and fsync", save_arrays, 1 / 20)]),
    Case("Open, 1M points and 10M arcs", Saved, 10**6, open_graph, [Peer("np.load", load_arrays, 1 / 20, same_arrays)]),
    Case(
        f"{INSERTS:,} durable inserts, KNN(10), 100k",
        Live,
        10**5,
        insert_durably,
        [Peer("ours in memory, and a one-row commit", insert_and_commit, 1 / 3)],
    ),
]
