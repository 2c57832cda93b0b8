"""The embedders and the small inputs that the tests here share."""

import numpy as np
import pytest

import graphmanifold as gm

OF_EDGES = [gm.Isomap, gm.LaplacianEigenmaps, gm.DiffusionMap]
OF_PATCHES = [gm.LLE, gm.ModifiedLLE, gm.HessianLLE, gm.LTSA]
every_embedder = pytest.mark.parametrize("embedder", OF_EDGES + OF_PATCHES)


def bent_sheet(n=405, seed=0):
    """A shaken grid of 3 by 1.7, in random order, wrapped on a cylinder; and its flat coordinates."""
    random, columns = np.random.default_rng(seed), round((n * 3 / 1.7) ** 0.5)
    cells = np.column_stack(np.divmod(np.arange(n), columns)[::-1])
    flat = random.permutation(cells + random.uniform(-0.35, 0.35, cells.shape)) * (3 / columns)
    around = 0.7 * np.exp(1j * flat[:, 0] / 0.7)
    return np.c_[around.imag, flat[:, 1], around.real], flat


def tilted(points, width):
    """The same points, turned into a space of more columns."""
    return points @ np.linalg.qr(np.random.default_rng(1).normal(size=(width, points.shape[1])))[0].T


def assert_unrolls(embedder, embedding, truth):
    """The coordinates of the two Laplacian methods are cosines, so an affine map explains less of them."""
    assert gm.datasets.score(embedding, truth) >= (0.9 if embedder in OF_EDGES[1:] else 0.98)


def assert_same_axes(ours, theirs, tolerance=1e-6):
    """Equal but for the sign of each axis."""
    signs = np.sign(np.sum(ours * theirs, axis=0))
    np.testing.assert_allclose(ours, theirs * signs, rtol=0, atol=tolerance * np.abs(theirs).max())
