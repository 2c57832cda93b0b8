"""A radius for each point gives the arcs of the definition, under every metric and search method."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from graphmanifold._core.inputs.tables import read_table
from graphmanifold._search import Points, make_metric
from graphmanifold.errors import TooLargeError
from tests import reference
from tests._search.test_exactness import METHODS, points_of
from tests.reference import KINDS, awkward_points, rows_of


def uneven_radii(D):
    """Radii that are lengths of pairs, so that ties count, with a zero and an infinity among them."""
    radii = np.sort(D, axis=1)[np.arange(len(D)), np.random.default_rng(0).integers(0, 12, len(D))]
    radii[[1, -2]] = 0, np.inf
    return radii


def assert_ranges(points, queries):
    for asking in points, queries:
        D = points.lengths(np.arange(len(asking))[:, None], np.arange(len(points)), asking)
        radii = uneven_radii(D)
        is_arc = radii[:, None] >= D
        if asking is points:
            np.fill_diagonal(is_arc, False)
        arcs = points.within(radii) if asking is points else points.within_of(queries, radii)
        assert rows_of(arcs) == reference.nearest(D, allowed=is_arc)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_points(kind, method):
    X = awkward_points(kind, 100 if kind == "identical" else 560, 3)
    points = points_of(X, method)
    assert_ranges(points, points.as_queries(read_table(np.r_[awkward_points(kind, 30, 3, seed=1), X[:5]])))


@pytest.mark.parametrize(
    "metric, params, d, form",
    [
        ("cosine", {}, 9, np.asarray),
        ("haversine", {}, 2, np.asarray),
        ("manhattan", {}, 9, sparse.csr_array),
        ("euclidean", {}, 3, sparse.csr_array),
        ("canberra", {}, 3, np.asarray),
        ("mahalanobis", {"VI": np.eye(3) + 0.3}, 3, np.asarray),
        ("seuclidean", {"V": np.arange(1, 10)}, 9, np.asarray),
        (lambda x, y: abs(x - y).max(), {}, 2, lambda X: X[:40]),
        ("euclidean", {}, 9, lambda X: da.from_array(X, chunks=70)),
    ],
)
def test_other_metrics_and_inputs(metric, params, d, form):
    X = np.random.default_rng(0).random((150, d)) ** 3
    with dask.config.set(scheduler="synchronous"):
        points = Points.from_table(read_table(form(X[20:])), make_metric(metric, params))
        assert_ranges(points, points.as_queries(read_table(X[:20])))


def test_precomputed_distances():
    X = awkward_points("lattice", 150, 3)
    points = points_of(reference.distances(X[20:]), metric="precomputed")
    assert_ranges(points, points.as_queries(read_table(reference.distances(X[:20], X[20:]))))


def test_unevenly_spread_points_take_the_memory_of_their_arcs():
    random = np.random.default_rng(0)
    points = points_of(random.normal(size=(50_000, 2)) * np.exp(3 * random.normal(size=(50_000, 1))))
    lists = points.nearest(10)
    points.take(np.arange(9)).within(np.arange(9))  # compiling is not to be counted
    tracemalloc.start()
    arcs = points.within(lists.lengths[:, -1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(arcs.targets, lists.rows.ravel())
    assert peak < 80 * len(arcs)


def test_radii_that_make_too_many_arcs_are_refused():
    points = points_of(np.random.default_rng(0).random((400_000, 1)))
    radii = np.linspace(0.5, 1, len(points))
    with pytest.raises(TooLargeError, match="smaller radius"):
        points.within(radii)
    with pytest.raises(TooLargeError, match="smaller radius"):
        points.within_of(points, radii)
