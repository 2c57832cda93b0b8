"""`update` and `partial_fit` give a fresh fit's embedding, and hold the picture still."""

import copy
import pickle
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from sklearn.base import clone

import graphmanifold as gm
from graphmanifold.embedding import isomap
from graphmanifold.embedding.warm_start import displaced_ids
from graphmanifold.errors import DisconnectedError, InputError
from tests import reference
from tests.embedding.samples import OF_EDGES, OF_PATCHES, bent_sheet, tilted
from tests.streams.probes import assert_fresh, assert_geodesics, counting

METHODS = [*(kind() for kind in OF_EDGES + OF_PATCHES), gm.Isomap(landmarks=30)]
every_method = pytest.mark.parametrize("method", METHODS, ids=repr)
allow_warnings = pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")


def streaming(method, window=None, builder=None):
    return clone(method).set_params(window=window, builder=builder or gm.KNN(12))


def assert_is_a_fresh_fit(embedder, tolerance=1e-5):
    """Landmarks stay while they live, so the fresh fit is given the same ones."""

    def same_landmarks(graph, count, start):
        return np.searchsorted(graph.ids, embedder.landmarks_)

    with mock.patch.object(isomap, "_choose_landmarks", same_landmarks):
        fresh = clone(embedder).set_params(builder=None).fit(embedder.graph_)
    turn = orthogonal_procrustes(fresh.embedding_, embedder.embedding_)[0]
    limit = tolerance * np.abs(fresh.embedding_).max()
    np.testing.assert_allclose(embedder.embedding_, fresh.embedding_ @ turn, rtol=0, atol=limit)
    np.testing.assert_allclose(embedder.eigenvalues_, fresh.eigenvalues_, rtol=tolerance, atol=1e-11)
    assert np.array_equal(embedder.ids_, embedder.graph_.ids)
    return fresh, turn


def agreement(before, after):
    """The correlation of each old axis with each new one, on the points that stayed. Each is (ids, embedding)."""
    _, old, new = np.intersect1d(before[0], after[0], return_indices=True)
    return np.corrcoef(before[1][old].T, after[1][new].T)[:2, 2:]


