"""The largest grouping's effects under the stand-in, which are integrated out group by group.

``upper`` holds what multiplies the other columns: minus each dense coefficient, and then the mix of the responses.
"""

from typing import Any, NamedTuple

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.between_groups import BetweenGroups
from bayescourse.stacks import product, whitener

MANY_DRAWS = 500


class Spread(NamedTuple):
    """Given all else, each group's effects are ``gain`` times what is left unexplained, plus ``root`` times z."""

    gain: Array
    root: Array


class Largest:
    """A group's rows, reduced to as many as it has effects: ``projections @ upper = R @ effects + noise``."""

    def __init__(self, R: Array, projections: Array) -> None:
        self.R, self.projections, self.between = R, np.ascontiguousarray(projections), BetweenGroups(R, projections)
        _, self.q, self.count = projections.shape

    def _loadings(self, prior_root: Array, precision: Array, groups: Any) -> Array:
        """The transpose of F = R times the prior's root, in units of the noise."""
        R = self.R[:, :, groups].swapaxes(0, 1).reshape(self.q, -1)
        return (np.sqrt(precision) * prior_root.mT @ R).reshape(len(prior_root), self.q, self.q, -1)

    def whiten(self, prior_root: Array, precision: Array) -> tuple[Array, Array]:
        """Without its effects, a group's rows have covariance I + F F'. Whiten that, for each kind of group.

        Also return the log Jacobian from z to the effects.
        """
        turned = self._loadings(prior_root, precision, self.between.examples)
        W, log_determinants = whitener(product(turned.swapaxes(1, 2), turned) + np.eye(self.q)[..., None])
        log_prior_volume = np.log(np.diagonal(prior_root, axis1=1, axis2=2)).sum(axis=1)
        return W, log_determinants @ self.between.counts + self.count * log_prior_volume

    def spread(self, prior_root: Array, precision: Array, groups: Any = ...) -> Spread:
        turned = self._loadings(prior_root, precision, groups)
        if len(turned) > MANY_DRAWS:  # NumPy is quickest when its innermost loop is the longest
            turned, prior_root = np.asfortranarray(turned), np.asfortranarray(prior_root)
        W, _ = whitener(product(turned, turned.swapaxes(1, 2)) + np.eye(self.q)[..., None])
        root = np.einsum("cab,cdbg->cadg", prior_root, W)
        gain = product(root, product(W, turned)) * np.sqrt(precision)[..., None]
        return Spread(gain, root)

    def unexplained(self, upper: Array, groups: Any = ...) -> Array:
        projections = self.projections[:, :, groups]
        return (upper @ projections.reshape(len(projections), -1)).reshape(len(upper), *projections.shape[1:])

    def pull_back(self, in_unexplained: Array) -> Array:
        """From a gradient in what is unexplained to one in ``upper``."""
        return in_unexplained.reshape(len(in_unexplained), -1) @ self.projections.reshape(len(self.projections), -1).T
