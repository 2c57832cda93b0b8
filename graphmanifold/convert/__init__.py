"""A graph in the forms of other libraries, and back."""

from graphmanifold.convert.annotated import from_anndata, to_anndata
from graphmanifold.convert.graphml import to_graphml
from graphmanifold.convert.neighbor_lists import to_umap
from graphmanifold.convert.networks import from_igraph, from_networkx, to_igraph, to_networkx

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
