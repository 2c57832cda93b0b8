"""Graph algorithms on CSR arrays: components, breadth-first search, spanning trees, flows and shortest paths."""
