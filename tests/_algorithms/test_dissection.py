import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import graphmanifold as gm
from graphmanifold._algorithms import flow_separators
from graphmanifold._algorithms.breadth_first import layers, pattern
from graphmanifold._algorithms.dissection import LEFT, RIGHT, SEPARATOR, dissect
from graphmanifold._algorithms.flow_separators import bisect_by_flow
from graphmanifold._algorithms.shortest_paths.contraction_hierarchy import upward_degrees
from graphmanifold._core.csr import CSR
from tests._linalg.matrices import GRAPHS, laplacian

BISECTIONS = pytest.mark.parametrize("bisect", [None, bisect_by_flow], ids=["layer", "flow"])


def assert_no_edge_leaves_a_part_but_through_a_separator_above_it(matrix, bisect):
    tree = dissect(matrix, bisect)
    assert sorted(tree.order) == list(range(matrix.shape[0]))
    owner = np.repeat(np.arange(len(tree.stops)), tree.stops - tree.pivots)
    entries = sparse.triu(matrix[tree.order][:, tree.order]).tocoo()
    assert np.all(tree.starts[owner[entries.col]] <= entries.row)


@BISECTIONS
@pytest.mark.parametrize("name", GRAPHS)
def test_separators_separate(name, bisect):
    assert_no_edge_leaves_a_part_but_through_a_separator_above_it(laplacian(GRAPHS[name]()), bisect)


@BISECTIONS
@given(n=st.integers(1, 150), degree=st.floats(0, 6), seed=st.integers(0, 999))
def test_separators_separate_random_graphs_connected_or_not(bisect, n, degree, seed):
    matrix = laplacian(nx.gnm_random_graph(n, int(n * degree / 2), seed))
    assert_no_edge_leaves_a_part_but_through_a_separator_above_it(matrix, bisect)


@given(st.floats(1.5, 5), st.integers(0, 9999))
def test_the_cut_of_a_band_is_as_small_as_networkx_finds(degree, seed):
    n, n_sources, n_band = 60, 10, 50
    graph = nx.gnm_random_graph(n, int(n * degree / 2), seed)
    stamps = np.full(n, RIGHT, np.uint8)
    band = np.arange(n_band, dtype=np.int32)
    search = flow_separators._Search(*np.empty((4, n), np.int32))
    flow_separators._cut_band(pattern(laplacian(graph)), band, band[:n_sources], stamps, search, np.empty_like(band))
    assert RIGHT not in stamps[:n_sources]
    assert not any({stamps[u], stamps[v]} == {LEFT, RIGHT} for u, v in graph.edges)
    graph = nx.relabel_nodes(graph, dict.fromkeys(range(n_band, n), "right"))
    graph.add_edges_from(("left", v) for v in range(n_sources))
    assert np.count_nonzero(stamps == SEPARATOR) == nx.node_connectivity(graph, "left", "right")


def test_the_order_of_a_roll_fills_in_about_as_little_as_that_of_metis():
    """METIS 5's order gives this graph 1.75 upward arcs for each arc, and 21.3 triangles."""
    edges = gm.NeighborhoodGraph(gm.datasets.swiss_roll(2000)[0], gm.KNN(10)).lengths()
    _, ranked = CSR.from_scipy(edges).renumbered(dissect(edges, bisect_by_flow).order)
    degrees = upward_degrees(ranked)
    assert degrees.sum() <= 1.05 * 1.75 * edges.nnz
    assert (degrees * (degrees - 1) / 2).sum() <= 1.05 * 21.3 * edges.nnz


def test_layers_measure_depth_and_width():
    assert layers(laplacian(nx.path_graph(50)))[1:] == (50, 1)
    assert layers(laplacian(nx.grid_2d_graph(5, 9)))[1:] == (13, 5)
