import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import graphmanifold as gm
from graphmanifold.errors import InputError
from tests import reference
from tests.reference import rows_of

RANDOM = np.random.default_rng(0)
X = RANDOM.random((90, 6)) + 0.01
PARAMS = {"minkowski": {"p": 3}, "mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))}, "seuclidean": {"V": X.var(axis=0)}}
SCIPY = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}
SPARSE = "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "minkowski"
DENSE = "l1", "l2", "cityblock", "correlation", "braycurtis", "canberra", "jensenshannon", "mahalanobis", "seuclidean"


def build(X, metric, builder=None, **params):
    params = params or (PARAMS.get(metric) if isinstance(metric, str) else None)
    return gm.NeighborhoodGraph(X, builder or gm.KNN(5), metric=metric, metric_params=params)


def assert_nearest(graph, D):
    """The lengths are the five least of each row, and belong to the targets. Rounding may order near ties."""
    arcs = graph.neighborhoods()
    lengths, targets = arcs.data.reshape(-1, 5), arcs.indices.reshape(-1, 5)
    np.testing.assert_allclose(lengths, np.sort(D + np.diag(np.full(len(D), np.inf)))[:, :5], rtol=1e-9, atol=1e-13)
    np.testing.assert_allclose(lengths, np.take_along_axis(D, targets, axis=1), rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("metric", SPARSE + DENSE)
def test_against_scipy(metric):
    D = cdist(X, X, SCIPY.get(metric, metric), **PARAMS.get(metric, {}))
    assert_nearest(build(X, metric), D)
    radius = np.sort(D, axis=None)[[699, 700]].mean()
    found = build(X, metric, gm.Epsilon(radius)).weights("binary").toarray()
    assert np.array_equal(found + np.eye(len(X)), radius >= D)


@pytest.mark.parametrize("metric", ["dice", "hamming", "jaccard"])
def test_sets_against_scipy(metric):
    sets = np.c_[X > 0.5, np.ones(len(X), bool)]
    assert rows_of(build(sets, metric).neighborhoods()) == reference.nearest(cdist(sets, sets, metric), 5)


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("d", [3, 6])
def test_ties_under_other_formulas(metric, d):
    grid = reference.awkward_points("lattice", 550, d)
    expected = reference.nearest(reference.distances(grid, metric=metric), 5)
    assert rows_of(build(grid, metric).neighborhoods()) == expected


def test_cosine_and_minkowski_on_a_tree():
    assert_nearest(build(X[:, :3], "cosine"), cdist(X[:, :3], X[:, :3], "cosine"))
    assert_nearest(build(X[:, :3], "minkowski"), cdist(X[:, :3], X[:, :3], "minkowski", p=3))


@pytest.mark.parametrize("p", [1.5, 3, 4, 7, 20])
@pytest.mark.parametrize("d", [3, 6])
def test_whole_and_broken_powers(p, d):
    assert_nearest(build(X[:, :d], "minkowski", p=p), cdist(X[:, :d], X[:, :d], "minkowski", p=p))


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
@pytest.mark.parametrize("d", [3, 9])
@pytest.mark.parametrize("kind", reference.KINDS)
def test_a_quadratic_form_gives_the_graph_of_all_its_pairs(kind, d, metric):
    points, mix = reference.awkward_points(kind, 560, d), np.random.default_rng(0).normal(size=(d, d + 2))
    params = {"VI": mix @ mix.T} if metric == "mahalanobis" else {"V": 9.0 ** np.arange(d)}
    D = cdist(points, points, metric, **params)
    for builder in gm.KNN(5), gm.KMST(2), gm.Epsilon(np.sort(D, axis=None)[3000]):
        graph = build(points, metric, builder, **params)
        assert graph.frozen().arcs == build(D, "precomputed", builder).frozen().arcs
        assert graph.frozen().points.has_tree == (d == 3)


def test_a_quadratic_form_ignores_a_huge_offset_and_an_outlier():
    grid, VI = np.r_[np.rint(10 * reference.awkward_points("lattice", 300, 3)), [[-(2.0**45), 0, 0]]], np.eye(3) + 0.3
    shifted = build(grid + 2.0**45, "mahalanobis", VI=VI)
    assert rows_of(shifted.neighborhoods()) == reference.nearest(cdist(grid, grid, "mahalanobis", VI=VI), 5)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.longdouble])
