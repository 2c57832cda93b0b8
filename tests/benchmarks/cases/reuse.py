"""One search for one set of points, queries for the nearest vertices, and inputs on which costs could grow too fast."""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree

import graphmanifold as gm
from tests.benchmarks.cases.streams import scaled, timed
from tests.benchmarks.data import fashion
from tests.benchmarks.harness import Agreement, Row, Script

row = partial(Row, peak=0, memory_limit=None, agreement=None)


def mean_time(call, rows):
    return np.mean([timed(call, rows[i : i + 1]) for i in range(len(rows))])


def wide_changes(builder, n, scale):
    steps = scaled(100, scale)
    X, more = np.split(fashion(n), [n - 2 * steps - 1])
    graphs = []
    build = timed(lambda: graphs.append(gm.NeighborhoodGraph(X, builder)))
    (graph,) = graphs
    first = timed(graph.insert, more[:1])
    product = {"peer": "X @ x", "peer_seconds": mean_time(lambda x: X @ x[0], more[:10]), "target": 1}
    return [
        row("first insert", first, peer="our build", peer_seconds=build, target=5),
        row("insert", mean_time(graph.insert, more[1 : steps + 1]), **product),
        row("nearest", mean_time(graph.nearest, more[steps + 1 :]), **product),
    ]


def wide_builders(n, scale):
    X = fashion(n)
    knn = {"peer": "our KNN(10)", "peer_seconds": timed(gm.NeighborhoodGraph, X, gm.KNN(10)), "target": 1 / 3}
    return [
        row("KVertexConnected(3)", timed(gm.NeighborhoodGraph, X, gm.KVertexConnected(3)), **knn),
        row("KMST(3)", timed(gm.NeighborhoodGraph, X, gm.KMST(3)), **knn),
    ]


def swaps(n, scale):
    X = fashion(n)
    graphs = []
    build = timed(lambda: graphs.append(gm.NeighborhoodGraph(X, gm.KNN(15))))
    first = partial(row, peer="the first build", peer_seconds=build, target=10)
    return [first(name, timed(graphs[0].with_builder, builder)) for name, builder in SWAPS.items()]


def six_builders(n, scale):
    """The baseline is the dearest build from nothing, and the six embeddings."""
    X, embedder = fashion(n), gm.LaplacianEigenmaps()
    builders = [gm.KNN(10), gm.KNN(15), gm.KNN(15, mutual=True), gm.PrunedKNN(), gm.KMST(2), gm.KMST(3)]
    dearest = max(timed(gm.NeighborhoodGraph, X, builder) for builder in builders)
    tables = []
    ours = timed(lambda: tables.append(gm.compare(X, builders, [embedder])))
    baseline = dearest + tables[0]["embed_seconds"].sum()
    return [row("six builders", ours, peer="its dearest build and its embeddings", peer_seconds=baseline, target=2 / 3)]


def one_query(n, scale):
    X, Q = np.split(np.random.default_rng(0).random((n + scaled(2000, scale), 3)), [n])
    graph = gm.NeighborhoodGraph(X, gm.KNN(5))
    tree = cKDTree(X)
    agreement = Agreement(np.array_equal(graph.nearest(Q[:5])[0], tree.query(Q[:5], 5)[1]), "the same ids")
    theirs = mean_time(partial(tree.query, k=5), Q)
    ours = mean_time(graph.nearest, Q)
    return [row("one query", ours, peer="cKDTree", peer_seconds=theirs, target=1 / 3, agreement=agreement)]


def awkward(builder, n, scale):
    """Each job is held to the same job on evenly spread points."""
    random = np.random.default_rng(0)
    X, more = np.split(random.random((n + 2 * scaled(100, scale), 2)), [n])
    before, after = np.split(more, 2)
    copies = X * (random.random((n, 1)) > 0.9)
    graph = gm.NeighborhoodGraph(X, builder)
    graph.insert([[0.5, 0.5]])
    usual = mean_time(graph.insert, before)
    graph.insert([[50.0, 50.0]])
    graph.insert([[0.25, 0.25]])
    even = partial(row, peer="ours, on even points", target=1 / 3)
    return [
        even("insert after an outlier", mean_time(graph.insert, after), peer_seconds=usual),
        even(
            "build on 90% copies",
            timed(gm.NeighborhoodGraph, copies, builder),
            peer_seconds=timed(gm.NeighborhoodGraph, X, builder),
        ),
    ]


SWAPS = {"to KNN(10)": gm.KNN(10), "to mutual KNN(15)": gm.KNN(15, mutual=True)}

CASES = [
    Script("with_builder, Fashion", 70_000, swaps, list(SWAPS)),
    Script("compare, Fashion", 70_000, six_builders, ["six builders"]),
    *(
        Script(f"Reuse: {name}, Fashion", 70_000, partial(wide_changes, builder), ["first insert", "insert", "nearest"])
        for name, builder in [("KNN(10)", gm.KNN(10)), ("default builder", None)]
    ),
    Script("Connected: 20k of Fashion", 20_000, wide_builders, ["KVertexConnected(3)", "KMST(3)"]),
    Script("Nearest: 1M × 3", 1_000_000, one_query, ["one query"]),
    *(
        Script(
            f"Growth: {name}, 300k",
            300_000,
            partial(awkward, builder),
            ["insert after an outlier", "build on 90% copies"],
        )
        for name, builder in [
            ("default builder", None),
            ("KMST(3)", gm.KMST(3)),
            ("KVertexConnected(3)", gm.KVertexConnected(3)),
        ]
    ),
]
