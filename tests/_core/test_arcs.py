"""The operations on `Arcs` against the same on plain lists."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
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