def test_a_quadratic_form_takes_any_dtype(dtype):
    points = (X > 0.5 if dtype is bool else 200 * X).astype(dtype)
    assert build(points, "mahalanobis").frozen().arcs == build(points.astype(float), "mahalanobis").frozen().arcs


def test_a_quadratic_form_follows_changes():
    points, VI = reference.awkward_points("lattice", 260, 3), np.eye(3) + 0.3
    for builder in gm.KNN(4), gm.KMST(2), gm.Epsilon(0.15), gm.AdaptiveK(5):
        graph = build(points[:240], "mahalanobis", builder, VI=VI)
        for new in *np.split(points[240:], 4), points[:1] + 1e9:
            graph.insert(new)
            graph.delete(graph.ids[:200:70])
        D = cdist(graph.points, graph.points, "mahalanobis", VI=VI)
        assert graph.frozen().arcs == build(D, "precomputed", builder).frozen().arcs


def test_a_singular_quadratic_form_is_searched_pair_by_pair():
    VI = np.diag([1.0, 2, 0])
    assert_nearest(build(X[:, :3], "mahalanobis", VI=VI), cdist(X[:, :3], X[:, :3], "mahalanobis", VI=VI))


def test_haversine_against_scikit_learn():
    angles = (X[:, :2] - 0.51) * [np.pi, 2 * np.pi]
    assert_nearest(build(angles, "haversine"), haversine_distances(angles))


@pytest.mark.parametrize("p, name", [(1, "manhattan"), (2, "euclidean"), (np.inf, "chebyshev")])
def test_minkowski_with_a_plain_power(p, name):
    assert build(X, "minkowski", p=p).frozen().arcs == build(X, name).frozen().arcs


@pytest.mark.parametrize("metric", SPARSE)
def test_sparse_equals_dense(metric):
    thin = np.c_[np.where(X > 0.6, X, 0), X[:, 0]]
    assert build(sparse.coo_matrix(thin), metric).frozen().arcs == build(thin, metric).frozen().arcs


def test_a_callable_gets_its_parameters_and_cannot_damage_the_points():
    def scaled(x, y, factor):
        return factor * np.abs(x - y).max()

    def scribbling(x, y):
        x -= y
        return np.abs(x).max()

    expected = reference.nearest(2 * reference.distances(X[:30], metric="chebyshev"), 5)
    assert rows_of(build(X[:30], scaled, factor=2).neighborhoods()) == expected
    graph = build(X[:30], scribbling)
    assert np.array_equal(graph.points, X[:30])
    assert graph.frozen().arcs == build(X[:30], "chebyshev").frozen().arcs


def test_a_callable_gets_sparse_rows():
    graph = build(sparse.csr_array(X[:12]), lambda x, y: abs(x - y).max())
    assert graph.frozen().arcs == build(X[:12], "chebyshev").frozen().arcs


def test_proportional_distributions_are_at_length_zero():
    rows = X[0] * np.arange(1, 30)[:, None]
    assert build(rows, "jensenshannon").edges()[2].max() < 1e-7


@pytest.mark.parametrize("builder", [gm.KNN(5), gm.Epsilon(), gm.KMST(2)], ids=repr)
def test_precomputed_equals_the_points(builder):
    grid = reference.awkward_points("lattice", 530, 3)
    D = reference.distances(grid)
    assert build(D, "precomputed", builder).frozen().arcs == build(grid, "euclidean", builder).frozen().arcs


