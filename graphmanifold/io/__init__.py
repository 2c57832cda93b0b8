"""A graph in the forms of other libraries, and back."""

from graphmanifold.io.affinities import from_affinities
from graphmanifold.io.anndata import from_anndata, points_of_anndata, to_anndata
from graphmanifold.io.graphml import from_graphml, to_graphml
from graphmanifold.io.neighbor_lists import to_umap
from graphmanifold.io.networks import from_igraph, from_networkx, to_igraph, to_networkx

__all__ = [
    "from_affinities",
    "from_anndata",
    "from_graphml",
    "from_igraph",
    "from_networkx",
    "points_of_anndata",
    "to_anndata",
    "to_graphml",
    "to_igraph",
    "to_networkx",
    "to_umap",
]
