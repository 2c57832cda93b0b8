"""The subspace index gives the lists of brute force, bit for bit, whichever of its steps decide."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import graphmanifold as gm
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import methods, metrics
from graphmanifold._search.sphere import UnitRows
from graphmanifold._search.subspace import SubspaceSearch, projection
from graphmanifold._search.tiles import TileSearch
from tests import reference
from tests.reference import KINDS, awkward_points, rows_of


def wide(kind, n, seed=0):
    """Awkward points in 6 dimensions, spread over 100 columns, with a falling spectrum behind them for a cloud."""
    random = np.random.default_rng(seed)
    X = awkward_points(kind, n, 6, seed)[:, np.arange(100) % 6]
    return X + random.normal(size=X.shape) * 0.95 ** np.arange(100) if kind in ("cloud", "offset", "outliers") else X


def both(X, metric="euclidean"):
    """The same points under the index, and under tiles, which the other tests hold to brute force."""
    indexed, plain = gm.Points(X, metric), gm.Points(X, metric)
    indexed._search = SubspaceSearch(indexed.metric, indexed.coordinates)
    plain._search = TileSearch(plain.metric, plain.coordinates)
    return indexed, plain


def assert_same(ours, theirs):
    assert np.array_equal(ours.rows, theirs.rows) and np.array_equal(ours.lengths, theirs.lengths)


@pytest.fixture(params=[16, 100], ids=["head and tail", "all columns"])
def head(request, monkeypatch):
    monkeypatch.setattr(projection, "_cheapest_head", lambda sample, axes: request.param)


@pytest.mark.usefixtures("head")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_every_search_is_exact(kind, dtype):
    random, X = np.random.default_rng(1), wide(kind, 700).astype(dtype)
    indexed, plain = both(X)
    for threads in 1, 3:
        with use_threads(threads):
            assert_same(indexed.nearest(7), nearest := plain.nearest(7))
    Q = np.r_[wide(kind, 60, seed=1), X[:20], X[:5] * 1.0 + 1e37, -X[:5]].astype(dtype)
    queries = plain.as_queries(Q)
    assert_same(indexed.nearest_to(queries, 4), to_queries := plain.nearest_to(queries, 4))
    radii = nearest.lengths[np.arange(700), random.integers(7, size=700)]
    assert indexed.within(radii) == plain.within(radii)
    assert indexed.within_of(queries, to_queries.lengths[:, -1]) == plain.within_of(queries, to_queries.lengths[:, -1])
    labels, rows = X[:, 0].argsort().argsort() // 170, random.permutation(700)[:300]
    options = labels, radii[rows] * 30, sparse.random_array((700, 700), density=0.2, rng=0, format="csr")
    assert_same(indexed.nearest_other(rows, 3, *options), plain.nearest_other(rows, 3, *options))
    is_candidate = np.zeros((len(Q), 700), bool)
    is_candidate[indexed._search.candidates(queries.coordinates, radii)] = True
    assert is_candidate[plain.lengths(np.arange(len(Q))[:, None], np.arange(700), queries) <= radii].all()


@given(st.sampled_from(KINDS), st.integers(2, 200), st.integers(1, 30), st.integers(0, 99))
def test_any_small_input_gives_the_lists_of_brute_force(kind, n, k, seed):
    X = wide(kind, n + 130, seed)
    indexed, _ = both(X)
    assert rows_of(gm.Arcs.from_lists(*indexed.nearest(k))) == reference.nearest(reference.distances(X), k)


@pytest.mark.usefixtures("head")
@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_unit_rows_that_are_closer_than_float32_can_tell(metric, is_lazy, monkeypatch):
    monkeypatch.setattr(metrics, "_is_too_large_to_copy", lambda values: is_lazy)
    X = wide("cloud", 600)
    X[300:] = X[np.arange(300) % 10] * (1 + 1e-8 * np.random.default_rng(0).normal(size=(300, 100)))
    indexed, plain = both(X, metric)
    assert isinstance(indexed.coordinates, UnitRows) == is_lazy
    assert_same(indexed.nearest(9), plain.nearest(9))


def test_a_falling_spectrum_gets_the_index_and_a_flat_one_does_not():
    random = np.random.default_rng(0)
    flat = random.normal(size=(8000, 200)).astype(np.float32)
    assert type(gm.Points(flat)._search) is TileSearch
    search = gm.Points(flat * 0.8 ** np.arange(200, dtype=np.float32))._search
    assert type(search) is SubspaceSearch
    assert search.cost(np.arange(50, dtype=np.int32), 10) < 8000 * 200 * 0.01 / 2  # of one product with all points


@pytest.mark.parametrize("builder", [gm.KNN(5), gm.KMST(2), gm.KVertexConnected(2), gm.PrunedKNN(8)], ids=repr)
def test_builders_and_their_updaters_give_the_same_graph_on_the_index(builder, monkeypatch):
    X = wide("cloud", 420) + 8 * (np.arange(420) % 3)[:, None]
    expected = gm.NeighborhoodGraph(X[10:], builder).frozen().arcs
    monkeypatch.setattr(methods, "_subspace_if_faster", SubspaceSearch)
    graph = gm.NeighborhoodGraph(X[:400], builder)
    assert type(graph.frozen().points._search) is SubspaceSearch
    for row in range(20):
        graph.insert(X[[400 + row]])
        graph.delete([row] if row < 10 else [])
    assert graph.frozen().arcs == expected
