import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import graphmanifold as gm
from graphmanifold.builders.dimension import intrinsic_dimension
from graphmanifold.errors import InputError
from tests.builders import definitions
from tests.builders.definitions import SHAPES, all_lengths, arc_set, attached, hairpin, shapes, undirected


def assert_as_defined(X, k, mutual):
    graph = gm.NeighborhoodGraph(X, gm.PrunedKNN(k, mutual))
    assert arc_set(graph) == definitions.pruned(all_lengths(graph), k, mutual)
    assert nx.is_connected(undirected(graph))


@given(st.sampled_from(SHAPES), st.integers(1, 70), st.integers(1, 30), st.booleans(), st.integers(0, 99))
def test_against_the_definition(shape, n, k, mutual, seed):
    assert_as_defined(shapes(n, seed)[shape], k, mutual)


@pytest.mark.parametrize("k, mutual", [(3, True), (12, False), (20, True)])
@pytest.mark.parametrize("shape", SHAPES)
def test_against_the_definition_on_every_shape(shape, k, mutual):
    assert_as_defined(shapes(150, k)[shape], k, mutual)


def test_a_gap_in_a_ring_is_crossed_though_no_triangle_spans_it():
    angle = np.arange(194) * 2 * np.pi / 200
    ring = np.c_[np.cos(angle), np.sin(angle)]
    assert 193 not in gm.NeighborhoodGraph(ring, gm.KNN(5)).neighbors(0)
    assert 193 in gm.NeighborhoodGraph(ring, gm.PrunedKNN(30)).neighbors(0)


def test_no_edge_and_no_query_jumps_between_the_turns_of_a_roll():
    X, truth = gm.datasets.swiss_roll(1200, noise=0.3, seed=1000)
    arc, jumps = truth[:, 0], {}
    for builder in gm.PrunedKNN(30), gm.KNN(30):
        graph = gm.NeighborhoodGraph(X[:600], builder)
        (u, v, _), arcs = graph.edges(), attached(graph, X[600:])
        gaps = arc[u] - arc[v], arc[600 + arcs.sources] - arc[arcs.targets]
        jumps[type(builder)] = [np.sum(np.abs(gap) > 25) for gap in gaps]
        assert np.median(arcs.sizes) > 20
    assert jumps[gm.PrunedKNN] == [0, 0] and min(jumps[gm.KNN]) > 100


def test_a_query_between_two_folds_joins_only_the_nearer():
    X = hairpin()
    X[:, 1] *= 2
    graph = gm.NeighborhoodGraph(X, gm.PrunedKNN(12))
    assert set(X[attached(graph, [[5.0, 0.44]]).targets, 1]) == {0}
    assert set(X[attached(graph, [[5.0, 0.46]]).targets, 1]) == {0.9}


@given(st.sampled_from(SHAPES), st.integers(1, 60), st.integers(1, 20), st.integers(0, 99))
def test_a_query_gets_the_candidates_that_its_nearest_point_reaches_among_them(shape, n, k, seed):
    X = shapes(n + 5, seed)[shape]
    graph, D = gm.NeighborhoodGraph(X[:n], gm.PrunedKNN(k)), all_lengths(gm.NeighborhoodGraph(X, gm.KNN(1)))
    edges, expected = undirected(graph), []
    for query, near in enumerate(np.argsort(D[n:, :n], kind="stable")[:, :k].tolist()):
        reached = nx.node_connected_component(edges.subgraph(near), near[0])
        expected += [(query, j) for j in near if j in reached]
    arcs = attached(graph, X[n:])
    assert list(zip(arcs.sources, arcs.targets, strict=True)) == expected


def chosen_k(X):
    return gm.PrunedKNN().choose(gm.Points(X)).k


def edge_set(X, rows):
    u, v, _ = gm.NeighborhoodGraph(X[rows]).edges()
    return set(map(frozenset, zip(rows[u].tolist(), rows[v].tolist(), strict=True)))


def test_it_is_the_default_and_chooses_from_the_data():
    roll, digits = gm.datasets.swiss_roll(600, noise=0.3)[0], load_digits().data[:600]
    assert gm.NeighborhoodGraph(roll).builder.get_params() == {"k": 30, "mutual": True}
    assert gm.LaplacianEigenmaps().fit(digits).graph_.builder.get_params() == {"k": 11, "mutual": True}
    assert gm.NeighborhoodGraph(digits, gm.PrunedKNN(mutual=False)).builder.get_params() == {"k": 11, "mutual": False}


def test_k_falls_steadily_as_a_sheet_thickens():
    X = np.random.default_rng(0).random((1500, 4))
    ks = [chosen_k(X * [1, 1, thickness, thickness]) for thickness in np.linspace(0.02, 0.12, 41)]
    assert ks[0] == 30 and ks[-1] == 12 and np.all(np.diff(ks) <= 0) and np.diff(ks).min() >= -2


def test_k_falls_steadily_with_the_number_of_points():
    X = np.random.default_rng(0).random((100_000, 2))
    assert [chosen_k(X[:n]) for n in (25_000, 50_000, 99_999, 100_000)] == [30, 24, 12, 12]


@pytest.mark.parametrize("name", ["cloud", "noisy roll", "grid", "rounded"])
def test_the_order_of_the_rows_does_not_matter(name):
    random = np.random.default_rng(0)
    X = {
        "cloud": random.normal(size=(1500, 3)),
        "noisy roll": gm.datasets.swiss_roll(1500, noise=0.9)[0],
        "grid": np.indices((9, 9, 9)).reshape(3, -1).T,
        "rounded": np.unique(random.integers(0, 40, (1200, 2)), axis=0),
    }[name]
    first, *others = (edge_set(X, random.permutation(len(X))) for _ in range(4))
    assert all(other == first for other in others)


@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize("spread", [1e-12, 0.1])
@pytest.mark.parametrize("readings", [2, 50, "mixed"])
def test_repeated_measurements_get_the_k_of_their_sites(readings, spread, d):
    random = np.random.default_rng(d)
    sites = np.c_[random.random((200, d)), np.zeros((200, 6))]
    spacing = np.median(gm.Points(sites).nearest(1).lengths)
    X = np.repeat(sites, random.integers(2, 51, 200) if readings == "mixed" else readings, axis=0)
    X += random.normal(size=X.shape) * spread * spacing / np.sqrt(X.shape[1])
    assert intrinsic_dimension(gm.Points(X)) == pytest.approx(intrinsic_dimension(gm.Points(sites)), rel=0.1)
    assert abs(chosen_k(X) - chosen_k(sites)) <= 1


@pytest.mark.parametrize("d", [1, 2, 4])
def test_the_dimension_of_a_box_is_found_in_more_columns_and_among_copies(d):
    random = np.random.default_rng(d)
    X = random.random((2000, d)) @ np.linalg.qr(random.normal(size=(8, d)))[0].T
    once, twice = (intrinsic_dimension(gm.NeighborhoodGraph(Z, gm.KNN(1)).frozen().points) for Z in (X, np.r_[X, X]))
    assert once == twice == pytest.approx(d, rel=0.2)


@pytest.mark.parametrize("name, value", [("k", 0), ("k", 2.5), ("mutual", "yes"), ("mutual", 1)])
def test_a_bad_parameter(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        gm.NeighborhoodGraph(np.eye(3), gm.PrunedKNN(**{name: value}))
