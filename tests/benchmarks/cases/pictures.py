"""`NeighborEmbedding`, beside UMAP in its fastest form, openTSNE, and its own refit."""

import time
from functools import partial

import numpy as np

import graphmanifold as gm
from tests.benchmarks.data import curved, fashion
from tests.benchmarks.harness import Agreement, Case, Peer, Row, Script, best_time, peak_bytes
from tests.benchmarks.picture_quality import recall


def ours(X, **parameters):
    return gm.NeighborEmbedding(**parameters).fit(X)


def approximately(X):
    return ours(X, builder=gm.Approximate(gm.KNN(15)))


def umap(X, **parameters):
    from umap import UMAP

    return UMAP(compatibility_layout=False, **parameters).fit_transform(X)


def tsne(X):
    from openTSNE import TSNE

    return np.asarray(TSNE(n_jobs=-1).fit(X))


def with_neighbors(n):
    """The points, their graph, and its lists as UMAP takes them, with each point first in its own."""
    X = fashion(n)
    graph = gm.NeighborhoodGraph(X, gm.KNN(14))
    arcs = graph.frozen().arcs
    rows = np.c_[np.arange(n), arcs.targets.reshape(n, -1)].astype(np.int32)
    return X, graph, (rows, np.c_[np.zeros(n), arcs.lengths.reshape(n, -1)].astype(np.float32))


def keeps_neighbors(least_ratio, model, theirs):
    """Recall of the 15 nearest, against the peer's. Past 100,000 points, our graph's own neighbours stand for them."""
    snapshot = model.graph_.frozen()
    is_large = len(theirs) > 100_000
    true_nearest = snapshot.arcs.targets.reshape(-1, 15) if is_large else snapshot.points.nearest(15).rows
    our_recall, their_recall = recall(model.embedding_, true_nearest), recall(theirs, true_nearest)
    return Agreement(our_recall >= least_ratio * their_recall, f"recall {our_recall:.3f}, against {their_recall:.3f}")


def updates(n, scale):
    """Ten steps, each of a five-hundredth of the points in and out. The change of the graph itself is not timed."""
    batch = max(n // 500, 1)
    X, *batches = np.split(fashion(n + 10 * batch), range(n, n + 10 * batch, batch))
    graph = gm.NeighborhoodGraph(X, gm.KNN(15))
    model, seconds = ours(graph), []
    for points in batches:
        graph.insert(points)
        graph.delete(graph.ids[:batch])
        start = time.perf_counter()
        model.update(graph)
        seconds.append(time.perf_counter() - start)
    refit_seconds, refit = best_time(partial(ours, graph), scale)
    agreement = keeps_neighbors(0.9, model, refit.embedding_)
    graph.delete(graph.ids[:batch])
    peak = peak_bytes(partial(model.update, graph))
    return [Row("step", np.mean(seconds), peak, None, "our refit", refit_seconds, 10, agreement)]


AS_WELL = partial(keeps_neighbors, 1)
CASES = [
    Case(
        "Pictures: Fashion's graph",
        with_neighbors,
        70_000,
        lambda given: ours(given[1]),
        [Peer("UMAP on the same neighbours", lambda given: umap(given[0], precomputed_knn=given[2]), 5, AS_WELL)],
    ),
    Case("Pictures: Fashion, exact search", fashion, 70_000, ours, [Peer("UMAP", umap, 1.5, AS_WELL)]),
    Case("Pictures: Fashion, approximate search", fashion, 70_000, approximately, [Peer("UMAP", umap, 3, AS_WELL)]),
    Case("Pictures: 2,000 of Fashion", fashion, 2000, ours, [Peer("UMAP", umap, 5, AS_WELL)]),
    Case(
        "Pictures: 1M × 100, approximate search",
        lambda n: curved(n, 8, 100).astype(np.float32),
        10**6,
        approximately,
        [Peer("UMAP", umap, 3, AS_WELL)],
        memory_limit=lambda _: 4e9,
    ),
    Case(
        "Pictures: Fashion, repulsion=1",
        fashion,
        70_000,
        partial(ours, repulsion=1),
        [Peer("openTSNE", tsne, 20, partial(keeps_neighbors, 0.9))],
    ),
    Script("Pictures: update, 100 in and out of 50k of Fashion", 50_000, updates, ["step"]),
]
