"""Coordinates in which the scales' posterior is nearer to normal than it is in their logarithms."""

from dataclasses import dataclass

import numpy as np

from bayescourse.aliases import Array

# Pairs of a centre, measured from the median, and a power. They run from nearly the logarithm to nearly the scale.
LADDER = np.array([[-4, 2], [-1.5, 2], [0, 2], [2, 2], [2, 1.4], [2, 1]])


@dataclass(frozen=True, eq=False)
class Warp:
    """Each scale is ``exp(centre) * sinh(u) ** power``: a log scale above the centre, with no long tail below it."""

    centres: Array
    powers: Array | float = 2.0

    @classmethod
    def least_skewed(cls, logs: Array) -> "Warp":
        """For each scale, the rung of the ladder that makes these draws of its logarithm the most symmetric."""
        medians, (offsets, powers) = np.median(logs, axis=0), LADDER.T
        u = np.arcsinh(np.exp(((logs - medians)[..., None] - offsets) / powers))
        u = (u - u.mean(axis=0)) / u.std(axis=0)
        best = np.abs(np.mean(u * u * u, axis=0)).argmin(axis=1)
        return cls(medians + offsets[best], powers[best])

    def to_values(self, points: Array) -> tuple[Array, Array]:
        """The values, and the log Jacobian, which is NaN outside the support."""
        u, rest = points[:, : len(self.centres)], points[:, len(self.centres) :]
        logs = self.centres + self.powers * np.log(np.sinh(u))
        return np.concatenate([logs, rest], axis=1), np.log(self.powers / np.tanh(u)).sum(axis=1)

    def to_points(self, values: Array) -> Array:
        logs, rest = values[:, : len(self.centres)], values[:, len(self.centres) :]
        return np.concatenate([np.arcsinh(np.exp((logs - self.centres) / self.powers)), rest], axis=1)
