"""Weights that the user gave, as to `from_affinities`. They are a property of the edges, and the default weights."""

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._state import Snapshot
from graphmanifold._views.weights import WeightKernel
from graphmanifold.errors import InputError


def given_weights(graph: Snapshot) -> sparse.csr_array | None:
    """The symmetric matrix of a graph's given weights, or None if it has none."""
    name = graph.weight_property
    if name is None or graph.edge_properties is None:
        return None
    pairs, frame, _ = graph.edge_properties
    values = pd.to_numeric(frame[name], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    n_valid = np.count_nonzero(np.isfinite(values) & (values > 0))
    n_edges = graph.arcs.undirected.nnz // 2
    if n_valid < n_edges:
        raise InputError(
            f"The property {name!r} holds the graph's weights, but is no positive number at {n_edges - n_valid:,} of "
            "the edges. Set it there, remove those edges, or name a kernel."
        )
    u, v = np.searchsorted(graph.ids, pairs).T
    n = len(graph.ids)
    return sparse.csr_array((np.r_[values, values], (np.r_[u, v], np.r_[v, u])), shape=(n, n))


def weights_of(graph: Snapshot, kernel: str | None = None, width: float | None = None) -> sparse.csr_array:
    """The weights under a kernel. With no kernel and no width they are the given ones, or else the heat kernel's."""
    given = given_weights(graph) if kernel is None and width is None else None
    if given is not None:
        return given
    return WeightKernel.fit(graph.arcs, "heat" if kernel is None else kernel, width).of_edges(graph.arcs)


def weights_after_repairs(given: sparse.csr_array, rows: np.ndarray, arcs: Arcs) -> sparse.csr_array:
    """The given weights at some arcs between some rows. An edge that a repair has added gets the least of them."""
    edges = arcs.undirected
    if not edges.nnz:
        return edges.copy()
    sources = np.repeat(rows, np.diff(edges.indptr))
    values = np.asarray(given[sources, rows[edges.indices]], np.float64)
    values[values == 0] = given.data.min() if given.nnz else 1.0
    return sparse.csr_array((values, edges.indices, edges.indptr), shape=edges.shape)
