"""The built-in builders, under the names by which a stored graph knows them. A name never changes."""

from graphmanifold.builders import KMST, KNN, AdaptiveK, Approximate, Builder, Epsilon, KVertexConnected, PrunedKNN

BUILT_IN: dict[str, type[Builder]] = {
    builder.stored_name: builder
    for builder in (AdaptiveK, Approximate, Epsilon, KMST, KNN, KVertexConnected, PrunedKNN)
}
