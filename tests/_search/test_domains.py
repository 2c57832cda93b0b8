"""Rounding below zero is zero, and what lies outside a metric's domain is refused with its cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import graphmanifold as gm
from graphmanifold._search import make_metric
from graphmanifold.errors import InputError

X = np.tile(np.random.default_rng(0).normal(size=(20, 40)), (2, 1))
UNIT = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
SQUARES = (1e4 * X * X).sum(axis=1)
ROUNDED = {
    "float64": 1 - cosine_similarity(X),
    "float32": 1 - cosine_similarity(UNIT),
    "widened": (1 - cosine_similarity(UNIT)).astype(float),
    "normalised in float32": 1 - UNIT.astype(float) @ UNIT.T.astype(float),
    "squares": SQUARES[:, None] + SQUARES - 2e4 * X @ X.T,
}


@pytest.mark.parametrize("name", ROUNDED)
def test_precomputed_distances_just_below_zero_are_zero(name):
    D = ROUNDED[name]
    given = D.copy()
    points, rows = gm.Points(D, "precomputed"), np.arange(len(D))
    expected = np.maximum(np.maximum(D, D.T), 0) * (1 - np.eye(len(D)))
    assert np.array_equal(points.lengths(rows[:, None], rows), expected)
    assert np.array_equal(points.lengths(rows[:, None], rows, points.as_queries(D)), np.maximum(D, 0))
    assert np.array_equal(D, given)
    assert D.min() < 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale, negative", [(1, -1e-4), (1e-12, -1e-13), (1e9, -1)])
def test_truly_negative_distances_are_refused(scale, negative, dtype):
    D = (scale * (1 - np.eye(5))).astype(dtype)
    points = gm.Points(D, "precomputed")
    D[1, 2] = D[2, 1] = negative
    for call in points.as_queries, lambda D: gm.Points(D, "precomputed"):
        with pytest.raises(InputError, match="negative distance at row 1, column 2"):
            call(D)


@pytest.mark.parametrize(
    "data, function",
    [
        (UNIT, lambda x, y: 1 - x @ y),
        (X, lambda x, y: 1 - np.float32(x) @ np.float32(y) / np.linalg.norm(np.float32(x)) ** 2 * (x == y).all()),
        (100 * X, lambda x, y: (x * x).sum() + (y * y).sum() - 2 * x @ y),
    ],
)
def test_a_function_just_below_zero_gives_zero(data, function):
    raw = np.array([function(x, x) for x in data.astype(float)])
    assert raw.min() < -1e-12
    assert np.array_equal(gm.Points(data, function).nearest(1).lengths.ravel(), np.maximum(raw, 0))


@pytest.mark.parametrize(
    "data, metric, params, message",
    [
        (np.radians([[-110, 40], [-105, 38]]), "haversine", {}, "latitude.*swap"),
        ([[40, -110], [38, -105]], "haversine", {}, "latitude.*np.radians"),
        ([[-110, 40], [-105, 38]], "haversine", {}, "latitude.*degrees with longitude first"),
        (pd.DataFrame({"Lon": [0.1, 0.2], "Lat": [0.9, 0.8]}), "haversine", {}, "latitude.*Swap"),
        (X[:, :2], "seuclidean", {"V": [1, 0]}, "above 0.*column 1"),
        (X[:, :2], "mahalanobis", {"VI": -np.eye(2)}, "positive semi-definite"),
        (X[:, :2], "mahalanobis", {"VI": np.full((2, 2), np.nan)}, "VI.*finite"),
        ([[1, 2], [-1, -2]], "braycurtis", {}, "opposite rows"),
        (X * 1e-9, lambda x, y: -abs(x - y).sum(), {}, "not negative"),
    ],
)
def test_refusals_name_the_cause(data, metric, params, message):
    with pytest.raises(InputError, match=message):
        gm.Points(data, metric, params)


def test_a_metric_knows_the_names_that_reach_it():
    for name in "euclidean", "l2", "l1", "cityblock", "minkowski", "cosine", "haversine", "hamming", "precomputed":
        assert name in make_metric(name, {}).names
    assert make_metric("minkowski", {"p": 3}).names == ("minkowski",)
    assert make_metric(max, {}).names == ("callable",)
