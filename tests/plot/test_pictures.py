import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps, pyplot

import graphmanifold as gm
from graphmanifold.errors import InputError

X, TRUTH = gm.datasets.s_curve(150)
INDEX = [f"p{i}" for i in range(150)]
TEXT = r"$\broken{$"


@pytest.fixture(scope="module")
def table():
    builders = {TEXT: gm.KNN(10), "bad": gm.KNN(0)}
    return gm.compare(pd.DataFrame(X, INDEX), builders, [gm.Isomap(), gm.LLE(1)], truth=TRUTH)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def test_the_grid_has_each_embedding_or_the_reason_why_not(table):
    flat, line, failed, _ = gm.plot.grid(table).axes
    assert np.array_equal(flat.collections[0].get_offsets(), table["embedding"][0].coordinates)
    assert np.array_equal(line.collections[0].get_offsets()[:, 1:], table["embedding"][1].coordinates)
    assert (flat.get_title(), flat.get_ylabel()) == ("Isomap()", TEXT)
    assert flat.get_xlabel() == f"score {table['score'][0]:.3f}"
    assert "k must be" in failed.texts[0].get_text() and not failed.collections


def test_some_rows_in_another_order(table):
    first, _ = gm.plot.grid(table.iloc[[1, 0]]).axes
    assert first.get_title() == "LLE(n_components=1)"


def test_a_collapse_is_named(table):
    assert gm.plot.grid(table.assign(collapsed=True)).axes[0].get_xlabel().endswith(", collapsed")


def test_numbers_run_along_a_scale_and_are_matched_by_index(table):
    colors = gm.plot.grid(table, pd.Series(range(150), INDEX)[::-1]).axes[0].collections[0].get_facecolors()
    np.testing.assert_allclose(colors, colormaps["viridis"](np.arange(150) / 149))


def test_classes_get_a_legend_and_text_stays_text(table):
    figure = gm.plot.grid(table, [TEXT, "_hidden", None] * 50)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [TEXT, "_hidden", "(missing)"]
    assert len(np.unique(figure.axes[0].collections[0].get_facecolors(), axis=0)) == 3
    figure.savefig(io.BytesIO(), dpi=20)  # as a formula, the text would not parse


def test_bad_arguments_leave_no_figure(table):
    for arguments, message in [
        ([X], "rows from compare"),
        ([pd.concat([table, table])], "two rows"),
        ([table, [1, 2]], "color has 2 rows"),
        ([table, TRUTH], "one column"),
    ]:
        with pytest.raises(InputError, match=message):
            gm.plot.grid(*arguments)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("positions", [None, TRUTH])
def test_the_sizes_of_an_adaptive_graph(positions):
    graph = gm.NeighborhoodGraph(X, gm.AdaptiveK(12))
    panels, sizes = gm.plot.adaptive_sizes(graph, positions).axes[:2], graph.builder.sizes(graph)
    for axes, column in zip(panels, ["lambda", "k"], strict=True):
        assert np.array_equal(axes.collections[0].get_array(), sizes[column])
        assert (axes.name == "3d") == (positions is None)


def test_sizes_that_cannot_be_drawn():
    with pytest.raises(InputError, match="built by AdaptiveK"):
        gm.plot.adaptive_sizes(gm.NeighborhoodGraph(X, gm.KNN(5)))


def test_the_sizes_of_wide_points_are_drawn_where_the_graph_is():
    graph = gm.NeighborhoodGraph(np.c_[X, X], gm.Approximate(gm.AdaptiveK(5)))
    drawn = gm.plot.adaptive_sizes(graph).axes[0].collections[0].get_offsets()
    assert np.array_equal(drawn, gm.plot.graph(graph).axes[0].collections[-1].get_offsets())


def test_without_matplotlib_the_error_says_how_to_get_it(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install .graphmanifold\[plot\]"):
        gm.plot.grid(table, TRUTH[:, 0])


def test_the_library_does_not_import_matplotlib():
    code = "import sys, graphmanifold; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