def test_precomputed_distances_may_be_rounded():
    D = cdist(X, X) * (1 + 1e-9 * RANDOM.random((90, 90))) + 1e-9 * np.eye(90)
    given = D.copy()
    assert rows_of(build(D, "precomputed").neighborhoods()) == reference.nearest(np.maximum(D, D.T), 5)
    assert np.array_equal(D, given)


ZERO_ROWS = X * ~np.isin(np.arange(90), [3, 4])[:, None]


@pytest.mark.parametrize(
    "data, metric, params, message",
    [
        (ZERO_ROWS, "cosine", {}, "rows 3 and 4"),
        (sparse.csr_array(ZERO_ROWS), "cosine", {}, "rows 3 and 4"),
        (pd.DataFrame(ZERO_ROWS).rename(index="r{}".format), "cosine", {}, "rows 'r3' and 'r4'"),
        (ZERO_ROWS + 0.1, "correlation", {}, "rows 3 and 4"),
        (ZERO_ROWS, "braycurtis", {}, "rows 3 and 4"),
        (ZERO_ROWS, "jensenshannon", {}, "rows 3 and 4"),
        ([[1, 2], [1, -1]], "jensenshannon", {}, "row 1, column 1"),
        ([[1, 0], [1, 2]], "dice", {}, "row 1, column 1"),
        (X, "haversine", {}, "2 columns"),
        ([[0, 0], [51.5, 0.1]], "haversine", {}, "row 1, column 0.*radians"),
        (X, "euclidian", {}, "metric must be one of"),
        (X, "euclidean", {"p": 3}, "metric_params"),
        (X, "minkowski", {"p": 0.5}, r"metric_params\['p'\]"),
        (X, "minkowski", {"p": 100}, "at most 20"),
        (X, lambda x, y: x @ y, {}, "similarity"),
        (X, lambda x, y: abs(x - y), {}, "one number"),
        (X, "mahalanobis", {"VI": np.eye(2)}, r"metric_params\['VI'\]"),
        (X, "seuclidean", {"V": [1]}, r"metric_params\['V'\]"),
        (X * 1e-80, "euclidean", {}, "Rescale"),
        (sparse.csr_array(X), "canberra", {}, "sparse"),
        (X, lambda x, y: np.nan, {}, "finite"),
        (X, lambda x, y: -1.0, {}, "not negative"),
        (X, lambda x, y: x[0], {}, "symmetric"),
        (X, "precomputed", {}, "square"),
        ([[0, 1], [2, 0]], "precomputed", {}, "rows 0 and 1"),
        ([[0, -1], [-1, 0]], "precomputed", {}, "row 0, column 1"),
        ([[1, 0.5], [0.5, 1]], "precomputed", {}, "diagonal"),
        (sparse.eye_array(3), "precomputed", {}, "from_sparse"),
    ],
)
def test_refusals(data, metric, params, message):
    with pytest.raises(InputError, match=message):
        build(data, metric, **params)


def test_an_insert_that_would_overflow_a_high_power_is_refused():
    graph = build(X, "minkowski", p=20)
    with pytest.raises(InputError, match="row 0, column 0"):
        graph.insert(X[:1] * 1e30)
    assert len(graph) == len(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_jaccard_is_scipys_on_the_sets_of_columns_that_are_not_zero(form):
    random = np.random.default_rng(0)
    X = random.integers(-2, 3, (700, 40)) * (random.random((700, 40)) < 0.15)
    X[[5, 9]] = 0
    expected = cdist(X != 0, X != 0, "jaccard")
    graph = gm.NeighborhoodGraph(form(X[:690]), gm.KNN(6), metric="jaccard")
    graph.insert(X[690:])
    assert reference.rows_of(graph.frozen().arcs) == reference.nearest(expected, 6)
    assert np.array_equal(graph.frozen().points.lengths(np.arange(700)[:, None], np.arange(700)), expected)
