"""The measurements of a diagnosis in plain sentences: one function for each topic."""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core.inputs.tables import listing
from graphmanifold.builders import KNN, Epsilon
from graphmanifold.builders.approximate import rule_of
from graphmanifold.diagnosis.embedding import GRAPH_NEIGHBORS, PICTURE_NEIGHBORS, EmbeddingMeasurements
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
_FEW_KEPT = 0.5
"""An embedding that keeps less than this share of the neighbours together is no picture of the local structure."""
_REPAIRS = {
    "copies": "copies merged",
    "near_copies": "near copies merged",
    "outliers": "outliers placed afterwards",
    "small_neighborhoods": "small neighbourhoods widened",
    "hubs": "hubs trimmed",
    "closed_classes": "closed groups opened",
    "bridges": "edges added between components",
}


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
    topics = _columns, _components, _short_circuits, _clusters, _weak_cuts, _outliers, _copies, _near_copies, _hubs
    found = [topic(measured) for topic in (*topics, _degrees, _dimension)]
    embedding = measured.embedding
    if embedding is not None:
        found += [_axes(measured, embedding), _neighbors(embedding), _repairs(embedding)]
        if embedding.residual_variances is not None:
            found.append(_geodesics(embedding, embedding.residual_variances))
    return sorted(found, key=lambda finding: _LEVELS.index(finding.level))


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun. By default the plural adds an s."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def _name(measured: Measurements, id: Any) -> str:
    """A vertex by its label, and by its id too if the label does not tell it from the others."""
    own = measured.labels[[np.searchsorted(measured.ids, id)]]
    label = own.tolist()[0]
    is_repeated = not measured.labels.is_unique and np.count_nonzero(measured.labels.isin(own)) > 1
    if is_repeated or len(str(label)) > _LONGEST_LABEL:
        return f"{_as_text(label)} (id {id})"
    return _as_text(label)


def _as_text(label: object) -> str:
    """`repr` escapes whatever a terminal would obey."""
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


def _columns(measured: Measurements) -> Finding:
    dominant = measured.dominant_columns
    if measured.dimension is None:
        return Finding("Columns", "ok", "Not examined, since that needs the points.")
    if dominant is None:
        return Finding("Columns", "ok", "No column drowns the others.")
    names = ", ".join(map(_as_text, dominant.names))
    subject = f"Column {names} holds" if len(dominant.names) == 1 else f"Columns {names} hold"
    text = f"{subject} {dominant.share:.1%} of the variance, so the others hardly count in a length."
    cure = "Unless all columns share a unit, build the graph on sklearn.preprocessing.scale(X)."
    return Finding("Columns", "problem", text, cure)


def _components(measured: Measurements) -> Finding:
    if measured.n_components == 1:
        return Finding("Components", "ok", "The graph is connected.")
    last = measured.ids[measured.components == measured.n_components - 1]
    text = (
        f"The graph is in {measured.n_components:,} pieces, of {listing('size', measured.component_sizes)}, so places "
        f"between them mean little. The smallest holds {_names(measured, last)}."
    )
    if measured.gaps is None:
        return Finding("Components", "problem", text, "Embed each piece alone, or pass points= and use PrunedKNN().")
    u, v, lengths = measured.gaps
    text += f" The widest gap is {lengths[0]:.3g} long, from {_pairs(measured, u[:1], v[:1])}."
    cure = "graph.with_builder(PrunedKNN()) joins the pieces where they come closest."
    if type(measured.builder) is KNN:
        cure += " report.connecting_k is the least k that does, but a larger k invites short circuits."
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
    if measured.dominant_columns is not None:
        return Finding("Short circuits", "note", f"{text} But the columns' units may be their cause, so see to those.")
    cure = "graph.without_edges(*report.short_circuits[:2]) is the graph without them."
    return Finding("Short circuits", "problem", text, cure)


def _clusters(measured: Measurements) -> Finding:
    if not measured.weak_cuts:
        return Finding("Clusters", "ok", "No narrow passage divides a component.")
    sentences = [
        f"Groups of {len(cut.sides[0]):,} and {len(cut.sides[1]):,} points meet in "
        f"{counted(len(cut.edges[0]), 'edge')}: {_pairs(measured, *cut.edges)}."
        for cut in measured.weak_cuts
    ]
    sentences.append("That is usual where data has classes. In an embedding, the gaps between them mean little.")
    return Finding("Clusters", "note", " ".join(sentences))


