"""Find *near copies*: repeated readings of one *site*, which only noise or rounding sets apart.

Where sites have several readings, the number of points within a radius stops growing once the radius covers a site. On
a manifold it grows at least as fast as on a curve. That is the correlation dimension of Grassberger and Procaccia
(1983), and we test on a sample whether it falls below 1 at some radius. The points are then thinned to a greedy ε-net.
A few crowded sites among single readings are too rare for a sample, and are found by their short arcs.
"""

import weakref
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._search import Points

_FEWEST_SITES = 30
"""Fewer tight groups are too few to draw a manifold. They are clusters, unless only rounding parts their points."""
_FEWEST_ROUNDED_SITES = 4
"""Fewer may be all the data, seen from a few wild rows."""
_LIST_SIZE = 128
"""The nearest points that are counted. A group is a site only if its end is seen well within them."""
_SAMPLE = 256
_SHORT_ARCS = 5
"""The arcs of each row that the first, cheap look reads."""
_ROUNDING = 1e-4
"""Points that are this much closer than the usual neighbours are near copies, however many they are."""
_CROWDED = 0.25
"""A site among single readings is no wider than this share of the usual length to the fifth neighbour."""
_CHANCE_OF_JUMP = 1e-3
"""Such a site ends in a jump that a random curve of as many points would show, anywhere, with at most this chance."""
_SINGLES_PER_CROWDED_SITE = 10
"""With fewer other points, a few tight groups are clusters on a thin background."""
_GROWTH_FACTORS = 2, 4, 16
"""The counts at two radii are compared. Large sites show in a narrow gap, and pairs only in a wide one."""
_MOST_EVIDENCE = 4.0
_CHANCE_EVIDENCE = 0.4
_STANDARD_ERRORS = 3.0
"""A row's evidence is −log p − 1, clipped. On a random curve its mean is below 1/e and its deviation below 1."""
_MARGIN = 1.6
"""The tolerance over the radius at which the counts level off. It takes in the tail of the noise."""
_SUSPECT_JUMP = 2.5
_SUSPECT_SHARE = 0.12
"""On a sheet, rank × log(next length / length) exceeds the jump at one of the short arcs in under 3% of the rows."""


class NearCopies(NamedTuple):
    """The sites of some points."""

    originals: np.ndarray
    """For each row, the row that stands for its site. It is the most central reading, and need not be the first."""
    tolerance: float
    """No reading is farther than about this from its original. It is 0 if there are only exact copies."""


_common_sites: weakref.WeakKeyDictionary[Points, NearCopies | None] = weakref.WeakKeyDictionary()
"""Sites that repeat throughout depend on the points alone, so all graphs of those points share the search for them."""


def find_near_copies(points: Points, arcs: Arcs) -> NearCopies:
    """The sites of the points, given their graph under any builder. Exact copies belong to one site too."""
    originals = points.originals()
    distinct = np.flatnonzero(originals == np.arange(len(points)))
    if len(distinct) == len(points):
        return near_copies_of_distinct(points, arcs)
    sites = near_copies_of_distinct(points.take(distinct), arcs.among(distinct))
    return sites._replace(originals=distinct[sites.originals[np.searchsorted(distinct, originals)]])


def near_copies_of_distinct(points: Points, arcs: Arcs) -> NearCopies:
    """The same for points that have no exact copies. On most clean data it reads only the shortest arcs."""
    rows = np.arange(len(points))
    if len(points) <= _SHORT_ARCS:
        return NearCopies(rows, 0.0)
    if _may_be_repeated(points, arcs):
        if points not in _common_sites:
            radius = _common_radius(points)
            _common_sites[points] = _thin(points, rows, radius) if radius > 0 else None
        sites = _common_sites[points]
        if sites is not None:
            return sites
    return _crowded_sites(points, arcs)


def shortest_arcs(arcs: Arcs, count: int) -> Arcs:
    """The first `count` arcs of each row, at a cost that does not depend on how many others there are."""
    rows = arcs._csr
    kept = rows._replace(stops=np.minimum(rows.stops, rows.starts + count)).take(np.arange(arcs.n_rows))
    return Arcs._unchecked(kept.offsets, kept.targets, kept.lengths)


def _distances(points: Points, lengths: np.ndarray) -> np.ndarray:
    """Lengths that grow in proportion along a line, which those of a squared metric do not."""
    return np.sqrt(lengths) if points.metric.is_squared else lengths


