"""The harness itself, on cases that take no time."""

import pkgutil

import numpy as np

from tests.benchmarks import cases, table
from tests.benchmarks.cases import all_cases
from tests.benchmarks.harness import Agreement, Case, Peer, Row, measure


def row(job="a", **changes):
    return Row(job, 1.0, 100, None, "peer", 3.0, 2, Agreement(True, "equal"))._replace(**changes)


def test_a_target_is_met_only_in_time_within_memory_and_with_the_right_result():
    assert row().is_met
    for change in {"target": 4}, {"memory_limit": 99}, {"agreement": Agreement(False, "far")}:
        assert "**no**" in table.line(row(**change))


def test_measure_compares_our_result_and_counts_our_memory():
    peer = Peer("peer", np.zeros, 1, lambda ours, theirs: Agreement(np.array_equal(ours, theirs), ""))
    ours, variant = measure(Case("job", int, 10**7, np.ones, [peer], {"half": lambda n: np.ones(n // 2)}), 0.01)
    assert ours.is_wrong and 800_000 <= ours.peak < 900_000
    assert (variant.job, variant.agreement, variant.peer_seconds) == ("job, half", None, ours.peer_seconds)


def test_only_the_rows_that_ran_are_rewritten():
    rows = [row("b"), row("a"), row("gone")]
    page = table.rewritten(f"above\n{table.START}{table.END}\nbelow", rows, {"One": ["a", "b"], "Two": ["gone"]})
    page = table.rewritten(page, [row("a", seconds=2.0)], {"One": ["a", "b"], "Two": []})
    kept = [table.line(row("a", seconds=2.0)), table.line(row("b")), table.END, "below"]
    assert page.startswith("above\n") and page.endswith("\n".join(["### One\n", table.HEADER, *kept]))
    assert "| One | 1 of 2 | a |" in page and "Two" not in page


def test_every_module_of_cases_has_a_topic():
    modules = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    assert sorted(name for names in cases.TOPICS.values() for name in names) == sorted(modules)


def test_a_real_case_agrees_with_its_peer():
    (result,) = measure(all_cases()["Small: KNN(10), 500 × 3"], 0.01)
    assert result.agreement.holds
