"""Repaired geodesics against scipy's Dijkstra."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

import graphmanifold as gm
from graphmanifold._algorithms.shortest_paths import AllPairs, FromSources, repair_all_pairs
from graphmanifold._algorithms.shortest_paths.landmarks import renew_landmarks
from graphmanifold._core import Arcs
from graphmanifold._runtime.threads import use_threads
from tests.streams.probes import assert_geodesics, counting


@given(st.integers(0, 2**16), st.sampled_from([[0, 0, 1], [0, 1, 2, 3], [1e-9, 1, 1e9], [0.1, 0.2, 0.3, 0.7]]))
def test_any_edges_may_come_go_or_change_their_length(seed, choices):
    random, everything, chosen = np.random.default_rng(seed), AllPairs(), FromSources()
    lengths, is_alive = np.full((40, 40), np.nan), np.ones(40, bool)
    with counting() as counts:
        for step in range(15):
            u, v = random.integers(40, size=(2, 6 if step else 110))
            lengths[u, v] = random.choice(choices, len(u))
            lengths[random.integers(40), :] = np.nan
            is_alive[random.integers(3, 40, size=2)] ^= True
            ids = np.flatnonzero(is_alive)
            among = lengths[np.ix_(ids, ids)]
            u, v = np.nonzero(np.triu(~np.isnan(among), 1))
            edges, sources = Arcs.from_edges(len(ids), u, v, among[u, v]).undirected, np.array([2, 0, 1, len(ids) - 1])
            everything.follow(ids, edges)
            chosen.follow(ids, edges, sources)
            np.testing.assert_allclose(everything.copy(), dijkstra(edges), rtol=1e-9)
            np.testing.assert_allclose(chosen.copy(), dijkstra(edges, indices=sources), rtol=1e-9)
    assert counts["all pairs repaired"] >= 10 and counts["sources repaired"] >= 10


def test_a_graph_splits_and_joins_again():
    graph = gm.NeighborhoodGraph(np.repeat(np.arange(30.0), 2)[:, None], gm.Epsilon(1))
    with counting() as counts:
        for change, is_whole in [
            (lambda: None, True),
            (lambda: graph.delete([20, 21]), False),
            (lambda: graph.insert([[10]]), True),
        ]:
            change()
            assert_geodesics(graph)
            assert_geodesics(graph, [0, 59])
            assert np.isfinite(graph.geodesics.matrix()).all() == is_whole
    assert counts["all pairs repaired"] == counts["sources repaired"] == 2


@pytest.mark.parametrize("builder", [gm.KNN(6), gm.KMST(2)], ids=repr)
def test_a_window_reuses_its_rows_and_does_not_drift(builder):
    X = gm.datasets.swiss_roll(1150)[0]
    graph, table = gm.NeighborhoodGraph(X[:150], builder), AllPairs()
    table.follow(graph.ids, graph.frozen().arcs.undirected)
    with counting() as counts:
        for x in X[150:]:
            graph.insert([x])
            graph.delete(graph.ids[:1])
            table.follow(graph.ids, graph.frozen().arcs.undirected)
    assert counts["all pairs repaired"] == 1000 and len(table.values) < 180
    np.testing.assert_allclose(table.copy(), dijkstra(graph.lengths()), rtol=1e-12)


def test_a_growing_table_is_seldom_copied_and_a_shrinking_one_lets_go():
    X = gm.datasets.swiss_roll(600)[0]
    graph, table, sizes = gm.NeighborhoodGraph(X[:300], gm.KNN(6)), AllPairs(), set()
    for x in X[300:]:
        graph.insert([x])
        table.follow(graph.ids, graph.frozen().arcs.undirected)
        sizes.add(len(table.values))
    assert len(sizes) <= 12
    np.testing.assert_allclose(table.copy(), dijkstra(graph.lengths()), rtol=1e-12)
    while len(graph) > 100:
        graph.delete(graph.ids[:2])
        table.follow(graph.ids, graph.frozen().arcs.undirected)
    assert len(table.values) <= 264
    np.testing.assert_allclose(table.copy(), dijkstra(graph.lengths()), rtol=1e-12)


def test_a_large_table_is_repaired_after_small_changes_and_computed_afresh_after_large_ones():
    X = gm.datasets.swiss_roll(1700)[0]
    graph = gm.NeighborhoodGraph(X[:1200], gm.KNN(8))
    graph.geodesics.matrix()
    with counting() as counts:
        for batch in X[1200:1201], X[1201:1203], X[1203:]:
            graph.insert(batch)
            graph.delete(graph.ids[: len(batch)])
            assert_geodesics(graph)
    assert counts["all pairs repaired"] == 2


def test_threads_do_not_change_a_bit_of_a_repair_and_it_stays_symmetric():
    X = gm.datasets.swiss_roll(1200)[0]
    graph = gm.NeighborhoodGraph(X, gm.KNN(8))
    before = graph.ids, graph.frozen().arcs.undirected
    graph.delete(graph.ids[:3])
    tables = []
    for threads in 1, 3:
        table = AllPairs()
        table.follow(*before)
        table.values[:] = np.minimum(table.values, table.values.T)
        with use_threads(threads), counting() as counts, mock.patch.object(repair_all_pairs, "_PAIRS_FOR_THREADS", 0):
            table.follow(graph.ids, graph.frozen().arcs.undirected)
        assert counts["all pairs repaired"] == 1
        tables.append(table.copy())
    assert np.array_equal(*tables) and np.array_equal(tables[0], tables[0].T)
    np.testing.assert_allclose(tables[0], dijkstra(graph.lengths()), rtol=1e-12)


@given(st.integers(0, 999), st.sampled_from([[0, 0, 1], [1], [1e-3, 1, 1e3]]))
def test_renewed_landmarks_are_distinct_and_fill_the_widest_gap_first(seed, choices):
    random = np.random.default_rng(seed)
    rows = np.arange(1, 30)
    edges = Arcs.from_edges(30, rows, random.integers(rows), random.choice(choices, 29)).undirected
    last = random.permutation(30)[: random.integers(2, 30)]
    last[1:][random.random(len(last) - 1) < 0.3] = -1
    renewed = renew_landmarks(edges, last)
    assert len(set(renewed)) == len(last) and renewed.min() >= 0
    if last.min() < 0:
        to_nearest = dijkstra(edges, indices=last[last >= 0], min_only=True)
        assert to_nearest[renewed[last.argmin()]] == pytest.approx(to_nearest.max())