def _sample_of(rows: np.ndarray, size: int) -> np.ndarray:
    """Seeded, since a stride could fall in step with the readings."""
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


# Readings that repeat throughout


def _may_be_repeated(points: Points, arcs: Arcs) -> bool:
    """Whether the short arcs jump in length, as at small sites, or stay inside small groups, as at large ones."""
    sample = _sample_of(np.flatnonzero(arcs.sizes >= _SHORT_ARCS), 4 * _SAMPLE)
    if 2 * np.count_nonzero(arcs.sizes >= _SHORT_ARCS) < arcs.n_rows:
        return True  # too few arcs to tell
    lengths = _distances(points, arcs.lengths[arcs.offsets[sample, None] + np.arange(_SHORT_ARCS)])
    least_jumps = np.exp(_SUSPECT_JUMP / np.arange(1, _SHORT_ARCS))
    if np.mean(np.any(lengths[:, 1:] > least_jumps * lengths[:, :-1], axis=1)) > _SUSPECT_SHARE:
        return True
    sizes = np.bincount(component_labels(shortest_arcs(arcs, _SHORT_ARCS - 1)))
    small = sizes[sizes <= 2 * _LIST_SIZE]
    return bool(len(small) >= _FEWEST_ROUNDED_SITES and small.sum() > _SUSPECT_SHARE * arcs.n_rows)


def _common_radius(points: Points) -> float:
    """The distance that covers a site, or 0 if the counts of neighbours nowhere level off by more than chance."""
    n = len(points)
    sample = _sample_of(np.arange(n), _SAMPLE)
    distances = _distances(points, points.nearest_other(sample, min(_LIST_SIZE, n - 1)).lengths)
    radii, counts = _counts_by_radius(distances)
    is_cut_off = counts == distances.shape[1]

    best_excess = 0.0
    radius = _rounding_radius(distances, n)
    for factor in _GROWTH_FACTORS:
        evidence = _evidence(counts, _widened(counts, factor), factor) * ~_widened(is_cut_off, factor)
        n_sites = np.sum((evidence > 0) / (counts + 1), axis=0) * n / len(sample)
        n_independent = np.minimum(n / (_widened(counts, factor).mean(axis=0) + 1), len(sample))
        excess = evidence.mean(axis=0) - _CHANCE_EVIDENCE - _STANDARD_ERRORS / np.sqrt(n_independent)
        excess[n_sites < _FEWEST_SITES] = 0
        step = int(np.argmax(excess))
        if excess[step] > best_excess:
            best_excess = excess[step]
            at_sites = counts[evidence[:, step] > 0, step:]
            flatness = np.mean(at_sites / _widened(at_sites, 2) * (at_sites < distances.shape[1]), axis=0)
            radius = _MARGIN * radii[step + np.argmax(flatness)]
    return float(radius)


def _rounding_radius(distances: np.ndarray, n: int) -> float:
    """The distance that covers the sites that end in a vast jump, if a good share of the n points lies at such."""
    rows, ranks = np.nonzero(distances[:, :-1] < _ROUNDING * distances[:, 1:])
    n_sites = np.sum(1 / (ranks + 2)) * n / len(distances)
    if len(rows) < _SUSPECT_SHARE * len(distances) or round(n_sites) < _FEWEST_ROUNDED_SITES:
        return 0.0
    return float(np.sqrt(_ROUNDING) * np.median(distances[rows, ranks + 1]))


