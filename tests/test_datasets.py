import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import graphmanifold as gm
from graphmanifold.datasets import helix, s_curve, score, swiss_roll
from graphmanifold.errors import InputError

MAKERS = swiss_roll, s_curve, helix


@pytest.mark.parametrize("make", [*MAKERS, lambda n: swiss_roll(n, turns=2.5, skew=2, hole=True)])
def test_the_truth_is_isometric(make):
    X, truth = make(4000)
    u, v, lengths = gm.NeighborhoodGraph(X, gm.KNN(1)).edges()
    np.testing.assert_allclose(np.linalg.norm(truth[u] - truth[v], axis=1), lengths, rtol=2e-3)


@pytest.mark.parametrize("make", MAKERS)
def test_seeds_and_noise(make):
    (clean, truth), (noisy, same_truth) = make(2000), make(2000, noise=0.3)
    assert np.array_equal(clean, make(2000)[0])
    assert not np.array_equal(clean, make(2000, seed=1)[0])
    assert np.array_equal(truth, same_truth)
    assert np.std(noisy - clean) == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("hole", [False, True])
def test_the_hole(hole):
    X, _ = swiss_roll(800, hole=hole)
    t, h = np.hypot(X[:, 0], X[:, 2]), X[:, 1]
    assert len(X) == 800
    assert ((t > 9) & (t < 12) & (h > 9) & (h < 14)).any() != hole


def test_score_against_scikit_learn():
    X, truth = s_curve(200, noise=0.3)
    expected = r2_score(truth, LinearRegression().fit(X, truth).predict(X), multioutput="raw_values").min()
    assert score(X, truth) == pytest.approx(expected)
    assert score(np.c_[X * [1e-20, 1, 1e9], np.full(200, 0.3), np.zeros(200)], truth) == pytest.approx(expected)
    assert score(truth[:, 0], 2 * truth[:, 0]) == pytest.approx(1)


@pytest.mark.parametrize("name, value", [("n", 0), ("noise", -1), ("hole", 1), ("turns", 0), ("skew", 0), ("seed", -1)])
def test_bad_parameters(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        swiss_roll(**{name: value})


@pytest.mark.parametrize("truth, message", [([1, 2], "3 rows"), ([1, 1, 1], "constant"), ([1, np.nan, 2], "row 1")])
def test_a_score_that_is_undefined(truth, message):
    with pytest.raises(InputError, match=message):
        score([1, 2, 3], truth)
