"""From lengths to weights, and from weights to Laplacians."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_number
from graphmanifold.errors import InputError

KERNELS = "heat", "local", "binary"
NORMALIZATIONS = "unnormalized", "symmetric", "random_walk"

_CHOSEN_FLOOR = 0.01
"""The least weight where the width comes from the graph. Below it, two outliers would get an axis to themselves."""
_GIVEN_FLOOR = 1e-12
"""The least weight where the user gave the width. It only keeps the graph from falling apart by underflow."""


@dataclass(frozen=True)
class Kernel:
    """A rule from length to weight, with its width fixed, so that new points are weighed as the old ones were."""

    name: str
    width: float
    floor: float
    scales: np.ndarray | None

    @classmethod
    def fit(cls, arcs: Arcs, name: str, width: float | None) -> Self:
        check_kernel(name, width)
        if width is not None:
            return cls(name, float(width), _GIVEN_FLOOR, None)
        width = 1.0 if name == "binary" else _usual_square(arcs.lengths)
        return cls(name, width, _CHOSEN_FLOOR, _scales(arcs, width) if name == "local" else None)

    def of_edges(self, arcs: Arcs) -> sparse.csr_array:
        """The symmetric matrix of weights."""
        edges = arcs.undirected
        own = None if self.scales is None else np.repeat(self.scales, np.diff(edges.indptr))
        weights = self._weigh(edges.data, own, edges.indices)
        return sparse.csr_array((weights, edges.indices.copy(), edges.indptr.copy()), shape=edges.shape)

    def of_attachments(self, arcs: Arcs, n: int) -> sparse.csr_array:
        """The weights from new points to the n fitted ones."""
        own = None if self.scales is None else _scales(arcs, self.width)[arcs.sources]
        return arcs.matrix(self._weigh(arcs.lengths, own, arcs.targets), n)

    def _weigh(self, lengths: np.ndarray, own_scales: np.ndarray | None, targets: np.ndarray) -> np.ndarray:
        if self.name == "binary":
            return np.ones(lengths.shape)
        exponent = lengths * lengths
        with np.errstate(over="ignore"):  # the floor takes care of it
            exponent /= -self.width if self.scales is None or own_scales is None else -own_scales * self.scales[targets]
        return np.exp(np.maximum(exponent, np.log(self.floor), out=exponent), out=exponent)


def check_kernel(name: str, width: float | None) -> None:
    check_choice("kernel", name, KERNELS)
    if width is not None:
        check_number("width", width, strict=True)
        if name != "heat":
            raise InputError(f"width belongs to the heat kernel; with kernel={name!r} leave it as None.")


def _usual_square(lengths: np.ndarray) -> float:
    """The mean squared length, without zeros (copies) and without lengths over 4 times the 90th percentile."""
    positive = lengths if lengths.all() else lengths[lengths > 0]
    if not len(positive):
        return 1.0
    place = 9 * (len(positive) - 1) // 10
    usual = positive <= 4 * np.partition(positive, place)[place]
    return float(np.mean(np.square(positive if usual.all() else positive[usual])))


def _scales(arcs: Arcs, width: float) -> np.ndarray:
    """The root mean square of each row's lengths; the graph's own where that is zero or there are none."""
    squares = np.bincount(arcs.sources, arcs.lengths**2, arcs.n_rows) / np.maximum(arcs.sizes, 1)
    return np.sqrt(np.where(squares > 0, squares, width))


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
    inverse = 1 / np.where(degrees > 0, degrees, 1)
    factors = (np.sqrt(inverse),) * 2 if normalization == "symmetric" else (inverse, np.ones_like(inverse))
    return sparse.diags_array((degrees > 0) * 1.0, format="csr") - scale(weights, *factors)