def _counts_by_radius(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Radii that double every third step, and for each row of distances how many are within each."""
    unit = np.median(distances[:, -1])
    if unit == 0:
        return np.zeros(1), np.full((len(distances), 1), distances.shape[1])
    steps = np.ceil(3 * np.log2(np.clip(distances / unit, np.finfo(float).eps, 16))).astype(np.int64)
    lowest = steps.min()
    counts = np.zeros((len(distances), steps.max() - lowest + 1), np.int64)
    np.add.at(counts, (np.arange(len(distances))[:, None], steps - lowest), 1)
    return unit * 2 ** ((lowest + np.arange(counts.shape[1])) / 3), np.cumsum(counts, axis=1)


def _widened(by_radius: np.ndarray, factor: int) -> np.ndarray:
    """The values at `factor` times each radius."""
    n_radii = by_radius.shape[1]
    return by_radius[:, np.minimum(np.arange(n_radii) + round(3 * np.log2(factor)), n_radii - 1)]


def _evidence(inner: np.ndarray, outer: np.ndarray, factor: int) -> np.ndarray:
    """How unlikely the counts are on a curve, where each point within the outer radius is inner at 1 / `factor`."""
    evidence = np.zeros(inner.shape)
    is_high = inner * factor > outer
    chance = bdtrc(inner[is_high] - 1, outer[is_high], 1 / factor)
    evidence[is_high] = np.clip(-np.log(np.maximum(chance, 1e-300)) - 1, 0, _MOST_EVIDENCE)
    return evidence


# A few crowded sites


def _crowded_sites(points: Points, arcs: Arcs) -> NearCopies:
    """Sites whose readings fill their own short arcs, among points that have room around them."""
    sites = NearCopies(np.arange(len(points)), 0.0)
    rows = np.flatnonzero(arcs.sizes)
    if len(rows) == 0:
        return sites
    last_short_arcs = np.minimum(arcs.offsets[rows] + _SHORT_ARCS, arcs.offsets[rows + 1]) - 1
    reaches = _distances(points, arcs.lengths[last_short_arcs])
    usual = float(np.quantile(reaches, 0.9))  # high, since the readings may be most of the rows
    crowded = rows[reaches < _CROWDED * usual / _MARGIN]
    if len(crowded) < _SHORT_ARCS:
        return sites

    if len(_isolated_groups(points, _sample_of(crowded, _SAMPLE), usual)):
        groups = _thin(points, _isolated_groups(points, crowded, usual), _CROWDED * usual)
        readings = np.bincount(groups.originals)
        n_sites = np.count_nonzero(readings > 1)
        n_singles = np.count_nonzero(readings == 1)
        if n_sites >= _FEWEST_SITES or n_singles >= max(_SINGLES_PER_CROWDED_SITE * n_sites, _FEWEST_SITES):
            sites = groups
    rounded = rows[reaches <= _ROUNDING * usual]
    rounded = rounded[np.bincount(sites.originals, minlength=len(points))[rounded] == 1]
    if len(rounded) == 0:
        return sites
    clumps = _thin(points, rounded, _ROUNDING * usual)
    return NearCopies(clumps.originals[sites.originals], max(clumps.tolerance, sites.tolerance))


def _isolated_groups(points: Points, rows: np.ndarray, usual: float) -> np.ndarray:
    """The rows of the narrow groups around some rows that end in a jump."""
    neighbors, lengths = points.nearest_other(rows, min(_LIST_SIZE // 2, len(points) - 1))
    distances = _distances(points, lengths)
    inside = distances[:, :-1]
    outside = distances[:, 1:]
    least_jumps = (len(points) / _CHANCE_OF_JUMP) ** (1 / np.arange(1, distances.shape[1]))
    is_end = (inside <= _CROWDED * usual) & (outside > least_jumps * inside) & (outside > _CROWDED * usual)
    is_end[:, : _SHORT_ARCS - 1] = False
    is_member = np.logical_or.accumulate(is_end[:, ::-1], axis=1)[:, ::-1]
    return np.union1d(rows[is_member[:, 0]], neighbors[:, :-1][is_member])


# Thinning


def _thin(points: Points, rows: np.ndarray, radius: float) -> NearCopies:
    """Keep a greedy net of some rows. A site with more readings than a list holds takes several rounds."""
    tolerance = radius**2 if points.metric.is_squared else radius
    originals = np.arange(len(points))
    while len(rows) > 1:
        candidates = points if len(rows) == len(points) else points.take(rows)
        neighbors, lengths = candidates.nearest_other(slice(None), min(_LIST_SIZE // 2, len(rows) - 1), None, tolerance)
        centres = _greedy_centres(neighbors, lengths)
        replacements = np.arange(len(points))
        replacements[rows] = rows[centres]
        originals = replacements[originals]
        rows = rows[np.unique(centres)]
        if np.all(neighbors[:, -1] == NO_NEIGHBOR):
            break
    return NearCopies(originals, tolerance)


def _greedy_centres(neighbors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each free point, the most central first, claims the free points of its list. Return who claimed each."""
    centres = np.arange(len(neighbors))
    sizes = np.count_nonzero(neighbors != NO_NEIGHBOR, axis=1)
    is_free = sizes > 0
    for row in np.argsort(lengths.sum(axis=1), kind="stable").tolist():  # an empty place counts as the tolerance
        if is_free[row]:
            listed = neighbors[row, : sizes[row]]
            centres[listed[is_free[listed]]] = row
            is_free[listed] = False
            is_free[row] = False
    return centres
