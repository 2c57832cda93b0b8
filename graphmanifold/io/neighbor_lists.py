"""Lists of neighbours that start with the point itself, as UMAP and scikit-learn want them."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._runtime.memory import require_memory
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError

_NO_NEIGHBOR = -1
"""The index by which UMAP knows that an entry is padding."""

_PADDING_SPREADS = 15
"""Padding lies so many times the spread of a row's lengths beyond its longest.

UMAP fits a row's bandwidth to all its entries, padding included, and the result is about the spread or less. At 15
bandwidths an entry weighs 3e-7, so the padding adds nothing. It must not lie much farther, since the bandwidth is
kept above a thousandth of the row's mean: infinite padding makes all weights 1 under umap-learn 0.5.
"""

_DISCONNECTION_DISTANCES = {"cosine": 2.0, "correlation": 2.0, "jaccard": 1.0, "dice": 1.0}
"""If UMAP is told one of these metrics, it replaces every distance from this one on by infinity."""


def with_loops(arcs: Arcs) -> Arcs:
    """Each row gets an arc of length zero to itself, ahead of its copies."""
    starts = arcs.offsets[:-1]
    offsets = arcs.offsets + np.arange(arcs.n_rows + 1)
    targets = np.insert(arcs.targets, starts, np.arange(arcs.n_rows))
    lengths = np.insert(arcs.lengths, starts, 0)
    return Arcs(offsets, targets, lengths)


def to_umap(graph: Snapshot) -> dict[str, Any]:
    """The keyword arguments of `umap.UMAP`: each point's arcs, with short rows padded to the width of the longest."""
    arcs = with_loops(graph.arcs)
    longest = float(arcs.lengths.max(initial=0))
    limits = np.finfo(np.float32)
    if longest > float(limits.max) or 0 < longest < float(limits.tiny):
        raise InputError(f"UMAP works in float32, which cannot hold a length of {longest:g}. Rescale the data first.")
    n = arcs.n_rows
    width = int(arcs.sizes.max(initial=2))
    require_memory(8.0 * n * width, f"{n:,} lists of {width:,} neighbours", "Use KNN, whose lists have one width.")

    indices = np.full((n, width), _NO_NEIGHBOR, np.int32)
    distances = np.empty((n, width), np.float32)
    distances[:] = _padding(arcs, graph.metric)[:, None]
    places = arcs.sources, arcs.ranks
    indices[places] = arcs.targets
    distances[places] = arcs.lengths
    return {"precomputed_knn": (indices, distances), "n_neighbors": width}


def _padding(arcs: Arcs, metric: Any) -> np.ndarray:
    """The distance with which each row is padded. Every row has at least its loop."""
    starts = arcs.offsets[:-1]
    longest = np.maximum.reduceat(arcs.lengths, starts)
    nearest = np.minimum.reduceat(np.where(arcs.lengths > 0, arcs.lengths, np.inf), starts)
    spread = np.maximum(longest - nearest, 0)
    bound = _DISCONNECTION_DISTANCES.get(metric, np.inf) if isinstance(metric, str) else np.inf
    below_bound = np.nextafter(np.float32(bound), np.float32(0))
    return np.maximum(longest, np.minimum(longest + _PADDING_SPREADS * spread, below_bound))
