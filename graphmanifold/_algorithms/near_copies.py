"""Find *near copies*: repeated readings of one *site*, which only noise or rounding sets apart.

Where sites have several readings, the number of points within a radius stops growing once the radius covers a site. On
a manifold it grows at least as fast as on a curve. That is the correlation dimension of Grassberger and Procaccia
(1983), and we test on a sample whether it dips at some radius. The points are then thinned to a greedy ε-net.
A few crowded sites among single readings are too rare for a sample, and are found by their short arcs.
"""

import functools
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
_MANY_SINGLES = 60
"""So many single readings draw a manifold by themselves, however few the sites among them are."""
_GROWTH_FACTORS = 2, 4, 16
"""The counts at two radii are compared. Large sites show in a narrow gap, and pairs only in a wide one."""
_MOST_EVIDENCE = 4.0
"""A row's evidence is −log p − 1, from 0 to this, so that no few rows decide."""
_STANDARD_ERRORS = 5.0
_LEAST_EXCESS = 0.25
"""The mean evidence must exceed chance by so many standard errors, as many radii are tried, and by this much."""
_MIDDLE_RANKS = 12, 48
_LEAST_DIMENSIONS = 1.0, 1.3, 1.6
"""Between those ranks, small sites do not show. The counts are held against the highest of these dimensions that is
below 0.9 times the one seen there. Small, wide sites can be told from a sheet, but not from a curve."""
_SMALL_SITE = 6
"""Larger sites can be told even from a curve."""
_RANKS_IN_LINE = (0, 1), (2, 6)
"""Pairs of neighbours, counted from 0, that are never both readings of one other small site."""
_COSINE_IN_LINE = 0.85
"""On a sheet, about a third of the angles are this near to straight."""
_LEAST_FLATNESS = 0.55
"""The count within a radius over that within twice the radius is 1 at a clear site, and 0.5 on a curve."""
_MARGIN = 1.6
"""The tolerance over the radius at which the counts level off. It takes in the tail of the noise."""
_CLEAR_GAP = 3.0
"""Groups that are so many tolerances from all other points are sites. Wider ones must pass the next tests."""
_STRONG_EXCESS = 1.0
"""Uneven data, such as that of sensors with a coarse resolution, has clumps that touch, and an excess of up to 0.5. It
passes at one radius or another, or at none, as a few points come and go."""
_MOST_SINGLES = 0.125
"""So a weaker excess counts only if at most this share of the points stays single."""
_MOST_DIMENSIONS = 4.0
"""Wide groups that are scattered in more dimensions draw no manifold. They are clusters, which thinning would mix."""
_SUSPECT_JUMP = 0.65
"""The mean of rank × log(next length / length) is the inverse of the dimension, so it is 0.5 at most but on a curve."""
_SINGLE_REACH = 2.5
"""The short arcs of a single reading beside a site reach so many times as far as those of its nearest neighbour."""
_SUSPECT_SINGLES = 0.02
"""Sites are looked for throughout if this share of the points is like that. On a manifold hardly any point is."""
_SUSPECT_SHARE = 0.12
"""Sites are looked for throughout if this share of the points lies in small groups."""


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
            _common_sites[points] = _sites_throughout(points)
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
    """Whether the short arcs jump in length, as at small sites, or stay inside small groups, as at large ones.

    Single readings join such groups, but their arcs are far longer than those of their targets.
    """
    is_full = arcs.sizes >= _SHORT_ARCS
    if 2 * np.count_nonzero(is_full) < arcs.n_rows:
        return True  # too few arcs to tell
    sample = _sample_of(np.flatnonzero(is_full), 4 * _SAMPLE)
    lengths = _distances(points, arcs.lengths[arcs.offsets[sample, None] + np.arange(_SHORT_ARCS)])
    logs = np.log(np.maximum(lengths, np.finfo(float).tiny))
    if np.max(np.diff(logs).mean(axis=0) * np.arange(1, _SHORT_ARCS)) > _SUSPECT_JUMP:
        return True
    nearest = arcs.targets[arcs.offsets[sample]]
    reaches = _distances(points, arcs.lengths[arcs.offsets[nearest[is_full[nearest]]] + _SHORT_ARCS - 1])
    if np.count_nonzero(lengths[is_full[nearest], -1] > _SINGLE_REACH * reaches) > _SUSPECT_SINGLES * len(sample):
        return True
    sizes = np.bincount(component_labels(shortest_arcs(arcs, _SHORT_ARCS - 1)))
    small = sizes[sizes <= 2 * _LIST_SIZE]
    return bool(len(small) >= _FEWEST_ROUNDED_SITES and small.sum() > _SUSPECT_SHARE * arcs.n_rows)


class _Plateau(NamedTuple):
    """Where the counts of neighbours level off."""

    radius: float
    """The distance that covers a site, or 0 if they nowhere level off by more than chance."""
    excess: float
    """By how much the mean evidence for it exceeds chance."""


def _sites_throughout(points: Points) -> NearCopies | None:
    """The net at the radius where the counts level off, unless its groups are mere clumps or clusters."""
    radius, excess = _find_plateau(points)
    if radius == 0:
        return None
    sites = _thin(points, np.arange(len(points)), radius)
    if _usual_gap(points, sites.originals) >= _CLEAR_GAP * radius:
        return sites
    readings = np.bincount(sites.originals)
    if excess < _STRONG_EXCESS and np.count_nonzero(readings == 1) > _MOST_SINGLES * len(points):
        return None
    return None if _is_scattered(points.take(np.flatnonzero(readings))) else sites


