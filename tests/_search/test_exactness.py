"""Both searches give the lists of brute force, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points, make_metric
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.tiles import TileSearch
from tests import reference
from tests.reference import KINDS, awkward_points, rows_of

METHODS = "tree", "tiles"


def points_of(X, method=None, metric="euclidean"):
    points = Points.from_table(read_table(X), make_metric(metric, {}))
    if method == "tree":
        points._search = TreeSearch(points.metric.norm, points.coordinates)
    elif method == "tiles":
        points._search = TileSearch(points.metric, points.coordinates)
    return points


def listed(lists):
    return rows_of(Arcs.from_lists(*lists))


@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("kind", KINDS)
def test_nearest_over_many_leaves_and_tiles(kind, d):
    X = awkward_points(kind, 1100, d)
    expected = reference.nearest(reference.distances(X), 7)
    for method in METHODS:
        for threads in 1, 3:
            with use_threads(threads):
                assert listed(points_of(X, method).nearest(7)) == expected, (method, threads)


@pytest.mark.parametrize("kind", KINDS)
def test_within_includes_pairs_at_the_radius(kind):
    X = awkward_points(kind, 200 if kind == "identical" else 600, 3)
    D = reference.distances(X)
    for radius in 0.0, np.sort(D, axis=None)[8 * len(X)]:
        expected = reference.within(D, radius)
        for method in METHODS:
            assert rows_of(points_of(X, method).within(radius)) == expected, (method, radius)


@pytest.mark.parametrize("kind", KINDS)
def test_queries_from_outside(kind):
    X = awkward_points(kind, 600, 3)
    Q = np.r_[awkward_points(kind, 520, 3, seed=1), X[:20], X[:5] + 1e40, -X[:5]]
    D = reference.distances(Q, X)
    radius = np.sort(D, axis=None)[20 * len(Q)]
    for method in METHODS:
        points = points_of(X, method)
        queries = points.as_queries(read_table(Q))
        assert listed(points.nearest_to(queries, 4)) == reference.nearest(D, 4, True)
        some = np.arange(0, len(Q), 9)
        expected = reference.nearest(D[some], allowed=D[some] <= radius)
        assert rows_of(points.within_of(queries.take(some), radius)) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_labels_exclusions_and_a_radius_for_each_query(kind):
    random, X = np.random.default_rng(2), awkward_points(kind, 600, 2)
    D, rows = reference.distances(X), random.permutation(600)[:530]
    labels = X[:, 0].argsort().argsort() // 170 - 2  # negative labels too
    without = (np.sort(D, axis=1)[:, [30]] >= D) & (random.random(D.shape) < 0.5)
    radii = np.sort(D, axis=1)[rows, random.integers(0, 250, len(rows))]
    allowed = (labels[rows, None] != labels) & ~without[rows] & (D[rows] <= radii[:, None])
    for method in METHODS:
        lists = points_of(X, method).nearest_other(rows, 3, labels, radii, sparse.csr_array(without))
        assert listed(lists) == reference.nearest(D[rows], 3, allowed), method


@given(st.sampled_from(KINDS), st.integers(1, 140), st.integers(1, 6), st.integers(1, 40), st.integers(0, 99))
def test_any_small_input(kind, n, d, k, seed):
    X = awkward_points(kind, n, d, seed)
    expected = reference.nearest(reference.distances(X), k)
    assert [listed(points_of(X, method).nearest(k)) for method in METHODS] == [expected] * 2


@pytest.mark.parametrize("method", METHODS)
def test_long_lists(method):
    X = awkward_points("lattice", 300, 3)
    assert listed(points_of(X, method).nearest(230)) == reference.nearest(reference.distances(X), 230)


@pytest.mark.parametrize("kind", ["cloud", "lattice", "copies"])
def test_a_tree_that_is_built_in_several_tasks(kind):
    X, rows = awkward_points(kind, 40_000, 2), np.arange(0, 40_000, 800)
    lists = points_of(X).nearest(5)
    expected = reference.nearest(reference.distances(X[rows], X), 5, rows[:, None] != np.arange(len(X)))
    assert listed([part[rows] for part in lists]) == expected


def test_a_clump_larger_than_the_pool_of_a_sweep():
    X = np.r_[np.zeros((9000, 2)), awkward_points("cloud", 300, 2)]
    rows = np.r_[0:10, 8990:9300]
    expected = reference.nearest(reference.distances(X[rows], X), 4, rows[:, None] != np.arange(len(X)))
    assert listed([part[rows] for part in points_of(X).nearest(4)]) == expected


@pytest.mark.parametrize("kind", ["cloud", "lattice", "copies", "offset", "many scales"])
def test_sparse_rows_give_the_bits_of_dense_ones(kind):
    X = awkward_points(kind, 600, 12) * (np.random.default_rng(0).random((600, 12)) < 0.4)
    D, points = reference.distances(X), points_of(sparse.csr_array(X))
    radius = np.sort(D, axis=None)[4000]
    assert listed(points.nearest(5)) == reference.nearest(D, 5)
    assert rows_of(points.within(radius)) == reference.within(D, radius)
    assert listed(points.nearest_to(points.as_queries(read_table(X[:9])), 3)) == reference.nearest(D[:9], 3, True)


def test_the_method_follows_the_dimension_of_the_data_and_not_its_width():
    random = np.random.default_rng(0)
    assert points_of(random.normal(size=(100, 3))).has_tree
    assert points_of(random.normal(size=(20_000, 1)) @ random.normal(size=(1, 8))).has_tree
    assert not points_of(random.normal(size=(4000, 20))).has_tree


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_originals_are_the_first_of_their_copies(form):
    X = awkward_points("lattice", 300, 3) * np.random.default_rng(0).choice([-1, 1], (300, 3))  # with −0.0
    first = (reference.distances(X) == 0).argmax(axis=1)
    assert np.array_equal(points_of(form(X)).originals(), first)
    assert np.array_equal(points_of(reference.distances(X), metric="precomputed").originals(), first)


def test_no_points_and_no_queries():
    points = points_of(np.eye(3))
    none = points.take(np.arange(0))
    assert rows_of(none.within(1.0)) == listed(none.nearest(3)) == rows_of(points.within_of(none, 1.0)) == []
    assert rows_of(none.within_of(points, 1.0)) == listed(none.nearest_to(points, 2)) == [[], [], []]


def test_rows_out_of_range_never_reach_a_kernel():
    for u in -1, 3:
        with pytest.raises(IndexError):
            points_of(np.eye(3)).lengths(u, 0)
