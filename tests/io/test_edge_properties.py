"""The properties of edges reach networkx, igraph and GraphML, and come back."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.errors import GraphWarning, InputError
from tests.io.samples import LABELS, assert_same, awkward, properties

Graph = gm.NeighborhoodGraph


def through_graphml(graph, folder):
    graph.to_graphml(folder / "graph.graphml")
    return Graph.from_graphml(folder / "graph.graphml")


TRIPS = {
    "networkx": lambda graph, _: Graph.from_networkx(graph.to_networkx()),
    "igraph": lambda graph, _: Graph.from_igraph(graph.to_igraph()),
    "graphml": through_graphml,
}


@pytest.mark.parametrize("trip", TRIPS.values(), ids=TRIPS)
def test_a_round_trip_keeps_every_name_type_and_text(trip, tmp_path):
    graph = awkward()
    assert trip(graph, tmp_path).edge_properties.shape == (7, 0)
    u, v, _ = graph.edges()
    graph.set_edge_properties(dict(properties().assign(weight="heavy", key=1).items()), u[1:], v[1:])
    back = trip(graph, tmp_path)
    assert_same(back, graph)
    pd.testing.assert_frame_equal(back.edge_properties, graph.edge_properties, check_exact=True)


@pytest.mark.parametrize("labels", LABELS)
def test_graphml_gives_the_labels_back(labels, tmp_path):
    assert_same(through_graphml(awkward(labels), tmp_path), awkward(labels))


def test_our_attributes_give_way_to_properties_of_their_names():
    graph = Graph.from_edges([0], [1], [2.0])
    graph.set_edge_properties({"length": "long", "weight": 70}, [0], [1])
    expected = {"length": "long", "weight": 70, "length_": 2, "weight_": graph.weights()[0, 1]}
    assert graph.to_networkx().edges[0, 1] == graph.to_igraph().es[0].attributes() == expected


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_a_repeated_pair_keeps_the_values_of_its_shortest_edge(kind, tmp_path):
    edges = [(0, 1, {"km": 5, "by": "road"}), (1, 0, {"km": 3, "by": "rail"}), (1, 1, {"km": 1, "by": "loop"})]
    network = kind([*edges, (1, 2, {"km": 1}), (2, 1, {"km": 1, "by": "sea"})])
    with pytest.warns(GraphWarning, match="differ in 'by'") as caught:
        Graph.from_networkx(network, length="km", store=gm.SQLiteStore(tmp_path / "g.db")).close()
    assert caught[0].filename == __file__
    stored = Graph.open(tmp_path / "g.db", read_only=True)
    assert stored.edge_properties.to_dict() == {"by": {(0, 1): "rail", (1, 2): "sea"}}


def test_arcs_that_agree_give_no_warning_and_a_weight_is_a_property():
    network = igraph.Graph([(0, 1), (1, 0), (2, 1)], directed=True, edge_attrs={"weight": [4, 4, None]})
    assert Graph.from_igraph(network, length=None).edge_properties["weight"].tolist() == [4, pd.NA]


def test_a_graphml_file_of_another_program(tmp_path):
    (path := tmp_path / "g.graphml").write_text(
        """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="k" for="edge" attr.name="kind" attr.type="string"><default>road</default></key>
        <graph edgedefault="undirected"><node id="007"/><node id="7"/><node id="8"/>
        <edge id="e0" source="007" target="7"/><edge id="e1" source="8" target="7"><data key="k">1.0</data></edge>
        </graph></graphml>"""
    )
    graph = Graph.from_graphml(path)
    assert graph.labels.tolist() == ["007", "7", "8"]
    assert graph.edge_properties.to_dict("list") == {"kind": ["road", "1.0"]}
    for text in "x,y\n1,2\n", "<html/>":
        path.write_text(text)
        with pytest.raises(InputError, match="cannot be read as GraphML"):
            Graph.from_graphml(path)


@pytest.mark.parametrize("trip", TRIPS.values(), ids=TRIPS)
def test_given_weights_are_exported_and_stay_the_default(trip, tmp_path):
    affinities = np.array([[0, 3, 0.1], [3, 0, 0], [0.1, 0, 0]])
    back = trip(Graph.from_affinities(affinities), tmp_path)
    assert np.array_equal(nx.to_numpy_array(back.to_networkx()), affinities)
