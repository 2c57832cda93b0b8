"""No argument of `Points` reaches a kernel unchecked."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold.errors import InputError, InputTypeError, OutOfRangeError, TooLargeError

X = np.random.default_rng(0).random((20, 3))
POINTS = gm.Points(X)
WITH_ROWS = [
    lambda rows: POINTS.take(rows),
    lambda rows: POINTS.lengths(rows, 0),
    lambda rows: POINTS.lengths(0, rows),
    lambda rows: POINTS.arcs(rows, 0),
    lambda rows: POINTS.arcs(0, rows),
    lambda rows: POINTS.nearest_other(rows, 1),
]
WITH_QUERIES = [
    lambda points, queries: points.nearest_to(queries, 2).lengths,
    lambda points, queries: points.within_of(queries, 0.5).lengths,
    lambda points, queries: points.lengths(0, 1, queries),
]


@pytest.mark.parametrize("call", WITH_ROWS)
def test_rows(call):
    for rows in [-1], [20], [2**32 + 1], np.array([2**63], np.uint64):
        with pytest.raises(OutOfRangeError, match="20 points"):
            call(rows)
    for rows in [1.5], [np.nan], ["1"], [2**70]:
        with pytest.raises(InputTypeError, match="integers"):
            call(rows)


def test_masks_slices_and_narrow_integers_select_the_same_rows():
    expected = POINTS.nearest(2).rows[::2]
    for rows in slice(None, None, 2), np.arange(20) % 2 == 0, np.arange(0, 20, 2, dtype=np.uint8):
        assert np.array_equal(POINTS.nearest_other(rows, 2).rows, expected)
        assert np.array_equal(POINTS.take(rows).vectors, X[::2])
    for rows in 3, [[1, 2]], [True, False]:
        with pytest.raises(InputError, match="rows"):
            POINTS.take(rows)


@pytest.mark.parametrize("k", [-1, 1.5, None, np.nan])
def test_k(k):
    for call in POINTS.nearest, lambda k: POINTS.nearest_to(POINTS, k), lambda k: POINTS.nearest_other([0], k):
        with pytest.raises(InputError, match="k must"):
            call(k)


def test_extreme_values_of_k():
    assert POINTS.nearest(10**30).rows.shape == (20, 19)
    assert POINTS.nearest_other([0], 0).rows.shape == (1, 0)
    assert POINTS.take([]).nearest(-1).rows.shape == (0, 0)
    with pytest.raises(TooLargeError):
        POINTS.nearest_other([0], 10**15)


@pytest.mark.parametrize("radius", [np.nan, -1, None, "1", np.ones(19), np.ones((20, 1)), np.r_[np.ones(19), np.nan]])
def test_radii(radius):
    for call in (
        lambda: POINTS.within(radius),
        lambda: POINTS.within_of(POINTS, radius),
        lambda: POINTS.nearest_to(POINTS, 1, radius),
        lambda: POINTS.nearest_other(np.arange(20), 1, radius=radius),
    ):
        with pytest.raises(InputError, match="radius"):
            call()


def test_labels():
    groups = np.arange(20) % 2
    expected = POINTS.nearest_other([0, 1], 3, groups.astype(np.int32)).rows
    for labels in (
        groups << 32,
        groups - 3,
        groups / 2,
        groups > 0,
        np.where(groups, np.nan, 0),
        np.where(groups, "a", ""),
    ):
        assert np.array_equal(POINTS.nearest_other([0, 1], 3, labels).rows, expected)
    with pytest.raises(InputError, match="labels"):
        POINTS.nearest_other([0], 1, np.zeros(5, np.int32))


def test_pairs_to_pass_over_need_not_be_sorted():
    nearest = POINTS.nearest(6).rows
    without = sparse.csr_array((np.ones(100), nearest[:, :5].flatten(), np.arange(0, 101, 5)), shape=(20, 20))
    for form in without, without.tocoo():
        assert np.array_equal(POINTS.nearest_other(slice(None), 1, without=form).rows, nearest[:, 5:])
    with pytest.raises(InputError, match="without"):
        POINTS.nearest_other([0], 1, without=without[:5])


@pytest.mark.parametrize("call", WITH_QUERIES)
def test_queries(call):
    for queries, message in (gm.Points(X[:, :2]), "2 columns"), (gm.Points(X, "cosine"), "cosine"), (X, "as_queries"):
        with pytest.raises(InputError, match=message):
            call(POINTS, queries)
    thin = gm.Points(sparse.csr_array(X))
    for points, queries in (thin, POINTS), (POINTS, thin), (POINTS, pickle.loads(pickle.dumps(POINTS))):
        assert np.array_equal(call(points, queries), call(POINTS, POINTS))


def test_precomputed_queries_have_no_distances_among_themselves():
    points = gm.Points(1 - np.eye(4), "precomputed")
    with pytest.raises(InputError, match="3 columns"):
        points.as_queries(np.ones((2, 3)))
    with pytest.raises(InputError, match="queries"):
        points.as_queries(np.ones((2, 4))).nearest(1)
