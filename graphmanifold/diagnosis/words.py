"""The figures of a diagnosis in plain words: one function for each topic."""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core.inputs.tables import listing
from graphmanifold.builders import Epsilon, PrunedKNN
from graphmanifold.builders.approximate import rule_of
from graphmanifold.diagnosis.figures import HUB, Figures

_SHOWN = 3
_LONGEST_LABEL = 40


class Finding(NamedTuple):
    topic: str
    level: str
    """One of "problem", which is likely to spoil an embedding; "note"; and "ok"."""
    text: str
    cure: str = ""


def findings(figures: Figures) -> list[Finding]:
    """One for each topic, the problems first."""
    if not len(figures.ids):
        return [Finding("Degrees", "note", "The graph has no vertices.")]
    topics = _components, _short_circuits, _weak_cuts, _outliers, _copies, _hubs, _degrees, _dimension
    return sorted((topic(figures) for topic in topics), key=lambda found: ("problem", "note", "ok").index(found.level))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _name(figures: Figures, id: Any) -> str:
    """A vertex by its label. `repr` escapes whatever a terminal would obey."""
    label = figures.labels[[np.searchsorted(figures.ids, id)]].tolist()[0]
    words = str(label)
    words = words if len(words) <= _LONGEST_LABEL else words[: _LONGEST_LABEL - 3] + "..."
    return repr(words) if isinstance(label, str) or not words.isprintable() else words


def _some(words: list[str], total: int) -> str:
    return ", ".join(words) + (f" and {total - len(words):,} more" if total > len(words) else "")


def _names(figures: Figures, ids: np.ndarray) -> str:
    return _some([_name(figures, id) for id in ids[:_SHOWN]], len(ids))


def _pairs(figures: Figures, u: np.ndarray, v: np.ndarray) -> str:
    return _some([f"{_name(figures, a)} to {_name(figures, b)}" for a, b in zip(u[:_SHOWN], v, strict=False)], len(u))


def _components(figures: Figures) -> Finding:
    if figures.n_components == 1:
        return Finding("Components", "ok", "The graph is connected.")
    last = figures.ids[figures.components == figures.n_components - 1]
    text = (
        f"The graph is in {figures.n_components:,} pieces, of {listing('size', figures.component_sizes)}, so places "
        f"between them mean little. The smallest holds {_names(figures, last)}."
    )
    if figures.gaps is None:
        return Finding("Components", "problem", text, "Embed each piece alone, or pass points= and use KMST(3).")
    u, v, lengths = figures.gaps
    text += f" The widest gap is {lengths[0]:.3g} long, from {_pairs(figures, u[:1], v[:1])}."
    cure = "graph.with_builder(KMST(3)) or PrunedKNN() always connects."
    if figures.connecting_k is not None:
        cure += f" KNN connects from k={figures.connecting_k}, but a larger k invites short circuits."
    if isinstance(rule_of(figures.builder), Epsilon):
        cure += f" Epsilon() takes the smallest radius that does, about {lengths[0]:.3g}."
    return Finding("Components", "problem", text, cure)


def _short_circuits(figures: Figures) -> Finding:
    u, v, score = figures.short_circuits
    if not len(u):
        return Finding("Short circuits", "ok", "None found.")
    text = (
        f"{counted(len(u), 'edge seems', 'edges seem')} to leave the manifold: {_pairs(figures, u, v)}. Along it, the "
        f"ends{' of the first' * (len(u) > 1)} are {score[0]:.1f} times as far apart. Such edges fold an embedding."
    )
    cure = "graph.without_edges(*report.short_circuits[:2]) is the graph without them."
    if figures.pruning_helps and not isinstance(rule_of(figures.builder), PrunedKNN):
        cure += " graph.with_builder(PrunedKNN()) is made to avoid such edges."
    elif figures.builder is not None:
        cure += " A smaller k or radius may avoid them."
    return Finding("Short circuits", "problem", text, cure)


