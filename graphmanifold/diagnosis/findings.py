"""The measurements of a diagnosis in plain sentences: one function for each topic."""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core.inputs.tables import listing
from graphmanifold.builders import Epsilon, PrunedKNN
from graphmanifold.builders.approximate import rule_of
from graphmanifold.diagnosis.measurements import HUB_FACTOR, Measurements

_SHOWN = 3
_LONGEST_LABEL = 40
_LEVELS = "problem", "note", "ok"
_UNCHOSEN_SHARE = 20
"""Chance leaves a few points unchosen. More than one in this many is worth a note."""
_HUB_SHARE = 10
"""Hubs shape the graph if they take more than one in this many arcs."""
_LEAST_DEGREE = 3
"""With fewer edges, a point's place in a plane is not fixed."""
_SMALL_GRAPH = 50
"""Up to this many points, any usual k joins much of the graph."""
_LEAST_FOR_DIMENSION = 20
_PLANAR = 2.5
"""A dimension below this rounds to at most two axes."""


class Finding(NamedTuple):
    """What a diagnosis found on one topic.

    Parameters
    ----------
    topic : str
        Such as "Components" or "Short circuits".
    level : {"problem", "note", "ok"}
        A problem is likely to spoil an embedding, and a note is worth knowing.
    text : str
        What was found, and where.
    cure : str, default=""
        What mends it, if anything needs to.

    See Also
    --------
    Diagnosis : The report that holds these.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> (finding,) = gm.diagnose(gm.NeighborhoodGraph.from_edges([0, 2], [1, 3])).problems
    >>> finding.topic, finding.level
    ('Components', 'problem')
    """

    topic: str
    level: str
    text: str
    cure: str = ""


def findings(measured: Measurements) -> list[Finding]:
    """One for each topic, the problems first."""
    if not len(measured.ids):
        return [Finding("Degrees", "note", "The graph has no vertices.")]
    topics = _components, _short_circuits, _weak_cuts, _outliers, _copies, _hubs, _degrees, _dimension
    return sorted((topic(measured) for topic in topics), key=lambda finding: _LEVELS.index(finding.level))


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun. By default the plural adds an s."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def _name(measured: Measurements, id: Any) -> str:
    """A vertex by its label. `repr` escapes whatever a terminal would obey."""
    label = measured.labels[[np.searchsorted(measured.ids, id)]].tolist()[0]
    text = str(label)
    if len(text) > _LONGEST_LABEL:
        text = text[: _LONGEST_LABEL - 3] + "..."
    return repr(text) if isinstance(label, str) or not text.isprintable() else text


def _some(shown: list[str], total: int) -> str:
    text = ", ".join(shown)
    if total > len(shown):
        text += f" and {total - len(shown):,} more"
    return text


def _names(measured: Measurements, ids: np.ndarray) -> str:
    return _some([_name(measured, id) for id in ids[:_SHOWN]], len(ids))


def _pairs(measured: Measurements, u: np.ndarray, v: np.ndarray) -> str:
    shown = zip(u[:_SHOWN], v[:_SHOWN], strict=True)
    return _some([f"{_name(measured, a)} to {_name(measured, b)}" for a, b in shown], len(u))


def _how_to_remove(measured: Measurements, attribute: str) -> str:
    if measured.builder is None:
        return "build the graph without them."
    return f"graph.delete(report.{attribute}) removes them."


def _components(measured: Measurements) -> Finding:
    if measured.n_components == 1:
        return Finding("Components", "ok", "The graph is connected.")
    last = measured.ids[measured.components == measured.n_components - 1]
    text = (
        f"The graph is in {measured.n_components:,} pieces, of {listing('size', measured.component_sizes)}, so places "
        f"between them mean little. The smallest holds {_names(measured, last)}."
    )
    if measured.gaps is None:
        return Finding("Components", "problem", text, "Embed each piece alone, or pass points= and use KMST(3).")
    u, v, lengths = measured.gaps
    text += f" The widest gap is {lengths[0]:.3g} long, from {_pairs(measured, u[:1], v[:1])}."
    cure = "graph.with_builder(KMST(3)) or PrunedKNN() always connects."
    if measured.connecting_k is not None:
        cure += f" KNN connects from k={measured.connecting_k}, but a larger k invites short circuits."
    if isinstance(rule_of(measured.builder), Epsilon):
        cure += f" Epsilon() takes the smallest radius that does, about {lengths[0]:.3g}."
    return Finding("Components", "problem", text, cure)


def _short_circuits(measured: Measurements) -> Finding:
    u, v, score = measured.short_circuits
    if not len(u):
        return Finding("Short circuits", "ok", "None found.")
    ends = "ends of the first" if len(u) > 1 else "ends"
    text = (
        f"{counted(len(u), 'edge seems', 'edges seem')} to leave the manifold: {_pairs(measured, u, v)}. Along it, the "
        f"{ends} are {score[0]:.1f} times as far apart. Such edges fold an embedding."
    )
    cure = "graph.without_edges(*report.short_circuits[:2]) is the graph without them."
    if measured.pruning_helps and not isinstance(rule_of(measured.builder), PrunedKNN):
        cure += " graph.with_builder(PrunedKNN()) is made to avoid such edges."
    elif measured.builder is not None:
        cure += " A smaller k or radius may avoid them."
    return Finding("Short circuits", "problem", text, cure)


