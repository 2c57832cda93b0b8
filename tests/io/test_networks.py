import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold.errors import GraphWarning, InputError
from tests.io.samples import LABELS, TEXT, X, assert_same, assert_same_edges, awkward

Graph = gm.NeighborhoodGraph


def through(library, graph, folder=None):
    if library == "graphml":
        graph.to_graphml(folder / "graph.graphml")
        return Graph.from_networkx(nx.read_graphml(folder / "graph.graphml", node_type=int))
    return getattr(Graph, f"from_{library}")(getattr(graph, f"to_{library}")())


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("library", ["networkx", "igraph", "graphml"])
def test_a_round_trip_keeps_everything(library, labels, tmp_path):
    graph = awkward(labels)
    assert 0 in graph.edges()[2] and not len(graph.neighbors(5))
    assert_same(through(library, graph, tmp_path), graph)


@pytest.mark.parametrize("library", ["networkx", "igraph", "graphml"])
def test_ids_with_gaps_come_back_as_labels(library, tmp_path):
    graph = Graph(X, gm.KNN(2), properties={"size": range(6)})
    graph.delete([0, 3])
    assert_same(back := through(library, graph, tmp_path), graph)
    assert back.labels.tolist() == [1, 2, 4, 5]


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7))), st.sampled_from(["networkx", "igraph"]), st.data())
def test_any_small_graph_comes_back(pairs, library, data):
    u, v = np.array(pairs, int).reshape(-1, 2).T
    cell = data.draw(st.sampled_from([st.text(), st.integers(), st.floats(), st.booleans()]))
    column = pd.Series(data.draw(st.lists(cell | st.none(), min_size=8, max_size=8)))
    graph = Graph.from_edges(u, v, (u * v) % 3, properties=pd.DataFrame({data.draw(st.text()): column}))
    assert_same(through(library, graph), graph)


@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_objects_come_back_and_are_not_shared(library):
    odd = {
        "list": [[1], [2, 3], [], [4], [5], [6]],
        "mixed": [1, "1", 1.5, (1, 2), None, True],
        "bin": pd.cut(range(6), 2),
    }
    graph = Graph(X, gm.KNN(1), properties=odd)
    assert_same(back := through(library, graph), graph)
    back.properties["list"][0].append(9)
    assert graph.properties["list"][0] == [1]


def test_the_peers_see_our_ids_lengths_and_weights():
    graph = Graph(gm.datasets.s_curve(60)[0].repeat(2, axis=0), gm.KNN(8))
    graph.delete([4, 50])
    network, other, ids = graph.to_networkx(), graph.to_igraph(), graph.ids.tolist()
    assert list(network) == other.vs["id"] == ids
    assert np.array_equal(nx.to_numpy_array(network), graph.weights().toarray())
    assert np.array_equal(other.get_adjacency_sparse("weight").toarray(), graph.weights().toarray())
    assert np.allclose(other.distances(weights="length"), graph.geodesics.matrix())
    assert nx.shortest_path_length(network, 0, 99, "length") == pytest.approx(graph.geodesics.distance(0, 99))


def test_a_property_keeps_its_name_and_ours_gives_way():
    node, vertex = awkward().to_networkx().nodes[1], awkward().to_igraph().vs[1]
    assert (node["label"], node["label_"], node["label__"], node["id"]) == ("v", 1, "b", 8)
    assert (vertex["id"], vertex["id_"], vertex["big"]) == (8, 1, None) and "big" not in node


def test_networkx_can_write_what_it_gets(tmp_path):
    columns = {"text": np.array(list("abcdef")), "flag": pd.array([True, None] * 3), "x": np.arange(6, dtype="f4")}
    network = Graph(X, gm.KNN(1), properties=columns).to_networkx()
    nx.write_gexf(network, tmp_path / "a.gexf")
    nx.write_graphml(network, tmp_path / "a.graphml")
    assert nx.read_graphml(tmp_path / "a.graphml").nodes["2"] == {"text": "c", "flag": True, "x": 2.0}


