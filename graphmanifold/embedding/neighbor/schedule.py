"""From the parameter `repulsion` to the settings of each epoch.

UMAP and t-SNE differ mainly in the balance of push and pull (Böhm, Berens and Kobak, 2022). The *push* here is the
strength of all points together, over the mean weighted degree. UMAP's is a constant, and t-SNE's grows with the number
of points. `repulsion` runs between the two on a logarithmic scale.
"""

from typing import NamedTuple, Self

import numpy as np

_UMAP_PUSH = 5.0
"""UMAP draws five negative samples for each edge."""
_TSNE_PUSH_PER_POINT = 0.05
"""t-SNE divides by the sum of its kernel over all pairs, which is some tens for each point."""
_DEGREE_PER_MEMBERSHIP = 1.5
"""A row's weights sum to about this many times its memberships, which an update knows without the whole union."""
_UMAP_SOFTENING = 0.03
"""It keeps the push between two near points finite. t-SNE's is 1."""
_FIRST_PUSH = 2.0
_RISING_SHARE = 0.6
"""The push rises from its first value over this share of the epochs, so that clusters form before they spread."""
_FIRST_RATE = 0.5
"""The length of the first steps at UMAP's push. It falls to zero over the epochs."""
_EPOCHS_PER_TREE = 10
"""A tree costs about as much as two epochs. An old one still holds every point once, and is only less accurate."""


def start_scale(repulsion: float) -> float:
    """The factor on the start. A wide one keeps wide gaps, so towards t-SNE's look it narrows to three tenths."""
    return float(np.interp(repulsion, (0.4, 1), (1, 0.3)))


class Schedule(NamedTuple):
    """For each epoch, the rate, the strength of the push, and the factor by which the picture is then enlarged."""

    rates: np.ndarray
    strengths: np.ndarray
    zooms: np.ndarray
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
        """The schedule of a fresh layout.

        The picture is enlarged as the push rises. Left to the forces, its rim would burst before its middle could grow.
        """
        risen = np.minimum(np.arange(1, n_epochs + 1) / (_RISING_SHARE * n_epochs), 1)
        pushes = _FIRST_PUSH * (self.push / _FIRST_PUSH) ** risen
        return self._schedule(pushes, rate_share=1.0, epochs_per_tree=_EPOCHS_PER_TREE)

    def continued(self, n_epochs: int, rate_share: float, epochs_per_tree: int) -> Schedule:
        """A schedule at the full push, and at a share of a fresh layout's rate."""
        return self._schedule(np.full(n_epochs, self.push), rate_share, epochs_per_tree)

    def _schedule(self, pushes: np.ndarray, rate_share: float, epochs_per_tree: int) -> Schedule:
        """The width of a picture grows roughly as the cube root of the push, and the steps grow with it."""
        widths = np.cbrt(pushes / _UMAP_PUSH)
        rates = widths * np.linspace(rate_share * _FIRST_RATE, 0, len(pushes), endpoint=False)
        zooms = np.append(widths[1:] / widths[:-1], 1)
        return Schedule(rates, pushes * self.degree_per_point, zooms, self.softening, epochs_per_tree)
