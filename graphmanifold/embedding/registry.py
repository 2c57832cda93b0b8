"""The built-in embedders, under the names by which a file knows them. A name never changes."""

from graphmanifold import embedding

BUILT_IN: dict[str, type[embedding.Embedder]] = {
    "DiffusionMap": embedding.DiffusionMap,
    "HessianLLE": embedding.HessianLLE,
    "Isomap": embedding.Isomap,
    "LLE": embedding.LLE,
    "LTSA": embedding.LTSA,
    "LaplacianEigenmaps": embedding.LaplacianEigenmaps,
    "ModifiedLLE": embedding.ModifiedLLE,
    "NeighborEmbedding": embedding.NeighborEmbedding,
}
