"""Look for slow corners: time every public call, for each builder, metric, input type and store, at three sizes.

It prints each call beside its nearest peer, and marks those that are slower than the peer, or that cost more than
20 times as much for ten times the points where the job is not quadratic. It writes nothing.
"""

import argparse
import tempfile
import warnings
from functools import cache, partial
from itertools import count
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from sklearn import manifold, neighbors
from sklearn.metrics import pairwise_distances

import graphmanifold as gm
from tests.benchmarks.harness import best_time

QUADRATIC, LINEAR = (500, 1000, 10_000), (500, 5000, 50_000)
"""The sizes at which a job is timed."""


@cache
def sheet(n):
    """A noisy, unevenly sampled torus patch in 4 columns: a shape that nothing was tuned on."""
    random = np.random.default_rng(n)
    a, b = 4 * random.beta(2, 3, n), 2 * random.random(n)
    return np.c_[np.cos(a), np.sin(a), np.cos(b), np.sin(b)] + random.normal(0, 0.002, (n, 4))


@cache
def wide(n):
    return np.abs(np.sin(sheet(n) @ np.random.default_rng(0).normal(size=(4, 80)))) + 0.01


@cache
def counts(n):
    return sparse.random_array((n, 5000), density=0.01, format="csr", rng=0)


@cache
def graph(n):
    return gm.NeighborhoodGraph(sheet(n), gm.KMST(4))


def search(X, metric="euclidean", **params):
    return neighbors.kneighbors_graph(
        X, 10, mode="distance", metric=metric, n_jobs=-1 if X.shape[0] > 500 else None, **params
    )


def builds():
    def job(data, metric="euclidean", **params):
        return lambda n: (
            partial(gm.NeighborhoodGraph, X := data(n), gm.KNN(10), metric=metric, metric_params=params),
            partial(search, X, metric, **params),
        )

    for builder in (
        gm.KNN(10, mutual=True),
        gm.Epsilon(),
        gm.KMST(),
        gm.KVertexConnected(),
        gm.AdaptiveK(),
        gm.PrunedKNN(),
    ):
        yield f"{builder}", lambda n, b=builder: (partial(gm.NeighborhoodGraph, sheet(n), b), None), LINEAR
        if not isinstance(builder, gm.Epsilon):
            yield f"{builder}, wide", lambda n, b=builder: (partial(gm.NeighborhoodGraph, wide(n), b), None), QUADRATIC
    for metric in "euclidean", "manhattan", "chebyshev":
        yield f"KNN, {metric}", job(sheet, metric), LINEAR
    yield "KNN, minkowski", job(sheet, "minkowski", p=3), LINEAR
    yield "KNN, haversine", job(lambda n: sheet(n)[:, 1:3], "haversine"), LINEAR
    yield "KNN, DataFrame", job(lambda n: pd.DataFrame(sheet(n), index=np.arange(n).astype(str))), LINEAR
    yield "KNN, float32", job(lambda n: sheet(n).astype(np.float32)), LINEAR
    for metric in "euclidean", "cosine", "correlation", "manhattan", "chebyshev", "canberra":
        yield f"KNN, wide, {metric}", job(wide, metric), QUADRATIC
    yield "KNN, wide, jaccard", job(lambda n: wide(n) > 0.6, "jaccard"), QUADRATIC
    for metric in "euclidean", "cosine", "manhattan":
        yield f"KNN, sparse, {metric}", job(counts, metric), QUADRATIC
    yield "KNN, precomputed", job(lambda n: pairwise_distances(sheet(n)), "precomputed"), QUADRATIC


def reads():
    def job(ours, theirs=None, given=lambda n: graph(n).lengths()):
        return lambda n: (partial(ours, graph(n)), theirs and partial(theirs, given(n)))

    def network(n):
        return nx.from_scipy_sparse_array(graph(n).lengths())

    for name in "edges", "neighborhoods", "lengths", "weights", "reconstruction_weights", "to_igraph", "__repr__":
        yield name, job(lambda g, name=name: getattr(g, name)()), LINEAR
    yield "laplacian", job(lambda g: g.laplacian()), LINEAR
    yield "neighbors", job(lambda g: g.neighbors(7)), LINEAR
    yield "to_networkx", job(lambda g: g.to_networkx(), nx.from_scipy_sparse_array), LINEAR
    yield "from_sparse", lambda n: (partial(gm.NeighborhoodGraph.from_sparse, graph(n).lengths()), None), LINEAR
    yield "from_edges", lambda n: (partial(gm.NeighborhoodGraph.from_edges, *graph(n).edges()), None), LINEAR
    yield "geodesics.path", job(lambda g: g.geodesics.path(0, 7), partial(csgraph.dijkstra, indices=0)), LINEAR
    shifts = count(step=20)  # other sources at each call, so that no row is at hand
    ours = lambda g: g.geodesics.matrix((np.arange(20) + next(shifts)) % len(g))  # noqa: E731
    yield "geodesics.matrix, 20 sources", job(ours, partial(csgraph.dijkstra, indices=range(20))), LINEAR
    yield "components", job(gm.components, csgraph.connected_components), LINEAR
    yield "bridges", job(gm.bridges, lambda network: list(nx.bridges(network)), network), LINEAR
    yield "cut_vertices", job(gm.cut_vertices, lambda network: list(nx.articulation_points(network)), network), LINEAR
    for name in "algebraic_connectivity", "vertex_connectivity", "edge_connectivity", "short_circuits", "diagnose":
        yield name, job(getattr(gm, name)), LINEAR


