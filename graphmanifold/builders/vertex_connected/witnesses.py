"""Why each edge is needed, so that an insert tests only the few edges that it may have made needless.

An edge's *witness* is one side of a cut of fewer than k vertices that separates its ends, over the earlier edges. The
cut holds until a new point has an earlier edge into that side, and another to outside it.
"""

from collections import defaultdict

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.vertex_flow import VertexFlow, empty_flow, exhausted_side, lacks_paths
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import int32, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold.builders._updating import RebuildNeeded

_MOST_MEMBERS = 200
"""The most points in a witness, on average. Beyond that, as on a long curve, changes are rebuilt."""
_LEAST_EDGES = 1000
"""The average is over at least this many edges, so that a small graph may have large witnesses."""
_EDGES_PER_CHUNK = 2**15


def edge_codes(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """One integer for each edge: the smaller end in the high 32 bits, and the larger in the low ones."""
    return np.minimum(u, v).astype(np.int64) << 32 | np.maximum(u, v)


def edge_ends(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends u < v of some `edge_codes`."""
    return (codes >> 32).astype(np.int32), (codes & 0xFFFFFFFF).astype(np.int32)


class Witnesses:
    """For each point, the edges whose witness holds it. Edges are named by their `edge_codes`.

    The first witnesses, of version 0, are packed in a matrix. A later one gets a higher version, which outdates the
    entries of the one before without looking for them.
    """

    def __init__(self, graph: CSR, n: int, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, k: int) -> None:
        """Find a witness for each edge of a graph of n slots. Raise `RebuildNeeded` if they are too large."""

        def work(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            span = slice(start, stop)
            room = _MOST_MEMBERS * max(stop - start, _LEAST_EDGES)
            members, edges, _ = find_witnesses(graph, u[span], v[span], lengths[span], k, empty_flow(n), room)
            if len(members) > room:
                raise RebuildNeeded
            return members, edge_codes(u[span], v[span])[edges]

        chunks = run_chunks(work, len(u), _EDGES_PER_CHUNK, "Finding cuts")
        members, codes = map(np.concatenate, zip(*chunks, strict=True))
        one_per_column = np.arange(len(codes) + 1)
        self._first = sparse.csc_array((codes, members, one_per_column), shape=(n, len(codes))).tocsr()
        self._later: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each point, edges with the version of the witness that holds it."""
        self._versions: dict[int, int] = {}
        """For each edge, the version of its present witness, unless that is 0."""
        self._forgotten: set[int] = set()
        """The points that have left their first witnesses. A point that moves comes back under its old number."""

    def holding(self, point: int) -> list[int]:
        """The edges whose witness holds a point. Some may have left the graph since."""
        versions: dict[int, int] = {}
        if point < self._first.shape[0] and point not in self._forgotten:
            row = slice(self._first.indptr[point], self._first.indptr[point + 1])
            versions = dict.fromkeys(self._first.data[row].tolist(), 0)
        versions |= self._later.get(point, {})
        return [edge for edge, version in versions.items() if version == self._versions.get(edge, 0)]

    def replace(self, edge: int, members: np.ndarray) -> None:
        """Give an edge a new witness."""
        version = self._versions.get(edge, 0) + 1
        self._versions[edge] = version
        for member in members.tolist():
            self._later[member][edge] = version

    def extend(self, edge: int, point: int) -> None:
        """Add a point to an edge's witness."""
        self._later[point][edge] = self._versions.get(edge, 0)

    def forget(self, point: int) -> None:
        """Free the entries of a deleted point."""
        self._later.pop(point, None)
        self._forgotten.add(point)


@kernel(allocates=True)
def find_witnesses(
    graph: CSR, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, k: int, flow: VertexFlow, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The members of all witnesses, the number of the edge of each, and whether each edge is needed at all.

    It stops early once there are more members than `room`.
    """
    members = [int32(0)][:0]  # an empty list whose type numba can tell
    edges = [0][:0]
    is_needed = np.zeros(len(u), np.bool_)
    for i in range(len(u)):
        if len(members) > room:
            break
        if lacks_paths(graph, u[i], v[i], lengths[i], k, flow):
            is_needed[i] = True
            for member in exhausted_side(flow):
                members.append(member)
                edges.append(i)
    return np.array(members), np.array(edges), is_needed
