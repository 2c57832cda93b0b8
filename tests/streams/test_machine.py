"""Any mix of changes, transactions and reads gives the graph and the geodesics of a fresh build."""

import pytest

import graphmanifold as gm
from tests.streams.machine import GraphMachine, run
from tests.streams.probes import BUILDERS


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_a_builder_with_an_updater(builder):
    counts = run(GraphMachine, builder)
    assert counts["updates"] >= 40 and counts["rebuilds"] >= 1, counts
    assert counts["all pairs repaired"] >= 10 and counts["sources repaired"] >= 5, counts


@pytest.mark.parametrize("builder", [gm.PrunedKNN(), gm.Epsilon()], ids=repr)
def test_parameters_that_are_not_settled_are_chosen_anew_at_each_change(builder):
    counts = run(GraphMachine, builder, examples=4, steps=15)
    assert counts["rebuilds"] >= 10 and not counts["updates"], counts
