"""Each cure is followed on real data: its finding must go, and no problem may come."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import graphmanifold as gm

Graph = gm.NeighborhoodGraph


def load(folder, name):
    if name in ("wine", "breast_cancer", "digits", "iris"):
        return getattr(datasets, f"load_{name}")(as_frame=True).data
    if name == "guo":
        return pd.read_csv(folder / "guo_qpcr.csv", index_col=0)
    if name == "penguins":
        return pd.read_csv(folder / "penguins_raw.csv").select_dtypes("number").iloc[:, 1:5].dropna()
    if name == "occupancy":
        return scale(pd.read_csv(folder / "occupancy.csv").select_dtypes("number").iloc[:1500, :5])
    return np.load(folder / f"{name}.npz")["X"]


def deleting(attribute):
    def cure(graph, report):
        graph.delete(getattr(report, attribute))
        return graph

    return cure


CURES = {
    "scale(X)": lambda graph, _: Graph(scale(graph.points)),
    "with_builder(PrunedKNN())": lambda graph, _: graph.with_builder(gm.PrunedKNN()),
    "without_edges(*report.short_circuits[:2])": lambda graph, report: graph.without_edges(*report.short_circuits[:2]),
    "delete(report.copies)": deleting("copies"),
    "delete(report.outliers)": deleting("outliers"),
    "PCA(10)": lambda graph, _: Graph(PCA(10, random_state=0).fit_transform(graph.points), graph.builder),
    "smaller k": lambda graph, _: graph.with_builder(gm.KNN(12)),
}


def finding_on(topic, report):
    return next(finding for finding in report.findings if finding.topic == topic)


def problems(report):
    return {problem.topic for problem in report.problems}


@pytest.mark.parametrize(
    ("topic", "name", "builder"),
    [
        ("Columns", "wine", None),
        ("Columns", "breast_cancer", None),
        ("Columns", "penguins", None),
        ("Components", "coil20", gm.KNN(10)),
        ("Components", "guo", gm.KNN(12, mutual=True)),
        ("Short circuits", "guo", gm.KNN(12)),
        ("Short circuits", "isomap_faces_32", gm.KNN(12)),
        ("Copies", "occupancy", None),
        ("Copies", "iris", None),
        ("Degrees", "pbmc700", gm.KNN(200)),
    ],
    ids=str,
)
def test_the_finding_goes_and_no_problem_comes(topic, name, builder, shared_data):
    graph = Graph(load(shared_data, name), builder)
    before = gm.diagnose(graph)
    (cure,) = (cure for words, cure in CURES.items() if words in finding_on(topic, before).cure)
    after = gm.diagnose(cure(graph, before))
    assert finding_on(topic, after).level == "ok"
    assert problems(after) <= problems(before) - {topic}


def test_rows_in_the_wrong_unit_are_outliers_until_they_are_deleted():
    X = datasets.load_digits().data
    X[[5, 900]] *= 16
    graph = Graph(X)
    before = gm.diagnose(graph)
    assert before.outliers.tolist() == [5, 900]
    after = gm.diagnose(CURES["delete(report.outliers)"](graph, before))
    assert finding_on("Outliers", after).level == "ok"
    assert not after.problems


def test_the_hubs_of_noisy_images_go_with_their_dimensions():
    X = datasets.load_digits().data[:900]
    graph = Graph(np.c_[X, 0 * X.repeat(7, axis=1)] + 8 * np.random.default_rng(0).normal(size=(900, 512)), gm.KNN(12))
    before = gm.diagnose(graph)
    assert "Hubs" in problems(before)
    assert "PCA(10)" in finding_on("Hubs", before).cure
    assert not gm.diagnose(CURES["PCA(10)"](graph, before)).problems


@pytest.mark.parametrize("name", ["digits", "pbmc700", "guo", "coil20", "frey_faces"])
def test_ordinary_data_has_no_problem(name, shared_data):
    assert not gm.diagnose(Graph(load(shared_data, name))).problems


@pytest.mark.parametrize("name", ["pbmc700", "guo", "isomap_faces_32"])
def test_the_advised_axes_agree_with_the_residual_variance_of_all_pairs(name, shared_data):
    graph = Graph(load(shared_data, name))
    assert "n_components" not in str(gm.diagnose(graph))
    geodesics = squareform(graph.geodesics.matrix(), checks=False)
    coordinates = gm.Isomap(10).fit_transform(graph)
    residuals = [1 - np.corrcoef(geodesics, pdist(coordinates[:, :d]))[0, 1] ** 2 for d in range(1, 11)]
    advised = gm.diagnose(gm.Isomap(1).fit(graph)).embedding.advised_components
    assert residuals[advised - 1] < min(residuals) + 0.03
    assert residuals[advised - 2] > min(residuals) + 0.01
    assert finding_on("Geodesics", gm.diagnose(gm.Isomap(advised).fit(graph))).level == "ok"


def test_lost_neighbours_come_back_under_the_neighbour_embedding():
    graph = Graph(datasets.load_digits().data)
    assert "NeighborEmbedding()" in finding_on("Neighbours", gm.diagnose(gm.Isomap(1).fit(graph))).cure
    after = gm.diagnose(gm.NeighborEmbedding(random_state=0).fit(graph))
    assert finding_on("Neighbours", after).level == "ok"
    assert not after.problems
