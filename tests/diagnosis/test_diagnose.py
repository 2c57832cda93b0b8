import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import graphmanifold as gm

SHEET = gm.datasets.s_curve(600)[0]


def levels(report):
    return {finding.topic: finding.level for finding in report.findings}


def words(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("builder", [gm.KNN(10), gm.KMST(3), gm.PrunedKNN(), gm.Epsilon(0.6)], ids=repr)
def test_a_clean_sheet_is_all_ok(builder):
    graph = gm.NeighborhoodGraph(SHEET, builder)
    report = gm.diagnose(graph)
    assert set(levels(report).values()) == {"ok"}
    assert report.dimension == pytest.approx(2, abs=0.3)
    assert report.degrees.tolist() == [len(graph.neighbors(id)) for id in graph.ids]
    assert max(map(len, str(report).splitlines()[1:])) <= 80


def test_pieces_come_with_their_gap_and_the_k_that_connects():
    X = np.r_[SHEET, SHEET[:25] / 10 + 9]
    graph = gm.NeighborhoodGraph(pd.DataFrame(X, [f"p{i}" for i in range(625)]), gm.KNN(10))
    graph.delete([0, 1])
    report, across = gm.diagnose(graph), cdist(X[2:600], X[600:])
    u, v = np.add(np.unravel_index(across.argmin(), across.shape), [2, 600])
    assert [problem.topic for problem in report.problems] == ["Components"]
    assert report.component_sizes.tolist() == [598, 25]
    np.testing.assert_allclose(np.ravel(report.gaps), [u, v, across.min()])
    assert f"from 'p{u}' to 'p{v}'" in words(report)
    assert pickle.loads(pickle.dumps(report)).connecting_k == report.connecting_k == 25
    assert gm.diagnose(graph.with_builder(gm.KNN(25))).n_components == 1


@pytest.mark.parametrize("builder", [gm.KMST(3), gm.PrunedKNN()], ids=repr)
def test_clouds_that_a_connecting_builder_joins_are_described_as_clusters(builder):
    cloud = np.repeat([0, 1, 2], [300, 500, 900])
    X = np.random.default_rng(0).normal(size=(1700, 3)) + 20 * cloud[:, None]
    report = gm.diagnose(gm.NeighborhoodGraph(X, builder))
    assert not report.problems
    assert levels(report)["Clusters"] == "note"
    crossed = [set(zip(*cloud[np.array(neck.edges)], strict=True)) for neck in report.weak_cuts]
    assert sorted(crossed, key=sorted) == [{(0, 1)}, {(1, 2)}]


def test_outliers_and_copies_are_named_and_their_cures_work():
    graph = gm.NeighborhoodGraph(np.r_[SHEET, [[5, 5, 5], [5, 5, 5.1], [-9, 0, 0]], SHEET[[7] * 12]], gm.KNN(10))
    graph.delete([0])
    report = gm.diagnose(graph)
    assert report.outliers.tolist() == [600, 601, 602]
    assert report.copies.tolist() == list(range(603, 615))
    assert report.crowded.tolist() == [7, *range(603, 615)]
    assert 602 in report.unchosen
    assert levels(report)["Copies"] == "problem"
    bare = gm.diagnose(graph, use_points=False)
    assert (bare.outliers.tolist(), bare.copies.tolist()) == (report.outliers.tolist(), report.copies.tolist())
    graph.delete(np.r_[report.outliers, report.copies])
    assert set(levels(gm.diagnose(graph)).values()) == {"ok"}
    assert len(report.ids) == 614


def test_short_circuits_are_named_and_both_cures_work():
    graph = gm.NeighborhoodGraph(gm.datasets.swiss_roll(1000, noise=0.5, seed=1)[0], gm.KNN(12))
    report = gm.diagnose(graph)
    np.testing.assert_array_equal(report.short_circuits, gm.short_circuits(graph))
    assert report.pruning_helps
    assert not gm.diagnose(graph.without_edges(*report.short_circuits[:2])).problems
    assert not gm.diagnose(graph.with_builder(gm.PrunedKNN())).problems


def test_hubs_in_many_dimensions_and_a_graph_that_is_not_local():
    graph = gm.NeighborhoodGraph(np.random.default_rng(0).normal(size=(500, 60)), gm.KNN(10))
    report, chosen = gm.diagnose(graph), np.bincount(graph.neighborhoods().indices, minlength=500)
    assert sorted(report.hubs) == np.flatnonzero(chosen > 50).tolist()
    assert report.hubs[0] == chosen.argmax()
    assert levels(report)["Hubs"] == "problem"
    assert levels(gm.diagnose(gm.NeighborhoodGraph(SHEET[:100], gm.KNN(60))))["Degrees"] == "problem"


@pytest.mark.parametrize("label", ["<script>alert(1)</script>&", "\x1b[2J\n", "x" * 500, ("<a>", 1)])
def test_labels_stay_text(label):
    index = pd.Index([*map(str, range(60)), label], tupleize_cols=False)
    report = gm.diagnose(gm.NeighborhoodGraph(pd.DataFrame(np.r_[SHEET[:60], [[50, 0, 0]]], index), gm.KNN(8)))
    page = ElementTree.fromstring(report._repr_html_().replace("<br>", "<br/>"))
    assert {element.tag for element in page.iter()} <= {"div", "p", "b", "i", "br", "table", "tr", "td", "th"}
    assert repr(label)[:20] in "".join(page.itertext())
    assert all(line.isprintable() and len(line) <= 80 for line in str(report).splitlines()[1:])


def test_rows_with_one_label_are_told_apart():
    frame = pd.DataFrame(np.r_[SHEET[:60], [[50, 0, 0], [0, 0, 90]]], ["cell"] * 61 + ["alone"])
    assert "'cell' (id 60), 'alone'." in words(gm.diagnose(gm.NeighborhoodGraph(frame, gm.KNN(8))))


def test_the_k_in_use_is_named():
    graph = gm.NeighborhoodGraph(SHEET[:400])
    report = gm.diagnose(graph)
    assert f"k={report.builder.k:d}" in str(report)
    assert graph.with_builder(report.builder).frozen().arcs == graph.frozen().arcs


def test_a_column_that_drowns_the_others_is_named_but_no_outlier_or_thin_noise():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 4)) * [0.01, 0.1, 0.05, 20], columns=[*"abc", "volts"])
    report = gm.diagnose(gm.NeighborhoodGraph(table))
    assert [problem.topic for problem in report.problems] == ["Columns"]
    assert "'volts'" in report.problems[0].text
    assert gm.diagnose(gm.NeighborhoodGraph(table.to_numpy())).dominant_columns.names == [3]
    for X in np.r_[SHEET[:399], [[1e4, 0, 0]]], np.c_[SHEET, 0.01 * random.normal(size=(600, 6))]:
        assert gm.diagnose(gm.NeighborhoodGraph(X)).dominant_columns is None


