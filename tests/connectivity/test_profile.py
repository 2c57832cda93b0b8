import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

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


class EveryOther(gm.Builder):
    """Its graph loses edges as k grows, and it refuses a k of 1."""

    def __init__(self, k=3):
        self.k = k

    def build(self, points):
        if self.k < 2:
            raise ValueError("k is too small")
        arcs = gm.Arcs.from_lists(*points.nearest(self.k))
        return arcs.where(arcs.ranks % 2 == self.k % 2)


RULES = [
    *(gm.KNN(3, mutual) for mutual in (False, True)),
    *(gm.Approximate(gm.KNN(3, mutual)) for mutual in (False, True)),
    gm.PrunedKNN(4),
    gm.KMST(2),
    gm.KVertexConnected(2),
    gm.AdaptiveK(3),
    EveryOther(),
]
GROUPS = np.random.default_rng(0).normal(size=(24, 2)) + np.repeat([0, 20, 50], [4, 6, 14])[:, None]


@pytest.mark.parametrize("is_curated", [False, True])
@pytest.mark.parametrize("builder", RULES, ids=repr)
def test_any_builder_is_profiled_over_its_own_k(builder, is_curated):
    graph = gm.NeighborhoodGraph(GROUPS, builder)
    if is_curated:
        u, v, lengths = graph.edges()
        is_cut = (lengths > 9) | (u == 0)
        graph = graph.without_edges(u[is_cut], v[is_cut])
    name = "builder__k" if isinstance(builder, gm.Approximate) else "k"
    profile = gm.connectivity_profile(graph, max_k=7)
    assert profile.values[-6:].tolist() == [2, 3, 4, 5, 6, 7]
    for k, count, largest in profile.to_frame().itertuples():
        assert (count, largest) == state(graph, clone(builder).set_params(**{name: k}))
    whole = gm.connectivity_profile(graph)
    assert whole.connecting == profile.connecting or profile.connecting is None
    assert whole.components[-1] == 1


def test_epsilon_is_profiled_over_its_radius_and_without_removed_pairs():
    graph = gm.NeighborhoodGraph([[0], [1], [3], [7]], gm.Epsilon(4))
    assert gm.connectivity_profile(graph).values.tolist() == [0, 1, 2, 4]
    assert gm.connectivity_profile(graph.without_edges([2], [3])).values.tolist() == [0, 1, 2, 6]
    assert gm.connectivity_profile(graph, "k").connecting == gm.connectivity_profile(graph, max_k=2).connecting == 1


def test_another_builder_can_be_profiled():
    graph = gm.NeighborhoodGraph(GROUPS)
    assert gm.connectivity_profile(graph).connecting == 1
    assert gm.connectivity_profile(graph, builder=gm.KNN()).connecting == 10  # the small groups hold 4 + 6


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
