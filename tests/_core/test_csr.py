"""The row operations of `CSR`, and the difference of two graphs, against dense arrays."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import edges_only_in, positions_in


def random_lengths(n, random):
    """A symmetric table, in which 0 is no edge."""
    upper = np.triu(random.integers(0, 3, (n, n)), 1).astype(float)
    return upper + upper.T


@given(st.integers(1, 12), st.integers(0, 999))
def test_renumbering_permutes_rows_and_columns(n, seed):
    random = np.random.default_rng(seed)
    dense = random_lengths(n, random)
    order = random.permutation(n)
    positions, graph = CSR.from_scipy(sparse.csr_array(dense)).renumbered(order)
    assert np.array_equal(positions[order], np.arange(n))
    assert np.array_equal(graph.to_scipy().toarray(), dense[np.ix_(order, order)])


@given(st.integers(0, 999))
def test_the_edges_that_another_graph_lacks(seed):
    random = np.random.default_rng(seed)
    ids, other_ids = (np.sort(random.choice(9, 7, replace=False)) for _ in range(2))
    dense, other = (random_lengths(7, random) for _ in range(2))
    others = {(other_ids[u], other_ids[v], other[u, v]) for u, v in np.argwhere(other)}
    expected = [
        (u, v, dense[u, v]) for u, v in np.argwhere(np.triu(dense)) if (ids[u], ids[v], dense[u, v]) not in others
    ]
    found = edges_only_in(sparse.csr_array(dense), sparse.csr_array(other), positions_in(ids, other_ids))
    assert list(zip(*found, strict=True)) == expected
