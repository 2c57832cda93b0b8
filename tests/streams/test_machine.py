"""Any mix of changes, transactions and reads gives the graph and the geodesics of a fresh build."""

import pytest

import graphmanifold as gm
from tests.streams.machine import GraphMachine, SmallGraphMachine, run
from tests.streams.probes import BUILDERS


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_a_builder_with_an_updater(builder):
    counts = run(GraphMachine, builder)
    assert counts["updates"] >= 40 and counts["rebuilds"] >= 1, counts
    assert counts["all pairs repaired"] >= 10 and counts["sources repaired"] >= 5, counts


AT_THE_SMALLEST_SIZES = [gm.KNN(7), gm.KMST(2), gm.KMST(4), gm.KVertexConnected(5), gm.PrunedKNN(6)]


@pytest.mark.parametrize("builder", BUILDERS + AT_THE_SMALLEST_SIZES, ids=repr)
def test_every_change_of_a_small_graph(builder):
    counts = run(SmallGraphMachine, builder, examples=14, steps=2)
    assert counts["updates"] >= 100 and counts["updates"] > 2 * counts["rebuilds"], counts


@pytest.mark.parametrize("builder", [gm.PrunedKNN(), gm.Epsilon()], ids=repr)
def test_parameters_that_are_not_settled_are_chosen_anew_at_each_change(builder):
    counts = run(GraphMachine, builder, examples=4, steps=15)
    assert counts["rebuilds"] >= 10 and not counts["updates"], counts
