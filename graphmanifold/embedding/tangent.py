"""What Hessian LLE and LTSA share: tangent coordinates for each patch, and the true scale of the result."""

from functools import partial

import numpy as np

from graphmanifold._runtime.threads import run_chunks
from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import check_width, principal_axes
from graphmanifold.embedding.working import Working


def affine_basis(patches: Patches, d: int) -> np.ndarray:
    """(patches, members, 1 + d): the constant and the first d left singular vectors of the centred patch."""
    check_width(patches, d)
    offsets = patches.offsets()
    m = offsets.shape[1] + 1
    centred = np.insert(offsets, 0, 0, axis=1) - np.einsum("pki->pi", offsets)[:, None, :] / m
    return np.insert(principal_axes(centred)[1][:, :, :d], 0, m**-0.5, axis=2)


def true_scale(vectors: np.ndarray, working: Working) -> np.ndarray:
    """Fit a symmetric A to ΔyᵀAΔy = length² over the edges, and return Y·A^½, turned to its principal axes."""
    u, v, lengths = working.arcs.edges()
    d, squares = vectors.shape[1], working.measured.squares(lengths)
    a, b = np.triu_indices(d)
    axes = np.ascontiguousarray(vectors.T)

    def work(first: int, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        edges = slice(first + start, first + stop)
        steps = axes.take(u[edges], axis=1) - axes.take(v[edges], axis=1)
        terms = steps[a] * steps[b] * np.where(a == b, 1.0, 2.0)[:, None]
        return terms @ terms.T, terms @ squares[edges]

    normal, right = np.zeros((len(a), len(a))), np.zeros(len(a))
    span, step = 2**22 // len(a) + 1, max(2**16 // len(a), len(a))  # the products of one span are held together
    for first in range(0, len(u), span):
        for products, sums in run_chunks(partial(work, first), min(span, len(u) - first), step):
            normal, right = normal + products, right + sums
    norms = np.sqrt(np.maximum(normal.diagonal(), 1e-300))
    form = np.zeros((d, d))
    form[a, b] = form[b, a] = np.linalg.lstsq(normal / np.outer(norms, norms), right / norms)[0] / norms
    values, axes = np.linalg.eigh(form)
    # A poor fit may give a negative value. Its magnitude keeps the axis, where zero would flatten it.
    order = np.argsort(-np.abs(values))
    return vectors @ (axes * np.sqrt(np.abs(values)))[:, order]
