"""From lengths to weights, and from weights to Laplacians.

The heat kernel is that of Belkin and Niyogi (2003). The local kernel is that of Zelnik-Manor and Perona (2004), with
the root mean square of a vertex's lengths as its scale. The fuzzy kernel is UMAP's, and is in `fuzzy`.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_number
from graphmanifold._views.fuzzy import fuzzy_memberships, fuzzy_union
from graphmanifold.errors import InputError

KERNELS = "heat", "local", "fuzzy", "binary"
NORMALIZATIONS = "unnormalized", "symmetric", "random_walk"

_FLOOR_FOR_FITTED_WIDTH = 0.01
"""The least weight where the width comes from the graph. Below it, two outliers would get an axis to themselves."""
_FLOOR_FOR_GIVEN_WIDTH = 1e-12
"""The least weight where the user gave the width. It only keeps the graph from falling apart by underflow."""
_OUTLIER_RATIO = 4
"""Lengths beyond this many times the 90th percentile are left out of the width, which one of them could swamp."""


@dataclass(frozen=True)
class WeightKernel:
    """A rule from length to weight, with its width fixed, so that new points are weighed as the old ones were."""

    name: str
    width: float
    floor: float
    """The least weight."""
    scales: np.ndarray | None
    """For the local kernel, the scale σ of each fitted vertex."""

    @classmethod
    def fit(cls, arcs: Arcs, name: str, width: float | None) -> Self:
        """The kernel of that name. Unless the width is given, it comes from the arcs."""
        check_kernel(name, width)
        if width is not None:
            return cls(name, float(width), _FLOOR_FOR_GIVEN_WIDTH, None)
        width = 1.0 if name in ("binary", "fuzzy") else _typical_square(arcs.lengths)
        scales = _local_scales(arcs, width) if name == "local" else None
        return cls(name, width, _FLOOR_FOR_FITTED_WIDTH, scales)

    def to_state(self) -> dict[str, Any]:
        """The kernel as strings, numbers and arrays."""
        state: dict[str, Any] = {"kernel": self.name, "width": self.width, "floor": self.floor}
        if self.scales is not None:
            state["scales"] = self.scales
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`. Other entries are ignored."""
        return cls(str(state["kernel"]), float(state["width"]), float(state["floor"]), state.get("scales"))

    def of_edges(self, arcs: Arcs) -> sparse.csr_array:
        """The symmetric matrix of weights."""
        if self.name == "fuzzy":
            return fuzzy_union(self.of_attachments(arcs, arcs.n_rows))
        edges = arcs.undirected
        widths: float | np.ndarray = self.width
        if self.scales is not None:
            widths = np.repeat(self.scales, np.diff(edges.indptr)) * self.scales[edges.indices]
        weights = self._weigh(edges.data, widths)
        return sparse.csr_array((weights, edges.indices.copy(), edges.indptr.copy()), shape=edges.shape)

    def of_attachments(self, arcs: Arcs, n: int) -> sparse.csr_array:
        """The weights of the arcs from new points to the n fitted ones."""
        if self.name == "fuzzy":
            return arcs.matrix(fuzzy_memberships(arcs), n)
        widths: float | np.ndarray = self.width
        if self.scales is not None:
            widths = _local_scales(arcs, self.width)[arcs.sources] * self.scales[arcs.targets]
        return arcs.matrix(self._weigh(arcs.lengths, widths), n)

    def _weigh(self, lengths: np.ndarray, widths: float | np.ndarray) -> np.ndarray:
        """exp(−length² / width), and at least the floor."""
        if self.name == "binary":
            return np.ones(lengths.shape)
        exponents = lengths * lengths
        with np.errstate(over="ignore"):  # the floor takes care of it
            exponents /= -widths
        np.maximum(exponents, np.log(self.floor), out=exponents)
        return np.exp(exponents, out=exponents)


def check_kernel(name: str, width: float | None) -> None:
    """Refuse an unknown kernel, or a width that it does not take."""
    check_choice("kernel", name, KERNELS)
    if width is not None:
        check_number("width", width, strict=True)
        if name != "heat":
            raise InputError(f"width belongs to the heat kernel; with kernel={name!r} leave it as None.")


def _typical_square(lengths: np.ndarray) -> float:
    """The mean squared length, without the zeros between copies and without outliers."""
    if not lengths.all():
        lengths = lengths[lengths > 0]
    if len(lengths) == 0:
        return 1.0
    rank = 9 * (len(lengths) - 1) // 10
    percentile_90 = np.partition(lengths, rank)[rank]
    is_typical = lengths <= _OUTLIER_RATIO * percentile_90
    if not is_typical.all():
        lengths = lengths[is_typical]
    return float(np.mean(np.square(lengths)))


def _local_scales(arcs: Arcs, width: float) -> np.ndarray:
    """The root mean square of each row's lengths; the graph's own where that is zero or there are none."""
    mean_squares = np.bincount(arcs.sources, arcs.lengths**2, arcs.n_rows) / np.maximum(arcs.sizes, 1)
    return np.sqrt(np.where(mean_squares > 0, mean_squares, width))


def scale(matrix: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> sparse.csr_array:
    """diag(left) · matrix · diag(right). It is exactly symmetric if the matrix is and the factors are the same."""
    factors = np.repeat(left, np.diff(matrix.indptr)) * right[matrix.indices]
    return sparse.csr_array((matrix.data * factors, matrix.indices, matrix.indptr), shape=matrix.shape)


def laplacian(weights: sparse.csr_array, normalization: str) -> sparse.csr_array:
    """D − W, I − D^-½ W D^-½ or I − D⁻¹W. The row of a vertex with no edge is zero in each."""
    check_choice("normalization", normalization, NORMALIZATIONS)
    degrees = weights.sum(axis=1)
    if normalization == "unnormalized":
        return sparse.diags_array(degrees, format="csr") - weights
    has_edges = degrees > 0
    identity = sparse.diags_array(has_edges.astype(float), format="csr")
    inverses = 1 / np.where(has_edges, degrees, 1)
    if normalization == "symmetric":
        roots = np.sqrt(inverses)
        return identity - scale(weights, roots, roots)
    return identity - scale(weights, inverses, np.ones_like(inverses))
