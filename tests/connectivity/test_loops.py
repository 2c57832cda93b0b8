import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

import graphmanifold as gm

CROPS = {"flower.jpg": (170, 70, 470, 370), "china.jpg": (60, 80, 300, 320)}


def rotations(name, seed, n=300):
    """A photograph at random angles, in rising order. It is a closed curve that bends much within one gap."""
    image = Image.fromarray(load_sample_image(name)).crop(CROPS[name]).resize((96, 96)).convert("L")
    angles = np.sort(np.random.default_rng(seed).uniform(0, 360, n))
    views = [image.rotate(angle, Image.Resampling.BILINEAR).crop((16, 16, 80, 80)) for angle in angles]
    return np.array([np.ravel(view) for view in views]), np.radians(angles)


def is_closed(graph, n):
    """Whether an edge spans each step from a row to the next, the short way round."""
    u, v, _ = graph.edges()
    steps = np.arange(n)[:, None]
    is_between = (np.minimum(u, v) <= steps) & (steps < np.maximum(u, v))
    return (is_between == (abs(u - v) < n / 2)).any(axis=1).all()


@pytest.mark.parametrize("seed", [0, 1, 4])
@pytest.mark.parametrize("name", CROPS)
def test_the_cure_leaves_a_loop_of_rotations_closed(name, seed):
    X, angles = rotations(name, seed)
    for k in 10, 15:
        graph = gm.NeighborhoodGraph(X, gm.KNN(k))
        u, v, _ = gm.short_circuits(graph)
        assert is_closed(graph.without_edges(u, v), len(X))
        assert np.all(np.cos(angles[u] - angles[v]) < np.cos(np.radians(20)))  # only true jumps


def test_a_gap_in_a_loop_of_rotations_is_no_problem():
    graph = gm.NeighborhoodGraph(rotations("flower.jpg", 1)[0], gm.KNN(15))
    assert "Short circuits" not in [problem.topic for problem in gm.diagnose(graph).problems]


def test_two_loops_are_both_left_closed():
    X = rotations("flower.jpg", 4)[0].astype(float)
    assert len(gm.short_circuits(gm.NeighborhoodGraph(np.r_[X, X + 999], gm.KNN(15))).u) == 0


def test_tips_that_meet_side_by_side_are_a_short_circuit():
    angles = np.linspace(0, np.pi, 200)
    drop = np.c_[np.sin(angles), np.sin(angles) ** 2 * np.cos(angles) + 0.04 * np.cos(angles)]
    graph = gm.NeighborhoodGraph(drop, gm.KNN(10))
    u, v, _ = gm.short_circuits(graph)
    assert is_closed(graph, len(drop))
    assert not is_closed(graph.without_edges(u, v), len(drop))
