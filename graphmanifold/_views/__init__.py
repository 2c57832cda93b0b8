"""What can be read off a graph at one moment. Each view is a function of arcs, and returns a matrix of its own."""
