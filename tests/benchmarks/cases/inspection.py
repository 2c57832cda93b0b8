"""Connectivity and diagnosis. Where no peer finishes, the baseline is our own build of the graph."""

from functools import partial

import graphmanifold as gm
from tests.benchmarks.data import clusters, cube, fashion, roll
from tests.benchmarks.harness import Agreement, Case, Peer, growth


def built(shape, builder, n):
    return gm.NeighborhoodGraph(shape(n), builder)


def unread(job):
    """Run a job on a graph that has not yet made its undirected edges, as after a build."""

    def run(graph):
        vars(graph.frozen().arcs).pop("undirected", None)
        return job(graph)

    return run


def with_networkx(n):
    graph = built(roll, gm.KVertexConnected(3), n)
    return graph, graph.to_networkx()


def by_networkx(both):
    import networkx

    return networkx.node_connectivity(both[1])


def own_build(builder, target=1 / 20):
    return Peer(
        f"our {type(builder).__name__}({builder.k})", lambda graph: gm.NeighborhoodGraph(graph.points, builder), target
    )


def against_build(name, job, shape, builder, n):
    return Case(f"{name} × 3 {shape.__name__}", partial(built, shape, builder), n, unread(job), [own_build(builder)])


CASES = [
    Case(
        "Vertex connectivity, 1k roll",
        with_networkx,
        1000,
        lambda both: unread(gm.vertex_connectivity)(both[0]),
        [Peer("networkx", by_networkx, 100, lambda ours, theirs: Agreement(ours == theirs, f"{ours} and {theirs}"))],
    ),
    *(
        against_build("Vertex connectivity, 100k", gm.vertex_connectivity, shape, gm.KVertexConnected(3), 10**5)
        for shape in (roll, clusters)
    ),
    *(against_build("diagnose, 1M", gm.diagnose, shape, gm.KNN(10), 10**6) for shape in (roll, cube, clusters)),
    Case(
        "diagnose, Fashion",
        partial(built, fashion, gm.KNN(15)),
        70_000,
        unread(gm.diagnose),
        [own_build(gm.KNN(15), target=2)],
    ),
    growth("diagnose, 200k roll", partial(built, roll, gm.KNN(10)), 200_000, unread(gm.diagnose)),
    growth(
        "vertex connectivity, 100k roll",
        partial(built, roll, gm.KVertexConnected(3)),
        10**5,
        unread(gm.vertex_connectivity),
    ),
]