def _weak_cuts(figures: Figures) -> Finding:
    single, (u, v) = figures.cut_vertices, figures.bridges
    sentences = [
        f"Parts of {len(neck.sides[0]):,} and {len(neck.sides[1]):,} points hang together by only "
        f"{counted(len(neck.edges[0]), 'edge')}: {_pairs(figures, *neck.edges)}."
        for neck in figures.weak_cuts
    ]
    if len(single):
        sentences += [f"{counted(len(single), 'cut vertex', 'cut vertices')}: {_names(figures, single)}."]
    if len(u):
        sentences += [f"{counted(len(u), 'bridge')}: {_pairs(figures, u, v)}."]
    if not sentences:
        return Finding("Weak cuts", "ok", "No narrow neck was found, and there is no bridge or cut vertex.")
    cure = "KVertexConnected(3) leaves no bridge or cut vertex."
    if figures.weak_cuts:
        cure = (
            "An embedding will spend an axis on each such cut. If the parts are clusters, embed each alone; if not, "
            "KMST(k) draws at least k edges across every cut."
        )
    return Finding("Weak cuts", "problem" if figures.weak_cuts else "note", " ".join(sentences), cure)


def _outliers(figures: Figures) -> Finding:
    if not len(ids := figures.outliers):
        return Finding("Outliers", "ok", "None found.")
    text = f"{counted(len(ids), 'point lies', 'points lie')} far from the rest: {_names(figures, ids)}."
    cure = "Check those rows. " + (
        "If they are errors, build the graph without them."
        if figures.builder is None
        else "If they are errors, graph.delete(report.outliers) removes them."
    )
    return Finding("Outliers", "note", text, cure)


def _copies(figures: Figures) -> Finding:
    if not len(ids := figures.copies):
        return Finding("Copies", "ok", "All points are distinct.")
    text = f"{counted(len(ids), 'point repeats', 'points repeat')} an earlier one: {_names(figures, ids)}."
    if len(figures.crowded):
        text += f" {counted(len(figures.crowded), 'point')} chose nothing but copies."
    if figures.dimension is None:
        return Finding("Copies", "note", text, "Merge the ends of the edges of length zero, if they are one point.")
    cure = "The embedders merge copies themselves. For other uses, " + (
        "build the graph without them." if figures.builder is None else "graph.delete(report.copies) removes them."
    )
    return Finding("Copies", "problem" if len(figures.crowded) else "note", text, cure)


def _hubs(figures: Figures) -> Finding:
    chosen, hubs, unchosen = figures.times_chosen, figures.hubs, figures.unchosen
    text = f"No point is a hub: the most chosen is in {counted(chosen.max(), 'neighbourhood')}."
    if len(hubs):
        text = (
            f"{counted(len(hubs), 'point is', 'points are')} chosen over {HUB} times as often as the mean, up to "
            f"{chosen.max():,} times: {_names(figures, hubs)}."
        )
    if len(unchosen):
        text += f" No point chose {_names(figures, unchosen)}."
    if not len(hubs) and len(unchosen) <= len(chosen) / 20:
        return Finding("Hubs", "ok", text)
    is_ruled = chosen[np.searchsorted(figures.ids, hubs)].sum() > chosen.sum() / 10
    cure = (
        'Hubs and unchosen points come with many dimensions. Reduce those first, as by PCA, or try metric="cosine". '
        "KNN(k, mutual=True) allows no more than k edges at a point."
    )
    if len(figures.crowded):
        cure = "Remove the copies first: among equals, every point chooses the earliest."
    return Finding("Hubs", "problem" if is_ruled else "note", text, cure)


def _degrees(figures: Figures) -> Finding:
    degrees = figures.degrees
    text = f"From {degrees.min():,} to {degrees.max():,} edges at a point, with a median of {np.median(degrees):g}."
    if len(thin := figures.ids[degrees < min(3, len(degrees) - 1)]):
        text += f" {counted(len(thin), 'point has', 'points have')} fewer than 3: {_names(figures, thin)}."
        return Finding("Degrees", "note", text, "KMST(3) and KNN(3) give every point at least 3.")
    if len(degrees) > 50 and np.median(degrees) > len(degrees) / 4:
        text += " Most points are joined to over a quarter of all, so the graph is not local."
        return Finding("Degrees", "problem", text, "Use a smaller k or radius, or PrunedKNN().")
    return Finding("Degrees", "ok", text)


def _dimension(figures: Figures) -> Finding:
    if (dimension := figures.dimension) is None:
        return Finding("Dimension", "note", "Not estimated, since that needs the points.")
    if len(figures.ids) - len(figures.copies) < 20:
        return Finding("Dimension", "note", "There are too few distinct points to tell.")
    text = f"The intrinsic dimension is about {dimension:.1f}."
    if dimension < 2.5:
        return Finding("Dimension", "ok", text)
    cure = f"Try n_components={round(dimension)}. Noise also raises the estimate."
    return Finding("Dimension", "note", f"{text} Two axes may not hold it all.", cure)