def test_changes_made_in_networkx_are_kept():
    network = awkward().to_networkx()
    network.nodes[0].update({"label_": 300, "id": 0.5, "_index": "new", "added": 1})
    network.add_edge(5, "late", length=2.0)
    network.remove_node(2)
    found = Graph.from_networkx(network).properties
    assert found.index.tolist() == ["f", "b", "a", "d", "e", "late"]
    assert found.loc["f", ["label_", "id", "_index", "added"]].tolist() == [300, 0.5, "new", 1]


def test_foreign_graphs():
    grid = Graph.from_networkx(nx.grid_2d_graph(2, 3))
    assert grid.labels.tolist() == list(nx.grid_2d_graph(2, 3)) and grid.geodesics.distance(0, 5) == 3
    assert Graph.from_networkx(nx.MultiGraph([(2, 0), (0, 2), (1, 1), (1, 2)])).neighbors(2).tolist() == [0, 1]
    arcs = Graph.from_networkx(nx.DiGraph([(0, 1), (2, 1)])).neighborhoods()
    assert arcs.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 0]]
    named = Graph.from_igraph(igraph.Graph.TupleList([("b", "a", 0), ("a", "c", 2)], weights=True), length="weight")
    assert named.labels.tolist() == ["b", "a", "c"] and named.edges()[2].tolist() == [0, 2]


def test_points_and_properties_are_matched_by_label():
    points = pd.DataFrame({"x": [10.0, 0, 3]}, ["c", "a", "b"])
    graph = Graph.from_networkx(nx.path_graph("abc"), points=points, properties=points * 2)
    assert graph.edges()[2].tolist() == [3, 7] and graph.properties["x"].to_dict() == {"a": 0, "b": 6, "c": 20}
    assert graph.with_builder(gm.KNN(2)).edges()[2].tolist() == [3, 10, 7]


def test_weights_are_not_taken_for_lengths_in_silence():
    club = nx.karate_club_graph()
    with pytest.warns(GraphWarning, match='length="weight"') as caught:
        Graph.from_networkx(club)
    assert caught[0].filename == __file__
    assert set(Graph.from_networkx(club, length=None).edges()[2]) == {1}


@pytest.mark.parametrize(
    ("network", "options", "words"),
    [
        ([(0, 1)], {}, "takes a networkx graph"),
        (nx.Graph(), {}, "empty"),
        (nx.path_graph(3), {"length": "km"}, "No edge has the attribute 'km'"),
        (nx.Graph([("a", "b", {"length": 1}), ("b", "c", {})]), {}, "ends 'b' and 'c'"),
        (nx.Graph([("a", "b", {"length": -1})]), {}, "ends 'a' and 'b' has the length -1"),
        (nx.Graph([("a", "b", {"length": "1"})]), {}, "real numbers"),
        (nx.path_graph(3), {"points": X}, "6 rows"),
        (nx.path_graph("ab"), {"points": pd.DataFrame(X[:2])}, "vertices' labels"),
        (nx.Graph([(0, 1)], graphmanifold="{}"), {}, "not the schema"),
    ],
)
def test_refusals(network, options, words):
    with pytest.raises(InputError, match=words):
        Graph.from_networkx(network, **options)


def test_graphml_holds_any_text_and_igraph_reads_it(tmp_path):
    odd = {
        "text": TEXT,
        "nul\x00": ["a\x01\ufffe"] * 6,
        "array": list(np.eye(6, 2)),
        "huge": [2**70] * 6,
        "id": range(6),
    }
    graph = Graph(X, gm.KNN(2), properties=odd)
    graph.to_graphml(path := tmp_path / "é.graphml")
    read = igraph.Graph.Read_GraphML(str(path))
    assert read.vs["text"][:5] == TEXT[:5] and read.vs["id_"] == list(range(6))
    assert (read.vs[0][r"nul\x00"], read.vs[0]["array"], read.vs[0]["huge"]) == (r"a\x01\ufffe", "[1. 0.]", str(2**70))
    assert_same_edges(Graph.from_igraph(read), graph)
    with pytest.raises(InputError, match="name of a file"):
        graph.to_graphml(None)
