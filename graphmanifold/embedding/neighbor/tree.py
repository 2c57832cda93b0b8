"""The tree of Barnes and Hut (1986), in which a far node pushes as one point of the same mass.

Ours is a binary radix tree on Morton codes (Karras, 2012), so it is the same in any dimension. Nearby points form a
*group* and share one list of the nodes that push them (Barnes, 1990). The tree and the lists serve several epochs, and
only the nodes' centres follow every step.

Nodes 0 to n − 1 are the points. The root is node n, and an inner node comes before its inner children.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks

MOST_SOURCES = 256
"""The longest list. It bounds the work for a point in many dimensions, where few nodes are far."""
_GROUP_SIZE = 48
"""The most points in a group. Larger groups share the cost of a list better, but need longer lists."""
_OPENING = 0.15
"""A node is far if its variance is below this share of its squared distance. For a square, this is θ = 0.95."""
_CODE_BITS = 32
"""The bits of a Morton code. The other half of a 64-bit key holds the row."""
_MOST_CODED_AXES = 8
"""Further axes would leave too few bits for each. The first axes are the widest at the start."""
_GROUPS_PER_TASK = 512


class Nodes(NamedTuple):
    """What each node holds."""

    centres: np.ndarray  # float32 of shape (2n − 1, n_axes), whose first n rows are the positions
    variances: np.ndarray  # float32: the mean squared distance of its points from the centre
    masses: np.ndarray  # float32: the number of its points
    children: np.ndarray  # int32 of shape (n − 1, 2), for the inner nodes

    @classmethod
    def of_points(cls, positions: np.ndarray) -> "Nodes":
        """Room for a tree over at least two points."""
        n, n_axes = positions.shape
        centres = np.empty((2 * n - 1, n_axes), np.float32)
        centres[:n] = positions
        variances = np.zeros(2 * n - 1, np.float32)
        return cls(centres, variances, np.ones_like(variances), np.empty((n - 1, 2), np.int32))

    @property
    def positions(self) -> np.ndarray:
        """The centres of the nodes that are points."""
        return self.centres[: len(self.children) + 1]


class Groups(NamedTuple):
    """The moving rows, in groups. The sources of a group are nodes that hold every point exactly once."""

    rows: np.ndarray  # int32: those of group g are at offsets[g]:offsets[g + 1]
    offsets: np.ndarray  # int64
    sources: np.ndarray  # int32 of shape (n_groups, MOST_SOURCES)
    n_sources: np.ndarray  # int32
    ancestors: np.ndarray  # int64: the rising inner nodes, counted from the root, that hold a moving row


def build_tree(nodes: Nodes, is_moving: np.ndarray, softening: float, random: np.random.Generator) -> Groups:
    """Arrange the nodes for the present positions, and list the sources of the moving rows."""
    n = len(is_moving)
    keys = _sorted_keys(nodes.positions, random)
    starts_group = np.zeros(n, bool)
    starts_group[0] = True
    spans = np.empty((n - 1, 2), np.int32)
    _split(keys, nodes.children, spans, starts_group)
    ancestors = np.arange(n - 1)
    summarize(nodes, ancestors)

    order = keys.astype(np.int32)  # the low half
    offsets = np.append(np.flatnonzero(starts_group), n)
    if not is_moving.all():
        is_member = is_moving[order]
        n_members_before = np.append(0, np.cumsum(is_member))
        order = order[is_member]
        offsets = np.unique(n_members_before[offsets])
        ancestors = np.flatnonzero(n_members_before[1:].take(spans[:, 1]) > n_members_before.take(spans[:, 0]))
    n_groups = len(offsets) - 1
    sources = np.empty((n_groups, MOST_SOURCES), np.int32)
    groups = Groups(order, offsets, sources, np.empty(n_groups, np.int32), ancestors)

    def list_sources(start: int, stop: int) -> None:
        box = np.empty((2, nodes.centres.shape[1]), np.float32)
        _list_sources(nodes, groups, softening, box, np.empty(2 * MOST_SOURCES, np.int32), start, stop)

    run_chunks(list_sources, n_groups, _GROUPS_PER_TASK)
    return groups


def morton_order(positions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The rows in an order that keeps near points together."""
    return _sorted_keys(positions, random).astype(np.int32)


