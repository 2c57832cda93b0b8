"""What `builder=None` means, for graphs, embedders and `Approximate` alike."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from graphmanifold.builders.base import Builder
from graphmanifold.builders.pruned import PrunedKNN


def default_builder() -> Builder:
    return PrunedKNN()


class TakesBuilder(BaseEstimator):
    """An estimator with a parameter `builder`, which may be None."""

    builder: Builder | None

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. ``builder__k`` also works where the builder is None, and so the default."""
        if any(name.startswith("builder__") for name in params) and params.get("builder", self.builder) is None:
            params = {**params, "builder": default_builder()}
        return super().set_params(**params)
