"""A multivariate t distribution that stands in for a posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.standard_t import log_t_fall, log_t_peak, standard_t
from bayescourse.samplers.metropolis import Jump


@dataclass(frozen=True, eq=False)
class TProposal(Jump):
    """The distribution of ``centre + root @ z``, for a standard multivariate t variable z.

    SciPy's version judges the rank of a covariance matrix in the parameters' own units, and so refuses
    parameters on very different scales.
    """

    centre: Array
    root: Array
    df: float

    @cached_property
    def inverse_root(self) -> Array:
        sizes = np.linalg.norm(self.root, axis=1)
        return np.linalg.inv(self.root / sizes[:, None]) / sizes

    @cached_property
    def log_peak(self) -> float:
        return log_t_peak(self.df, len(self.centre)) - np.linalg.slogdet(self.root)[1]

    def standardise(self, points: Array) -> Array:
        return (points - self.centre) @ self.inverse_root.T

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.centre + standard_t(self.df, count, len(self.centre), rng) @ self.root.T

    def log_density(self, points: Array) -> Array:
        return self.log_peak - log_t_fall(self.standardise(points), self.df)

    def refit(self, points: Array, trust: float = 1.0, counts: Array | float = 1.0, rounds: int = 5) -> "TProposal":
        """Move the share `trust` of the way to the t that fits `points` best, each counted `counts` times."""
        z, size = self.standardise(points), len(self.centre)
        mean, scatter = np.zeros(size), np.eye(size)
        for _ in range(rounds):  # the EM algorithm
            squares = ((z - mean) @ np.linalg.inv(scatter) * (z - mean)).sum(axis=1)
            weights = counts / (self.df + squares)
            weights /= weights.sum()
            mean = weights @ z
            scatter = (z - mean).T * weights @ (z - mean) + 1e-10 * np.trace(scatter) * np.eye(size)
        scatter = trust * scatter + (1 - trust) * np.eye(size)
        return TProposal(self.centre + trust * self.root @ mean, self.root @ np.linalg.cholesky(scatter), self.df)
