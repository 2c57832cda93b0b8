"""What the engines for shortest paths cost, and when a table is better computed afresh than repaired.

The estimates only choose among methods that give the same table up to rounding, so a poor one costs time and nothing
else. The measurements behind the factors are not on record. To fit them again, time `shortest_paths` with each `method`
on thin and thick graphs of several sizes, for few sources and for all. The hierarchy's cost for each arc was set for
METIS's ordering, and has not been fitted to ours.
"""

from graphmanifold._costs.eigensolver import elimination_work


def engine_costs(n: int, n_arcs: int, n_sources: int, depth: int, width: int, batch_size: int) -> dict[str, float]:
    """Nanoseconds for a table, on a graph with `depth` breadth-first layers of at most `width` vertices.

    Contraction is an elimination, so it costs what a factorisation would, after the ordering. Label correction repeats
    itself more on a deep graph, and where the sources of a batch are far apart, as they are when there are few.
    """
    contraction = 1e6 + 1000.0 * n_arcs + 0.5 * elimination_work(n, width)
    vertices_per_source = min(n / n_sources, batch_size)
    return {
        "near_far": n_sources * (16.0 * n + 1.5 * n_arcs),
        "contraction_hierarchy": contraction + n_sources * (n + 0.2 * n_arcs),
        "label_correcting": n_sources * n_arcs * 0.12 * depth**0.6 * vertices_per_source**0.4,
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
