"""Changes, repairs and windows. Each time is over a run of steps, so that the rare slow ones count."""

import time
from functools import partial
from unittest import mock

import numpy as np
from scipy.linalg import subspace_angles
from scipy.spatial import cKDTree
from sklearn import manifold
from sklearn.base import clone

import graphmanifold as gm
from graphmanifold._algorithms.shortest_paths import AllPairs, FromSources, shortest_paths
from graphmanifold.builders.base import updater_of
from tests.benchmarks.data import curved, roll
from tests.benchmarks.harness import Agreement, Row, Script, best_jobs, best_time, peak_bytes
from tests.streams.probes import held_bytes

OWN_BUILD, SCIPY = "our fresh build", "cKDTree, 10-NN, one thread"


def wide(n):
    return curved(n, 8, 784)


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def scaled(steps, scale):
    return max(round(steps * scale), 10)


def same_graph(graph, fresh):
    return Agreement(graph.frozen().arcs == fresh.frozen().arcs, "the same arcs")


def started(X, builder):
    """A graph whose updater is ready, and the time that its first change took."""
    graph = gm.NeighborhoodGraph(X[:-1], builder)
    return graph, timed(graph.insert, X[-1:])


def changes(data, builder, steps, target, summary, n, scale):
    """Random points come and go, one by one. Then one batch does, of the largest size that is not rebuilt."""
    steps, random = scaled(steps, scale), np.random.default_rng(0)
    X, more = np.split(data(n + steps + n // 40), [n])
    builder = builder(X) if callable(builder) else builder
    peak, (graph, first) = peak_bytes(partial(started, X, builder)), started(X, builder)
    inserts, deletes = np.transpose(
        [(timed(graph.insert, [x]), timed(graph.delete, [random.choice(graph.ids)])) for x in more[:steps]]
    )
    build, fresh = best_time(partial(gm.NeighborhoodGraph, graph.points, graph.builder), 0)
    agreement, kind = same_graph(graph, fresh), updater_of(graph.builder)
    peer = (SCIPY, best_time(lambda: cKDTree(X).query(X, 11), scale)[0]) if data is roll else (OWN_BUILD, build)

    def in_and_out(batch):
        graph.insert(X[:1] + random.random() / 100)  # so that an updater is ready, and nothing is left to fold in
        graph.frozen()
        return timed(graph.insert, batch) + timed(graph.delete, random.choice(graph.ids, len(batch), replace=False))

    batch = more[steps:][: max(int(kind.largest_batch_share * n), 2)]
    updated = in_and_out(batch)
    with mock.patch.object(kind, "largest_batch_share", 0):
        rebuilt = in_and_out(batch + 0.01)
    row = partial(Row, peak=peak, memory_limit=None, agreement=agreement, target=None)
    return [
        row("insert", summary(inserts), peer=peer[0], peer_seconds=peer[1], target=target),
        row("delete", summary(deletes), peer=peer[0], peer_seconds=peer[1], target=target),
        row("slowest change", max(inserts.max(), deletes.max()), peer=OWN_BUILD, peer_seconds=build, target=0.5),
        row("first change", first, peer=OWN_BUILD, peer_seconds=build),
        row(
            "batch in and out",
            updated,
            peer=f"the same {len(batch):,} by rebuilds",
            peer_seconds=rebuilt,
            agreement=None,
        ),
    ]


def changing(name, builder, steps, target=None, summary=np.mean, data=roll, n=100_000):
    shape = "100k roll" if data is roll else "10k × 784"
    variants = "insert", "delete", "slowest change", "first change", "batch in and out"
    return Script(f"Change: {name}, {shape}", n, partial(changes, data, builder, steps, target, summary), variants)


def ten_neighbours(X):
    return gm.Epsilon(float(np.median(cKDTree(X).query(X[:1000], 11)[0][:, -1])))


def repairs(n_sources, steps, n, scale):
    X = roll(n + scaled(steps, scale))
    graph, table, times = gm.NeighborhoodGraph(X[:n], gm.KNN(10)), FromSources() if n_sources else AllPairs(), []
    sources = graph.ids[-n_sources:]

    def now():
        return graph.ids, graph.frozen().arcs.undirected, graph.rows(sources) if n_sources else None

    table.follow(*now())
    for x in X[n:]:
        graph.insert([x])
        graph.delete(graph.ids[:1])
        times.append(timed(table.follow, *now()))
    seconds, fresh = best_time(partial(shortest_paths, *now()[1:]), scale)
    agreement = Agreement(np.allclose(table.copy(), fresh, rtol=1e-9, atol=0), "equal to 1e-9")
    return [Row("step", np.mean(times), held_bytes(table), None, "our fresh table", seconds, 1, agreement)]


def window(method, data, steps, target, n, scale):
    """With a target, scikit-learn's Isomap is a peer too."""
    X = data(n + 1 + scaled(steps, scale))
    embedder = clone(method).set_params(window=n).partial_fit(X[:n]).partial_fit(X[n : n + 1])
    seconds = np.mean([timed(lambda x: embedder.partial_fit([x]).embedding_, x) for x in X[n + 1 :]])
    embedding, builder, held = embedder.embedding_, embedder.graph_.builder, held_bytes(embedder)
    embedder = None  # two tables of 20,000 points may not fit
    peers = [("our refit", clone(method).set_params(builder=builder), None)]
    if target:
        peers.append(("scikit-learn's refit", manifold.Isomap(n_neighbors=10, n_jobs=best_jobs(X[:n])), target))
    rows = []
    for name, peer, least in peers:
        theirs, result = best_time(partial(peer.fit_transform, X[-n:]), scale / 2)
        angle = np.degrees(subspace_angles(embedding, result).max())
        rows.append(
            Row("step", seconds, held, None, name, theirs, least, Agreement(angle < 0.01, f"{angle:.0e}° apart"))
        )
    return rows


def sliding(name, method, n, steps, target=None, data=roll):
    return Script(f"Window: {name}", n, partial(window, method, data, steps, target), ["step"])


def ageing(start, steps, n, scale):
    """The last fifth of a stream against the first: the mean time of a step, and the most memory that is held."""
    X = roll(n + max(scaled(steps, scale), 100))
    (owner, step), times, held = start(X[:n]), [], []
    for part in np.array_split(X[n:], 100):
        times.append(np.mean([timed(step, [x]) for x in part]))
        held.append(held_bytes(owner))
    first, last = np.mean(times[:20]), np.mean(times[-20:])
    return [
        Row("step in the last fifth", last, max(held[-20:]), 1.25 * max(held[:20]), "the first fifth", first, 0.8, None)
    ]


def graph_window(X):
    graph = gm.NeighborhoodGraph(X, gm.KNN(10))
    return graph, lambda batch: (graph.insert(batch), graph.delete(graph.ids[:1]))


def isomap_window(X):
    isomap = gm.Isomap(builder=gm.KMST(3), window=len(X)).partial_fit(X)
    return isomap, isomap.partial_fit


ISOMAP = gm.Isomap(builder=gm.KNN(10))
CASES = [
    changing("KNN(10)", gm.KNN(10), 2000, 200),
    changing("Epsilon", ten_neighbours, 2000, 200),
    changing("AdaptiveK(12)", gm.AdaptiveK(12), 600, 10),
    changing("KMST(3)", gm.KMST(3), 300, 20),
    changing("KVertexConnected(3), medians", gm.KVertexConnected(3), 50, 100, np.median),
    changing("default builder", gm.PrunedKNN(), 300),
    changing("KNN(10)", gm.KNN(10), 100, data=wide, n=10_000),
    changing("KMST(3)", gm.KMST(3), 30, data=wide, n=10_000),
    Script("Repair: all pairs, 5k roll", 5000, partial(repairs, 0, 100), ["step"]),
    Script("Repair: 200 sources, 50k roll", 50_000, partial(repairs, 200, 20), ["step"]),
    sliding("Isomap, 500 roll", ISOMAP, 500, 300, 1),
    sliding("Isomap, 5k roll", ISOMAP, 5000, 60, 60),
    sliding("Isomap, 20k roll", ISOMAP, 20_000, 10),
    sliding("Isomap, 5k × 784", ISOMAP, 5000, 20, data=wide),
    sliding("Isomap, default builder, 5k roll", gm.Isomap(), 5000, 30),
    sliding("Laplacian eigenmaps, 5k roll", gm.LaplacianEigenmaps(builder=gm.KNN(10)), 5000, 30),
    sliding("LTSA, 5k roll", gm.LTSA(builder=gm.KNN(12)), 5000, 20),
    Script(
        "Age: KNN(10), window 1,000, 100k steps",
        1000,
        partial(ageing, graph_window, 100_000),
        ["step in the last fifth"],
    ),
    Script("Age: Isomap, window 200, 2k steps", 200, partial(ageing, isomap_window, 2000), ["step in the last fifth"]),
]
