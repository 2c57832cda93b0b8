import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold._search import approximate
from graphmanifold.errors import InputError, UnsupportedError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4000, 6)) @ RANDOM.normal(size=(6, 70))
CLUSTERS = X + 300 * RANDOM.normal(size=(5, 70))[np.arange(len(X)) % 5]


@pytest.fixture(autouse=True)
def few_points_are_enough(monkeypatch):
    monkeypatch.setattr(approximate, "_FEWEST", 1000)


@pytest.mark.parametrize(
    ("recall", "metric", "offset"), [(0.7, "euclidean", 1e9), (0.95, "euclidean", 0), (0.9, "cosine", 0)]
)
def test_the_recall_is_reached_and_reported_and_lengths_are_true(recall, metric, offset):
    graph = gm.NeighborhoodGraph(X + offset, gm.Approximate(gm.KNN(10), recall), metric=metric)
    arcs, exact = graph.frozen().arcs, graph.with_builder(gm.KNN(10)).frozen().arcs
    found = exact.has(arcs.sources, arcs.targets).mean()
    assert recall <= found < 1
    assert graph.builder.measured_recall(graph) == pytest.approx(found, abs=0.01)
    assert np.array_equal(arcs.lengths, graph.frozen().points.lengths(arcs.sources, arcs.targets))
    assert arcs.sizes.tolist() == [10] * len(X)
    assert gm.NeighborhoodGraph(X + offset, graph.builder, metric=metric, n_jobs=1).frozen().arcs == arcs


@pytest.mark.parametrize("builder", [gm.KMST(2), gm.KNN(10, mutual=True)], ids=repr)
def test_the_recall_is_that_of_the_search_whatever_the_builder_keeps(builder):
    few = gm.NeighborhoodGraph(X[:600], gm.Approximate(builder))
    assert few.builder.measured_recall(few) == 1
    graph, plain = (gm.NeighborhoodGraph(X, gm.Approximate(rule, 0.7)) for rule in (builder, gm.KNN(10)))
    assert graph.builder.measured_recall(graph) == plain.builder.measured_recall(plain) < 1


@pytest.mark.parametrize("builder", [gm.PrunedKNN(), gm.KMST(2), gm.KVertexConnected(2)], ids=repr)
def test_connected_builders_stay_connected(builder):
    u, v, _ = gm.NeighborhoodGraph(CLUSTERS, gm.Approximate(builder, 0.6)).edges()
    network = nx.Graph(zip(u.tolist(), v.tolist(), strict=True))
    assert len(network) == len(X)
    assert nx.is_connected(network)
    assert not isinstance(builder, gm.KMST) or not nx.has_bridges(network)
    assert not isinstance(builder, gm.KVertexConnected) or nx.is_biconnected(network)


def test_it_serves_an_embedder():
    sheet, truth = gm.datasets.s_curve(3000)
    wide = sheet @ np.linalg.qr(RANDOM.normal(size=(70, 3)))[0].T
    model = gm.Isomap(landmarks=30, builder=gm.Approximate()).fit(wide[100:])
    assert gm.datasets.score(np.r_[model.transform(wide[:100]), model.embedding_], truth) > 0.99


def test_what_it_cannot_do_is_refused():
    with pytest.raises(InputError, match="recall"):
        gm.NeighborhoodGraph(X[:50], gm.Approximate(recall=0))
    for points, metric in (X[:50], "manhattan"), (sparse.csr_array(X[:50]), "euclidean"):
        with pytest.raises(UnsupportedError, match="dense points"):
            gm.NeighborhoodGraph(points, gm.Approximate(), metric=metric)


def test_a_grid_can_set_the_k_of_the_default_inner_builder():
    model = gm.Isomap(builder=gm.Approximate()).set_params(builder__builder__k=7)
    assert model.builder.builder.get_params() == gm.PrunedKNN(k=7).get_params()


def test_a_stream_follows_a_change_of_the_inner_builder():
    model = gm.Isomap(builder=gm.Approximate(gm.KNN(8))).partial_fit(X[:60])
    model.set_params(builder__builder__k=12).partial_fit(X[60:80])
    assert model.graph_.frozen().arcs == gm.NeighborhoodGraph(X[:80], gm.KNN(12)).frozen().arcs


def test_an_update_does_not_rebuild_a_graph_that_is_by_the_same_builders():
    graph = gm.NeighborhoodGraph(X[:60], gm.Approximate(gm.KNN(8)))
    assert gm.Isomap(builder=gm.Approximate(gm.KNN(8))).update(graph).graph_ is graph
    assert gm.Isomap(builder=gm.Approximate(gm.KNN(9))).update(graph).graph_ is not graph


def test_lle_keeps_clusters_apart_as_under_the_inner_builder():
    random = np.random.default_rng(0)
    blobs = random.normal(size=(300, 30)) + 1.5 * random.normal(size=(3, 30))[np.arange(300) % 3]
    wrapped = gm.LLE(builder=gm.Approximate()).fit_transform(blobs)
    np.testing.assert_allclose(wrapped, gm.LLE().fit_transform(blobs), atol=1e-8)


def test_a_diagnosis_gives_the_cure_for_the_inner_builder():
    graph = gm.NeighborhoodGraph(CLUSTERS[:50], gm.Approximate(gm.Epsilon(100)))
    assert "Epsilon() takes the smallest radius" in " ".join(str(gm.diagnose(graph)).split())


FORK = """
import os, signal, numpy as np
random = np.random.default_rng(0)
X = random.normal(size=(3000, 6)) @ random.normal(size=(6, 70))
import graphmanifold as gm
gm._search.approximate._FEWEST = 1000
def build():
    return gm.NeighborhoodGraph(X, gm.Approximate(gm.KNN(10), 0.7), n_jobs=2).frozen().arcs
arcs = build()
if not (child := os.fork()):
    signal.alarm(30)
    os._exit(build() != arcs)
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a fork is missing or unsafe")
def test_a_forked_child_builds_the_same_graph():
    subprocess.run([sys.executable, "-c", FORK], check=True)
