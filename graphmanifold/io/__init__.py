"""A graph in the forms of other libraries, and back."""

from graphmanifold.io.anndata import from_anndata, to_anndata
from graphmanifold.io.graphml import to_graphml
from graphmanifold.io.neighbor_lists import to_umap
from graphmanifold.io.networks import from_igraph, from_networkx, to_igraph, to_networkx

__all__ = [
    "from_anndata",
    "from_igraph",
    "from_networkx",
    "to_anndata",
    "to_graphml",
    "to_igraph",
    "to_networkx",
    "to_umap",
]
