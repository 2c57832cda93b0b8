"""Connected graphs of many shapes, as matrices of weights."""

import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph


def neighbours(n, dimension):
    arcs = kneighbors_graph(np.random.default_rng(0).random((n, dimension)), 8)
    return nx.from_scipy_sparse_array(arcs)


GRAPHS = {
    "path": lambda: nx.path_graph(300),
    "ring": lambda: nx.cycle_graph(240),
    "torus": lambda: nx.grid_2d_graph(16, 16, periodic=True),
    "star": lambda: nx.star_graph(200),
    "tree": lambda: nx.balanced_tree(3, 5),
    "complete": lambda: nx.complete_graph(130),
    "barbell": lambda: nx.barbell_graph(60, 30),
    "hypercube": lambda: nx.hypercube_graph(8),
    "hubs": lambda: nx.barabasi_albert_graph(300, 2, seed=0),
    "thin": lambda: neighbours(400, 2),
    "thick": lambda: neighbours(400, 12),
}


def laplacian(graph):
    matrix = nx.laplacian_matrix(graph)
    return sparse.csr_array(matrix.toarray().astype(float))
