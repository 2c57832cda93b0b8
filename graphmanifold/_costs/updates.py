"""The largest batch, as a share of the points, that each builder's updater takes. A larger one is a rebuild.

An update costs about the same for each changed point, and a rebuild for each point of the graph, so the two meet at a
share that depends little on the size. The benchmarks of streams (`tests/benchmarks/cases/streams.py`) time a batch of
just this share by both methods, and so check it. A single point always goes to the updater.
"""

KNN_BATCH = 1 / 40
EPSILON_BATCH = 1 / 40
ADAPTIVE_K_BATCH = 1 / 100

# These updaters take the points of a batch one by one, in Python.
PRUNED_KNN_BATCH = 1 / 500
KMST_BATCH = 1 / 600
K_VERTEX_CONNECTED_BATCH = 1 / 1000