def _weak_cuts(measured: Measurements) -> Finding:
    single = measured.cut_vertices
    u, v = measured.bridges
    sentences = [
        f"Parts of {len(cut.sides[0]):,} and {len(cut.sides[1]):,} points hang together by only "
        f"{counted(len(cut.edges[0]), 'edge')}: {_pairs(measured, *cut.edges)}."
        for cut in measured.weak_cuts
    ]
    if len(single):
        sentences += [f"{counted(len(single), 'cut vertex', 'cut vertices')}: {_names(measured, single)}."]
    if len(u):
        sentences += [f"{counted(len(u), 'bridge')}: {_pairs(measured, u, v)}."]
    if not sentences:
        return Finding("Weak cuts", "ok", "No narrow neck was found, and there is no bridge or cut vertex.")
    cure = "KVertexConnected(3) leaves no bridge or cut vertex."
    if measured.weak_cuts:
        cure = (
            "An embedding will spend an axis on each such cut. If the parts are clusters, embed each alone; if not, "
            "KMST(k) draws at least k edges across every cut."
        )
    return Finding("Weak cuts", "problem" if measured.weak_cuts else "note", " ".join(sentences), cure)


def _outliers(measured: Measurements) -> Finding:
    ids = measured.outliers
    if not len(ids):
        return Finding("Outliers", "ok", "None found.")
    text = f"{counted(len(ids), 'point lies', 'points lie')} far from the rest: {_names(measured, ids)}."
    cure = f"Check those rows. If they are errors, {_how_to_remove(measured, 'outliers')}"
    return Finding("Outliers", "note", text, cure)


def _copies(measured: Measurements) -> Finding:
    ids = measured.copies
    if not len(ids):
        return Finding("Copies", "ok", "All points are distinct.")
    text = f"{counted(len(ids), 'point repeats', 'points repeat')} an earlier one: {_names(measured, ids)}."
    if len(measured.crowded):
        text += f" {counted(len(measured.crowded), 'point')} chose nothing but copies."
    if measured.dimension is None:
        return Finding("Copies", "note", text, "Merge the ends of the edges of length zero, if they are one point.")
    cure = f"The embedders merge copies themselves. For other uses, {_how_to_remove(measured, 'copies')}"
    return Finding("Copies", "problem" if len(measured.crowded) else "note", text, cure)


def _hubs(measured: Measurements) -> Finding:
    chosen = measured.times_chosen
    hubs = measured.hubs
    unchosen = measured.unchosen
    text = f"No point is a hub: the most chosen is in {counted(chosen.max(), 'neighbourhood')}."
    if len(hubs):
        text = (
            f"{counted(len(hubs), 'point is', 'points are')} chosen over {HUB_FACTOR} times as often as the mean, "
            f"up to {chosen.max():,} times: {_names(measured, hubs)}."
        )
    if len(unchosen):
        text += f" No point chose {_names(measured, unchosen)}."
    if not len(hubs) and len(unchosen) <= len(chosen) / _UNCHOSEN_SHARE:
        return Finding("Hubs", "ok", text)
    hubs_dominate = chosen[np.searchsorted(measured.ids, hubs)].sum() > chosen.sum() / _HUB_SHARE
    cure = (
        'Hubs and unchosen points come with many dimensions. Reduce those first, as by PCA, or try metric="cosine". '
        "KNN(k, mutual=True) allows no more than k edges at a point."
    )
    if len(measured.crowded):
        cure = "Remove the copies first: among equals, every point chooses the earliest."
    return Finding("Hubs", "problem" if hubs_dominate else "note", text, cure)


def _degrees(measured: Measurements) -> Finding:
    degrees = measured.degrees
    text = f"From {degrees.min():,} to {degrees.max():,} edges at a point, with a median of {np.median(degrees):g}."
    thin = measured.ids[degrees < min(_LEAST_DEGREE, len(degrees) - 1)]
    if len(thin):
        text += f" {counted(len(thin), 'point has', 'points have')} fewer than 3: {_names(measured, thin)}."
        return Finding("Degrees", "note", text, "KMST(3) and KNN(3) give every point at least 3.")
    if len(degrees) > _SMALL_GRAPH and np.median(degrees) > len(degrees) / 4:
        text += " Most points are joined to over a quarter of all, so the graph is not local."
        return Finding("Degrees", "problem", text, "Use a smaller k or radius, or PrunedKNN().")
    return Finding("Degrees", "ok", text)


def _dimension(measured: Measurements) -> Finding:
    dimension = measured.dimension
    if dimension is None:
        return Finding("Dimension", "note", "Not estimated, since that needs the points.")
    if len(measured.ids) - len(measured.copies) < _LEAST_FOR_DIMENSION:
        return Finding("Dimension", "note", "There are too few distinct points to tell.")
    text = f"The intrinsic dimension is about {dimension:.1f}."
    if dimension < _PLANAR:
        return Finding("Dimension", "ok", text)
    cure = f"Try n_components={round(dimension)}. Noise also raises the estimate."
    return Finding("Dimension", "note", f"{text} Two axes may not hold it all.", cure)
