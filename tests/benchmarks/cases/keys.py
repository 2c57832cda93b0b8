"""Keys, moves and `last_change`. Each time is a mean over a run of steps."""

import tempfile
from functools import partial

import numpy as np
import pandas as pd

import graphmanifold as gm
from tests.benchmarks.cases.streams import same_graph, scaled, started, timed
from tests.benchmarks.data import roll
from tests.benchmarks.harness import Row, Script

STEPS = 300
READS = ["find after an insert", "last_change", "upsert of one row"]


def moves(builder, n, scale):
    """A move should cost about a delete and an insert."""
    steps = scaled(STEPS, scale)
    random = np.random.default_rng(0)
    X, targets, others = np.split(roll(n + 2 * steps), [n, n + steps])
    graph, _ = started(X, builder)
    moved = []
    replaced = []
    for target, other in zip(targets, others, strict=True):
        moved.append(timed(graph.move, random.choice(graph.ids), target))
        replaced.append(timed(graph.delete, random.choice(graph.ids)) + timed(graph.insert, [other]))
    agreement = same_graph(graph, gm.NeighborhoodGraph(graph.points, graph.builder))
    return [Row("move", np.mean(moved), 0, None, "our delete and insert", np.mean(replaced), 0.7, agreement)]


def read_times(n, steps):
    frame = pd.DataFrame(roll(n + steps), [f"item {row}" for row in range(n + steps)])
    graph = gm.NeighborhoodGraph(frame[: n - 1], gm.KNN(10))
    graph.upsert(frame[n - 1 : n])
    times = []
    for row in range(n, n + steps):
        graph.insert(frame[row : row + 1])
        find = timed(graph.find, [f"item {row}", "item 0"])
        last_change = timed(lambda: repr(graph.last_change))
        upsert = timed(graph.upsert, frame[row : row + 1] + 0.01)
        times.append([find, last_change, upsert])
    return np.mean(times, axis=0)


def reads(n, scale):
    """None of these may grow with the graph."""
    steps = scaled(STEPS, scale)
    large = read_times(n, steps)
    small = read_times(max(n // 100, 500), steps)
    rows = zip(READS, large, small, strict=True)
    return [Row(job, ours, 0, None, "a hundredth of the points", theirs, 0.5, None) for job, ours, theirs in rows]


def refresh_time(n, steps):
    X = roll(n + steps + 1)
    times = []
    with tempfile.TemporaryDirectory() as folder:
        writer = gm.NeighborhoodGraph(X[:n], gm.KNN(10), store=gm.SQLiteStore(f"{folder}/graph.db"))
        reader = gm.NeighborhoodGraph.open(f"{folder}/graph.db", read_only=True)
        for point in X[n:]:
            (id,) = writer.insert([point])
            query = partial(reader.query, "MATCH (:Point {id: $id})-[:NEIGHBOR]->(b) RETURN b.id", {"id": id})
            times.append(timed(reader.refresh) + timed(query))
        writer.close()
    return np.mean(times[1:])  # the first query loads the copy


def refreshes(n, scale):
    steps = scaled(100, scale)
    large, small = refresh_time(n, steps), refresh_time(max(n // 100, 500), steps)
    return [Row("with its next query", large, 0, None, "a hundredth of the points", small, 0.5, None)]


CASES = [
    Script("Refresh: KNN(10), 200k roll", 200_000, refreshes, ["with its next query"]),
    Script("Move: KNN(10), 100k roll", 100_000, partial(moves, gm.KNN(10)), ["move"]),
    Script("Move: default builder, 100k roll", 100_000, partial(moves, None), ["move"]),
    Script("Keys: KNN(10), 1M roll", 1_000_000, reads, READS),
]
