"""The operations on `Arcs` against the same on plain lists."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold.errors import InputError
from tests.reference import rows_of


def random_arcs(n, m, random):
    """With ties, zero lengths and empty rows."""
    u, v = np.divmod(np.unique(random.integers(0, n * n or 1, m if n else 0)), n or 1)
    u, v = u[u != v], v[u != v]
    return Arcs.from_pairs(n, u, v, random.integers(0, 4, len(u)))


@given(st.integers(0, 30), st.integers(0, 200), st.integers(0, 999))
def test_rows_and_arcs_are_chosen_as_from_lists(n, m, seed):
    random = np.random.default_rng(seed)
    arcs, tails = random_arcs(n, m, random), random_arcs(n, m // 4, random)
    lists, keep = rows_of(arcs), random.random(len(arcs)) < 0.5
    rows = random.integers(-n, n or 1, 2 * n)
    assert rows_of(arcs.take(rows)) == [lists[row] for row in rows]
    rows = np.flatnonzero(random.random(n) < 0.7).tolist()
    among = [[(length, rows.index(j)) for length, j in lists[row] if j in rows] for row in rows]
    assert rows_of(arcs.among(np.array(rows, int))) == among
    flags = iter(keep)
    kept = [[arc for arc in row if next(flags)] for row in lists]
    assert rows_of(arcs.where(keep)) == kept
    assert rows_of(arcs.where(keep, tails)) == [a + b for a, b in zip(kept, rows_of(tails), strict=True)]


def test_rows_and_targets_out_of_range_are_refused():
    arcs = Arcs.from_pairs(2, [0, 1], [1, 2**30], [1.0, 1.0])
    for row in 2, -3:
        with pytest.raises(IndexError):
            arcs.take(np.array([row]))
    with pytest.raises(IndexError, match="target"):
        arcs.among(np.arange(2))


PATH = Arcs.from_edges(3, [0, 1], [1, 2], [1.0, 2.0])
ONE = [1.0]


@pytest.mark.parametrize("bad", [-4, 2**31, 2**32, np.uint64(2**63), 10**30, 0.5, np.nan, np.inf, "1", None, 1j, [0]])
@pytest.mark.parametrize(
    "call",
    [
        lambda bad: Arcs([0, 1], [bad], ONE),
        lambda bad: Arcs([0, bad, 1], [0], ONE),
        lambda bad: Arcs.from_lists([[bad]], [ONE]),
        lambda bad: Arcs.from_pairs(3, [bad], [0], ONE),
        lambda bad: Arcs.from_pairs(3, [0], [bad], ONE),
        lambda bad: Arcs.from_pairs(bad, [], [], []),
        lambda bad: Arcs.from_edges(3, [0], [bad], ONE),
        lambda bad: Arcs.empty(bad),
        lambda bad: PATH.take([bad]),
        lambda bad: PATH.among([bad]),
        lambda bad: PATH.has([bad], [0]),
        lambda bad: PATH.has([0], [bad]),
        lambda bad: PATH.adding([bad], [0], ONE),
        lambda bad: PATH.adding([0], [bad], ONE),
    ],
)
def test_what_is_no_row_is_refused_everywhere(call, bad):
    with pytest.raises(ValueError):
        call(bad)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Arcs([], [], []),
        lambda: Arcs([1, 1], [0], ONE),
        lambda: Arcs([0, 2], [0], ONE),
        lambda: Arcs([0, 9, 1], [0], ONE),
        lambda: Arcs([0, 1], [0], []),
        lambda: Arcs([0, 1], [0], [ONE]),
        lambda: Arcs([0, 1], [0], [1j]),
        lambda: Arcs.from_lists([0], ONE),
        lambda: Arcs.from_lists([[0, 1]], [ONE, ONE]),
        lambda: Arcs.from_pairs(3, [0, 1], [1], ONE),
        lambda: Arcs.from_edges(3, [0, 1], [], ONE),
        lambda: PATH.has([0, 1], [1]),
        lambda: PATH.has([-1], [1]),
        lambda: PATH.has([3], [1]),
        lambda: PATH.among([-1]),
        lambda: PATH.take([True, False, True]),
        lambda: PATH.take(0),
        lambda: PATH.where([True]),
        lambda: PATH.where([True] * 4, Arcs.empty(2)),
        lambda: PATH.where([True] * 4, "arcs"),
        lambda: PATH.adding([0], [2], []),
        lambda: PATH.matrix(ONE),
        lambda: PATH.matrix(PATH.lengths, 2),
    ],
)
def test_arrays_that_do_not_fit_are_refused(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("is_changed_later", [False, True])
def test_only_what_needs_a_square_graph_refuses_rectangular_arcs(is_changed_later):
    targets = np.array([[1], [0 if is_changed_later else 7]], np.int32)
    arcs = Arcs.from_lists(targets, np.ones((2, 1)))
    targets[1] = 7
    assert arcs.has([1, 0], [7, 7]).tolist() == [True, False]
    assert arcs.take([1]).matrix(ONE, 8).toarray()[0, 7] == 1
    for call in arcs.both_ways, arcs.edges, lambda: arcs.matrix(arcs.lengths), lambda: arcs.among([1]):
        with pytest.raises(IndexError, match=r"targets\[1\] is 7"):
            call()


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64, ">i4", np.float32, object])
def test_rows_of_any_numeric_dtype_give_the_same_arcs(dtype):
    assert Arcs.from_edges(3, np.array([0, 1], dtype), np.array([1, 2], dtype), np.array([1, 2], dtype)) == PATH


@pytest.mark.parametrize("m", [1000, 1_300_000])
def test_undirected_keeps_the_longer_arc_and_every_zero(m):
    arcs, dense = random_arcs(2000, m, np.random.default_rng(0)), np.full((2000, 2000), -1, np.int8)
    dense[arcs.sources, arcs.targets] = arcs.lengths
    dense, both = np.maximum(dense, dense.T), arcs.both_ways()
    assert np.array_equal((both.sources, both.targets), np.nonzero(dense >= 0))
    assert np.array_equal(both.lengths, dense[dense >= 0])


@given(st.integers(1, 60), st.integers(0, 300), st.integers(0, 999))
def test_components_are_numbered_by_their_first_rows(n, m, seed):
    random = np.random.default_rng(seed)
    arcs, groups = random_arcs(n, m, random), random.integers(0, 2, n)
    arcs = arcs.where(groups[arcs.sources] == groups[arcs.targets])
    assert np.array_equal(component_labels(arcs), connected_components(arcs.undirected, directed=False)[1])
