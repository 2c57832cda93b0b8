import io

import numpy as np
import pytest
from matplotlib import pyplot

import graphmanifold as gm
from graphmanifold.errors import InputTypeError

GRAPH = gm.NeighborhoodGraph([[0], [1], [3], [10], [11], [13]], gm.KNN(1))


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    ("options", "title"),
    [({}, "Connected from k = 3"), ({"max_k": 2}, "Still 2 components"), ({"over": "radius"}, "radius = 7")],
)
def test_the_profile_draws_its_counts_on_the_given_axes(options, title):
    profile, (figure, axes) = gm.connectivity_profile(GRAPH, **options), pyplot.subplots()
    assert gm.plot.profile(profile, ax=axes) is figure
    assert title in axes.get_title()
    np.testing.assert_array_equal(axes.lines[0].get_xydata().T, [profile.values, profile.components])
    np.testing.assert_array_equal(axes.lines[1].get_ydata(), profile.largest)


def test_degrees_counts_edges_and_choices():
    edges, chosen = gm.plot.degrees(GRAPH).axes[0].patches
    assert (edges.get_data().values.tolist(), chosen.get_data().values.tolist()) == ([0, 4, 2], [2, 2, 2])
    (star,) = gm.plot.degrees(gm.NeighborhoodGraph.from_edges([0] * 999, range(1, 1000))).axes[0].patches
    assert star.get_data().values.sum() == 1000
    assert len(star.get_data().values) <= 80


@pytest.mark.parametrize("draw", [gm.plot.profile, gm.plot.degrees])
def test_one_point_is_drawn_and_an_array_is_refused(draw):
    draw(gm.NeighborhoodGraph([[0.0]])).savefig(io.BytesIO())
    with pytest.raises(InputTypeError, match="ndarray"):
        draw(np.eye(2))
