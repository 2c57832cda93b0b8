"""Look for slow corners: time the public calls at three sizes, varying one of builder, metric, input type and store.

It prints each call beside its nearest peer, and marks those that are slower than the peer, or that cost more than
20 times as much for ten times the points where the job is not quadratic. It writes nothing.
"""

import argparse
import tempfile
import warnings
from copy import copy
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain, count
from operator import attrgetter, methodcaller
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from sklearn import manifold, neighbors
from sklearn.datasets import make_s_curve, make_swiss_roll
from sklearn.metrics import pairwise_distances

import graphmanifold as gm
from tests.benchmarks.harness import best_jobs, best_time

QUADRATIC, LINEAR, SLOW = (500, 1000, 10_000), (500, 5000, 50_000), (50, 50, 500)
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


def ring(n):
    angles = np.arange(n) * 2 * np.pi / n
    return np.c_[np.cos(angles), np.sin(angles)]


@cache
def counts(n):
    return sparse.random_array((n, 5000), density=0.01, format="csr", rng=0)


@cache
def graph(n):
    return gm.NeighborhoodGraph(sheet(n), gm.KMST(4), properties={"kind": np.arange(n) % 7})


@cache
def network(n):
    return nx.from_scipy_sparse_array(graph(n).lengths(), edge_attribute="length")


@cache
def compiled(n):
    u, v, lengths = graph(n).edges()
    return igraph.Graph(n, np.c_[u, v], edge_attrs={"length": lengths})


def search(X, metric="euclidean", **params):
    options = {"p": params["p"]} if "p" in params else {"metric_params": params or None}
    return neighbors.kneighbors_graph(X, 10, mode="distance", metric=metric, n_jobs=best_jobs(X), **options)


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
    yield (
        "KVertexConnected(), ring",
        lambda n: (partial(gm.NeighborhoodGraph, ring(n), gm.KVertexConnected()), None),
        LINEAR,
    )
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
    for metric in "braycurtis", "hamming", "sqeuclidean":
        yield f"KNN, wide, {metric}", job(wide, metric), QUADRATIC
    yield "KNN, wide, dice", job(lambda n: wide(n) > 0.6, "dice"), QUADRATIC
    yield "KNN, seuclidean", job(sheet, "seuclidean", V=np.arange(1.0, 5)), QUADRATIC
    yield "KNN, mahalanobis", job(sheet, "mahalanobis", VI=np.eye(4) + 0.5), QUADRATIC
    yield "KNN, callable", job(sheet, lambda x, y: np.abs(x - y).sum()), SLOW
    yield "Approximate, wide", lambda n: (partial(gm.NeighborhoodGraph, wide(n), gm.Approximate()), None), LINEAR
    yield (
        "GraphTransformer",
        lambda n: (
            partial(gm.GraphTransformer(gm.KNN(10)).fit_transform, sheet(n)),
            partial(neighbors.KNeighborsTransformer(n_neighbors=10).fit_transform, sheet(n)),
        ),
        LINEAR,
    )
    yield "KNN, precomputed", job(lambda n: pairwise_distances(sheet(n)), "precomputed"), QUADRATIC


def on_graph(ours, theirs=None, given=lambda n: graph(n).lengths(), most=np.inf):
    """A call on the graph, beside a peer's on its own form of it. A slow peer stops at `most` vertices."""
    return lambda n: (partial(ours, graph(n)), theirs and n <= most and partial(theirs, given(n)))


