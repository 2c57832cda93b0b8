"""What a method makes of the working graph."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from graphmanifold.errors import InputError


@dataclass(frozen=True, eq=False)
class Solution:
    """The result of `Embedder.solve`. All of it but `cache` is plain data, which can be stored with no pickle.

    Parameters
    ----------
    coordinates : ndarray of shape (n_rows, n_components)
        The coordinates of the working graph's points.
    eigenvalues : ndarray of shape (n_components,), default=None
        They become `eigenvalues_`. With None, the embedder has no such attribute.
    eigenvectors : ndarray of shape (n_rows, n_vectors), default=None
        The next `WarmStart` carries them over as a guess for the eigensolver.
    is_determined : bool, default=True
        False if other coordinates would have done as well, which gives the user a `GraphWarning`.
    is_continued : bool, default=False
        True if the coordinates were reached by small steps from `WarmStart.coordinates`. They then keep the last
        orientation. Otherwise an update is rotated onto the last embedding.
    attributes : dict, default={}
        Further fitted attributes, such as a repair that was applied. Names end in an underscore, and values are
        numbers, strings or arrays.
    state : dict, default={}
        Numbers, strings and arrays, by name, that `Embedder.place` or the next `Embedder.solve` reads.
    cache : dict, default={}
        Any objects that can be computed again from the rest. The method must also work when it finds this empty.

    Examples
    --------
    >>> import numpy as np
    >>> import graphmanifold as gm
    >>> gm.embedding.Solution(np.eye(3, 2), attributes={"n_steps_": 40}).attributes
    {'n_steps_': 40}
    """

    coordinates: np.ndarray
    _: KW_ONLY
    eigenvalues: np.ndarray | None = None
    eigenvectors: np.ndarray | None = None
    is_determined: bool = True
    is_continued: bool = False
    attributes: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    cache: dict[str, Any] = field(default_factory=dict)


def check_solution(solution: Solution, n_rows: int, n_components: int, hook: str) -> None:
    """Name the mistake, if the given hook did not keep to `Solution`'s contract."""
    if not isinstance(solution, Solution):
        raise InputError(f"{hook} must return a Solution, not {type(solution).__name__}.")
    check_coordinates(solution.coordinates, n_rows, n_components, hook)
    if solution.eigenvalues is not None and np.shape(solution.eigenvalues) != (n_components,):
        raise InputError(f"{hook} must give {n_components} eigenvalues, or None.")
    for name in solution.attributes:
        if name.startswith("_") or not name.endswith("_"):
            raise InputError(
                f"{hook} gave the attribute {name!r}. Its name must end in an underscore, and not begin so."
            )
    for name, value in [*solution.attributes.items(), *solution.state.items()]:
        if np.asarray(value).dtype.hasobject:
            raise InputError(
                f"{hook} gave {name!r} as {type(value).__name__}, which is no number, string or array of those. "
                "Keep other objects in the solution's cache."
            )


def check_coordinates(coordinates: np.ndarray, n_rows: int, n_components: int, hook: str) -> None:
    """Refuse what a hook returned, unless it is a finite array of the right shape."""
    shape = (n_rows, n_components)
    if not isinstance(coordinates, np.ndarray) or coordinates.dtype.kind != "f" or coordinates.shape != shape:
        raise InputError(f"{hook} must give its coordinates as an array of floats of shape {shape}.")
    if not np.isfinite(coordinates).all():
        raise InputError(f"{hook} gave coordinates that are NaN or infinite.")
