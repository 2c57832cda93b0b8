"""Collect the arcs of a range search, and refuse as early as possible those that cannot fit in memory."""

from typing import TYPE_CHECKING

import numpy as np

from graphmanifold._core.arcs import Arcs
from graphmanifold._runtime.memory import require_memory
from graphmanifold._search.lists import Pairs

if TYPE_CHECKING:
    from graphmanifold._search.points import Points

_BYTES_TO_SORT = 28
"""For each arc that has been found: 16 bytes when the pieces are joined, and 12 in the result."""
_BYTES_IN_ALL = 16 + _BYTES_TO_SORT
_LEAST_DEGREE = 16.0
"""The sample cannot tell fewer arcs for each query from none, so the searches make room for this many."""


def arcs_within(points: "Points", queries: "Points | None", radii: np.ndarray) -> Arcs:
    """The arcs from each query to the points within its radius. Without queries, from each point to the others."""
    if not len(points) or not len(radii):
        return Arcs.empty(len(radii))
    degree = _estimate_degree(points, queries, radii)
    subject = f"radius={radii[0]:g}" if radii.min() == radii.max() else f"A radius of up to {radii.max():g}"
    pieces = [Pairs.empty(0)]
    count = 0

    def require(arcs: float, bytes_each: int) -> None:
        amount = f"{arcs / 2:,.0f} edges among" if queries is None else f"{arcs:,.0f} arcs to"
        what = f"{subject} makes about {amount} {len(points):,} points, which"
        require_memory(arcs * bytes_each, what, "Use a smaller radius, or KNN or KMST, whose size is bounded.")

    def keep(pairs: Pairs) -> None:
        nonlocal count
        count += len(pairs.sources)
        require(count, _BYTES_TO_SORT)  # the sample may have missed a dense clump
        pieces.append(pairs)

    require(len(radii) * degree, _BYTES_IN_ALL)
    if queries is None:
        points._search.all_within(radii, max(degree, _LEAST_DEGREE), keep)
    else:
        points._search.within(queries.coordinates[:], radii, max(degree, _LEAST_DEGREE), keep)
    return Arcs.from_pairs(len(radii), *Pairs.joined(pieces))


def _estimate_degree(points: "Points", queries: "Points | None", radii: np.ndarray) -> float:
    """About how many arcs a query has, from a sample of pairs."""
    n = len(points)
    sample = np.random.default_rng(0).integers(len(radii), size=(min(len(radii) // 16 + 1, 256), 1))
    others = np.random.default_rng(1).integers(n, size=(len(sample), min(n // 16 + 1, 512)))
    is_arc = points.lengths(sample, others, queries) <= radii[sample]
    if queries is None:
        is_arc &= sample != others
    shares = np.sort(is_arc.mean(axis=1))
    if radii.min() < radii.max():
        # An outlier whose radius takes in everything must not stand for all the queries that were not sampled.
        shares = shares[: len(shares) - len(shares) // 64]
    return n * float(shares.mean())
