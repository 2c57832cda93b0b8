"""Every kind of graph and input, and the working graph that is made of it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold._runtime import memory
from graphmanifold._views.reconstruction import reconstruction_weights
from graphmanifold.embedding import Requirements, alignment
from graphmanifold.embedding.preparation import prepare
from graphmanifold.errors import DisconnectedError, DisconnectedWarning, InputError, TooLargeError, UnsupportedError
from tests.embedding.samples import (
    OF_EDGES,
    OF_PATCHES,
    assert_same_axes,
    assert_unrolls,
    bent_sheet,
    every_embedder,
    tilted,
)

X, TRUTH = bent_sheet()
NEW, NEW_TRUTH = bent_sheet(30, seed=1)
KNN = gm.KNN(12)


def fit_and_place(model, fitted, new):
    return np.r_[model.fit_transform(fitted), model.transform(new)]


@every_embedder
@pytest.mark.parametrize("builder", [None, gm.Epsilon(0.4), gm.KMST(5), gm.KNN(14, mutual=True)], ids=repr)
def test_ragged_graphs_unroll(embedder, builder):
    graph = gm.NeighborhoodGraph(X, builder)
    embedding = fit_and_place(embedder(), graph, NEW)
    np.testing.assert_array_equal(embedding, fit_and_place(embedder(builder=builder), X, NEW))
    assert gm.datasets.score(embedding, np.r_[TRUTH, NEW_TRUTH]) > 0.9


@every_embedder
def test_a_builder_rebuilds_a_copy_of_a_graph_and_ids_follow(embedder):
    graph = gm.NeighborhoodGraph(X, gm.KNN(3))
    graph.delete([0, 7])
    model = embedder(builder=KNN).fit(graph)
    assert (graph.builder.k, model.graph_.builder.k, list(model.ids_)) == (3, 12, list(graph.ids))
    np.testing.assert_array_equal(model.embedding_, embedder(builder=KNN).fit_transform(X[graph.ids]))


@every_embedder
@pytest.mark.parametrize("form", ["precomputed", "sparse", "callable"])
def test_each_form_of_euclidean_input_gives_one_embedding(embedder, form):
    points = np.r_[X[:90], X[:5]]
    metric, fitted, new = {
        "precomputed": ("precomputed", cdist(points, points), cdist(NEW, points)),
        "sparse": ("euclidean", sparse.csr_matrix(points), sparse.coo_array(NEW)),
        "callable": (lambda a, b: float((a - b) @ (a - b)) ** 0.5, points, NEW),
    }[form]
    expected = fit_and_place(embedder(builder=KNN), points, NEW)
    assert_same_axes(fit_and_place(embedder(builder=KNN, metric=metric), fitted, new), expected, 1e-5)


@every_embedder
@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_other_metrics_recover_a_plane(embedder, metric):
    """A plane, since under the Manhattan metric a bent sheet is not flat: its lengths turn with it."""
    points, new = (np.c_[tilted(rows, 3), np.full(len(rows), 20.0)] for rows in (TRUTH, NEW_TRUTH))
    embedding = fit_and_place(embedder(builder=KNN, metric=metric), points, new)
    assert gm.datasets.score(embedding, np.r_[TRUTH, NEW_TRUTH]) > 0.9


def test_a_graph_brings_its_own_metric():
    graph = gm.NeighborhoodGraph(X, KNN, metric="manhattan")
    expected = gm.Isomap(builder=KNN, metric="manhattan").fit_transform(X)
    np.testing.assert_array_equal(gm.Isomap().fit_transform(graph), expected)
    with pytest.raises(InputError, match="brings its own"):
        gm.Isomap(metric="cosine").fit(graph)


@every_embedder
def test_points_without_a_builder(embedder):
    built = gm.NeighborhoodGraph(X, KNN)
    embedding = fit_and_place(embedder(), gm.NeighborhoodGraph.from_sparse(built.neighborhoods(), points=X), NEW)
    np.testing.assert_allclose(embedding[: len(X)], embedder().fit_transform(built))
    assert_unrolls(embedder, embedding, np.r_[TRUTH, NEW_TRUTH])


@every_embedder
def test_copies_coincide_without_a_builder(embedder):
    rows = np.r_[3, 3, 9, :405]
    graph = gm.NeighborhoodGraph.from_edges(*gm.NeighborhoodGraph(X[rows], KNN).edges(), points=X[rows])
    embedding = embedder().fit_transform(graph)
    np.testing.assert_array_equal(embedding, embedding[3:][rows])
    assert_unrolls(embedder, embedding, TRUTH[rows])


@pytest.mark.parametrize("embedder", OF_EDGES)
def test_edges_alone_can_be_embedded_if_connected(embedder):
    built = gm.NeighborhoodGraph(X, KNN)
    model = embedder().fit(X).fit(gm.NeighborhoodGraph.from_sparse(built.neighborhoods()))
    np.testing.assert_allclose(model.embedding_, embedder().fit_transform(built))
    assert not hasattr(model, "n_features_in_")
    with pytest.raises(UnsupportedError, match="transform needs points"):
        model.transform(NEW)
    with pytest.raises(DisconnectedError, match=r"sizes 3 and 2.* no points"):
        embedder().fit(gm.NeighborhoodGraph.from_edges([0, 1, 3], [1, 2, 4]))


@pytest.mark.parametrize("embedder", OF_PATCHES)
def test_patches_need_points(embedder):
    with pytest.raises(UnsupportedError, match=f"{embedder.__name__} needs points"):
        embedder().fit(gm.NeighborhoodGraph.from_edges(range(9), range(1, 10)))


@every_embedder
def test_pieces_are_bridged_or_refused_and_the_graph_is_left_alone(embedder):
    graph = gm.NeighborhoodGraph(np.r_[X, X[:60] + 20], KNN)
    with pytest.warns(DisconnectedWarning, match=r"sizes 405 and 60.*KMST"):
        model = embedder().fit(graph)
    assert model.n_bridges_ == 1 and np.isfinite(model.embedding_).all()
    assert model.graph_ is graph and connected_components(graph.lengths())[0] == 2
    with pytest.raises(DisconnectedError, match="sizes 405 and 60"):
        embedder(on_disconnected="raise").fit(graph)


@pytest.mark.parametrize("call", ["fit", "fit_transform"])
def test_a_warning_points_at_the_callers_line(call):
    with pytest.warns(gm.errors.GraphWarning) as caught:
        getattr(gm.Isomap(builder=gm.KNN(1)), call)([[0], [1], [5], [6]])
    assert [warning.filename for warning in caught] == [__file__] * 2


@given(st.integers(3, 70), st.integers(0, 6), st.integers(0, 999), st.sampled_from([gm.KNN(1), gm.KNN(2, True), KNN]))
@pytest.mark.filterwarnings("ignore::graphmanifold.errors.DisconnectedWarning")
def test_the_working_graph_meets_the_needs(n, least, seed, builder):
    points = np.r_[np.eye(2), np.round(np.random.default_rng(seed).standard_t(2, (n, 2)) * 2)]
    needs = Requirements(
        min_neighbors=least, single_closed_class=True, set_aside_outliers=least > 2, merge_near_copies=False
    )
    working = prepare(gm.NeighborhoodGraph(points, builder).frozen(), needs, 1, may_bridge=True)
    arcs, kept = working.arcs, working.rows >= 0
    np.testing.assert_array_equal(working.points.vectors[working.rows[kept]], points[kept])
    assert arcs.lengths.all() and arcs.sizes.min() >= min(least, arcs.n_rows - 1)
    reaches = np.isfinite(sparse.csgraph.shortest_path(arcs.matrix(arcs.lengths)))
    assert reaches.all(axis=0).any()


@every_embedder
@settings(max_examples=25)
@given(n=st.integers(1, 140), width=st.integers(2, 5), k=st.integers(1, 8), seed=st.integers(0, 999))
@pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")
def test_any_small_input_gives_finite_rows_that_transform_gives_back(embedder, n, width, k, seed):
    random = np.random.default_rng(seed)
    points = np.r_[np.eye(3, width), np.round(random.standard_t(1.5, (n, width)), seed % 3)]
    model = embedder(builder=gm.KNN(k, mutual=seed % 2 == 1)).fit(points)
    assert model.embedding_.shape == (n + 3, 2) and np.isfinite(model.embedding_).all()
    np.testing.assert_allclose(model.transform(points), model.embedding_, atol=1e-9)
    assert np.isfinite(model.transform(random.standard_t(1.5, (5, width)))).all()


def test_lle_opens_closed_classes():
    """Each dense clump chooses only its own points, and would add a null vector."""
    clumps = [X[row] + np.random.default_rng(row).normal(0, 0.01, (14, 3)) for row in range(5)]
    model = gm.LLE(builder=KNN).fit(np.vstack([X, *clumps]))
    opened = reconstruction_weights(model._fitted.graph.points, model._fitted.graph.arcs, 1e-3)
    before, after = (
        np.sum(linalg.svdvals(np.eye(w.shape[0]) - w) < 1e-12) for w in (model.graph_.reconstruction_weights(), opened)
    )
    assert before >= 3 and after == 1 and model.n_bridges_ == 0


def test_a_table_that_cannot_fit_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**24)
    points = bent_sheet(2000)[0]
    for source in points, points.tolist(), gm.NeighborhoodGraph(points, KNN):
        with pytest.raises(TooLargeError, match=r"2,000 × 2,000 geodesics would take 0.03 GB.*landmarks"):
            gm.Isomap(builder=KNN).fit(source)
    assert gm.Isomap(landmarks=50, builder=KNN).fit_transform(points).shape == (2000, 2)
    assert gm.Isomap(builder=KNN).fit_transform(np.tile(X[:200], (10, 1))).shape == (2000, 2)


@every_embedder
def test_only_isomap_holds_a_square_table_and_only_one(embedder):
    points, model = bent_sheet(3000)[0], embedder(builder=gm.KNN(10), n_jobs=2)
    model.fit(points)
    tracemalloc.start()
    model.fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (1.2 if embedder is gm.Isomap else 0.5) * 8 * 3000**2


@every_embedder
def test_the_frey_faces_keep_their_neighbours(embedder, shared_data):
    faces = np.load(shared_data / "frey_faces.npz")["X"][:600]
    embedding = embedder(builder=gm.KMST(4)).fit_transform(faces)
    steps = np.linalg.norm(np.diff(embedding, axis=0), axis=1)  # frames of a video
    assert np.median(steps) < 0.5 * np.median(cdist(embedding, embedding))


def test_text_columns_are_named(shared_data):
    with pytest.raises(InputError, match="'Species'"):
        gm.Isomap().fit(pd.read_csv(shared_data / "penguins_raw.csv"))


def test_lle_regularises_more_where_the_default_leaves_it_undetermined(monkeypatch):
    X, solve = gm.datasets.s_curve(300)[0], alignment.smallest_eigenpairs
    expected, outcomes = gm.LLE(reg=0.01).fit_transform(X), iter([False, True])
    monkeypatch.setattr(
        alignment, "smallest_eigenpairs", lambda *a, **k: solve(*a, **k)._replace(is_determined=next(outcomes))
    )
    assert np.array_equal(gm.LLE().fit_transform(X), expected)
