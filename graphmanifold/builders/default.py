"""What `builder=None` means, for graphs, embedders and `Approximate` alike."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from graphmanifold._core.docstrings import shared_docs
from graphmanifold.builders.base import Builder
from graphmanifold.builders.pruned import PrunedKNN

set_params_docs = shared_docs(
    set_params="""
        Parameters
        ----------
        **params : dict
            The new values, by name. A name such as ``builder__k`` sets a parameter of the builder. If the builder is
            None, it first becomes the default one.

        Returns
        -------
        object
            This object.

        Raises
        ------
        ValueError
            If a name is not that of a parameter.
        """
)


def default_builder() -> Builder:
    """Make the builder that is used where none is given.

    Returns
    -------
    Builder
        A new `PrunedKNN`, which chooses its parameters from the data.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.builders.default_builder()
    PrunedKNN(k=None)
    """
    return PrunedKNN()


def with_default_builder(params: dict[str, Any], builder: Builder | None) -> dict[str, Any]:
    """The arguments of a `set_params`, with the default builder added if they would reach into a builder of None."""
    reaches_into_builder = any(name.startswith("builder__") for name in params)
    if reaches_into_builder and params.get("builder", builder) is None:
        return {**params, "builder": default_builder()}
    return params


class TakesBuilder(BaseEstimator):
    """An estimator with a parameter `builder`, which may be None."""

    builder: Builder | None

    @set_params_docs
    def set_params(self, **params: Any) -> Self:
        """Set some parameters, as in scikit-learn.

        $set_params

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Isomap().set_params(builder__k=20)
        Isomap(builder=PrunedKNN(k=20))
        """
        return super().set_params(**with_default_builder(params, self.builder))
