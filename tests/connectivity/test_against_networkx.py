import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold.errors import InputError, InputTypeError, UnknownIdError


def ours(network):
    u, v = np.array(network.edges, int).reshape(-1, 2).T
    return gm.NeighborhoodGraph.from_edges(u, v, (u + v) % 2, n_vertices=len(network))  # half have length zero


def theirs(graph):
    network = nx.Graph(pairs(graph.edges()))
    network.add_nodes_from(graph.ids.tolist())
    return network


def pairs(edges):
    return list(zip(edges[0].tolist(), edges[1].tolist(), strict=True))


def without(network, cut):
    return nx.restricted_view(network, cut.vertices.tolist(), pairs(cut.edges))


@st.composite
def networks(draw):
    """Random blocks with a few edges between them, so that the least degree is seldom the answer."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes, density = random.integers(1, 11, random.integers(1, 4)), random.choice([0.25, 0.7, 0.9, 1])
    blocks = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    is_gate = random.random(len(blocks)) < random.choice([0.3, 1])
    chances = np.where(
        blocks[:, None] == blocks, density, np.outer(is_gate, is_gate) * (0.05 if is_gate.all() else 0.7)
    )
    return nx.from_numpy_array(np.triu(random.random(chances.shape) < chances, 1))


def check_parts(graph, network):
    labels = gm.components(graph)
    parts = sorted(map(sorted, nx.connected_components(network)), key=lambda part: (-len(part), part))
    assert [graph.ids[labels == label].tolist() for label in range(labels.max() + 1)] == parts
    assert pairs(gm.bridges(graph)) == sorted(tuple(sorted(edge)) for edge in nx.bridges(network))
    assert gm.cut_vertices(graph).tolist() == sorted(nx.articulation_points(network))
    blocks = sorted(map(sorted, nx.biconnected_components(network)), key=lambda part: (-len(part), part))
    assert [part.tolist() for part in gm.biconnected_parts(graph)] == blocks


def check_cuts(graph, network):
    for by, find, size, reference in (
        ("vertex", gm.minimum_vertex_cut, gm.vertex_connectivity, nx.node_connectivity),
        ("edge", gm.minimum_edge_cut, gm.edge_connectivity, nx.edge_connectivity),
    ):
        cut, k = find(graph), reference(network) if len(network) > 1 else 0
        assert cut.size == size(graph) == k
        assert len(left := without(network, cut)) == 1 or not nx.is_connected(left)
        assert [gm.is_k_connected(graph, j, by) for j in range(k + 3)] == [True] * (k + 1) + [False] * 2
        for a, b in itertools.islice(itertools.permutations(graph.ids.tolist(), 2), 0, 60, 17):
            cut = find(graph, a, b)
            assert cut.size == size(graph, a, b) == reference(network, a, b)
            assert not nx.has_path(without(network, cut), a, b)


@settings(max_examples=150)
@given(networks())
def test_random_graphs(network):
    check_parts(ours(network), network)
    check_cuts(ours(network), network)


@pytest.mark.parametrize("builder", [gm.KNN(1), gm.KNN(5), gm.KMST(4), gm.KVertexConnected(4)], ids=repr)
def test_clusters_with_copies_after_deletes(builder):
    random = np.random.default_rng(0)
    X = random.normal(size=(70, 2)) + 9 * random.integers(3, size=(70, 1))
    graph = gm.NeighborhoodGraph(np.r_[X, X[10:15]], builder)
    graph.delete([0, 3, 40])
    check_parts(graph, theirs(graph))
    check_cuts(graph, theirs(graph))


@pytest.mark.parametrize("shared", [3, 4, 5])
def test_a_cut_among_the_neighbours_of_the_thinnest_vertex(shared):
    network = nx.compose(nx.complete_graph(12), nx.complete_graph(range(13 - shared, 25)))
    network.add_edges_from((25, v) for v in (0, 1, 2, 22, 23, 24))
    check_cuts(ours(network), network)


def test_large_graphs_of_known_connectivity():
    n = 20_000  # a thin ring, where the last path to the earlier vertices goes all the way round
    u = np.repeat(np.arange(n), 2)
    ring = gm.NeighborhoodGraph.from_edges(u, (u + np.tile([1, 2], n)) % n)
    assert gm.vertex_connectivity(ring) == gm.edge_connectivity(ring) == gm.vertex_connectivity(ring, 0, n // 2) == 4
    path = gm.NeighborhoodGraph.from_edges(np.arange(n - 1), np.arange(1, n))
    assert len(gm.cut_vertices(path)) == n - 2
    assert gm.vertex_connectivity(gm.NeighborhoodGraph(gm.datasets.swiss_roll(3000)[0], gm.KVertexConnected(3))) == 3


@pytest.mark.parametrize("normalization", ["unnormalized", "symmetric", "random_walk"])
@pytest.mark.parametrize(("n", "kernel"), [(2, "binary"), (40, "heat"), (250, "binary")])
def test_algebraic_connectivity_is_the_second_eigenvalue(n, kernel, normalization):
    graph = gm.NeighborhoodGraph(gm.datasets.s_curve(n)[0], gm.KMST(3))
    values = np.sort(np.linalg.eigvals(graph.laplacian(kernel, None, normalization).toarray()).real)
    assert gm.algebraic_connectivity(graph, kernel, None, normalization) == pytest.approx(values[1], rel=1e-6)


def test_algebraic_connectivity_of_pieces_is_zero():
    assert gm.algebraic_connectivity(gm.NeighborhoodGraph.from_edges([0, 2], [1, 3])) == 0
    assert gm.algebraic_connectivity(gm.NeighborhoodGraph([[1.0]])) == 0


def test_bad_arguments_are_named():
    graph = ours(nx.path_graph(3))
    for pair in (0, 0), (0, None), ([0, 1], 2):
        with pytest.raises(InputError, match="two different ids"):
            gm.vertex_connectivity(graph, *pair)
    with pytest.raises(UnknownIdError, match="id 9"):
        gm.edge_connectivity(graph, 0, 9)
    with pytest.raises(InputError, match="by must be"):
        gm.is_k_connected(graph, 2, by="node")
    with pytest.raises(InputTypeError, match="must be a NeighborhoodGraph"):
        gm.components(np.eye(3))


def test_frey_faces(shared_data):
    graph = gm.NeighborhoodGraph(np.load(shared_data / "frey_faces.npz")["X"], gm.KNN(3))
    assert gm.connectivity_profile(graph).connecting == 3
    assert (len(gm.bridges(graph)[0]), len(gm.cut_vertices(graph))) == (6, 17)