def reads():
    for name in "edges", "neighborhoods", "lengths", "weights", "reconstruction_weights", "__repr__":
        yield name, on_graph(methodcaller(name)), LINEAR
    for name in "ids", "labels", "points", "properties", "builder":
        yield name, on_graph(attrgetter(name)), LINEAR
    yield "laplacian", on_graph(methodcaller("laplacian", "binary"), csgraph.laplacian), LINEAR
    yield "rows", on_graph(lambda g: g.rows(g.ids[::2])), LINEAR
    yield "neighbors", on_graph(methodcaller("neighbors", 7)), LINEAR
    yield "within_hops", on_graph(lambda g: g.within_hops(7, 3), lambda g: g.neighborhood(7, 3), compiled), LINEAR
    yield "select", on_graph(methodcaller("select", {"kind": 3})), LINEAR
    yield "subgraph", on_graph(lambda g: g.subgraph(g.ids[::2]), lambda matrix: matrix[::2][:, ::2]), LINEAR
    yield "without_edges", on_graph(lambda g: g.without_edges([7], g.neighbors(7)[:1])), LINEAR
    for name in "distance", "path":
        ours = lambda g, name=name: getattr(g.geodesics, name)(0, 7)  # noqa: E731
        yield f"geodesics.{name}", on_graph(ours, partial(csgraph.dijkstra, indices=0)), LINEAR
    shifts = count(step=20)  # other sources at each call, so that no row is at hand
    ours = lambda g: g.geodesics.matrix((np.arange(20) + next(shifts)) % len(g))  # noqa: E731
    yield "geodesics.matrix, 20 sources", on_graph(ours, partial(csgraph.dijkstra, indices=range(20))), LINEAR
    ours = lambda g: copy(g).geodesics.matrix()  # noqa: E731
    yield "geodesics.matrix", on_graph(ours, csgraph.dijkstra, most=1000), QUADRATIC


def conversions(folder):
    def making(name, given):
        return lambda n: (partial(getattr(gm.NeighborhoodGraph, name), *given(n)), None)

    def saved(n):
        graph(n).save(path := Path(folder, f"saved{n}.db"))
        return lambda: gm.NeighborhoodGraph.open(path).close(), None

    path = str(Path(folder, "out"))
    yield "from_sparse", making("from_sparse", lambda n: [graph(n).lengths()]), LINEAR
    yield "from_edges", making("from_edges", lambda n: graph(n).edges()), LINEAR
    yield "from_igraph", making("from_igraph", lambda n: [compiled(n)]), LINEAR
    yield "from_networkx", on_graph(lambda g: g.from_networkx(network(len(g))), nx.adjacency_matrix, network), LINEAR
    yield "to_networkx", on_graph(methodcaller("to_networkx"), nx.from_scipy_sparse_array), LINEAR
    yield (
        "to_igraph",
        on_graph(methodcaller("to_igraph"), lambda m: igraph.Graph.Weighted_Adjacency(sparse.csr_matrix(m))),
        LINEAR,
    )
    yield "to_umap", on_graph(methodcaller("to_umap")), LINEAR
    yield (
        "to_graphml",
        on_graph(methodcaller("to_graphml", path), methodcaller("write_graphml", path), lambda n: graph(n).to_igraph()),
        LINEAR,
    )
    yield "save", on_graph(methodcaller("save", path + ".db", overwrite=True)), LINEAR
    yield "open, close", saved, LINEAR
    if find_spec("anndata"):
        yield "to_anndata", on_graph(methodcaller("to_anndata")), LINEAR
        yield "from_anndata", making("from_anndata", lambda n: [graph(n).to_anndata()]), LINEAR


