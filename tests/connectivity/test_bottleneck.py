import networkx as nx
import numpy as np
import pytest

import graphmanifold as gm


def joined(sizes, width, links):
    """Separate clouds in a chain, with a few edges between each and the next."""
    random, starts = np.random.default_rng(0), np.cumsum([0, *sizes])
    cloud = np.repeat(np.arange(len(sizes)), sizes)
    u, v, _ = gm.NeighborhoodGraph(random.random((len(cloud), width)) + 9 * cloud[:, None], gm.KNN(10)).edges()
    a = np.concatenate([start + np.arange(links) for start in starts[:-2]])
    b = np.concatenate([start + np.arange(links) for start in starts[1:-1]])
    return gm.NeighborhoodGraph.from_edges(np.r_[u, a], np.r_[v, b]), set(zip(a, b, strict=True))


@pytest.mark.parametrize(
    ("sizes", "width", "links"), [((200, 300), 2, 3), ((6000, 1500), 2, 4), ((3000, 3000), 8, 15), ((900,) * 3, 3, 5)]
)
def test_planted_bottlenecks_are_found_edge_for_edge(sizes, width, links):
    graph, planted = joined(sizes, width, links)
    *found, following = gm.bottlenecks(graph, len(sizes))
    assert {edge for cut in found for edge in zip(*cut.edges, strict=True)} == planted
    assert max(cut.narrowness for cut in found) < 0.1 < following.narrowness


def test_the_attributes_describe_the_cut_in_ids():
    graph = gm.NeighborhoodGraph(gm.datasets.s_curve(400)[0], gm.KNN(8))
    graph.delete(range(0, 100, 3))
    network = nx.Graph(zip(*graph.edges()[:2], strict=True))
    (cut,) = gm.bottlenecks(graph, min_size=150)
    assert 150 <= len(cut.sides[0]) <= len(cut.sides[1])
    assert sorted(np.concatenate(cut.sides)) == graph.ids.tolist()
    boundary = nx.edge_boundary(network, cut.sides[0])
    assert list(zip(*cut.edges, strict=True)) == sorted(tuple(sorted(edge)) for edge in boundary)
    assert cut.conductance == pytest.approx(nx.conductance(network, cut.sides[0]))


def test_a_pendant_point_and_a_gap_between_components_are_no_bottlenecks():
    network = nx.disjoint_union(nx.barbell_graph(6, 0), nx.complete_graph(3))
    network.add_edges_from([(4, 7), (0, 15)])
    graph = gm.NeighborhoodGraph.from_edges(*np.array(network.edges).T)
    (cut,) = gm.bottlenecks(graph, count=5, min_size=4)
    assert np.transpose(cut.edges).tolist() == [[4, 7], [5, 6]]
    assert gm.bottlenecks(graph, min_size=7) == []
