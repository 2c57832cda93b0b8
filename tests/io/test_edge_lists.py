"""Edge lists as people have them."""

from decimal import Decimal

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import graphmanifold as gm
from graphmanifold.errors import InputError

Graph = gm.NeighborhoodGraph


def lengths_by_pair(graph):
    return {(u, v): length for u, v, length in zip(*(part.tolist() for part in graph.edges()), strict=True)}


def shortest_by_pair(edges):
    shortest = {}
    for u, v, length in edges:
        if u != v:
            pair = min(u, v), max(u, v)
            shortest[pair] = min(length, shortest.get(pair, np.inf))
    return shortest


def edge_lists(ends):
    return st.lists(st.tuples(ends, ends, st.integers(0, 9)), min_size=1, max_size=12)


@settings(max_examples=40)
@given(edge_lists(st.integers(1, 4)) | edge_lists(st.sampled_from([0, 7, 9_876_543_210, 2**53 + 1, 2**63 - 1])))
def test_integer_ends_become_the_ids(edges):
    u, v, lengths = zip(*edges, strict=True)
    graph = Graph.from_edges(u, v, lengths)
    assert graph.ids.tolist() == graph.labels.tolist() == sorted({*u, *v})
    assert lengths_by_pair(graph) == shortest_by_pair(edges)


@settings(max_examples=15)
@given(edge_lists(st.integers(0, 3)))
def test_every_import_keeps_the_shortest_of_repeats(edges):
    u, v, lengths = zip(*edges, strict=True)
    graphs = [Graph.from_sparse(sparse.coo_array((lengths, (u, v)), shape=(4, 4)))]
    for is_directed in False, True:
        network = nx.empty_graph(4, nx.MultiDiGraph if is_directed else nx.MultiGraph)
        network.add_weighted_edges_from(edges, "length")
        other = igraph.Graph(4, list(zip(u, v, strict=True)), is_directed, edge_attrs={"length": lengths})
        graphs += Graph.from_networkx(network), Graph.from_igraph(other)
    shortest = shortest_by_pair(edges)
    for graph in graphs:
        assert lengths_by_pair(graph) == shortest
        assert set(graph.neighborhoods().data) == set(shortest.values())


@pytest.mark.parametrize("largest", [9_876_543_210, 2**63 - 1])
def test_large_ids_are_kept_by_files_exports_and_embedders(largest, tmp_path):
    ids = [1, 5_000_000_000, largest]
    graph = Graph.from_edges(ids[:2], ids[1:], [2, 3], properties={"kind": "junction"})
    assert graph.geodesics.distance(1, largest) == 5 and graph.geodesics.path(1, largest).tolist() == ids
    assert gm.Isomap(1).fit(graph).ids_.tolist() == ids
    graph.save(tmp_path / "roads.db")
    with Graph.open(tmp_path / "roads.db") as opened:
        opened.set_properties({"kind": "end"}, ids=[largest])
        assert lengths_by_pair(opened) == lengths_by_pair(graph)
    graph.to_graphml(tmp_path / "roads.graphml")
    assert list(nx.read_graphml(tmp_path / "roads.graphml", int)) == list(graph.to_networkx()) == ids
    assert Graph.from_igraph(graph.to_igraph()).labels.tolist() == ids
    assert Graph.from_networkx(graph.to_networkx()).labels.tolist() == ids


def test_columns_of_different_dtypes_round_no_id():
    graph = Graph.from_edges(np.array([2**60 + 1], np.uint64), np.array([3.0]))
    assert graph.ids.tolist() == [3, 2**60 + 1]
    assert Graph.from_edges(pd.array([1, 2], "Int8"), np.array([2, 3], np.uint8)).ids.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "rows",
    [
        {"n_vertices": 4},
        {"points": np.eye(4)},
        {"points": pl.DataFrame(np.eye(4))},
        {"properties": {"p": range(4), "q": "all"}},
        {"properties": pd.Series(range(4), list("abcd"))},
        {"properties": pl.LazyFrame({"p": range(4)})},
    ],
)
def test_ends_are_rows_if_the_rows_are_given(rows):
    graph = Graph.from_edges([1], [2], [5], **rows)
    assert graph.ids.tolist() == [0, 1, 2, 3] and lengths_by_pair(graph) == {(1, 2): 5}
    with pytest.raises(InputError, match=r"no vertex for end 4.*row number"):
        Graph.from_edges([1], [4], **rows)


def test_a_series_with_an_integer_index_labels_the_vertices():
    graph = Graph.from_edges([30], [10], properties={"p": pd.Series([1, 2, 3], [10, 20, 30])})
    assert graph.properties["p"].to_dict() == {10: 1, 20: 2, 30: 3} and lengths_by_pair(graph) == {(0, 2): 1}


@pytest.mark.parametrize("end", [-1, 2**63, 2**70])
def test_an_integer_that_cannot_be_an_id_is_refused(end):
    with pytest.raises(InputError, match=f"end {end}.*as text"):
        Graph.from_edges([1, end], [2, 1])


@pytest.mark.parametrize("column", [pl.Series, pa.array, lambda values: pa.chunked_array([values])])
def test_the_columns_of_other_libraries(column):
    graph = Graph.from_edges(column([2**60 + 1, 4]), column([4, 9]), column([Decimal("1.5"), Decimal("2.0")]))
    assert lengths_by_pair(graph) == {(4, 9): 2, (4, 2**60 + 1): 1.5}
    assert Graph.from_edges(column(["b", "a"]), column(["a", "c"])).labels.tolist() == ["b", "a", "c"]
    with pytest.raises(InputError, match="missing from edge 1"):
        Graph.from_edges(column([1, None]), column([2, 3]))
