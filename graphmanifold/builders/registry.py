"""The built-in builders, under the names by which a stored graph knows them. A name never changes."""

from graphmanifold.builders import KMST, KNN, AdaptiveK, Approximate, Builder, Epsilon, KVertexConnected, PrunedKNN
from graphmanifold.builders.pruned.former import FormerPrunedKNN

BUILT_IN: dict[str, type[Builder]] = {
    builder.stored_name: builder
    for builder in (AdaptiveK, Approximate, Epsilon, FormerPrunedKNN, KMST, KNN, KVertexConnected, PrunedKNN)
}
