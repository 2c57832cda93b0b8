"""Shortest paths along the edges.

`table` computes a table of geodesics with the cheapest of three engines: `near_far`, `label_correcting` and
`contraction_hierarchy`. The last two take many sources at once, in the layout of `multi_source`. `dijkstra` finds
single paths.

`dynamic` keeps a table true while the graph changes, through `repair_all_pairs` and `repair_single_source`.
"""

from graphmanifold._algorithms.shortest_paths.dynamic import AllPairs, FromSources
from graphmanifold._algorithms.shortest_paths.table import shortest_paths

__all__ = ["AllPairs", "FromSources", "shortest_paths"]
