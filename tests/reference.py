"""Slow, plain references, written from the definitions. A graph is a list of rows, each of (length, target) pairs."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra


def distances(A, B=None, metric="euclidean"):
    """All lengths, in float64 and from the first coordinate to the last: the library must give the same bits."""
    A, B = (np.asarray(M.toarray() if sparse.issparse(M) else M, np.float64) for M in (A, A if B is None else B))
    total = np.zeros((len(A), len(B)))
    for a, b in zip(A.T, B.T, strict=True):
        gap = np.abs(a[:, None] - b)
        if metric == "chebyshev":
            total = np.maximum(total, gap)
        else:
            total += {"euclidean": gap * gap, "sqeuclidean": gap * gap, "manhattan": gap}[metric]
    return np.sqrt(total) if metric == "euclidean" else total


def nearest(D, k=None, allowed=None):
    """Each row's first k allowed columns by (length, column). By default all but the diagonal are allowed."""
    allowed = ~np.eye(*D.shape, dtype=bool) if allowed is None else np.broadcast_to(allowed, D.shape)
    rows = []
    for lengths, mask in zip(D, allowed, strict=True):
        columns = np.flatnonzero(mask)
        columns = columns[np.argsort(lengths[columns], kind="stable")[:k]]
        rows.append(list(zip(lengths[columns].tolist(), columns.tolist(), strict=True)))
    return rows


def within(D, radius):
    return nearest(D, allowed=(radius >= D) & ~np.eye(len(D), dtype=bool))


def mutual(rows):
    return [[(length, j) for length, j in row if (length, i) in rows[j]] for i, row in enumerate(rows)]


def spanning_trees(D, k):
    """Kruskal's method k times over, each on the pairs that are left: the (length, u, v) of all edges taken."""
    pairs, taken = sorted((float(D[u, v]), u, v) for v in range(len(D)) for u in range(v)), []
    for _ in range(k):
        component, left = list(range(len(D))), []
        for pair in pairs:
            a, b = component[pair[1]], component[pair[2]]
            (left if a == b else taken).append(pair)
            if a != b:
                component = [a if label == b else label for label in component]
        pairs = left
    return sorted(taken)


def geodesics(graph):
    """scipy's table, which takes a stored zero as an edge."""
    return dijkstra(graph.lengths())


def rows_of(matrix):
    """The rows of `Arcs` or of a CSR matrix, in their stored order."""
    is_matrix = sparse.issparse(matrix)
    names = ("indptr", "data", "indices") if is_matrix else ("offsets", "lengths", "targets")
    offsets, lengths, targets = (getattr(matrix, name).tolist() for name in names)
    return [
        list(zip(lengths[offsets[i] : offsets[i + 1]], targets[offsets[i] : offsets[i + 1]], strict=True))
        for i in range(len(offsets) - 1)
    ]


def edges_of(graph):
    """The sorted (length, u, v) of a graph's edges."""
    u, v, lengths = (array.tolist() for array in graph.edges())
    return sorted(zip(lengths, u, v, strict=True))


def awkward_points(kind, n, d, seed=0):
    """Points on which a search is apt to go wrong. `KINDS` lists them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    return {
        "cloud": lambda: X,
        "lattice": lambda: random.integers(0, 2 + round(n ** (1 / d)), (n, d)) * 0.1,
        "copies": lambda: X[random.integers(0, n // 40 + 1, n)],
        "identical": lambda: np.ones((n, d)),
        "offset": lambda: X + 1e12,
        "far clusters": lambda: X * 1e-4 + 1e7 * random.normal(size=(3, d))[random.integers(0, 3, n)],
        "outliers": lambda: X * np.where(np.arange(n) % 97 == 1, 1e30, 1)[:, None],
        "sorted": lambda: np.cumsum(np.abs(X), axis=0),
        "many scales": lambda: X * 10.0 ** random.integers(-20, 20, (n, 1)),
    }[kind]()


KINDS = "cloud", "lattice", "copies", "identical", "offset", "far clusters", "outliers", "sorted", "many scales"
