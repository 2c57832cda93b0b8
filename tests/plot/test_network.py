import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps, pyplot
from scipy import sparse
from scipy.spatial.distance import pdist

import graphmanifold as gm
from graphmanifold.errors import InputError

X, TRUTH = gm.datasets.s_curve(150)
INDEX = [f"p{i}" for i in range(150)]
TEXT = r"$\broken{$"


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def graph():
    """Its ids are not its rows."""
    properties = {TEXT: TRUTH[:, 0], "_kind": ["_a", TEXT, None] * 50}
    graph = gm.NeighborhoodGraph(pd.DataFrame(X, INDEX, [TEXT, "_y", "z"]), gm.KNN(8), properties=properties)
    graph.delete([0, 1, 2])
    return graph


def dots(figure):
    return np.asarray(figure.axes[0].collections[0].get_offsets())


def drawn(figure, gid):
    lines = [line for line in figure.axes[0].lines if line.get_gid() == gid]
    points = np.concatenate([np.transpose(getattr(line, "get_data_3d", line.get_data)()) for line in lines])
    return points[~np.isnan(points[:, 0])]


@pytest.mark.parametrize("layout", [None, TRUTH[3:]], ids=["3-d", "2-d"])
def test_edges_and_marks_lie_where_their_ids_do(graph, layout):
    places, path, (u, v, lengths) = X if layout is None else TRUTH, graph.geodesics.path(3, 99), graph.edges()
    figure = gm.plot.graph(graph, layout, edges=(u[:3], v[:3], lengths[:3]), vertices={7}, path=path)
    assert np.array_equal(drawn(figure, "edges"), places[np.c_[u, v].ravel()])
    assert np.array_equal(drawn(figure, "marked edges"), places[np.c_[u, v][:3].ravel()])
    assert np.array_equal(drawn(figure, "marked vertices"), places[[7]])
    assert np.array_equal(drawn(figure, "path"), places[path])
    assert np.array_equal(drawn(gm.plot.graph(graph, layout, edges=[(3, 4), (5, 6)]), "marked edges"), places[3:7])
    assert gm.plot.graph(graph, layout, edges=(u[:0], v[:0]), vertices=[], path=[]).axes[0].get_legend() is None


def test_layouts_are_matched_to_the_vertices(graph):
    for layout in pd.DataFrame(TRUTH, INDEX)[::-1], pd.DataFrame(TRUTH[3:]), np.c_[TRUTH, X][3:]:
        assert np.array_equal(dots(gm.plot.graph(graph, layout)), TRUTH[3:])
    assert np.array_equal(dots(gm.plot.graph(graph, TRUTH[3:, 0]))[:, 1], TRUTH[3:, 0])
    isomap = gm.Isomap().fit(graph)
    graph.delete([3])
    assert np.array_equal(dots(gm.plot.graph(graph, isomap)), isomap.embedding_[1:])
    graph.insert(X[:1])
    with pytest.raises(InputError, match="without id 150"):
        gm.plot.graph(graph, isomap)


def test_the_axes_decide_between_two_and_three_dimensions(graph):
    figure = pyplot.figure()
    assert gm.plot.graph(graph, ax=figure.subfigures(1, 2)[0].add_subplot()) is figure
    assert np.array_equal(dots(figure), X[3:, :2])
    solid = gm.plot.graph(graph, TRUTH[3:], path=[3, 4], ax=pyplot.figure().add_subplot(projection="3d"))
    assert np.array_equal(drawn(solid, "path"), np.c_[TRUTH[3:5], [0, 0]])


def test_colours_are_explained_and_text_stays_text(graph):
    classes, numbers = (gm.plot.graph(graph, TRUTH[3:], color=name) for name in ("_kind", TEXT))
    legend = classes.axes[0].get_legend()
    assert [text.get_text() for text in [legend.get_title(), *legend.texts]] == ["_kind", TEXT, "_a", "(missing)"]
    keys = [handle.get_color() for handle in legend.legend_handles]
    assert np.array_equal(classes.axes[0].collections[0].get_facecolors()[[1, 0, 2]], keys)
    values = TRUTH[3:, 0]
    assert np.allclose(
        numbers.axes[0].collections[0].get_facecolors(), colormaps["viridis"]((values - values.min()) / np.ptp(values))
    )
    assert numbers.axes[1].get_ylabel() == TEXT and np.allclose(
        numbers.axes[1].get_ylim(), [values.min(), values.max()]
    )
    for figure in classes, numbers, gm.plot.graph(graph):
        figure.savefig(io.BytesIO(), dpi=30)


