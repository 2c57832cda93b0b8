"""The flows, cuts and local searches, each against networkx."""

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from networkx.algorithms.connectivity import local_node_connectivity

from graphmanifold._algorithms.detours import bound_detours
from graphmanifold._algorithms.union_find import UnionFind
from graphmanifold._algorithms.vertex_flow import PairKey, count_paths, empty_flow, exhausted_side
from graphmanifold._algorithms.voronoi import nearest_seeds
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR


@st.composite
def networks(draw):
    """Connected graphs whose lengths have ties and zeros."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = int(random.integers(2, 14))
    network = nx.from_numpy_array(np.triu(random.random((n, n)) < random.random(), 1))
    nx.add_path(network, random.permutation(n).tolist())
    for edge in network.edges:
        network.edges[edge]["weight"] = float(random.integers(4))
    return network


def arcs_of(network):
    return Arcs.from_edges(len(network), *map(np.array, zip(*network.edges(data="weight"), strict=True)))


def csr_of(network):
    arcs = arcs_of(network)
    return CSR.packed(arcs.offsets, arcs.targets, arcs.lengths)


@given(networks())
def test_disjoint_paths_over_the_earlier_edges(network):
    n = len(network)
    graph = csr_of(network)
    flow = empty_flow(n)  # one for all pairs, as in a build
    earlier = nx.empty_graph(n)
    for length, u, v in sorted((length, *sorted(ends)) for *ends, length in network.edges(data="weight")):
        n_paths = count_paths(graph, u, v, PairKey(length, u << 32 | v), n, flow)
        assert n_paths == local_node_connectivity(earlier, u, v)
        side = set(exhausted_side(flow).tolist())
        cut = nx.node_boundary(earlier, side)
        assert len(cut) == n_paths
        assert len({u, v} & side) == len({u, v} - side - cut) == 1
        earlier.add_edge(u, v)


@given(networks(), st.integers(1, 15), st.sampled_from([None, 0.0, 2.0]))
def test_the_bounds_hold_the_detour(network, budget, limit):
    def detour(u, v):
        rest = nx.restricted_view(network, [], [(u, v)])
        return nx.single_source_dijkstra_path_length(rest, u).get(v, np.inf)

    u, v = np.array(network.edges).T
    exact = np.array([detour(*edge) for edge in network.edges])
    limits = None if limit is None else np.full(len(u), limit)
    lower, upper = bound_detours(arcs_of(network), u, v, budget, limits)
    assert np.all((lower <= exact) & (exact <= upper))
    if budget >= len(network):
        assert np.all(lower == upper if limit is None else (lower > limit) | (upper <= limit))


@given(networks(), st.integers(1, 3))
def test_each_vertex_gets_a_nearest_seed(network, n_seeds):
    seeds = np.arange(len(network), dtype=np.int32)[::-1][:n_seeds].copy()
    regions, hops = nearest_seeds(csr_of(network), seeds)
    table = nx.floyd_warshall_numpy(network, weight=None)[seeds]
    assert hops.tolist() == table.min(axis=0).tolist() == table[regions, np.arange(len(network))].tolist()


@given(networks())
def test_a_union_find_knows_its_sets(network):
    sets = UnionFind(len(network))
    joined = nx.empty_graph(len(network))
    for u, v in network.edges:
        closes_cycle = nx.has_path(joined, u, v)
        joined.add_edge(u, v)
        new_size = 0 if closes_cycle else len(nx.node_connected_component(joined, u))
        assert sets.join(np.array([u]), np.array([v])).tolist() == [new_size]
        sizes = [len(component) for component in nx.connected_components(joined)]
        assert (sets.n_sets, sets.largest) == (len(sizes), max(sizes))