@every_method
def test_update_follows_a_graph(method):
    X = bent_sheet(405)[0]
    graph = gm.NeighborhoodGraph(X[:350], gm.KNN(12))
    embedder, random = clone(method).fit(graph), np.random.default_rng(0)
    for batch in np.split(X[350:400], [1, 2, 5, 6]):
        before = embedder.ids_, embedder.embedding_
        graph.insert(batch)
        graph.delete(random.choice(graph.ids, len(batch) // 2 + 1, replace=False))
        assert embedder.update(graph) is embedder and embedder.graph_ is graph
        fresh, turn = assert_is_a_fresh_fit(embedder)
        assert agreement(before, (embedder.ids_, embedder.embedding_)).diagonal().min() > 0.8
        limit = 1e-4 * np.abs(fresh.embedding_).max()
        np.testing.assert_allclose(embedder.transform(X[400:]), fresh.transform(X[400:]) @ turn, atol=limit)
        assert np.array_equal(embedder.transform(graph.points[-9:]), embedder.embedding_[-9:])


@every_method
def test_update_and_partial_fit_follow_points_that_move(method):
    X, elsewhere = bent_sheet(250)[0], bent_sheet(30, seed=1)[0]
    graph = gm.NeighborhoodGraph(X, gm.KNN(12))
    embedder = clone(method).fit(graph)
    for ids, places in ([0, 7], elsewhere[:2]), ([5], X[[5]] + 0.01), ([9], X[[20]]), ([20], elsewhere[[2]]):
        before = embedder.ids_, embedder.embedding_
        graph.move(ids, places)
        assert_is_a_fresh_fit(embedder.update(graph))
        assert np.array_equal(embedder.transform(places), embedder.embedding_[ids])
        assert agreement(before, (embedder.ids_, embedder.embedding_)).diagonal().min() > 0.8
    embedder.partial_fit(elsewhere[[3]]).graph_.move([1], elsewhere[[4]])
    assert_is_a_fresh_fit(embedder.partial_fit(elsewhere[[5]]))


def test_geodesics_are_repaired_after_a_move():
    X = bent_sheet(250)[0]
    graph = gm.NeighborhoodGraph(X, gm.KNN(6))
    with counting() as counts:
        for row, place in (0, X[0]), (3, X[3] + 0.01), (1, X[100] + 0.01), (2, X[50]):
            graph.move([row], [place])
            assert_geodesics(graph)
            assert_geodesics(graph, [1, 2, 9])
    assert counts["all pairs repaired"] == counts["sources repaired"] == 3


def test_the_neighbor_embedding_takes_a_point_along_that_moves_far():
    X = bent_sheet(400)[0]
    graph = gm.NeighborhoodGraph(X, gm.KNN(12))
    layout = gm.NeighborEmbedding().fit(graph)
    left, right = X[:, 0].argmin(), X[:, 0].argmax()
    apart = np.linalg.norm(layout.embedding_[left] - layout.embedding_[right])
    graph.move([left], X[[right]] + 0.02)
    graph.move([5], X[[5]] + 1e-3)
    assert displaced_ids(layout._fitted.snapshot, graph.frozen()).tolist() == [left]
    layout.update(graph)
    assert np.linalg.norm(layout.embedding_[left] - layout.embedding_[right]) < apart / 4


def test_landmarks_stay_while_they_live():
    X, truth = gm.datasets.swiss_roll(2600)
    embedder = gm.Isomap(landmarks=40, builder=gm.PrunedKNN(), window=1200).partial_fit(X[:1200])
    for batch in np.split(X[1200:], 70):
        before = embedder.landmarks_
        embedder.partial_fit(batch)
        assert len(set(embedder.landmarks_)) == 40
        assert np.isin(before[before >= embedder.ids_[0]], embedder.landmarks_).all()
    assert gm.datasets.score(embedder.embedding_, truth[-1200:]) > 0.99


def test_a_step_on_landmarks_repairs_its_table_in_place():
    X = gm.datasets.swiss_roll(620)[0]
    embedder = gm.Isomap(landmarks=20, builder=gm.KNN(8), window=600).partial_fit(X[:600])
    values = embedder._fitted.solution.cache["table"].storage.values
    for x in X[600:]:
        assert embedder.partial_fit([x])._fitted.solution.cache["table"].storage.values is values
    assert_is_a_fresh_fit(embedder)


def test_landmarks_spread_with_a_stream_that_grows():
    X, truth = gm.datasets.swiss_roll(1500)
    order = np.argsort(truth[:, 0])
    embedder = gm.Isomap(landmarks=30, builder=gm.KMST(4))
    for rows in np.split(order, 30):
        embedder.partial_fit(X[rows])
    fresh = clone(embedder).fit(embedder.graph_)
    ours, best = (embedder.graph_.geodesics.matrix(each.landmarks_).min(axis=0).max() for each in (embedder, fresh))
    assert ours < 3 * best and gm.datasets.score(embedder.embedding_, fresh.embedding_) > 0.97


@every_method
def test_a_window_holds_the_latest_points_and_does_not_drift(method):
    steps = 2000 if repr(method) == "Isomap()" else 40
    X = np.concatenate([bent_sheet(140, seed)[0] for seed in range(16)])[: 140 + steps]
    embedder = streaming(method, 140).partial_fit(X[:140])
    with counting() as counts:
        for x in X[140:]:
            embedder.partial_fit([x])
    assert counts["updates"] == 2 * steps
    assert steps == 40 or counts["all pairs repaired"] > 0.95 * steps
    assert np.array_equal(embedder.graph_.points, X[-140:])
    assert_is_a_fresh_fit(embedder)


@every_method
def test_the_picture_holds_still_when_a_batch_replaces_the_whole_window(method):
    embedder, probes, last = streaming(method, 300), bent_sheet(60, 99)[0], None
    for seed in range(7):
        placed = embedder.partial_fit(bent_sheet(300, seed)[0]).transform(probes)
        assert last is None or np.corrcoef(last.T, placed.T)[:2, 2:].diagonal().min() > 0.5
        last = placed
    assert_is_a_fresh_fit(embedder)


@allow_warnings
@every_method
@pytest.mark.parametrize("builder", [gm.KNN(12), gm.PrunedKNN()], ids=repr)
def test_a_stream_may_start_with_one_point_and_its_copies(method, builder):
    X, embedder = bent_sheet(200)[0], streaming(method, builder=builder)
    for n, row in enumerate([0, 0, 0, 1, 1, *range(2, 14)], 1):
        embedder.partial_fit(X[[row]])
        assert embedder.embedding_.shape == (n, 2) and np.isfinite(embedder.embedding_).all()
        assert not embedder.embedding_[:, row:].any()
        assert np.isfinite(embedder.transform(X[-3:])).all() and (embedder.novelty(X[-3:]) > 0).all()
    assert_is_a_fresh_fit(embedder.partial_fit(X[14:]))


@allow_warnings
@every_method
def test_a_window_may_fill_with_copies_and_recover(method):
    X = bent_sheet(200)[0]
    embedder = streaming(method, 200).partial_fit(X)
    embedder.partial_fit(X[100:130])
    assert np.array_equal(embedder.embedding_[-30:], embedder.embedding_[70:100])
    assert_is_a_fresh_fit(embedder)
    assert not embedder.partial_fit(np.tile(X[0], (200, 1))).embedding_.any()
    assert_is_a_fresh_fit(embedder.partial_fit(X))


@allow_warnings
@every_method
@pytest.mark.parametrize("builder", [gm.KNN(12), gm.KMST(5)], ids=repr)
def test_a_stream_may_jump_to_a_new_region(method, builder):
    X, bridges = bent_sheet(200)[0], []
    embedder = streaming(method, 200, builder).partial_fit(X)
    for batch in np.split(X + 30, [1, 20, 100, 185]):
        bridges.append(embedder.partial_fit(batch).n_bridges_)
        assert np.isfinite(embedder.embedding_).all()
        if type(method) in OF_EDGES:  # to the others, two pieces that barely touch leave more freedom than a turn
            assert_is_a_fresh_fit(embedder)
    assert any(bridges) == isinstance(builder, gm.KNN)
    assert_is_a_fresh_fit(embedder)


@every_method
def test_parameters_may_change_between_steps(method):
    X = bent_sheet(260)[0]
    embedder = streaming(method).partial_fit(X[:200])
    changes = [{"n_components": 1}, {"n_components": 2}, {"builder__k": 14}, {"window": 190}, {"builder": None}]
    for batch, params in zip(np.split(X[200:], 5), changes, strict=True):
        assert_is_a_fresh_fit(embedder.set_params(**params).partial_fit(batch))
        assert repr(embedder.graph_.builder) == repr(embedder.builder or gm.PrunedKNN())
    assert len(embedder.ids_) == 190


def test_update_rebuilds_a_graph_whose_builder_is_not_the_embedders_as_fit_does():
    graph = gm.NeighborhoodGraph(bent_sheet(200)[0], gm.Epsilon(1.5))
    embedder = gm.Isomap(builder=gm.Epsilon()).fit(graph)
    graph.delete([0])
    np.testing.assert_allclose(embedder.update(graph).eigenvalues_, clone(embedder).fit(graph).eigenvalues_)


def test_a_stream_keeps_the_parameters_that_settled():
    X = gm.datasets.swiss_roll(620)[0]
    embedder = gm.LaplacianEigenmaps(builder=gm.PrunedKNN(), window=600).partial_fit(X[:615])
    with counting() as counts:
        for x in X[615:]:
            embedder = pickle.loads(pickle.dumps(embedder.partial_fit([x])))
    assert counts == {"updates": 10}


def test_update_takes_any_graph():
    X, embedder = bent_sheet(120)[0], gm.Isomap()
    wide, plain = gm.NeighborhoodGraph(tilted(X, 5), gm.KNN(8)), gm.NeighborhoodGraph(X, gm.KNN(6))
    plain.insert(X + 0.01)
    plain.delete(np.arange(120))
    distances = gm.NeighborhoodGraph(reference.distances(X), gm.KNN(7), metric="precomputed")
    edges = gm.NeighborhoodGraph.from_sparse(wide.lengths())
    for graph in wide, plain, distances, plain, edges, plain, wide:
        assert_is_a_fresh_fit(embedder.update(graph))


@every_method
def test_partial_fit_never_alters_a_users_graph(method):
    X = bent_sheet(210)[0]
    graph = gm.NeighborhoodGraph(X[:200], gm.KNN(12))
    edges, embedder = reference.edges_of(graph), clone(method).set_params(window=200)
    for follow in embedder.fit, embedder.update:
        follow(graph).partial_fit(X[200:205]).partial_fit(X[205:])
        assert embedder.ids_.tolist() == list(range(10, 210))
        assert reference.edges_of(graph) == edges
    assert graph.insert(X[:1]) == [200]


@every_method
@pytest.mark.parametrize("duplicate", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy], ids=["pickle", "copy"])
def test_a_copy_taken_in_mid_stream_goes_on_alone(method, duplicate):
    X = bent_sheet(200)[0]
    embedder = streaming(method, 180).partial_fit(X[:190]).partial_fit(X[190:192])
    twin = duplicate(embedder)
    for each in embedder, twin:
        each.partial_fit(X[192:194]).partial_fit(X[194:])
    assert np.array_equal(twin.ids_, embedder.ids_)
    np.testing.assert_allclose(twin.embedding_, embedder.embedding_, atol=1e-6)


def test_batches_may_be_frames_or_sparse():
    X = bent_sheet(200)[0]
    frame, plain = pd.DataFrame(X, columns=list("xyz")), streaming(gm.Isomap(), 150)
    labelled, thin = clone(plain), clone(plain)
    for rows in np.split(np.arange(200), [140, 141, 160]):
        plain.partial_fit(X[rows])
        labelled.partial_fit(frame.iloc[rows].reset_index(drop=True))
        thin.partial_fit(sparse.csr_array(X[rows]))
    assert np.array_equal(labelled.embedding_, plain.embedding_)
    np.testing.assert_allclose(thin.embedding_, plain.embedding_, atol=1e-9)


def test_a_bad_batch_changes_nothing():
    X = bent_sheet(200)[0]
    embedder = streaming(gm.Isomap(on_disconnected="raise"), 190).partial_fit(X[:190])
    before = embedder.transform(X)
    for batch, error in (X[:2] * np.nan, InputError), (X[:2, :2], ValueError), (X[:20] + 99, DisconnectedError):
        with pytest.raises(error):
            embedder.partial_fit(batch)
        assert embedder.graph_.ids.tolist() == embedder.ids_.tolist() == list(range(190))
        assert np.array_equal(embedder.transform(X), before)
    with pytest.raises(InputError, match="not the graph's"):
        embedder.set_params(metric="cosine").partial_fit(X[190:])
    assert_is_a_fresh_fit(embedder.set_params(metric="euclidean").partial_fit(X[190:]))


def test_novelty_is_its_definition():
    X, queries = np.split(np.random.default_rng(0).normal(size=(120, 3)), [100])
    own = np.sort(reference.distances(X))[:, 1:6].mean(axis=1)
    D = reference.distances(queries, X)
    expected = np.sort(D)[:, :5].mean(axis=1) / np.median(own[np.argsort(D)[:, :5]], axis=1)
    with_copies = np.sort(np.c_[D, D[:, :30]])[:, :5].mean(axis=1)  # they count in the lengths, not in the spacing
    scores = gm.Isomap().fit(np.r_[X, X[:30]]).novelty(queries)
    np.testing.assert_allclose(scores, expected * with_copies / np.sort(D)[:, :5].mean(axis=1))
    embedder = gm.Isomap(metric="precomputed").fit(reference.distances(X))
    np.testing.assert_allclose(embedder.novelty(D), expected)


def test_novelty_of_an_embedder_that_was_loaded_read_only(tmp_path):
    X, queries = np.split(np.random.default_rng(0).normal(size=(120, 3)), [100])
    embedder = gm.LaplacianEigenmaps().fit(X)
    embedder.novelty(queries[:1])
    joblib.dump(embedder, tmp_path / "fit")
    assert np.array_equal(joblib.load(tmp_path / "fit", mmap_mode="r").novelty(queries), embedder.novelty(queries))


@pytest.mark.parametrize(("sample", "share"), [(gm.datasets.swiss_roll, 0.01), (gm.datasets.helix, 0.03)])
def test_novelty_tells_the_manifold_from_an_outlier(sample, share):
    X, queries = sample(1000)[0], sample(2000, seed=1)[0]
    embedder = gm.Isomap(1, landmarks=20, builder=gm.KMST(3)).fit(X)
    scores = embedder.novelty(queries)
    assert 0.8 < np.median(scores) < 1.2 and np.mean(scores > 2.5) < share
    assert embedder.novelty(queries + 2 * np.ptp(X, axis=0)).min() > 10


@allow_warnings
@pytest.mark.parametrize("method", METHODS[:7], ids=repr)
def test_no_axis_flips_on_the_frey_faces(method, shared_data):
    X = np.load(shared_data / "frey_faces.npz")["X"]
    embedder, least = streaming(method, 500).partial_fit(X[:500]), []
    for start in range(500, len(X) if repr(method) == "Isomap()" else 650, 10):
        before = embedder.ids_, embedder.embedding_
        embedder.partial_fit(X[start : start + 10])
        least.append(agreement(before, (embedder.ids_, embedder.embedding_)).diagonal().min())
    assert min(least) > 0
    assert_is_a_fresh_fit(embedder, 1e-4)


@pytest.mark.parametrize("builder", [gm.KMST(3), gm.KVertexConnected(3), gm.KNN(10)], ids=repr)
def test_the_connected_builders_stay_whole_on_the_room_sensors(builder, shared_data):
    X = pd.read_csv(shared_data / "occupancy.csv").select_dtypes("number").drop(columns="Occupancy")
    X = ((X - X.mean()) / X.std()).to_numpy()
    graph, pieces = gm.NeighborhoodGraph(X[:1000], builder), []
    for start in range(1000, len(X), 603):
        graph.insert(X[start : start + 600])
        graph.delete(graph.ids[:-1000])
        pieces.append(sparse.csgraph.connected_components(graph.lengths())[0])
        for x in X[start + 600 : start + 603]:
            graph.insert([x])
            graph.delete(graph.ids[:1])
        assert_fresh(graph)
    assert np.mean(np.array(pieces) > 1) > 0.8 if isinstance(builder, gm.KNN) else set(pieces) == {1}