def _is_scattered(sites: Points) -> bool:
    """Whether Levina and Bickel's estimate of the dimension is high."""
    if len(sites) <= 2 * _SHORT_ARCS:
        return False
    lengths = sites.nearest_other(_sample_of(np.arange(len(sites)), _SAMPLE), 2 * _SHORT_ARCS)[1]
    logs = np.log(_distances(sites, lengths))
    return bool(_MOST_DIMENSIONS * np.mean(logs[:, -1:] - logs[:, :-1]) < 1)


def _usual_gap(points: Points, originals: np.ndarray) -> float:
    """The median distance from a site with several readings to the nearest point outside it."""
    repeated = _sample_of(np.flatnonzero(np.bincount(originals) > 1), _SAMPLE)
    neighbors, lengths = points.nearest_other(repeated, min(_LIST_SIZE, len(points) - 1))
    is_outside = originals[neighbors] != repeated[:, None]
    return float(np.median(np.min(_distances(points, lengths), axis=1, where=is_outside, initial=np.inf)))


def _find_plateau(points: Points) -> _Plateau:
    """Hold the counts of a sample against those of a curve, then of a sheet, and at last look for a vast jump."""
    n = len(points)
    sample = _sample_of(np.arange(n), _SAMPLE)
    neighbors, lengths = points.nearest_other(sample, min(_LIST_SIZE, n - 1))
    distances = _distances(points, lengths)
    plateau = _plateau_below(distances, n, dimension=1.0, largest_site=_LIST_SIZE)
    if plateau.radius == 0:
        dimension = _least_dimension(distances)
        if dimension > 1 and not _is_curve(points, neighbors, distances):
            plateau = _plateau_below(distances, n, dimension, _SMALL_SITE)
    if plateau.radius == 0:
        return _Plateau(_rounding_radius(distances, n), excess=np.inf)
    return plateau


def _plateau_below(distances: np.ndarray, n: int, dimension: float, largest_site: int) -> _Plateau:
    """Where the counts grow more slowly than in this dimension. `distances` samples n rows."""
    n_sampled, list_size = distances.shape
    radii, counts = _counts_by_radius(distances)
    best_excess = _LEAST_EXCESS
    radius = 0.0
    for factor in _GROWTH_FACTORS:
        table = _evidence_table(factor**-dimension)
        outer = _widened(counts, factor)
        outer[outer == list_size] = 0  # the list is cut off, and tells nothing
        evidence = table.values[outer, counts]
        alike = np.maximum((outer + 1) * n_sampled / n, 1)  # sampled rows that see the same neighbours
        standard_errors = np.sqrt(np.sum(table.variances[outer] * alike, axis=0)) / n_sampled
        excess = np.mean(evidence - table.means[outer], axis=0)
        excess[excess < _STANDARD_ERRORS * standard_errors] = 0
        step = int(np.argmax(excess))
        if excess[step] <= best_excess:
            continue
        at_sites = counts[evidence[:, step] > 0, step:]
        flatness = np.mean(at_sites / _widened(at_sites, 2) * (at_sites < list_size), axis=0)
        flattest = np.argmax(flatness)
        sizes = at_sites[:, flattest] + 1
        n_sites = np.sum(1 / sizes) * n / n_sampled
        n_singles = np.mean(counts[:, step + flattest] == 0) * n
        are_many = n_sites >= _FEWEST_SITES or (n_singles >= _MANY_SINGLES and excess[step] >= _STRONG_EXCESS)
        if are_many and np.median(sizes) <= largest_site and flatness[flattest] >= _LEAST_FLATNESS:
            best_excess = excess[step]
            radius = _MARGIN * radii[step + flattest]
    return _Plateau(float(radius), float(best_excess))


def _is_curve(points: Points, neighbors: np.ndarray, distances: np.ndarray) -> bool:
    """Whether most rows lie in line with two of their neighbours. A coiled curve fills more dimensions farther out."""
    for near, far in _RANKS_IN_LINE:
        a = distances[:, near]
        b = distances[:, far]
        between = _distances(points, points.lengths(neighbors[:, near], neighbors[:, far]))
        if np.mean(np.abs(a**2 + b**2 - between**2) >= _COSINE_IN_LINE * 2 * a * b) > 0.5:
            return True
    return False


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


def _least_dimension(distances: np.ndarray) -> float:
    """A dimension that the data surely has, at lengths beyond those of small sites."""
    near, far = _MIDDLE_RANKS
    if distances.shape[1] < far or not distances[:, near - 1].all():
        return 1.0
    growth = np.median(np.log(distances[:, far - 1] / distances[:, near - 1]))
    return max((each for each in _LEAST_DIMENSIONS if each * growth < 0.9 * np.log(far / near)), default=1.0)


class _Evidence(NamedTuple):
    """How unlikely the counts within two radii are on a manifold."""

    values: np.ndarray
    """By the outer count, and then the inner."""
    means: np.ndarray
    variances: np.ndarray
    """Of the values that chance gives, by the outer count."""


@functools.cache
def _evidence_table(share: float) -> _Evidence:
    """On a manifold, each point within the outer radius is within the inner one with the chance `share`."""
    outer, inner = np.indices((_LIST_SIZE + 1, _LIST_SIZE + 1))
    at_least = bdtrc(np.minimum(inner - 1, outer), outer, share)
    chances = -np.diff(at_least, append=0)
    values = np.clip(-np.log(np.maximum(at_least, 1e-300)) - 1, 0, _MOST_EVIDENCE) * (inner <= outer)
    means = np.sum(chances * values, axis=1)
    return _Evidence(values, means, np.sum(chances * (values - means[:, None]) ** 2, axis=1))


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
        n_sites = int(np.count_nonzero(readings > 1))
        n_singles = int(np.count_nonzero(readings == 1))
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
