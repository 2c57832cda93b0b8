"""What the engines for shortest paths cost, and when a table is better computed afresh than repaired.

The estimates only choose among methods that give the same table up to rounding, so a poor one costs time and nothing
else. `engine_costs` was fitted, by robust least squares on logarithms, to the wall time of `shortest_paths` with each
`method` on two cores. The 21 cases were `KNN(10)` graphs of 500 to 300,000 points (rolls, a curve, cubes of 3 to 10
dimensions, pen digits and the Stanford bunny), from 200 landmarks and, up to 11,000 points, from all. One time was left
out as a likely effect of page faults: the hierarchy's for all pairs of a roll of 10,000. Most estimates are within a
factor of 2. All those graphs have about 12 arcs to a vertex, so near-far's split between vertices and arcs is not
fitted, and neither are the limits of the repairs.
"""

from graphmanifold._costs.eigensolver import elimination_work

_LEAST_FOR_HIERARCHY = 1e6
"""Not fitted. The hierarchy's kernels take the longest to compile, which a gain below a millisecond does not repay."""


def engine_costs(n: int, n_arcs: int, n_sources: int, depth: int, width: int, batch_size: int) -> dict[str, float]:
    """Nanoseconds for a table, on a graph with `depth` breadth-first layers of at most `width` vertices.

    Contraction is an elimination, so it costs what a factorisation would, after the ordering, and it leaves more
    shortcuts in a wide graph. Label correction repeats itself more on a deep graph, and where the sources of a batch
    are far apart, as they are when there are few. A search and the ordering slow down as the graph outgrows the cache.
    """
    cache_loads = 1 + n / 1e5
    contraction = _LEAST_FOR_HIERARCHY + 270.0 * n_arcs * cache_loads**0.46 + 0.27 * elimination_work(n, width)
    vertices_per_source = min(n / n_sources, batch_size)
    return {
        "near_far": n_sources * (8.0 * n + 0.75 * n_arcs) * cache_loads**0.38,
        "contraction_hierarchy": contraction + n_sources * n * (0.57 + 0.015 * width),
        "label_correcting": n_arcs * (190.0 + n_sources * 0.06 * depth**0.6 * vertices_per_source**0.46),
    }


def most_changed_edges(n_arcs: int) -> float:
    """The added and removed edges beyond which no repair is tried: about one edge in twelve."""
    return n_arcs / 24 + 64


def most_pairs_adding(n: int) -> float:
    """The pairs that adding edges to an n × n table may visit."""
    return 2.0 * n * n + 1e4


def most_pairs_removing(n: int) -> float:
    """The pairs that removing edges from an n × n table may compute anew."""
    return 0.5 * n * n + 1e5


def most_new_sources(n_sources: int) -> float:
    """The new sources beyond which a table from chosen sources is not repaired. Each takes a search with a heap."""
    return n_sources / 2
