"""`diagnose`, and its report as text and as HTML."""

import html
import textwrap
from typing import Any

from sklearn import config_context

from graphmanifold._core.inputs.parameters import check_flag
from graphmanifold.connectivity.reading import reading
from graphmanifold.diagnosis.figures import Figures, measure
from graphmanifold.diagnosis.words import Finding, counted, findings
from graphmanifold.graph import NeighborhoodGraph

_COLORS = {"problem": "#d62728", "note": "#b8860b", "ok": "#2ca02c"}
_INDENT = 25


class Diagnosis(Figures):
    """The report of `diagnose`. It prints as text and renders in a notebook. Later changes do not reach it.

    Its attributes are the `findings` and the `problems` among them, and the figures: `degrees`, `times_chosen` and
    `components` by row; the ids of `hubs`, `unchosen`, `copies`, `crowded`, `outliers` and `cut_vertices`; and
    `n_edges`, `n_components`, `component_sizes`, `gaps`, `connecting_k`, `bridges`, `weak_cuts`, `short_circuits`,
    `pruning_helps` and `dimension`.
    """

    @property
    def findings(self) -> list[Finding]:
        """For each topic: its level, what was found, and the cure. The problems come first."""
        return findings(self)

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "problem"]

    def _headline(self) -> str:
        size = f"{counted(len(self.ids), 'vertex', 'vertices')} and {counted(self.n_edges, 'edge')}"
        with config_context(print_changed_only=False):
            builder = "" if self.builder is None else f", by {self.builder!r}"
        return f"{size}{builder}: {counted(len(problems), 'problem') if (problems := self.problems) else 'no problem'}."

    def __repr__(self) -> str:
        lines = [self._headline(), ""]
        for topic, level, text, cure in self.findings:
            lines += _wrapped(f"{level.upper() if level == 'problem' else level:9}{topic}", text)
            lines += _wrapped("", f"Cure: {cure}") if cure else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = 'style="text-align: left; vertical-align: top"'
        rows = [
            f'<tr><td {cell}><b style="color: {_COLORS[level]}">{level}</b></td><th {cell}>{topic}</th>'
            f"<td {cell}>{html.escape(text)}{f'<br><i>Cure:</i> {html.escape(cure)}' if cure else ''}</td></tr>"
            for topic, level, text, cure in self.findings
        ]
        # The classes keep a notebook from typesetting a label between dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self._headline())}</b></p>'
            f"<table>{''.join(rows)}</table></div>"
        )


def _wrapped(lead: str, text: str) -> list[str]:
    indents: dict[str, Any] = {"initial_indent": lead.ljust(_INDENT), "subsequent_indent": " " * _INDENT}
    return textwrap.wrap(text, 80, break_long_words=False, break_on_hyphens=False, **indents)


def diagnose(graph: NeighborhoodGraph, *, use_points: bool = True) -> Diagnosis:
    """Say what is wrong with a graph, where, and which builder or parameter mends it.

    It looks at components and their gaps, short circuits, weak cuts, outliers, copies, hubs and unchosen points,
    degrees, and the intrinsic dimension. The words name vertices by their labels, and the attributes by their ids.
    The cost is that of a few exact searches of the points and a few passes over the edges.

    Parameters
    ----------
    graph : NeighborhoodGraph
    use_points : bool
        If False, only the edges are read. That suits a graph whose points are too many for an exact search.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, _ = gm.datasets.swiss_roll(1000, noise=0.5)
    >>> report = gm.diagnose(gm.NeighborhoodGraph(X, gm.KNN(12)))
    >>> [problem.topic for problem in report.problems], report.n_components
    (['Short circuits'], 1)
    """
    use_points = check_flag("use_points", use_points)
    with reading(graph) as frozen:
        return Diagnosis(**vars(measure(frozen, frozen.points if use_points else None)))
