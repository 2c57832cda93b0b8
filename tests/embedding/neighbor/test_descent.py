"""The tree and the kernels of the layout, held to plain numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from graphmanifold.embedding.neighbor import descent, tree
from graphmanifold.embedding.neighbor.placing import resting_places
from graphmanifold.embedding.neighbor.schedule import Schedule


def random_weights(n, random):
    upper = sparse.random_array((n, n), density=3 / n, format="csr", rng=random)
    return sparse.csr_array(upper + upper.T)


def plain_descent(weights, positions, is_moving, schedule):
    """Adam on the forces between all pairs."""
    positions, mean, mean_square = positions.copy(), 0, 0
    for step, (rate, strength, zoom) in enumerate(zip(*schedule[:3], strict=True), 1):
        offsets = positions[None] - positions[:, None]
        squares = np.sum(offsets**2, axis=2)
        factors = (weights.toarray() - strength / (schedule.softening + squares)) / (1 + squares)
        forces = np.sum(factors[:, :, None] * offsets, axis=1)
        mean = 0.8 * mean + 0.2 * forces
        mean_square = 0.95 * mean_square + 0.05 * np.sum(forces**2, axis=1, keepdims=True)
        correction = np.sqrt(1 - 0.95**step) / (1 - 0.8**step)
        positions[is_moving] += (rate * correction * mean / np.sqrt(mean_square + 0.05**2))[is_moving]
        positions *= zoom
    return positions


@pytest.mark.parametrize("n_axes", [1, 2, 3, 11])
@pytest.mark.parametrize("share", [1, 0.3])
def test_with_single_points_for_sources_the_descent_is_the_plain_one(n_axes, share, monkeypatch):
    random = np.random.default_rng(n_axes)
    weights, start, is_moving = (
        random_weights(150, random),
        random.normal(0, 3, (150, n_axes)),
        random.random(150) < share,
    )

    def single_points(nodes, is_moving, softening, random):
        groups = tree.build_tree(nodes, is_moving, softening, random)
        groups.sources[:, :150], groups.n_sources[:] = np.arange(150), 150
        return groups

    monkeypatch.setattr(descent, "build_tree", single_points)
    schedule = Schedule(np.full(8, 0.05), np.linspace(0.1, 1, 8), np.full(8, 1.01 if share == 1 else 1), 0.2, 2)
    result = descent.descend(weights, start, is_moving, schedule, random)
    np.testing.assert_allclose(result, plain_descent(weights, start, is_moving, schedule), atol=1e-3)
    np.testing.assert_array_equal(result[~is_moving], start[~is_moving])


@pytest.mark.parametrize("n_axes", [2, 3])
def test_steps_through_the_tree_are_close_to_the_plain_ones(n_axes):
    random = np.random.default_rng(0)
    start = random.normal(0, 2, (900, n_axes)) + random.normal(0, 8, (6, n_axes))[np.arange(900) % 6]
    weights, is_moving = sparse.csr_array((900, 900)), np.ones(900, bool)  # the push alone
    schedule = Schedule(np.full(3, 0.05), np.full(3, 0.01), np.ones(3), 0.2, 3)
    moves = descent.descend(weights, start, is_moving, schedule, random) - start
    expected = plain_descent(weights, start, is_moving, schedule) - start
    assert np.linalg.norm(moves - expected) < 0.3 * np.linalg.norm(expected)


def points_of(node, children):
    n = len(children) + 1
    return [node] if node < n else [point for child in children[node - n] for point in points_of(child, children)]


@settings(max_examples=25)
@given(n=st.integers(2, 500), n_axes=st.integers(2, 12), seed=st.integers(0, 999))
def test_the_sources_of_each_group_hold_every_point_once_and_follow_a_move(n, n_axes, seed):
    random = np.random.default_rng(seed)
    nodes = tree.Nodes.of_points(np.round(random.standard_t(2, (n, n_axes)) * (seed % 4)))  # with many equal points
    is_moving = random.random(n) < random.choice([0.1, 1])
    groups = tree.build_tree(nodes, is_moving, 0.03, random)
    assert sorted(groups.rows) == list(np.flatnonzero(is_moving))
    nodes.positions[is_moving] += 1
    tree.summarize(nodes, groups.ancestors)
    for sources, count in list(zip(groups.sources, groups.n_sources, strict=True))[:2]:
        members = [points_of(node, nodes.children) for node in sources[:count]]
        assert sorted(np.concatenate(members)) == list(range(n))
        for node, rows in zip(sources[:20], members[:20], strict=False):
            held = nodes.positions[rows].astype(float)
            expected = [len(rows), held.var(axis=0).sum(), *held.mean(axis=0)]
            found = [nodes.masses[node], nodes.variances[node], *nodes.centres[node]]
            np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_a_new_point_joins_the_heavier_cluster_where_the_pull_is_at_rest():
    positions = np.array([[0, 0], [1, 0], [0, 1], [30, 0], [31, 0.0]])
    weights = np.array([[0.5, 0.6, 0.7, 0.5, 0.4], [0.2, 0.2, 0.2, 1, 0.4]])
    places = resting_places(sparse.csr_array(weights), positions)
    assert places[0, 0] < 1 and places[1, 0] > 30
    offsets = positions - places[:, None]
    pulls = np.sum((weights / (1 + np.sum(offsets**2, axis=2)))[:, :, None] * offsets, axis=1)
    np.testing.assert_allclose(pulls, 0, atol=1e-3)
