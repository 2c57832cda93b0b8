"""The parts of their docstrings that the embedders share."""

from graphmanifold._core.docstrings import shared_docs

embedder_docs = shared_docs(
    parameters="""
    n_components : int, default=2
        The number of coordinates.
    builder : Builder, default=None
        The rule that draws the graph, such as ``KNN(10)``. For points, None means ``PrunedKNN()``. For a
        `NeighborhoodGraph`, None uses the graph as it is, and a builder rebuilds a copy of it.
    metric : str or callable, default="euclidean"
        A name such as "cosine" or "manhattan", a function of two rows, or "precomputed" if X is a square matrix of
        distances. A `NeighborhoodGraph` brings its own metric.
    metric_params : dict, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski", or keyword arguments for a function.
    on_disconnected : {"bridge", "raise"}, default="bridge"
        What to do if the graph has several components: join them by their shortest bridges and warn, or refuse.
    repairs : "all" or tuple of str, default="all"
        The repairs of the graph that the method may make, of "near_copies", "outliers", "small_neighborhoods", "hubs"
        and "closed_classes". With ``()``, only exact copies are merged and components joined.
    window : int, str or timedelta, default=None
        What `partial_fit` keeps: so many of the latest points, or those within a span of time, such as "6h", of the
        latest stamp in their DatetimeIndex. None keeps all.
    n_jobs : int, default=None
        The number of threads. None uses all cores, within threadpoolctl's limit. It does not change the result.
    """,
    kernel="""
    kernel : {"heat", "local", "binary", "fuzzy"}, default=None
        The weight of an edge: exp(−length² / width); exp(−length² / σᵢσⱼ), where σ is the root mean square of the
        lengths at a vertex; 1; or UMAP's weight, as in `NeighborhoodGraph.weights`. None takes the weights that came
        with the graph, and else "heat".
    width : float, default=None
        The width of the heat kernel. None takes the mean squared length of the arcs, without the very long ones.
    """,
    attributes="""
    embedding_ : ndarray of shape (n_samples, n_components)
        The coordinates. Copies of a point coincide. After `fit`, the largest entry of each axis is positive.
    graph_ : NeighborhoodGraph
        The graph as it was built, with no bridge or other repair.
    ids_ : ndarray of shape (n_samples,)
        For each row of `embedding_`, the id of its vertex in `graph_`.
    n_bridges_ : int
        The number of bridges that were needed to connect the graph.
    repairs_ : dict
        For each repair that was applied, and for "copies", the number of points that it concerned.
    n_features_in_ : int
        The number of columns of X. A graph with edges alone does not set it.
    feature_names_in_ : ndarray of shape (n_features_in,)
        The names of the columns of X, if they are all strings.
    """,
    errors="""
    InputError
        When fitting, if a parameter is out of range, or X has missing or infinite values or no more distinct points
        than `n_components`.
    DisconnectedError
        When fitting a graph of several components, if `on_disconnected` is "raise" or the graph has no points.
    TooLargeError
        When fitting, if the problem would not fit in memory.
    ConvergenceError
        When fitting, if the eigensolver does not reach its tolerance.
    """,
    needs_points="""
    UnsupportedError
        When fitting a graph that has edges alone, since this method needs the points.
    """,
    warnings="""
    DisconnectedWarning
        If components were joined by bridges.
    GraphWarning
        If the neighbourhoods overlap too little to determine the embedding.
    """,
)