def inspection():
    def beside_igraph(name, theirs, *arguments, most=np.inf):
        ours = lambda g: getattr(gm, name)(g, *arguments)  # noqa: E731
        return f"{name}{arguments or ''}", on_graph(ours, methodcaller(theirs, *arguments), compiled, most), LINEAR

    yield "components", on_graph(gm.components, csgraph.connected_components), LINEAR
    yield beside_igraph("bridges", "bridges")
    yield beside_igraph("cut_vertices", "articulation_points")
    yield beside_igraph("biconnected_parts", "biconnected_components")
    yield beside_igraph("edge_connectivity", "edge_connectivity", most=500)
    yield beside_igraph("minimum_edge_cut", "mincut", most=5000)
    for name in "vertex_connectivity", "edge_connectivity":
        yield beside_igraph(name, name, 0, 7, most=5000)
    fiedler = partial(nx.algebraic_connectivity, weight=None, method="tracemin_lu")
    yield "algebraic_connectivity", on_graph(gm.algebraic_connectivity, fiedler, network, 5000), LINEAR
    yield "is_k_connected", on_graph(partial(gm.is_k_connected, k=3)), LINEAR
    yield "connectivity_profile, radius", on_graph(partial(gm.connectivity_profile, over="radius")), LINEAR
    for name in "vertex_connectivity", "minimum_vertex_cut", "bottlenecks", "connectivity_profile", "short_circuits":
        yield name, on_graph(getattr(gm, name)), LINEAR
    yield "diagnose", on_graph(lambda g: str(gm.diagnose(g))), LINEAR


def pictures():
    from matplotlib import pyplot

    def drawn(name, given=graph):
        def draw(source):
            figure = getattr(gm.plot, name)(source)
            figure.canvas.draw()
            pyplot.close(figure)

        return f"plot.{name}", lambda n: (partial(draw, given(n)), None), LINEAR

    pyplot.switch_backend("agg")
    yield from map(drawn, ["graph", "degrees", "profile", "spectrum", "residual_variance"])
    yield drawn("grid", lambda n: gm.compare(sheet(n), [gm.KNN()], [gm.LTSA()]))
    yield drawn("adaptive_sizes", lambda n: graph(n).with_builder(gm.AdaptiveK()))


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

        def step(n, kind=kind):
            ours, new = kind(builder=gm.KNN(12), window=n).partial_fit(sheet(n)), iter(sheet(501))
            return lambda: ours.partial_fit([next(new)]), partial(kind(builder=gm.KNN(12)).fit, sheet(n))

        yield f"{kind.__name__}.fit", fit, size
        yield f"{kind.__name__}.transform", transform, size
        yield f"{kind.__name__}.partial_fit, update", step, size

    def novelty(n):
        return partial(gm.DiffusionMap().fit(graph(n)).novelty, new := sheet(n // 5)), partial(
            KDTree(sheet(n)).query, new, 5
        )

    yield "novelty", novelty, LINEAR
    yield "LTSA.fit, wide", partial(fit, data=wide), QUADRATIC
    yield "Isomap.fit, landmarks", lambda n: (partial(gm.Isomap(landmarks=50).fit, sheet(n)), None), LINEAR
    for name, peer in ("swiss_roll", make_swiss_roll), ("s_curve", make_s_curve), ("helix", None):
        make = getattr(gm.datasets, name)
        yield f"datasets.{name}", lambda n, make=make, peer=peer: (partial(make, n), peer and partial(peer, n)), LINEAR
    yield "datasets.score", lambda n: (partial(gm.datasets.score, sheet(n)[:, :2], sheet(n)[:, 2:]), None), LINEAR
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

    def transaction(n):
        changing, new = gm.NeighborhoodGraph(sheet(n), gm.KNN()), iter(sheet(501))

        def change():
            with changing.transaction():
                changing.insert([next(new)]), changing.delete(changing.ids[:1])
            return changing.last_change.added_edges

        return change, None

    yield "transaction, last_change", transaction, LINEAR
    yield "set_properties", lambda n: (partial(copy(graph(n)).set_properties, {"y": sheet(n)}), None), LINEAR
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
        for name, job, sizes in chain(
            builds(), reads(), conversions(folder), inspection(), pictures(), embeddings(), changes(folder)
        ):
            if any(word in name for word in filters):
                cells, times, faults = report(job, sizes)
                faults |= {"GROWS"} if times[2] > (20 if sizes == LINEAR else 150) * times[1] else set()
                print(f"{name:45}", *(f"{cell:27}" for cell in cells), *faults, flush=True)


if __name__ == "__main__":
    main()
