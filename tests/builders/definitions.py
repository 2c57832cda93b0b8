"""The connected, adaptive and pruned graphs, straight from their definitions, on a full matrix of lengths."""

import itertools

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

import graphmanifold as gm


def all_lengths(graph):
    rows = np.arange(len(graph))
    return graph.frozen().points.lengths(rows[:, None], rows)


def arc_set(graph):
    arcs = graph.neighborhoods().tocoo()
    return set(zip(arcs.row.tolist(), arcs.col.tolist(), strict=True))


def both_ways(edges):
    return {arc for u, v in edges for arc in [(u, v), (v, u)]}


def pairs_in_order(D):
    return sorted(itertools.combinations(range(len(D)), 2), key=lambda pair: (D[pair], *pair))


def ranked(D):
    return [[j for j in np.argsort(row, kind="stable").tolist() if j != i] for i, row in enumerate(D)]


def spanning_tree(D):
    parts, tree = nx.utils.UnionFind(), []
    for u, v in pairs_in_order(D):
        if parts[u] != parts[v]:
            parts.union(u, v)
            tree.append((u, v))
    return tree


def greedy_connected(D, k):
    """A maximum flow for every pair, on the graph in which each vertex is split in two."""
    n, edges = len(D), []
    capacity = np.zeros((2 * n, 2 * n), np.int32)
    capacity[np.arange(n), n + np.arange(n)] = 1
    network = sparse.csr_array(capacity)
    for u, v in pairs_in_order(D):
        if maximum_flow(network, n + u, v).flow_value < k:
            edges.append((u, v))
            capacity[n + u, v] = capacity[n + v, u] = 1
            network = sparse.csr_array(capacity)
    return both_ways(edges)


def flatness(D, k):
    lambdas = []
    for i, others in enumerate(ranked(D)):
        members = sorted([i, *others[: 3 * k]])
        straight = D[np.ix_(members, members)]
        ways = np.where(np.eye(len(members)), 0, np.inf)
        for a, b in both_ways(
            spanning_tree(straight) + [(a, b) for a, row in enumerate(ranked(straight)) for b in row[:7]]
        ):
            ways[a, b] = straight[a, b]
        for via in range(len(members)):
            ways = np.minimum(ways, ways[:, [via]] + ways[via])
        lambdas.append(straight.sum() / ways.sum() if ways.any() else 1.0)
    return np.array(lambdas)


def adaptive(D, k, lambdas):
    sizes = np.clip(np.rint(k * lambdas / lambdas.mean()), min(k, 6), 3 * k).astype(int)
    return {(i, j) for i, row in enumerate(ranked(D)) for j in row[: sizes[i]]}


def pruned(D, k, mutual=True, is_squared=False):
    n, order = len(D), ranked(D)
    if n < 2:
        return set()
    k, R = min(k, n - 1), np.sqrt(D) if is_squared else D
    m = 5 + (k >= 12) + (k >= 18) if mutual else 5

    def candidates_of(i):
        untied = [j for j in order[i][:k] if k == n - 1 or D[i, j] < D[i, order[i][k]]]
        return untied if len(untied) >= m else list(order[i][:k])

    def inverse_dimension(i, others):
        reach = R[i, order[i][min(k, n - 2)]]
        return np.mean([-np.log(max(R[i, j] / reach, 0.01)) for j in others if R[i, j] > 0] or [1])

    lists = [candidates_of(i) for i in range(n)]
    inverses = np.array([inverse_dimension(i, lists[i]) for i in range(n)])
    radii = np.array([R[i, order[i][min(12, k) - 1]] for i in range(n)])
    is_thick = [inverses[row].mean() < 1 / 2.25 for row in lists]
    is_outlier = [is_thick[i] and np.mean(1.18 * radii[lists[i]] < radii[i]) > 0.5 for i in range(n)]
    close_by = [{*order[i][:m], *(j for j in lists[i] if D[i, j] <= D[i, order[i][:m][-1]])} for i in range(n)]
    seeds = {(i, j) for i in range(n) for j in close_by[i]}
    if mutual:
        seeds = {(i, j) for i, j in seeds if (j, i) in seeds and not is_outlier[i] and not is_outlier[j]}
        tied = [[j for j in lists[i] if D[i, j] == D[i, order[i][0]]] for i in range(n)]
        seeds |= {(i, j) for i in range(n) for j in tied[i] if len(tied[i]) > 1}
    components = nx.utils.UnionFind(range(n))
    for pair in seeds:
        components.union(*pair)
    for i, j in pairs_in_order(D):
        if components[i] != components[j]:
            components.union(i, j)
            seeds |= {(i, j), (j, i)}
    accepted = nx.Graph(list(seeds))
    candidates = [(i, j) for i in range(n) for j in lists[i]]

    def close():
        while new := [(i, j) for i, j in candidates if j not in accepted[i] and set(accepted[i]) & set(accepted[j])]:
            accepted.add_edges_from(new)

    def goes_on(i, j):
        behind, squares = [a for a in lists[i] if a in accepted[i]], D if is_squared else D**2
        is_on_sheet = not is_thick[i] or inverse_dimension(i, behind) > 1 / 2
        return is_on_sheet and any(squares[a, j] >= squares[a, i] + 3 * squares[i, j] for a in behind)

    close()
    accepted.add_edges_from([(i, j) for i, j in candidates if j not in accepted[i] and goes_on(i, j) and goes_on(j, i)])
    close()
    return seeds | {(i, j) for i, j in candidates if j in accepted[i]}


def shapes(n, seed):
    """Inputs on which a shortcut is most likely to go wrong."""
    random = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return {
        "cloud": random.normal(size=(n, 3)),
        "wide": random.normal(size=(n, 12)),
        "ties": random.integers(0, 6, (n, 2)).astype(float),
        "copies": random.normal(size=(4, 2))[random.integers(0, 4, n)],
        "line": random.permutation(n)[:, None] * 1.0,
        "ring": np.c_[np.cos(angle), np.sin(angle)],
        "clusters": random.normal(size=(n, 2)) + 100 * random.normal(size=(4, 2))[random.integers(0, 4, n)],
        "scales": random.normal(size=(n, 2)) * 10.0 ** random.integers(-3, 4, (n, 1)),
        "roll": gm.datasets.swiss_roll(n, noise=0.5, seed=seed)[0],
    }


SHAPES = list(shapes(4, 0))


def undirected(graph):
    result = nx.empty_graph(len(graph))
    result.add_edges_from(arc_set(graph))
    return result


def attached(graph, queries):
    """The arcs by which `transform` would join each query to the graph."""
    frozen = graph.frozen()
    queries = gm.NeighborhoodGraph(queries, gm.KNN(1)).frozen().points
    return graph.builder.attach(frozen.points, frozen.arcs, queries)


def hairpin():
    """Two rows of points, 0.1 apart along a row and 0.45 across, that meet at one end."""
    x = np.arange(60) / 10
    return np.r_[
        np.c_[x[::-1], np.zeros(60)], [[-0.1, y] for y in (0.07, 0.17, 0.28, 0.38)], np.c_[x, np.full(60, 0.45)]
    ]
