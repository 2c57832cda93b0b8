"""Lists of neighbours that start with the point itself, as UMAP and scikit-learn want them."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._runtime.memory import require_memory
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError


def with_loops(arcs: Arcs) -> Arcs:
    """Each row gets an arc of length zero to itself, ahead of its copies."""
    rows, starts = np.arange(arcs.n_rows), arcs.offsets[:-1]
    offsets = arcs.offsets + np.arange(arcs.n_rows + 1)
    return Arcs(offsets, np.insert(arcs.targets, starts, rows), np.insert(arcs.lengths, starts, 0))


def to_umap(graph: Snapshot) -> dict[str, Any]:
    """Short rows are padded with −1 and infinity, which UMAP reads as no neighbour."""
    arcs, limits = with_loops(graph.arcs), np.finfo(np.float32)
    if (longest := float(arcs.lengths.max(initial=0))) > float(limits.max) or 0 < longest < float(limits.tiny):
        raise InputError(f"UMAP works in float32, which cannot hold a length of {longest:g}. Rescale the data first.")
    n, width = arcs.n_rows, int(arcs.sizes.max(initial=2))
    require_memory(8.0 * n * width, f"{n:,} lists of {width:,} neighbours", "Use KNN, whose lists have one width.")
    indices, distances = np.full((n, width), -1, np.int32), np.full((n, width), np.inf, np.float32)
    places = arcs.sources, arcs.ranks
    indices[places], distances[places] = arcs.targets, arcs.lengths
    return {"precomputed_knn": (indices, distances), "n_neighbors": width}