def test_near_copies_are_named_and_their_cure_works():
    readings = np.repeat(SHEET[:300], 4, axis=0) + 1e-5 * np.random.default_rng(0).normal(size=(1200, 3))
    graph = gm.NeighborhoodGraph(readings)
    report = gm.diagnose(graph)
    assert np.bincount(report.near_copies // 4).tolist() == [3] * 300
    assert report.dimension == pytest.approx(2, abs=0.3)
    assert not report.problems
    graph.delete(report.near_copies)
    assert levels(gm.diagnose(graph))["Near copies"] == "ok"


class Spike(gm.Isomap):
    def solve(self, graph, start):
        solution = super().solve(graph, start)
        solution.coordinates[7, 1] = 1e3
        return solution


def test_a_fitted_embedder_is_diagnosed_on_the_graph_that_it_embedded():
    graph = gm.NeighborhoodGraph(np.r_[SHEET, SHEET[:3]])
    fitted = Spike().fit(graph)
    graph.delete([0, 1])
    report = gm.diagnose(fitted)
    assert len(report.ids) == 603
    assert [problem.topic for problem in report.problems] == ["Axes"]
    assert (report.embedding.localized_axes.tolist(), report.embedding.owners.tolist()) == ([1], [7])
    assert "copies merged: 3" in words(report)
    assert levels(gm.diagnose(gm.NeighborEmbedding(random_state=0).fit(graph)))["Axes"] == "ok"
    with pytest.raises(NotFittedError):
        gm.diagnose(gm.Isomap())


def emptied():
    graph = gm.NeighborhoodGraph(SHEET[:3])
    graph.delete(graph.ids)
    return graph


AWKWARD = {
    "no vertex": emptied,
    "one point": lambda: gm.NeighborhoodGraph([[1.0]]),
    "two points": lambda: gm.NeighborhoodGraph([[1.0], [2.0]]),
    "all the same": lambda: gm.NeighborhoodGraph(np.ones((40, 2)), gm.KNN(3)),
    "no edge": lambda: gm.NeighborhoodGraph(SHEET[:30], gm.Epsilon(0)),
    "edges alone": lambda: gm.NeighborhoodGraph.from_edges(["a", "b", "d"], ["b", "c", "e"], [0, 0, 1]),
    "a star": lambda: gm.NeighborhoodGraph.from_edges([0] * 200, range(1, 201)),
    "precomputed": lambda: gm.NeighborhoodGraph(cdist(SHEET[:90], SHEET[:90]), gm.KNN(2), metric="precomputed"),
    "sparse": lambda: gm.NeighborhoodGraph(sparse.csr_array(SHEET[:90]), gm.KNN(2), metric="cosine"),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_every_kind_of_graph_can_be_studied(name):
    graph = AWKWARD[name]()
    report = gm.diagnose(graph)
    np.testing.assert_array_equal(report.components, gm.components(graph))
    assert str(report).startswith(f"{len(graph)} vert")
    assert pickle.loads(pickle.dumps(report))._repr_html_() == report._repr_html_()
    assert gm.vertex_connectivity(graph) <= gm.edge_connectivity(graph) <= min(report.degrees, default=0)
    assert (gm.algebraic_connectivity(graph) > 0) == gm.is_k_connected(graph, 1)
    assert all(len(neck.sides[0]) >= 2 for neck in gm.bottlenecks(graph, 3))
    for over in "k", "radius":
        assert np.all(np.diff(gm.connectivity_profile(graph, over).components) <= 0)
