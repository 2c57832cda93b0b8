import numpy as np

import graphmanifold as gm


def test_a_large_graph_gives_its_cut_in_its_own_ids():
    """Two random graphs share only two vertices. The flows run on renumbered vertices at this size."""
    random = np.random.default_rng(0)
    vertices = random.permutation(9000)
    rings = [random.permutation(half) for half in (vertices[:4501], vertices[4499:]) for _ in range(3)]
    pairs = np.unique(np.sort(np.concatenate([np.c_[ring, np.roll(ring, 1)] for ring in rings])), axis=0)
    graph = gm.NeighborhoodGraph.from_edges(*pairs.T)
    assert gm.minimum_vertex_cut(graph).vertices.tolist() == sorted(vertices[4499:4501])