def embeddings():
    local = partial(manifold.LocallyLinearEmbedding, n_neighbors=12)
    peers = {
        gm.Isomap: partial(manifold.Isomap, n_neighbors=12),
        gm.LaplacianEigenmaps: partial(manifold.SpectralEmbedding, n_neighbors=13),
        gm.DiffusionMap: None,
        gm.LLE: local,
        gm.ModifiedLLE: partial(local, method="modified"),
        gm.HessianLLE: partial(local, method="hessian"),
        gm.LTSA: partial(local, method="ltsa"),
    }
    for kind, peer in peers.items():
        size = QUADRATIC if kind is gm.Isomap else LINEAR

        def fit(n, kind=kind, peer=peer, data=sheet):
            return partial(kind(builder=gm.KNN(12)).fit, data(n)), peer and n <= 5000 and partial(peer().fit, data(n))

        def transform(n, kind=kind, peer=peer):
            ours, new = kind(builder=gm.KNN(12)).fit(sheet(n)), sheet(n // 5)
            has_peer = kind in (gm.Isomap, gm.LLE) and n <= 5000
            return partial(ours.transform, new), has_peer and partial(peer().fit(sheet(n)).transform, new)

        yield f"{kind.__name__}.fit", fit, size
        yield f"{kind.__name__}.transform", transform, size
    yield "LTSA.fit, wide", partial(fit, data=wide), QUADRATIC
    yield "Isomap.fit, landmarks", lambda n: (partial(gm.Isomap(landmarks=50).fit, sheet(n)), None), LINEAR
    yield "compare", lambda n: (partial(gm.compare, sheet(n), [gm.KNN()], [gm.LTSA()]), None), LINEAR


def changes(folder):
    paths = (Path(folder, f"{number}.db") for number in count())
    stores = {"memory": gm.MemoryStore, "SQLite": lambda: gm.SQLiteStore(next(paths)), "Ladybug": gm.LadybugStore}

    def step(n, builder, store):
        changing, new = gm.NeighborhoodGraph(sheet(n), builder, store=store()), iter(sheet(501))
        return lambda: (changing.insert([next(new)]), changing.delete(changing.ids[:1])), None

    for name, store in stores.items():
        yield (
            f"create, {name}",
            lambda n, store=store: (lambda: graph(n).with_builder(gm.KNN(), store=store()), None),
            LINEAR,
        )
        yield f"insert and delete, {name}", partial(step, builder=gm.KNN(), store=store), LINEAR
    for builder in gm.Epsilon(), gm.KMST(), gm.KVertexConnected(), gm.AdaptiveK(), gm.PrunedKNN():
        yield f"insert and delete, {builder}", partial(step, builder=builder, store=gm.MemoryStore), LINEAR
    yield "query", lambda n: (partial(graph(n).query, "MATCH (a:Point {id: 7})-[]->(b) RETURN b.id"), None), LINEAR


def report(job, sizes):
    cells, times, faults = [], [], set()
    for n in sizes:
        ours, peer = job(n)
        ours()
        times.append(best_time(ours, 0.1)[0])
        ratio = peer and best_time(peer, 0.1)[0] / times[-1]
        cells.append(f"{n}: {times[-1] * 1e3:.3g} ms" + (f" ({ratio:.2g}×)" if ratio else ""))
        faults |= {"SLOWER"} if ratio and ratio < 1 else set()
    return cells, times, faults


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.corners", description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the calls whose name holds any of these")
    filters = parser.parse_args().filters or [""]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name, job, sizes in [*builds(), *reads(), *embeddings(), *changes(folder)]:
            if any(word in name for word in filters):
                cells, times, faults = report(job, sizes)
                faults |= {"GROWS"} if times[2] > (150 if sizes == QUADRATIC else 20) * times[1] else set()
                print(f"{name:45}", *(f"{cell:27}" for cell in cells), *faults, flush=True)


if __name__ == "__main__":
    main()
