"""Sets of pairs of ids, as arrays of two columns. An id may need 63 bits, so a pair need not fit into one integer."""

from collections.abc import Sequence

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import read_only
from graphmanifold._core.inputs.ids import are_among

NO_PAIRS = read_only(np.empty((0, 2), np.int64))


def as_pairs(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The pairs of two arrays of ids, each with its smaller id first."""
    return np.stack([np.minimum(u, v), np.maximum(u, v)], axis=1).astype(np.int64, copy=False)


def number_pairs(groups: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct pairs of some groups, sorted; and for each group, the position of each of its pairs among those."""
    pairs = np.concatenate(groups)
    order = _sorting_order(pairs)
    ordered = pairs[order]
    is_first = np.ones(len(pairs), bool)
    is_first[1:] = (ordered[1:, 0] != ordered[:-1, 0]) | (ordered[1:, 1] != ordered[:-1, 1])
    numbers = np.empty(len(pairs), np.int64)
    numbers[order] = np.cumsum(is_first) - 1
    return ordered[is_first], np.split(numbers, np.cumsum([len(group) for group in groups[:-1]], dtype=np.int64))


def _sorting_order(pairs: np.ndarray) -> np.ndarray:
    """Small ids fit into one key, and a stable sort of that merges runs that are sorted already in linear time."""
    if pairs.max(initial=0) < 2**31:
        return np.argsort(pairs[:, 0] << 32 | pairs[:, 1], kind="stable")
    return np.lexsort((pairs[:, 1], pairs[:, 0]))


def are_listed(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A mask of the pairs that are among some others. Only those that share a first id with one are sorted."""
    candidates = np.flatnonzero(np.isin(pairs[:, 0], others[:, 0]))
    _, (own, listed) = number_pairs([pairs[candidates], others])
    mask = np.zeros(len(pairs), bool)
    mask[candidates] = np.isin(own, listed)
    return mask


def distinct_pairs(*groups: np.ndarray) -> np.ndarray:
    """The sorted union of some groups."""
    return number_pairs(groups)[0]


def pairs_within(pairs: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A mask of the pairs with both ends among some rising ids."""
    return are_among(ids, pairs[:, 0]) & are_among(ids, pairs[:, 1])


def pairs_without(pairs: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The pairs with neither end among some ids."""
    return pairs[~np.isin(pairs, ids).any(axis=1)] if len(pairs) else pairs


def are_edges(arcs: Arcs, ids: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """A mask of the pairs that an arc joins. `ids` names the rows of the arcs, and holds all the ends."""
    u, v = np.searchsorted(ids, pairs).T
    return arcs.has(u, v) | arcs.has(v, u)


def cut_pairs(arcs: Arcs, ids: np.ndarray, pairs: np.ndarray) -> Arcs:
    """The arcs that join none of some pairs. `ids` names the rows of the arcs; a pair with another end is ignored."""
    if not len(pairs):
        return arcs
    u, v = np.searchsorted(ids, pairs[pairs_within(pairs, ids)]).T
    cut = Arcs.from_edges(arcs.n_rows, u, v, np.zeros(len(u)))
    return arcs.where(~cut.has(arcs.sources, arcs.targets))
