"""`NeighborEmbedding`: the contract that all embedders share, and the quality of its pictures and updates."""

import contextlib
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import graphmanifold as gm
from graphmanifold.embedding.neighbor import descent, tree
from graphmanifold.errors import DisconnectedError, InputError, TooLargeError
from tests.benchmarks.picture_quality import accuracy, accuracy_of_new, global_correlation, recall, turn_over
from tests.embedding import test_awkward, test_contract, test_graphs, test_transform

Embedder = gm.NeighborEmbedding
X, DIGIT = load_digits(return_X_y=True)
KNN = gm.KNN(15)


def quick(*arguments, **parameters):
    return Embedder(*arguments, n_epochs=10, **parameters)


@pytest.fixture(scope="module")
def graph():
    return gm.NeighborhoodGraph(X, KNN)


# The shared contract


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_check_estimator(metric):
    test_contract.test_check_estimator(quick, metric)


@pytest.mark.parametrize(
    "test",
    [
        test_contract.test_a_pickle_transforms_alike,
        test_contract.test_a_failed_fit_leaves_the_last_one,
        test_awkward.test_copies_coincide_and_crowd_out_nobody,
        test_awkward.test_identical_rows_are_refused,
        test_awkward.test_points_that_nobody_chose,
        test_awkward.test_a_missing_value_is_named,
        test_graphs.test_a_builder_rebuilds_a_copy_of_a_graph_and_ids_follow,
    ],
    ids=lambda test: test.__name__,
)
def test_the_shared_contract(test):
    test(quick)


def test_set_output_keeps_the_index():
    test_contract.test_set_output_keeps_the_index(Embedder, gm.NeighborhoodGraph)


@test_transform.under_each_builder
def test_each_row_is_placed_alone(builder):
    test_transform.test_each_row_is_placed_alone_and_a_training_row_gets_its_own_coordinates(quick, builder)


def test_a_far_point_is_placed():
    test_transform.test_a_far_point_is_placed_and_not_lost_to_underflow(quick, 1e30)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "repulsion": [-0.1, 1.1, np.nan, "tsne"],
        "min_neighbors": [-1, 0.5],
        "n_epochs": [0, 1.5],
        "init": ["spectral", None, X],
        "random_state": [-1, 0.5, "0"],
    }.items(),
)
def test_a_bad_parameter_is_named(name, values):
    for value in values:
        with pytest.raises(InputError, match=name):
            Embedder(**{name: value}).fit(X[:50])


def test_a_seed_gives_one_result_on_any_threads_also_after_an_update(monkeypatch):
    monkeypatch.setattr(descent, "_GROUPS_PER_TASK", 3)
    monkeypatch.setattr(tree, "_GROUPS_PER_TASK", 3)
    one, three, other = (
        quick(n_jobs=n_jobs, random_state=seed, window=600).fit(X[:600]).partial_fit(X[600:660]).embedding_
        for n_jobs, seed in [(1, 0), (3, 0), (1, np.random.RandomState(0))]
    )
    np.testing.assert_array_equal(one, three)
    assert not np.allclose(one, other)


@settings(max_examples=15)
@given(n=st.integers(0, 60), d=st.integers(1, 5), k=st.integers(1, 8), seed=st.integers(0, 999))
def test_any_small_input_and_change_gives_finite_rows_that_transform_gives_back(n, d, k, seed):
    random = np.random.default_rng(seed)
    points = np.r_[np.arange(d + 1)[:, None] * [1, 1], np.round(random.standard_t(1.5, (n, 2)), seed % 3)]
    builder = [gm.KNN(k), gm.KNN(k, mutual=True), gm.Epsilon(k / 8), None][seed % 4]
    model = quick(d, builder=builder, repulsion=random.random(), window=len(points) + 2).fit(points)
    model.partial_fit(random.standard_t(1.5, (3, 2)))
    assert model.embedding_.shape == (len(points) + 2, d) and np.abs(model.embedding_).max() < 200
    np.testing.assert_allclose(model.transform(model.graph_.points), model.embedding_, atol=1e-9)


def test_progress_is_shown_and_ctrl_c_leaves_the_last_fit(monkeypatch):
    model = quick().fit(X[:200])
    before, steps = model.embedding_, itertools.count(1)

    def advance(_):
        if next(steps) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(descent, "progress", lambda title, total: contextlib.nullcontext(advance))
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X[200:220])
    assert model.embedding_ is before and len(model.graph_) == 200
    expected = quick().fit(X[:200]).partial_fit(X[200:220]).embedding_
    np.testing.assert_array_equal(model.partial_fit(X[200:220]).embedding_, expected)


def test_a_layout_that_cannot_fit_is_refused(graph, monkeypatch):
    monkeypatch.setattr("graphmanifold._runtime.memory.available_bytes", lambda: 2**24)
    with pytest.raises(TooLargeError, match="n_components"):
        Embedder(1500).fit(graph)


# Pictures


def test_repulsion_trades_gaps_for_neighbours(graph):
    true_nearest = graph.neighborhoods().indices.reshape(-1, 15)
    pictures = [Embedder(repulsion=repulsion).fit_transform(graph) for repulsion in (0, 0.4, 1)]
    tightness = [np.mean([Y[digit == DIGIT].std(axis=0) for digit in range(10)]) / Y.std() for Y in pictures]
    assert tightness[0] < tightness[2]
    assert recall(pictures[0], true_nearest) < recall(pictures[2], true_nearest)
    # UMAP has 0.989, 0.493 and 0.537.
    assert accuracy(pictures[1], DIGIT) > 0.979
    assert recall(pictures[1], true_nearest) > 1.1 * 0.493
    assert global_correlation(pictures[1], X) > 0.5


