import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold.errors import InputError


def state(graph, builder):
    sizes = np.bincount(gm.components(graph.with_builder(builder)))
    return len(sizes), sizes[0]


@given(st.integers(1, 14), st.integers(0, 999))
def test_the_profile_is_that_of_building_each_graph(n, seed):
    graph = gm.NeighborhoodGraph(np.random.default_rng(seed).integers(4, size=(n, 2)) ** 2.0, gm.KNN(2))
    for k, count, largest in gm.connectivity_profile(graph).to_frame().itertuples():
        assert (count, largest) == state(graph, gm.KNN(k))
    profile = gm.connectivity_profile(graph, "radius")
    for i, (radius, count, largest) in enumerate(profile.to_frame().itertuples()):
        assert (count, largest) == state(graph, gm.Epsilon(radius))
        assert i == 0 or state(graph, gm.Epsilon(np.nextafter(radius, 0)))[0] == profile.components[i - 1] > count
    assert profile.connecting == profile.values[-1]


def test_the_search_widens_until_it_connects_unless_told_where_to_stop():
    graph = gm.NeighborhoodGraph(np.r_[np.arange(50.0), 1000 + np.arange(60)][:, None], gm.KNN(2))
    assert gm.connectivity_profile(graph).connecting == 50
    short = gm.connectivity_profile(graph, max_k=7)
    assert short.connecting is None
    assert repr(short) == "Profile(still 2 components at k=7)"
    with pytest.raises(InputError, match="max_k belongs"):
        gm.connectivity_profile(graph, "radius", max_k=7)


def test_edges_alone_are_their_own_candidates():
    graph = gm.NeighborhoodGraph.from_edges([0, 1, 2, 0], [1, 2, 3, 3], [0, 5, 1, 9])
    assert gm.connectivity_profile(graph).components.tolist() == [2, 1]
    profile = gm.connectivity_profile(graph, "radius")
    assert profile.to_frame().reset_index().to_numpy().tolist() == [[0, 3, 2], [1, 2, 2], [5, 1, 4]]


def test_coil(shared_data):
    profile = gm.connectivity_profile(gm.NeighborhoodGraph(np.load(shared_data / "coil20.npz")["X"], gm.KNN(1)))
    assert (profile.components[4], profile.components[9], profile.connecting) == (9, 6, 69)
