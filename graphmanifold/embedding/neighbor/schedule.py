"""From the parameter `repulsion` to the settings of each epoch.

UMAP and t-SNE differ mainly in the balance of push and pull (Böhm, Berens and Kobak, 2022). The *push* here is the
strength of all points together, over the mean weighted degree. UMAP's is a constant, and t-SNE's grows with the number
of points. `repulsion` runs between the two on a logarithmic scale.
"""

from typing import NamedTuple, Self

import numpy as np

_UMAP_PUSH = 5.0
"""UMAP draws five negative samples for each edge."""
_TSNE_PUSH_PER_POINT = 0.1
"""t-SNE divides by the sum of its kernel over all pairs, which settles near 10 for each point."""
_DEGREE_PER_MEMBERSHIP = 1.5
"""A row's weights sum to about this many times its memberships, which an update knows without the whole union."""
_UMAP_SOFTENING = 0.03
"""It keeps the push between two near points finite. t-SNE's is 1."""
_FIRST_PUSH = 2.0
_RISING_SHARE = 0.3
"""The push rises from its first value over this share of the epochs, so that clusters form before they spread."""
_RATE_AT_UMAP_PUSH = 0.7
"""The first rate. It grows with the cube root of the push, as the width of the picture does."""
_EPOCHS_PER_TREE = 10
"""A tree costs about as much as two epochs. An old one still holds every point once, and is only less accurate."""


class Schedule(NamedTuple):
    """The rate and the strength of the push in each epoch, and what holds for all epochs."""

    rates: np.ndarray
    strengths: np.ndarray
    softening: float
    epochs_per_tree: int


class Balance(NamedTuple):
    """The forces of one layout."""

    push: float
    softening: float
    degree_per_point: float
    """The mean sum of a row's weights over the number of points. Times the push, it is the strength of one point."""

    @classmethod
    def of(cls, repulsion: float, n: int, mean_membership_sum: float) -> Self:
        """The forces for n points, from UMAP's at a repulsion of 0 to t-SNE's at 1."""
        tsne_push = max(_TSNE_PUSH_PER_POINT * n, _UMAP_PUSH)
        push = _UMAP_PUSH ** (1 - repulsion) * tsne_push**repulsion
        mean_degree = _DEGREE_PER_MEMBERSHIP * mean_membership_sum
        return cls(push, _UMAP_SOFTENING ** (1 - repulsion), mean_degree / n)

    def from_scratch(self, n_epochs: int) -> Schedule:
        """The schedule of a fresh layout."""
        risen = np.minimum(np.arange(1, n_epochs + 1) / (_RISING_SHARE * n_epochs), 1)
        pushes = _FIRST_PUSH * (self.push / _FIRST_PUSH) ** risen
        return Schedule(self._rates(n_epochs), pushes * self.degree_per_point, self.softening, _EPOCHS_PER_TREE)

    def continued(self, n_epochs: int, rate_share: float, epochs_per_tree: int) -> Schedule:
        """A schedule at the full push, and at a share of a fresh layout's rate."""
        strengths = np.full(n_epochs, self.push * self.degree_per_point)
        return Schedule(rate_share * self._rates(n_epochs), strengths, self.softening, epochs_per_tree)

    def _rates(self, n_epochs: int) -> np.ndarray:
        first_rate = _RATE_AT_UMAP_PUSH * np.cbrt(self.push / _UMAP_PUSH)
        return np.linspace(first_rate, 0, n_epochs, endpoint=False)