@pytest.mark.parametrize(
    ("points", "parameters"),
    [
        (X[:600], {"n_components": 1}),
        (X[:600], {"n_components": 10}),
        (X[:600], {"builder": gm.KNN(5, mutual=True)}),
        (X[:600], {"builder": gm.Epsilon(22)}),
        (X[:600], {"builder": gm.KMST(2)}),
        (X[:600], {"metric": "manhattan"}),
        (X[:600], {"metric": "cosine"}),
        (cdist(X[:600], X[:600]), {"metric": "precomputed"}),
        (sparse.csr_array(X[:600]), {}),
        (X[:600] * 1e-45, {}),
        (X[:600] * 1e30 + 1e39, {}),
        (np.r_[X[:600], np.full((1, 64), 1e12)], {}),
    ],
)
def test_every_kind_of_input_and_graph_shows_the_digits(points, parameters):
    picture = Embedder(**parameters).fit_transform(points)
    assert accuracy(picture[:600], DIGIT[:600]) > 0.95
    assert np.abs(picture).max() < 6 * picture.std()


@pytest.mark.parametrize("has_points", [True, False])
def test_components_lie_apart_and_in_the_picture_with_no_warning(has_points):
    groups = np.repeat(np.arange(43), [200, 200, 100] + [6] * 40)
    random = np.random.default_rng(0)
    points = random.normal(size=(len(groups), 8)) + random.normal(0, 30, (43, 8))[groups]
    graph = gm.NeighborhoodGraph(points, gm.KNN(5))
    if not has_points:
        graph = gm.NeighborhoodGraph.from_sparse(graph.neighborhoods())
    model = Embedder(min_neighbors=0).fit(graph)
    assert model.n_bridges_ == 0 and accuracy(model.embedding_, groups) > 0.97
    assert np.abs(model.embedding_).max() < 5 * model.embedding_.std()
    with pytest.raises(DisconnectedError):
        Embedder(on_disconnected="raise").fit(gm.NeighborhoodGraph(points[:500], gm.KNN(5)))


def test_a_curled_sheet_is_unrolled_and_not_torn():
    roll, truth = gm.datasets.swiss_roll(1000)
    model = Embedder().fit(roll)
    assert model.init_ == "geodesic" and gm.datasets.score(model.embedding_, truth) > 0.9
    assert quick().fit(X[:300]).init_ == quick(init="pca").fit(roll).init_ == "pca"


def test_new_points_are_classified_as_well_as_fitted_ones():
    order = np.random.default_rng(0).permutation(len(X))
    old, new = order[:1200], order[1200:]
    model = Embedder().fit(X[old])
    of_new = accuracy_of_new(model.embedding_, DIGIT[old], model.transform(X[new]), DIGIT[new])
    assert of_new > accuracy(model.embedding_, DIGIT[old]) - 0.03


# Updates


def test_an_update_moves_only_the_points_whose_arcs_changed_and_keeps_fresh_weights():
    graph = gm.NeighborhoodGraph(X[:1000], KNN)
    model = Embedder().fit(graph)
    before, last_nearest = model.embedding_, graph.ids[graph.neighborhoods().indices].reshape(-1, 15)
    assert model.update(graph).n_moved_ == 0 and np.array_equal(model.embedding_, before)
    graph.delete(range(5))
    graph.insert(X[1000:1005])
    nearest = graph.ids[graph.neighborhoods().indices].reshape(-1, 15)
    is_changed = np.any(nearest[:-5] != last_nearest[5:], axis=1)
    has_moved = np.any(model.update(graph).embedding_[:-5] != before[5:], axis=1)
    np.testing.assert_array_equal(has_moved, is_changed)
    assert model.n_moved_ == is_changed.sum() + 5 < 200
    fresh = quick().fit(graph)
    np.testing.assert_array_equal(*(each._fitted.solution.state["memberships"] for each in (model, fresh)))


@pytest.mark.parametrize(("builder", "batch"), [(None, 50), (KNN, 150)], ids=repr)
def test_a_window_turns_over_into_unseen_classes(builder, batch):
    updated, fresh, largest_median_move = turn_over(X, DIGIT, 600, batch, builder=builder)
    assert updated > fresh - 0.03 and largest_median_move < 0.01


def test_a_new_component_gets_a_place_of_its_own():
    model = Embedder(builder=KNN).fit(X[:600]).partial_fit(X[DIGIT == 0][-60:] + 100)
    assert accuracy(model.embedding_, np.arange(660) // 600) == 1


def test_a_stream_from_a_single_point_ends_as_well_as_a_fit():
    model = Embedder(builder=KNN)
    for batch in np.split(X[:500], [1, 2, 3, 5, *range(10, 500, 35)]):
        model.partial_fit(batch)
    assert accuracy(model.embedding_, DIGIT[:500]) > accuracy(Embedder().fit_transform(X[:500]), DIGIT[:500]) - 0.03


@pytest.mark.parametrize("change", [{"repulsion": 1}, {"n_components": 3}])
def test_other_forces_or_axes_are_laid_out_afresh(change):
    model = quick().fit(X[:300]).set_params(**change).partial_fit(X[300:301])
    assert model.n_moved_ == 301
