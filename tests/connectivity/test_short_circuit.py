import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm

X, TRUTH = gm.datasets.swiss_roll(800, noise=0.3, seed=2)


def jumps(truth, u, v):
    return abs(truth[u, 0] - truth[v, 0]) > 20


@pytest.mark.parametrize(("n", "noise"), [(800, 0.3), (1000, 0.5), (1000, 0.6), (1500, 0.6)])
def test_true_short_circuits_come_first_on_noisy_rolls(n, noise):
    found = total = 0
    for seed in range(10, 20):
        points, truth = gm.datasets.swiss_roll(n, noise=noise, seed=seed)
        graph = gm.NeighborhoodGraph(points, gm.KNN(12))
        m = jumps(truth, *graph.edges()[:2]).sum()
        found, total = found + jumps(truth, *gm.short_circuits(graph)[:2])[:m].sum(), total + m
    assert found >= 0.9 * total > 0


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_a_score_is_the_detour_in_the_pruned_graph(metric):
    u, v, score = gm.short_circuits(gm.NeighborhoodGraph(X, gm.KNN(12), metric=metric))
    paths = gm.NeighborhoodGraph(X, gm.PrunedKNN(22)).geodesics.matrix()
    assert len(u) > 10
    assert np.all(u < v)
    assert np.all(np.diff(score) <= 0)
    np.testing.assert_allclose(score, paths[u, v] / np.linalg.norm(X[u] - X[v], axis=1))


def test_the_form_of_the_points_and_the_numbering_make_no_difference():
    expected = gm.short_circuits(gm.NeighborhoodGraph(X, gm.KNN(12)))
    shifted = gm.NeighborhoodGraph(np.r_[X[:5] + 99, X], gm.KNN(12))
    shifted.delete(range(5))
    for graph, shift in (
        (shifted, 5),
        (gm.NeighborhoodGraph(cdist(X, X), gm.KNN(12), metric="precomputed"), 0),
        (gm.NeighborhoodGraph(sparse.csr_array(X), gm.KNN(12)), 0),
    ):
        u, v, score = gm.short_circuits(graph)
        np.testing.assert_allclose([u - shift, v - shift, score], expected)


def test_copies_hide_nothing():
    graph = gm.NeighborhoodGraph(np.tile(X, (2, 1)), gm.KNN(25))
    u, v, _ = graph.edges()
    is_true = jumps(TRUTH, u % 800, v % 800)
    assert set(zip(*gm.short_circuits(graph)[:2], strict=True)) == set(zip(u[is_true], v[is_true], strict=True))


def test_a_lone_edge_is_found_without_points_and_a_bridge_is_not_one():
    network = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    network.add_edges_from([(0, 899), (450, 900)])
    found = gm.short_circuits(gm.NeighborhoodGraph.from_edges(*np.array(network.edges).T))
    assert np.transpose(found).tolist() == [[0, 899, 58]]


ANGLES = np.random.default_rng(0).uniform(0, 2 * np.pi, 800)
CLEAN = {
    "roll": gm.datasets.swiss_roll(6000)[0],
    "hole": gm.datasets.swiss_roll(2000, hole=True)[0],
    "helix": gm.datasets.helix(1000, noise=0.02)[0],
    "circle": np.c_[np.cos(ANGLES), np.sin(ANGLES)],
    **{f"cloud in {d}-d": np.random.default_rng(0).normal(size=(1500, d)) for d in (2, 3, 8)},
}


@pytest.mark.parametrize("builder", [gm.KNN(6), gm.KNN(12), gm.KMST(3), gm.PrunedKNN()], ids=repr)
@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_graph_raises_no_alarm(name, builder):
    assert len(gm.short_circuits(gm.NeighborhoodGraph(CLEAN[name], builder)).u) == 0


def test_the_isomap_faces(shared_data):
    data = np.load(shared_data / "isomap_faces_32.npz")

    def explained(graph):
        embedding = gm.Isomap(3).fit_transform(graph)
        return np.mean([gm.datasets.score(embedding, column) for column in data["truth"].T])

    graph = gm.NeighborhoodGraph(data["X"], gm.KNN(9))
    u, v, _ = gm.short_circuits(graph)
    assert explained(graph) < 0.6
    assert explained(graph.without_edges(u[:1], v[:1])) > 0.9
    assert len(gm.short_circuits(graph.with_builder(gm.KNN(8))).u) == 0
