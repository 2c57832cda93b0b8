"""`diagnose`, and its report as text and as HTML."""

import html
import textwrap

from sklearn.utils.validation import check_is_fitted

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold._runtime.threads import use_threads
from graphmanifold._state import Snapshot
from graphmanifold.connectivity.snapshots import snapshot_of
from graphmanifold.diagnosis.embedding import EmbeddingMeasurements, measure_embedding
from graphmanifold.diagnosis.findings import Finding, counted, findings
from graphmanifold.diagnosis.measurements import Measurements, measure
from graphmanifold.embedding import Embedder
from graphmanifold.graph import NeighborhoodGraph

_COLORS = {"problem": "#d62728", "note": "#b8860b", "ok": "#2ca02c"}
_CELL_STYLE = 'style="text-align: left; vertical-align: top"'
_LINE_WIDTH = 80
_INDENT = 25


class Diagnosis(Measurements):
    """The report of `diagnose`, which makes it. It prints as text and renders in a notebook.

    Each parameter is also an attribute. Later changes to the graph do not reach them.

    Parameters
    ----------
    ids : ndarray of shape (n_vertices,)
        The id of each row.
    labels : pandas.Index
        The label of each row.
    builder : Builder or None
        A copy of the graph's builder, with the values that it chose, such as the k in use.
    n_edges : int
        The number of edges.
    degrees : ndarray of shape (n_vertices,)
        The number of edges at each row.
    times_chosen : ndarray of shape (n_vertices,)
        The number of arcs into each row.
    hubs : ndarray
        The ids that are chosen more than 20 times, and 5 times as often as the mean; the most chosen first.
    unchosen : ndarray
        The ids that no arc enters.
    copies : ndarray
        The ids that are at length zero from an earlier one.
    near_copies : ndarray
        The other ids that repeat a reading of the same site but for noise or rounding. Each site keeps one id.
    crowded : ndarray
        The ids that chose nothing but copies of themselves.
    outliers : ndarray
        The ids whose tenth nearest point is 3 times as far as for most of those ten. Without points, those whose median
        arc is 5 times as long as for most of their neighbours.
    components : ndarray of shape (n_vertices,)
        The component of each row. The largest is 0.
    gaps : tuple of three ndarray, or None
        The ids u and v, and the length, of the shortest edges that would join the components; the longest first. None
        without points.
    bridges : tuple of two ndarray
        The ids u < v of the edges of which each alone splits a component.
    cut_vertices : ndarray
        The ids of which each alone splits a component.
    weak_cuts : list of Bottleneck
        The cuts between clusters: up to three, each with a narrowness below 0.1.
    short_circuits : tuple of three ndarray
        The ids u and v, and the score, as from `short_circuits`.
    dimension : float or None
        Levina and Bickel's estimate of the intrinsic dimension. None without points.
    dominant_columns : named tuple or None
        The ``names`` of up to three columns that drown the others, and their ``share`` of the variance.
    embedding : object or None
        For a fitted embedder: its ``localized_axes`` and the ids of their ``owners``, the share of ``kept_neighbors``,
        the ``repairs``, and for Isomap the ``residual_variances`` from one axis on and the ``advised_components``.
    snapshot : Snapshot or None
        The graph, for `connecting_k` and `pruning_helps`, which search when they are first read. It is no attribute.

    See Also
    --------
    diagnose : The function that returns one.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> report = gm.diagnose(gm.NeighborhoodGraph.from_edges([0, 1, 3], [1, 2, 4]))
    >>> report.component_sizes, report.cut_vertices
    (array([3, 2]), array([1]))
    """

    @property
    def findings(self) -> list[Finding]:
        """For each topic: its level, what was found, and the cure. The problems come first."""
        return findings(self)

    @property
    def problems(self) -> list[Finding]:
        """The findings that are likely to spoil an embedding."""
        return [finding for finding in self.findings if finding.level == "problem"]

    def _headline(self) -> str:
        size = f"{counted(len(self.ids), 'vertex', 'vertices')} and {counted(self.n_edges, 'edge')}"
        builder = "" if self.builder is None else f", by {self.builder!r}"
        method = "" if self.embedding is None else f", under {self.embedding.method}"
        n_problems = len(self.problems)
        verdict = counted(n_problems, "problem") if n_problems else "no problem"
        return f"{size}{builder}{method}: {verdict}."

    def __repr__(self) -> str:
        lines = [self._headline(), ""]
        for topic, level, text, cure in self.findings:
            shown_level = level.upper() if level == "problem" else level
            lines += _wrapped(f"{shown_level:9}{topic}", text)
            if cure:
                lines += _wrapped("", f"Cure: {cure}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = "".join(_html_row(finding) for finding in self.findings)
        # The classes keep a notebook from typesetting a label between dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self._headline())}</b></p>'
            f"<table>{rows}</table></div>"
        )


def _wrapped(lead: str, text: str) -> list[str]:
    return textwrap.wrap(
        text,
        _LINE_WIDTH,
        initial_indent=lead.ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _html_row(finding: Finding) -> str:
    level = f'<b style="color: {_COLORS[finding.level]}">{finding.level}</b>'
    text = html.escape(finding.text)
    if finding.cure:
        text += f"<br><i>Cure:</i> {html.escape(finding.cure)}"
    return f"<tr><td {_CELL_STYLE}>{level}</td><th {_CELL_STYLE}>{finding.topic}</th><td {_CELL_STYLE}>{text}</td></tr>"


def diagnose(graph: NeighborhoodGraph | Embedder, *, use_points: bool = True) -> Diagnosis:
    """Say what is wrong with a graph or an embedding, where, and what mends it.

    It looks at the columns' units, components and their gaps, short circuits, clusters, weak cuts, outliers, copies and
    near copies, hubs, degrees, and the intrinsic dimension [1]_. It reads the neighbours that the build has found, so
    the cost is that of some passes over the edges.

    Parameters
    ----------
    graph : NeighborhoodGraph or Embedder
        The graph, which is not changed. A fitted embedder stands for the graph as it was embedded, and adds findings on
        the embedding.
    use_points : bool, default=True
        If False, only the edges are read, as for a graph that has no points.

    Returns
    -------
    Diagnosis
        The report. Its text names vertices by their labels, and its attributes by their ids.

    Raises
    ------
    InputTypeError
        If `graph` is neither a graph nor an embedder.
    NotFittedError
        If the embedder has not been fitted.
    InputError
        If `use_points` is not a bool.

    See Also
    --------
    short_circuits, bottlenecks, connectivity_profile : Single checks, with their own parameters.

    References
    ----------
    .. [1] E. Levina and P. Bickel, "Maximum likelihood estimation of intrinsic dimension", Advances in Neural
       Information Processing Systems 17, 2004.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, _ = gm.datasets.swiss_roll(1000, noise=0.5)
    >>> report = gm.diagnose(gm.NeighborhoodGraph(X, gm.KNN(12)))
    >>> [problem.topic for problem in report.problems], report.n_components
    (['Short circuits'], 1)
    """
    use_points = check_flag("use_points", use_points)
    if isinstance(graph, Embedder):
        check_is_fitted(graph)
        with use_threads(graph.n_jobs):
            return _diagnosis(graph._fitted.snapshot, use_points, measure_embedding(graph))
    with snapshot_of(graph) as snapshot:
        return _diagnosis(snapshot, use_points, None)


def _diagnosis(snapshot: Snapshot, use_points: bool, embedding: EmbeddingMeasurements | None) -> Diagnosis:
    return measure(Diagnosis, snapshot, snapshot.points if use_points else None, embedding)
