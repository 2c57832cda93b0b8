"""Edges that close a curve into a loop, across a gap in the sample.

In many dimensions a curve, such as the rotations of an image, bends by a right angle or more within one gap, and its
estimated dimension is high. No fixed angle tells there whether it goes straight on. So the curve is recognised by its
geodesics, and its bend across the gap is compared with its own bends elsewhere.
"""

import numpy as np

from graphmanifold._algorithms.shortest_paths.table import shortest_paths
from graphmanifold._core import Arcs
from graphmanifold.connectivity.sites import SiteGraph, sample_of

_LARGEST_EXCESS = 0.3
"""On a curve, a visit to any vertex adds at most this share to the path from tip to tip. On rolls it adds more."""
_LEAST_CHORD = 0.85
"""A chord across a gap is at least this share of the usual one. Two right angles in a straight line leave 0.75."""
_CHORDS = 128
"""The usual chord is the median of so many."""


def closes_loop(sites: SiteGraph, trusted: Arcs, u: int, v: int) -> bool:
    """Whether an edge joins the two tips of a curve, which goes on across it as straight as it does elsewhere."""
    ends = np.array([u, v])
    from_u, from_v = shortest_paths(trusted.matrix(trusted.lengths), ends)
    detour = from_u[v]
    rows = np.flatnonzero(np.isfinite(from_u))
    if (from_u + from_v)[rows].max() > (1 + _LARGEST_EXCESS) * detour:
        return False

    # A chord across the edge, from one span behind each of its ends.
    length = _distances(sites, ends[:1], ends[1:])
    span = sites.spans(ends[:1], ends[1:], length)
    along = rows[np.argsort(from_u[rows], kind="stable")]
    positions = from_u[along]
    behind_u = along[_closest(positions, span)]
    behind_v = along[_closest(positions, detour - span)]
    separation = from_u[behind_u] + length + from_v[behind_v]

    # Chords between other vertices that are as far apart along the curve.
    starts = sample_of(np.flatnonzero(positions + separation <= detour), _CHORDS)
    if not len(starts):
        return False
    stops = _closest(positions, positions[starts] + separation)
    usual_chord = np.median(_distances(sites, along[starts], along[stops]))
    return bool(_distances(sites, behind_u, behind_v)[0] >= _LEAST_CHORD * usual_chord)


def _distances(sites: SiteGraph, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return sites.distances(sites.points.lengths(u, v))


def _closest(positions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted value, the index of the closest of some rising positions."""
    return np.searchsorted((positions[:-1] + positions[1:]) / 2, wanted)
