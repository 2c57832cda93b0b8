"""Repeated readings, outliers, localised axes and noise: the right picture, and each repair against its definition."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse
from sklearn import datasets
from sklearn.preprocessing import scale

import graphmanifold as gm
from graphmanifold._algorithms.near_copies import find_near_copies
from graphmanifold._costs import eigensolver as costs
from graphmanifold._linalg.localization import localized_axes
from graphmanifold._search import Points
from graphmanifold.builders.base import updater_of
from graphmanifold.comparison.measures import is_collapsed
from graphmanifold.embedding import distinct_graph
from graphmanifold.errors import DisconnectedError, DisconnectedWarning, GraphWarning, InputError
from tests.embedding.samples import assert_unrolls, bent_sheet, every_embedder
from tests.embedding.test_definitions import assert_bottom_of, hessian_block, ltsa_block, tangent_sum

X, TRUTH = bent_sheet()
SPACING = 3 / 27
KNN = gm.KNN(12)


def jitter(points, size):
    return points + size * np.random.default_rng(1).normal(size=points.shape)


@every_embedder
@pytest.mark.parametrize(("count", "noise"), [(2, 1e-5), (8, 1e-11), (5, 0.1)])
def test_readings_embed_as_their_sites(embedder, count, noise):
    model = embedder(builder=KNN).fit(jitter(np.repeat(X, count, axis=0), noise * SPACING))
    assert_unrolls(embedder, model.embedding_, np.repeat(TRUTH, count, axis=0))
    assert model.repairs_["near_copies"] >= 0.95 * (count - 1) * len(X)


@pytest.mark.parametrize("builder", [None, gm.KMST(3), gm.KVertexConnected(3), gm.Epsilon(0.35)], ids=repr)
def test_sites_with_any_number_of_readings_under_any_builder(builder):
    sites, truth = bent_sheet(150)
    counts = np.random.default_rng(0).integers(2, 30, 150)
    embedding = gm.Isomap(builder=builder).fit_transform(jitter(np.repeat(sites, counts, axis=0), 0.005))
    assert gm.datasets.score(embedding, np.repeat(truth, counts, axis=0)) > 0.95


def test_clusters_curves_and_lattices_are_no_sites():
    angles = 3 + 25 * np.random.default_rng(0).random(500)
    spiral = angles[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    blobs = datasets.make_blobs(600, 10, centers=15, cluster_std=0.1, random_state=0)[0]
    many_blobs = datasets.make_blobs(900, 8, centers=45, random_state=0)[0]
    for points in blobs, many_blobs, spiral, angles[:, None], np.argwhere(np.ones((20, 20))):
        frozen = gm.NeighborhoodGraph(points, KNN).frozen()
        np.testing.assert_array_equal(find_near_copies(frozen.points, frozen.arcs).originals, np.arange(len(points)))


@pytest.mark.parametrize(
    ("shares", "noise"),
    [({1: 0.75, 12: 0.25}, 0.1), ({1: 0.75, 2: 0.25}, 0.001), ({2: 0.75, 50: 0.25}, 0.1), ({1: 0.88, 40: 0.12}, 0.05)],
)
def test_sites_are_found_among_single_readings_and_pairs(shares, noise):
    sites, truth = bent_sheet(200)
    counts = np.repeat(list(shares), [round(200 * share) for share in shares.values()])
    model = gm.Isomap().fit(jitter(np.repeat(sites, counts, axis=0), noise * 3 / 19))
    assert model.repairs_["near_copies"] >= 0.95 * (counts.sum() - 200)
    assert_unrolls(gm.Isomap, model.embedding_, np.repeat(truth, counts, axis=0))


def test_the_clumps_of_coarse_sensors_do_not_shake_a_window(shared_data):
    readings = pd.read_csv(shared_data / "occupancy.csv").drop(columns=["date", "Occupancy"]).to_numpy()
    readings = readings / readings[:1440].std(axis=0)
    for start in [*range(0, 1500, 60), *range(1500, 6700, 300)]:
        frozen = gm.NeighborhoodGraph(np.unique(readings[start : start + 1440], axis=0), KNN).frozen()
        originals = find_near_copies(frozen.points, frozen.arcs).originals
        assert len(np.unique(originals)) > 0.9 * len(originals)


@pytest.mark.parametrize(("count", "noise"), [(1, 0), (2, 0), (2, 1e-9)])
def test_a_bridge_is_no_pair_that_was_removed(count, noise):
    sites = np.c_[np.arange(40.0), np.zeros(40)]
    graph = gm.NeighborhoodGraph(jitter(np.tile(sites, (count, 1)), noise), gm.Epsilon(1.5))
    u, v, _ = graph.edges()
    is_cut = (u % 40 + v % 40 == 39) & (np.abs(u % 40 - v % 40) == 1)
    with pytest.warns(DisconnectedWarning):
        model = gm.Isomap(1).fit(graph.without_edges(u[is_cut], v[is_cut]))
    assert model.n_bridges_ == 1
    assert model._fitted.graph.arcs.lengths.max() == pytest.approx(2)


def test_topping_up_passes_over_removed_pairs():
    graph = gm.NeighborhoodGraph(np.r_[X, [[0, -9, 0]]], gm.KNN(5))
    u, v, _ = graph.edges()
    model = gm.LTSA().fit(graph.without_edges(u[::20], v[::20]))
    working = model._fitted.graph
    assert model.repairs_["outliers"] and working.arcs.sizes.min() >= 6
    arcs = set(zip(working.ids[working.arcs.sources], working.ids[working.arcs.targets], strict=True))
    assert not arcs & set(zip(np.r_[u[::20], v[::20]], np.r_[v[::20], u[::20]], strict=True))


def test_parts_that_only_removed_pairs_could_join_are_refused():
    graph = gm.NeighborhoodGraph([[0.0], [1.0], [3.0]], gm.KNN(2)).without_edges([0, 1], [2, 2])
    with pytest.raises(DisconnectedError, match="without_edges"):
        gm.Isomap(1).fit(graph)


def test_a_stream_that_starts_nearly_still():
    for seed in range(20):
        points = np.random.default_rng(seed).random((5, 3))
        points[:4] = jitter(points[[0, 0, 0, 0]], 1e-6)
        assert np.isfinite(gm.ModifiedLLE().partial_fit(points).embedding_).all()


def test_a_common_reading_is_not_novel():
    model = gm.Isomap().fit(np.r_[np.full((50, 3), 9.0), X])
    common, unseen = model.novelty([[9, 9, 9], [-9, 9, 9]])
    assert common == 0 and unseen > 10


@every_embedder
def test_transform_is_continuous_at_fitted_points(embedder):
    model = embedder(builder=KNN).fit(X)
    assert np.abs(model.transform(jitter(X, 1e-7)) - model.embedding_).max() < 1e-5 * model.embedding_.std()


@every_embedder
@pytest.mark.parametrize("n_far", [1, 8])
def test_far_rows_bend_nothing(embedder, n_far):
    model = embedder().fit(np.r_[X, jitter(np.full((n_far, 3), 20.0), 0.1)])
    assert_unrolls(embedder, model.embedding_[: len(X)], TRUTH)


@pytest.mark.parametrize("embedder", [gm.LTSA, gm.HessianLLE, gm.ModifiedLLE])
def test_no_axis_belongs_to_a_few_points(embedder):
    assert not localized_axes(embedder().fit_transform(scale(datasets.load_breast_cancer().data))).any()


def test_one_spike_is_a_collapse():
    assert is_collapsed(np.r_[TRUTH * [1, 1e-3], [[1, 1]]]) and not is_collapsed(TRUTH)


def test_smoothing_solves_the_generalised_problem():
    model = gm.LTSA(builder=KNN, smoothing=0.1).fit(X)
    total = tangent_sum(model.graph_, 2, ltsa_block)
    laplacian = sparse.csgraph.laplacian(model.graph_.weights("binary").toarray())
    total += 0.1 * total.trace() / laplacian.trace() * laplacian
    values, vectors = linalg.eigh(total, np.diag(total.diagonal()))
    np.testing.assert_allclose(model.eigenvalues_, values[1:3])
    assert linalg.subspace_angles(model.embedding_, vectors[:, 1:3] - vectors[:, 1:3].mean(axis=0)).max() < 1e-5


def test_a_matrix_too_thick_to_factorise_is_smoothed(monkeypatch):
    monkeypatch.setattr(costs, "_SLOW_FACTORIZATION", 0)
    graph = gm.NeighborhoodGraph(np.random.default_rng(0).normal(size=(400, 10)), KNN)
    model = gm.LLE().fit(graph)
    assert model.smoothing_ == 0.3 and gm.LLE(smoothing=0).fit(graph).smoothing_ == 0
    np.testing.assert_array_equal(model.embedding_, gm.LLE(smoothing=0.3).fit_transform(graph))


@pytest.mark.parametrize(("given", "applied"), [(None, 0.02), (0, 0), (0.5, 0.5)])
def test_the_stiffness_of_hessian_lle(given, applied):
    model = gm.HessianLLE(builder=gm.KNN(20), stiffness=given).fit(X)
    assert model.stiffness_ == applied
    total = tangent_sum(model.graph_, 2, lambda U: (1 - applied) * hessian_block(U) + applied * ltsa_block(U))
    assert_bottom_of(total, model)


def test_denoising_embeds_the_means_of_the_patches():
    model = gm.LTSA(builder=KNN, denoising=1).fit(X)
    arcs = model.graph_.neighborhoods()
    means = (X + X[arcs.indices.reshape(-1, 12)].sum(axis=1)) / 13
    assert_bottom_of(tangent_sum(gm.NeighborhoodGraph.from_sparse(arcs, points=means), 2, ltsa_block), model)


def test_ltsa_unrolls_a_dense_noisy_roll():
    points, truth = gm.datasets.swiss_roll(3000, noise=0.5, seed=11)
    model = gm.LTSA().fit(points)
    assert model.denoising_ > 0 and gm.datasets.score(model.embedding_, truth) > 0.95


def test_lle_reads_short_arcs_and_the_tree_whatever_drew_them():
    graph = gm.NeighborhoodGraph(jitter(datasets.load_digits().data[:400], 0.01), gm.KMST(5))
    model = gm.LLE(smoothing=0).fit(graph)
    assert model.max_neighbors_ == 3 and gm.LLE(max_neighbors=None).fit(graph).max_neighbors_ > 3
    np.testing.assert_array_equal(model.embedding_, gm.LLE(smoothing=0).fit_transform(graph.subgraph(graph.ids)))
    lengths = graph.lengths().toarray()
    tree = sparse.csgraph.minimum_spanning_tree(lengths).toarray()
    third = np.sort(np.where(lengths > 0, lengths, np.inf))[:, 2:3]
    thinned = sparse.csr_array(lengths * ((lengths <= third) | (tree + tree.T > 0)))
    rest = np.eye(400) - gm.NeighborhoodGraph.from_sparse(thinned, points=graph.points).reconstruction_weights()
    assert_bottom_of(rest.T @ rest, model)


def test_a_hub_is_set_aside():
    points = np.random.default_rng(0).normal(size=(300, 100))
    points[0] = 0
    model = gm.LTSA(builder=gm.KMST(2)).fit(points)
    assert model.repairs_["hubs"] >= 1 and model._fitted.graph.rows[0] == -1


def test_repairs_can_be_forbidden():
    far = np.r_[X, [[0, -9, 0]]]
    assert gm.LLE(builder=KNN).fit(far).repairs_ == {"outliers": 1}
    assert gm.LLE(builder=KNN, repairs=()).fit(far).repairs_ == {}
    with pytest.raises(InputError, match="small_neighborhoods"):
        gm.LTSA(builder=gm.KMST(1), repairs=()).fit(X)
    with pytest.raises(InputError, match="repairs must be"):
        gm.Isomap(repairs="outliers").fit(X)


@pytest.mark.parametrize("embedder", [gm.LaplacianEigenmaps, gm.DiffusionMap])
def test_a_width_that_tears_the_graph_is_named(embedder):
    with pytest.warns(GraphWarning) as caught:
        embedder(builder=KNN, width=1e-3).fit(X)
    assert "width=0.001 tears" in str(caught[0].message)


@pytest.mark.parametrize("builder", [KNN, gm.PrunedKNN(12), gm.KMST(3)], ids=repr)
def test_a_window_with_copies_updates_its_distinct_graph(builder, monkeypatch):
    stream = bent_sheet(700)[0][np.random.default_rng(0).integers(0, 700, 640)]
    model = gm.LaplacianEigenmaps(builder=builder, window=600).partial_fit(stream[:600])
    monkeypatch.setattr(updater_of(builder), "largest_batch_share", 0.1)  # else so small a graph is cheaper to build
    run_builder = distinct_graph.run_builder
    builds = []
    monkeypatch.setattr(distinct_graph, "run_builder", lambda *given: builds.append(1) or run_builder(*given))
    for start in range(600, 640, 2):
        working = model.partial_fit(stream[start : start + 2])._fitted.graph
        assert working.cache["distinct"].arcs == run_builder(builder, gm.Points(working.points.vectors))
    assert not builds


def test_compare_searches_once(monkeypatch):
    find = Points._find_nearest
    widths = []
    monkeypatch.setattr(Points, "_find_nearest", lambda points, k: widths.append(k) or find(points, k))
    builders = [gm.KNN(8), gm.KMST(3), gm.KVertexConnected(3), gm.PrunedKNN(), gm.AdaptiveK(), gm.KNN(40)]
    table = gm.compare(X, builders, gm.LaplacianEigenmaps(), sample=10)
    assert len(widths) == 1 and not table["error"].any()
