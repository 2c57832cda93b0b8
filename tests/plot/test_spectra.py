import numpy as np
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist
from sklearn.exceptions import NotFittedError

import graphmanifold as gm
from graphmanifold.errors import InputError

X = gm.datasets.s_curve(200)[0]


def curve(figure):
    pyplot.close(figure)
    return figure.axes[0].lines[-1].get_ydata()


@pytest.mark.parametrize("builder", [gm.KNN(8), gm.KNN(3), gm.KNN(1), gm.Epsilon(0.55)], ids=repr)
def test_the_spectrum_of_a_graph_in_any_number_of_pieces(builder):
    graph = gm.NeighborhoodGraph(np.r_[X, X[:4], [[9, 9, 9]]], builder)
    expected = np.linalg.eigvalsh(graph.laplacian(normalization="symmetric").toarray())
    assert np.allclose(curve(gm.plot.spectrum(graph, 12)), expected[:12])


def test_the_spectrum_of_an_embedder():
    isomap, axes = gm.Isomap(4).fit(X), pyplot.figure().add_subplot()
    assert gm.plot.spectrum(isomap, 3, ax=axes) is axes.figure
    assert np.array_equal(curve(axes.figure), isomap.eigenvalues_[:3])


def test_residual_variance_is_tenenbaums_also_after_an_update():
    graph = gm.NeighborhoodGraph(X, gm.KNN(8))
    followed = gm.Isomap(3).fit(graph)
    graph.delete(graph.ids[:40])
    with pytest.raises(InputError, match="update"):
        gm.plot.residual_variance(followed)
    along, Y = graph.geodesics.matrix()[np.triu_indices(160, 1)], gm.Isomap(3).fit_transform(graph)
    expected = [1 - np.corrcoef(along, pdist(Y[:, :d]))[0, 1] ** 2 for d in (1, 2, 3)]
    assert np.allclose(curve(gm.plot.residual_variance(graph, 3)), expected)
    assert np.allclose(curve(gm.plot.residual_variance(followed.update(graph))), expected)


def test_a_few_points_on_a_line_need_one_axis():
    assert np.allclose(
        curve(gm.plot.residual_variance(gm.NeighborhoodGraph([[0], [1], [1], [3], [7]], gm.KNN(2)))), [0, 0, 0]
    )


@pytest.mark.parametrize("draw", [gm.plot.spectrum, gm.plot.residual_variance])
def test_refusals(draw):
    with pytest.raises(InputError, match="source must be"):
        draw(X)
    with pytest.raises(InputError, match="count must be"):
        draw(gm.NeighborhoodGraph(X, gm.KNN(8)), 0)
    with pytest.raises(NotFittedError):
        draw(gm.Isomap())