def _sorted_keys(positions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each point's Morton code above its row. The grid is shifted at random, so that its lines leave no trace."""
    axes = np.ascontiguousarray(positions[:, :_MOST_CODED_AXES].T)
    n_axes = len(axes)
    n_bits = min(_CODE_BITS // n_axes, 16)
    axes -= axes.min(axis=1, keepdims=True)
    axes *= 0.49 * 2**n_bits / max(float(axes.max()), 1e-6)
    axes += random.integers(2 ** (n_bits - 1), size=(n_axes, 1)).astype(np.float32)

    # For each byte, its bits with n_axes − 1 zeros between them.
    bits = np.arange(min(n_bits, 8), dtype=np.uint64)
    spread = ((np.arange(256, dtype=np.uint64)[:, None] >> bits & 1) << bits * n_axes).sum(axis=1)
    keys = np.arange(len(positions), dtype=np.uint64)
    for axis, steps in enumerate(axes.astype(np.intp)):
        for low_bit in range(0, n_bits, 8):
            keys |= (spread << 64 - _CODE_BITS + low_bit * n_axes + axis).take(steps >> low_bit & 255)
    keys.sort()
    return keys


@kernel
def _split(keys: np.ndarray, children: np.ndarray, spans: np.ndarray, starts_group: np.ndarray) -> None:
    """Split each inner node's span of keys at the highest bit in which they differ. All keys differ, by their rows."""
    n = len(keys)
    spans[0, 0] = 0
    spans[0, 1] = n - 1
    n_inner = 1
    for inner in range(n - 1):
        first, last = spans[inner, 0], spans[inner, 1]
        low, high = np.int64(first), np.int64(last)
        while high - low > 1:
            middle = (low + high) >> 1
            if keys[middle] ^ keys[first] < keys[middle] ^ keys[last]:
                low = middle
            else:
                high = middle
        starts_group[high] = last - first >= _GROUP_SIZE
        for side, (start, end) in enumerate(((np.int64(first), low), (high, np.int64(last)))):
            if start == end:
                children[inner, side] = np.int32(keys[start])
            else:
                children[inner, side] = n + n_inner
                spans[n_inner, 0] = start
                spans[n_inner, 1] = end
                n_inner += 1


@kernel
def summarize(nodes: Nodes, inner_nodes: np.ndarray) -> None:
    """Bring some inner nodes up to date with the positions. In falling order, children come before their parent."""
    centres, variances, masses, children = nodes
    n = len(children) + 1
    for rank in range(len(inner_nodes) - 1, -1, -1):
        inner = inner_nodes[index(rank)]
        node = index(n + inner)
        left, right = index(children[index(inner), 0]), index(children[index(inner), 1])
        mass = masses[left] + masses[right]
        right_share = masses[right] / mass
        left_share = np.float32(1) - right_share
        square = np.float32(0)
        for axis in range(centres.shape[1]):
            offset = centres[right, axis] - centres[left, axis]
            centres[node, axis] = centres[left, axis] + right_share * offset
            square += offset * offset
        masses[node] = mass
        variances[node] = left_share * variances[left] + right_share * (variances[right] + left_share * square)


@kernel
def _list_sources(
    nodes: Nodes, groups: Groups, softening: float, box: np.ndarray, queue: np.ndarray, start: int, stop: int
) -> None:
    """Open nodes breadth first until all are far from the group's bounding box, or the list is full.

    The listed and the queued nodes together always hold every point once. A point has no variance, so it is far.
    """
    centres, variances, _, children = nodes
    n = len(children) + 1
    for group in range(start, stop):
        for axis in range(centres.shape[1]):
            box[0, axis] = np.inf
            box[1, axis] = -np.inf
            for member in range(groups.offsets[group], groups.offsets[group + 1]):
                box[0, axis] = min(box[0, axis], centres[groups.rows[member], axis])
                box[1, axis] = max(box[1, axis], centres[groups.rows[member], axis])
        queue[0] = n
        head = n_listed = 0
        tail = 1
        while head < tail:
            node = queue[head]
            head += 1
            square = softening
            for axis in range(centres.shape[1]):
                centre = centres[index(node), axis]
                gap = max(box[0, axis] - centre, centre - box[1, axis], np.float32(0))
                square += gap * gap
            has_room = n_listed + tail - head + 2 <= MOST_SOURCES
            is_opened = has_room & (variances[index(node)] > _OPENING * square)
            # Without a branch: both outcomes are written, and only one of the two counts moves on.
            inner = index(max(node - n, 0))
            queue[tail] = children[inner, 0]
            queue[min(tail + 1, len(queue) - 1)] = children[inner, 1]
            groups.sources[group, n_listed] = node
            tail += 2 * is_opened
            n_listed += 1 - is_opened
        groups.n_sources[group] = n_listed
