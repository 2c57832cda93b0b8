"""`compare`: reads its arguments, and lays out its table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_n_jobs
from graphmanifold._core.inputs.tables import is_dask_array
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points
from graphmanifold.builders import Builder, default_builder
from graphmanifold.comparison.evaluation import Evaluator
from graphmanifold.comparison.pairs import Row, run_pairs
from graphmanifold.embedding import Embedder, Isomap
from graphmanifold.errors import InputError, InputTypeError
from graphmanifold.graph import NeighborhoodGraph


class _NoArcs(Builder):
    """Lets X be read and checked once, apart from any builder that may fail."""

    def build(self, points: Points) -> Arcs:
        return Arcs.empty(len(points))


def compare(
    X: Any,
    builders: Any = None,
    embedders: Any = None,
    *,
    truth: Any = None,
    labels: Any = None,
    k: int = 10,
    sample: int = 1000,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Run every embedder on every builder's graph, and measure each result.

    Each graph is built once, and the given builders and embedders are not changed. Given a Dask array, each pair is a
    task for the workers.

    Parameters
    ----------
    X : array-like, sparse matrix, DataFrame or NeighborhoodGraph
        The points, or a graph of them.
    builders : Builder, list or dict, default=None
        The builders, in a dict if you want to name them. None is the default builder, or X itself if it is a graph.
    embedders : Embedder, list or dict, default=None
        The embedders, which may not have builders of their own. None is ``Isomap()``.
    truth : array-like or DataFrame, default=None
        True coordinates, for the column "score". They are matched to X by index if both have one.
    labels : array-like or Series, default=None
        The class of each point, for the column "accuracy". They are matched like `truth`.
    k : int, default=10
        The number of neighbours in trustworthiness and continuity. It is kept below half the number of points.
    sample : int, default=1000
        With more points than this, those two and the residual variance are estimated from so many, always the same.
    metric : str or callable, default="euclidean"
        The metric, as for `NeighborhoodGraph`. A graph brings its own.
    metric_params : dict, default=None
        The parameters of the metric.
    n_jobs : int, default=None
        The number of threads. None is all cores within threadpoolctl's limit.

    Returns
    -------
    DataFrame
        A row for each pair, with these columns. A pair that fails has its reason under "error", and no measures.

        - builder, embedder: their names.
        - edges, components: the counts in the graph as it was built.
        - build_seconds, embed_seconds: the time of one run each.
        - trustworthiness, continuity: whether neighbours in the embedding are near in the data, and the reverse [1]_.
        - residual_variance: 1 − r² between the graph's geodesics and the embedded distances [2]_.
        - score: with `truth`, that of `datasets.score`.
        - accuracy: with `labels`, the leave-one-out 5-NN accuracy in the embedding.
        - collapsed: whether a few points own an axis, or all sit in a few tiny clusters.
        - warning, error: what the pair warned of and why it failed, or empty.
        - embedding: an object whose `coordinates` are the embedding, or None.

    Raises
    ------
    InputError
        If the data or an argument is not valid. No pair has run then.

    See Also
    --------
    plot.grid : Draw the embeddings of the table.

    References
    ----------
    .. [1] J. Venna and S. Kaski, "Neighborhood preservation in nonlinear projection methods: an experimental study",
       ICANN, 2001.
    .. [2] J. B. Tenenbaum, V. de Silva and J. C. Langford, "A global geometric framework for nonlinear dimensionality
       reduction", Science 290, 2000.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(500)
    >>> table = gm.compare(X, {"kNN": gm.KNN(20), "pruned": gm.PrunedKNN()}, [gm.LTSA()], truth=truth)
    >>> table.loc[table["score"] > 0.95, ["builder", "embedder", "components", "collapsed"]]
      builder embedder  components  collapsed
    1  pruned   LTSA()           1      False
    """
    is_graph = isinstance(X, NeighborhoodGraph)
    named_builders = _read_builders(builders)
    if is_graph and builders is None:
        name = "given" if X.builder is None else _name_of(X.builder)
        named_builders = {name: None}
    named_embedders = _read_embedders(embedders)

    with use_threads(check_n_jobs(n_jobs)):
        base = _base_graph(X, metric, metric_params, n_jobs)
        has_labels = is_graph or isinstance(X, pd.DataFrame)
        evaluator = Evaluator(base, base.labels if has_labels else None, truth, labels, k, sample)
        rows = run_pairs(base, named_builders, named_embedders, evaluator, on_dask=is_dask_array(X))
    return _make_table(rows, evaluator.columns)


def _base_graph(X: Any, metric: Any, metric_params: Mapping[str, Any] | None, n_jobs: int | None) -> NeighborhoodGraph:
    """The graph whose points, and whose search, all builders share."""
    if not isinstance(X, NeighborhoodGraph):
        return NeighborhoodGraph(X, _NoArcs(), metric=metric, metric_params=metric_params, n_jobs=n_jobs)
    if metric not in ("euclidean", X.metric) or metric_params:
        raise InputError(f"A graph brings its own metric, here {X.metric!r}. Leave out metric and its params.")
    return X


def _make_table(rows: list[Row], measures: list[str]) -> pd.DataFrame:
    """The dtypes can hold a missing value, so they are the same whether or not a pair has failed."""
    dtypes = {
        "edges": "Int64",
        "components": "Int64",
        "build_seconds": "float64",
        "embed_seconds": "float64",
        **dict.fromkeys(measures, "float64"),
        "collapsed": "boolean",
    }
    columns = ["builder", "embedder", *dtypes, "warning", "error", "embedding"]
    return pd.DataFrame(rows, columns=columns).astype(dtypes)


def _read_builders(given: Any) -> dict[str, Builder | None]:
    """The builders by name. None, also in a list or a dict, is the default builder."""
    builders = [default_builder() if item is None else item for item in _items_of(given)]
    if not builders or not all(isinstance(builder, Builder) for builder in builders):
        raise InputTypeError(f"builders must be a list or dict of one or more such as KNN(10), not {given!r}.")
    return _by_name(builders, given)


def _read_embedders(given: Any) -> dict[str, Embedder]:
    """The embedders by name."""
    embedders = [Isomap()] if given is None else _items_of(given)
    if not embedders or not all(isinstance(embedder, Embedder) for embedder in embedders):
        raise InputTypeError(f"embedders must be a list or dict of one or more such as Isomap(), not {given!r}.")
    named = _by_name(embedders, given)
    for name, embedder in named.items():
        if embedder.builder is not None:
            raise InputError(f"The embedder {name} has a builder of its own. Move that to builders.")
    return named


def _items_of(given: Any) -> list[Any]:
    """The estimators in an argument that is a dict, a list or just one."""
    if isinstance(given, Mapping):
        return list(given.values())
    if isinstance(given, Iterable):
        return list(given)
    return [given]


def _by_name(estimators: list[Any], given: Any) -> dict[str, Any]:
    """Name estimators by their keys if they came in a dict, and else by their reprs. A repeat gets a number."""
    names = map(str, given) if isinstance(given, Mapping) else map(_name_of, estimators)
    named = {}
    uses = Counter[str]()
    for name, estimator in zip(names, estimators, strict=True):
        uses[name] += 1
        unique_name = name if uses[name] == 1 else f"{name} #{uses[name]}"
        named[unique_name] = estimator
    return named


def _name_of(estimator: Any) -> str:
    """The repr, on one line."""
    return " ".join(repr(estimator).split())
