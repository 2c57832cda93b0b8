import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import graphmanifold as gm
from graphmanifold._algorithms.detours import count_short_paths
from graphmanifold.connectivity.folding import are_folding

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


def test_most_are_found_where_the_layers_begin_to_touch():
    found = total = reported = 0
    for seed, n in enumerate([1000, 2000, 3000] * 2, 20):
        points, truth = gm.datasets.swiss_roll(n, noise=0.8, seed=seed)
        graph = gm.NeighborhoodGraph(points, gm.KNN(12))
        u, v, _ = gm.short_circuits(graph)
        total += jumps(truth, *graph.edges()[:2]).sum()
        found += jumps(truth, u, v).sum()
        reported += len(u)
    assert found >= 0.8 * total > 0
    assert found >= 0.75 * reported


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_a_score_is_the_detour_in_the_graph_without_them(metric):
    u, v, score = gm.short_circuits(gm.NeighborhoodGraph(X, gm.KNN(12), metric=metric))
    paths = gm.NeighborhoodGraph(X, gm.KNN(12)).without_edges(u, v).geodesics.matrix()
    assert len(u) > 10
    assert np.all(u < v)
    assert np.all(np.diff(score) <= 0)
    np.testing.assert_allclose(score, paths[u, v] / np.linalg.norm(X[u] - X[v], axis=1))


def test_short_paths_are_counted_as_sets_count_them():
    network = nx.gnp_random_graph(60, 0.12, seed=0)
    edges = gm.Arcs.from_edges(60, *np.array(network.edges).T, np.ones(len(network.edges)))
    counts = zip(count_short_paths(edges, edges, 99), count_short_paths(edges, edges, 99, most_hops=3), strict=True)
    for a, b, (of_two, of_three) in zip(edges.sources, edges.targets, counts, strict=True):
        common = set(network[a]) & set(network[b])
        at_a, at_b = (set(network[end]) - common - {a, b} for end in (a, b))
        most = len(nx.max_weight_matching(nx.Graph((x, y) for x in at_a for y in at_b if y in network[x])))
        assert of_two == len(common)
        assert most / 2 <= of_three - of_two <= most  # a greedy matching is at least half of the largest


def test_folding_is_the_fall_of_the_mean_geodesic():
    rows = np.arange(99)
    path = gm.Arcs.from_edges(100, rows, rows + 1, np.ones(99))
    for u, v in (0, 99), (20, 60), (40, 50):
        network = nx.path_graph(100)
        before = nx.average_shortest_path_length(network)
        network.add_edge(u, v)
        share = 1 - nx.average_shortest_path_length(network) / before
        edge = np.array([u]), np.array([v]), np.ones(1)
        assert are_folding(path, *edge, share - 1e-9)
        assert not are_folding(path, *edge, share + 1e-9)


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


def test_the_false_loop_of_the_embryo(shared_data):
    cells = pd.read_csv(shared_data / "guo_qpcr.csv", index_col=0)
    stages = np.log2([int(name.split()[0]) for name in cells.index.astype(str)])
    graph = gm.NeighborhoodGraph(cells, gm.KNN(12))
    u, v, _ = gm.short_circuits(graph)
    a, b, _ = graph.without_edges(u, v).edges()
    assert np.sum(abs(stages[u] - stages[v]) >= 3) == 5
    assert abs(stages[u] - stages[v]).min() >= 2
    assert abs(stages[a] - stages[b]).max() < 3


@pytest.mark.parametrize("builder", [None, gm.KNN(12)], ids=repr)
def test_contacts_between_classes_raise_no_alarm(builder, shared_data):
    for points in (
        load_digits().data,
        *(np.load(shared_data / f"{name}.npz")["X"] for name in ("pbmc700", "frey_faces")),
    ):
        assert len(gm.short_circuits(gm.NeighborhoodGraph(points, builder)).u) == 0