def _weak_cuts(measured: Measurements) -> Finding:
    single = measured.cut_vertices
    u, v = measured.bridges
    sentences = []
    if len(single):
        sentences.append(f"{counted(len(single), 'cut vertex', 'cut vertices')}: {_names(measured, single)}.")
    if len(u):
        sentences.append(f"{counted(len(u), 'bridge')}: {_pairs(measured, u, v)}.")
    if not sentences:
        return Finding("Weak cuts", "ok", "There is no bridge or cut vertex.")
    sentences.append("The embedders cope with these, but the loss of one splits a component.")
    return Finding("Weak cuts", "note", " ".join(sentences))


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


def _near_copies(measured: Measurements) -> Finding:
    ids = measured.near_copies
    if measured.dimension is None:
        return Finding("Near copies", "ok", "Not sought, since that needs the points.")
    if not len(ids):
        return Finding("Near copies", "ok", "None found.")
    text = (
        f"{counted(len(ids), 'point repeats', 'points repeat')} another but for noise or rounding: "
        f"{_names(measured, ids)}. Such readings take the places of true neighbours."
    )
    cure = f"The embedders merge them themselves. For other uses, {_how_to_remove(measured, 'near_copies')}"
    return Finding("Near copies", "note", text, cure)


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
    if not hubs_dominate:
        return Finding("Hubs", "note", text)
    cure = "Build the graph on fewer dimensions, such as sklearn.decomposition.PCA(10).fit_transform(X)."
    if len(measured.crowded):
        cure = "Remove the copies first: among equals, every point chooses the earliest."
    return Finding("Hubs", "problem", text, cure)


def _degrees(measured: Measurements) -> Finding:
    degrees = measured.degrees
    text = f"From {degrees.min():,} to {degrees.max():,} edges at a point, with a median of {np.median(degrees):g}."
    thin = measured.ids[degrees < min(_LEAST_DEGREE, len(degrees) - 1)]
    if len(thin):
        text += f" {counted(len(thin), 'point has', 'points have')} fewer than 3: {_names(measured, thin)}."
        return Finding("Degrees", "note", text)
    if len(degrees) > _SMALL_GRAPH and np.median(degrees) > len(degrees) / 4:
        text += " Most points are joined to over a quarter of all, so the graph is not local."
        return Finding("Degrees", "problem", text, "Use a smaller k or radius.")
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
    text += " Noise raises this estimate, so it is no number of axes. For that, diagnose a fitted Isomap."
    return Finding("Dimension", "note", text)


def _axes(measured: Measurements, embedding: EmbeddingMeasurements) -> Finding:
    axes = embedding.localized_axes
    if not len(axes):
        return Finding("Axes", "ok", "No axis belongs to a few points.")
    subject = "axis" if len(axes) == 1 else "axes"
    text = (
        f"A few points hold over half of the variance of {subject} {', '.join(map(str, axes))}, and squeeze the rest "
        f"together: {_names(measured, embedding.owners)}."
    )
    return Finding("Axes", "problem", text, "Check those rows. NeighborEmbedding() gives no axis to a few points.")


def _neighbors(embedding: EmbeddingMeasurements) -> Finding:
    text = (
        f"Of each point's {GRAPH_NEIGHBORS} nearest in the graph, {embedding.kept_neighbors:.0%} are among its "
        f"{PICTURE_NEIGHBORS} nearest in the embedding."
    )
    if embedding.kept_neighbors >= _FEW_KEPT:
        return Finding("Neighbours", "ok", text)
    if embedding.method == "NeighborEmbedding":
        return Finding("Neighbours", "note", text)
    return Finding("Neighbours", "note", text, "For a picture of the neighbourhoods, use NeighborEmbedding().")


def _repairs(embedding: EmbeddingMeasurements) -> Finding:
    if not embedding.repairs:
        return Finding("Repairs", "ok", "The graph was embedded as it is.")
    counts = [f"{_REPAIRS.get(name, name)}: {count:,}" for name, count in embedding.repairs.items()]
    return Finding("Repairs", "note", f"The embedder worked on a repaired graph ({'; '.join(counts)}).")


def _geodesics(embedding: EmbeddingMeasurements, residual_variances: np.ndarray) -> Finding:
    n_axes = embedding.n_components
    text = f"The residual variance is {residual_variances[n_axes - 1]:.2f} with {counted(n_axes, 'axis', 'axes')}."
    advised = embedding.advised_components
    if advised is None:
        return Finding("Geodesics", "ok", f"{text} More axes would gain little.")
    text += f" It levels off at {residual_variances[advised - 1]:.2f} with {advised}."
    return Finding("Geodesics", "note", text, f"To keep the distances, use n_components={advised}.")
