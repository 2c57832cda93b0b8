import numpy as np
import pytest

from graphmanifold._linalg.lapack import eliminate


@pytest.mark.parametrize("block", [1, 3, 7, 100])
@pytest.mark.parametrize(("p", "q"), [(7, 11), (8, 0), (0, 4), (1, 1)])
def test_any_block_size_gives_the_factor_and_the_schur_complement(p, q, block):
    root = np.random.default_rng(0).normal(size=(p + q, 30))
    matrix = root @ root.T
    panel, update, factor = matrix[:p].copy(), matrix[p:, p:].copy(), np.linalg.cholesky(matrix)
    assert eliminate(panel, update, block, np.empty(6, np.int32))
    assert np.allclose(np.triu(panel), factor.T[:p])
    assert np.allclose(np.triu(update), np.triu(factor[p:, p:] @ factor[p:, p:].T))