@pytest.mark.parametrize(
    ("color", "count"),
    [
        ([np.nan] * 4, 1),
        ([1.0, np.inf, None, 2], 3),
        (pd.array([1, None, 1, 2]), 3),
        (pd.Series([[1], [1], "a", 2]), 3),
    ],
)
def test_odd_colours(color, count):
    figure = gm.plot.graph(gm.NeighborhoodGraph(TRUTH[:4], gm.KNN(1)), color=color)
    assert len(np.unique(figure.axes[0].collections[0].get_facecolors(), axis=0)) == count


def test_wide_points_are_drawn_on_their_principal_axes():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 2)))[0]
    graph = gm.NeighborhoodGraph(TRUTH @ turn.T + 1e6, gm.KNN(5))
    assert np.allclose(pdist(dots(gm.plot.graph(graph))), pdist(TRUTH))


@pytest.mark.parametrize("n", [150, 700])
def test_edges_alone_are_drawn_by_their_geodesics(n):
    graph = gm.NeighborhoodGraph.from_sparse(gm.NeighborhoodGraph(gm.datasets.s_curve(n)[0], gm.KNN(8)).lengths())
    assert np.corrcoef(pdist(dots(gm.plot.graph(graph))), graph.geodesics.matrix()[np.triu_indices(n, 1)])[0, 1] > 0.98


def test_components_and_the_leaves_of_a_star_lie_apart():
    graph = gm.NeighborhoodGraph.from_edges([0] * 6 + [7, 8], [1, 2, 3, 4, 5, 6, 8, 9], [1] * 7 + [0], n_vertices=12)
    assert pdist(dots(gm.plot.graph(graph))).min() > 0.05


@pytest.mark.parametrize("points", [np.ones((1, 5)), np.ones((4, 5)), np.eye(2, 5), sparse.eye_array(5), [[1]]])
def test_tiny_graphs(points):
    graph = gm.NeighborhoodGraph(points, gm.KNN(2))
    assert np.isfinite(found := dots(gm.plot.graph(graph))).all() and found.shape == (len(graph), 2)


def test_a_sample_of_many_edges_keeps_the_long_ones():
    line = np.arange(120_000.0)
    far = np.arange(0, 30_000, 1000)
    graph = gm.NeighborhoodGraph.from_edges(np.r_[line[:-1], far], np.r_[line[1:], far + 60_000])
    figure = gm.plot.graph(graph, np.c_[line, line])
    spans = np.diff(drawn(figure, "edges")[:, 0])[::2]
    assert (len(spans), np.sum(spans > 1), len(dots(figure))) == (50_000, 30, 120_000)
    assert figure.axes[0].texts[0].get_text().startswith("50,000 of 120,029 edges")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"color": "red"}, "no property.*'_kind'"),
        ({"color": [1, 2]}, "color has 2 rows"),
        ({"layout": X}, "layout has 150 rows"),
        ({"layout": np.full((147, 2), np.nan)}, "layout has a missing value"),
        ({"layout": pd.DataFrame(TRUTH[3:], INDEX[:-3])}, "no row for labels 'p147'"),
        ({"layout": gm.Isomap()}, "Fit it"),
        ({"edges": ([3], [4, 5])}, "as many ids"),
        ({"edges": [3, 4, 5]}, "list of pairs"),
        ({"vertices": [0]}, "no vertex with id 0"),
        ({"path": ["p5"]}, "path must be integers"),
        ({"ax": "left"}, "ax must be"),
    ],
)
def test_a_refusal_leaves_no_figure(graph, options, words):
    with pytest.raises(InputError, match=words):
        gm.plot.graph(graph, **options)
    assert not pyplot.get_fignums()
