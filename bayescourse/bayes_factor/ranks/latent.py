"""The normal values that are supposed to lie behind ranks (van Doorn, Ly, Marsman and Wagenmakers, 2020).

The data say only in what order the latent values z come, and nothing of the order within a tie. Each model has one
parameter θ, which is 0 under H0. z is shaped (chain, variable, observation) and θ (chain, 1).
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bayescourse.aliases import Array
from bayescourse.special import log_rising


@dataclass(frozen=True)
class Shift:
    """z ~ Normal(δ × weight, 1), with δ = sinh θ and a Cauchy prior on δ.

    If ``folded``, z is the size of a difference and its weight is the sign, with 0 for a sign that is unknown.
    """

    ranks: Array
    weights: Array
    folded: bool
    limit: float
    """The largest θ that ranks can tell from any larger one."""

    def simulate(self, theta: Array, rng: np.random.Generator) -> Array:
        """Values that ignore the ranks."""
        z = rng.normal(np.sinh(theta) * self.weights)[:, None]
        return np.abs(z) if self.folded else z

    def log_density(self, z: Array, theta: Array) -> Array:
        """For each chain and observation."""
        delta = np.sinh(theta)
        found = -((z[:, 0] - delta * self.weights) ** 2) / 2
        if self.folded:
            pull = delta * z[:, 0, self.weights == 0]
            found[:, self.weights == 0] += np.logaddexp(pull, -pull) - delta**2 / 2
        return found

    def gradient(self, z: Array, theta: Array) -> Array:
        """The derivative of the log density in each z."""
        delta = np.sinh(theta)
        found = delta * self.weights - z[:, 0]
        if self.folded:
            found[:, self.weights == 0] += delta * np.tanh(delta * z[:, 0, self.weights == 0])
        return found[:, None]

    def log_prior(self, theta: Array, scale: Array) -> Array:
        """The log density of θ."""
        return np.log(np.cosh(theta) / np.pi / (scale + np.sinh(theta) ** 2 / scale))

    def effects(self, theta: Array) -> dict[str, Array]:
        """What the posterior shows."""
        return {"delta": np.sinh(theta)}


@dataclass(frozen=True)
class Correlated:
    """Standard normal pairs with correlation ρ = tanh θ, and (ρ + 1)/2 ~ Beta(1/κ, 1/κ)."""

    ranks: Array
    folded: bool = False
    limit: float = 3.5

    def simulate(self, theta: Array, rng: np.random.Generator) -> Array:
        """Values that ignore the ranks."""
        x, noise = rng.standard_normal((2, len(theta), self.ranks.shape[1]))
        return np.stack([x, np.tanh(theta) * x + noise / np.cosh(theta)], axis=1)

    def log_density(self, z: Array, theta: Array) -> Array:
        """For each chain and pair."""
        x, y = z[:, 0], z[:, 1]
        return np.log(np.cosh(theta)) - (x**2 + (np.cosh(theta) * y - np.sinh(theta) * x) ** 2) / 2

    def gradient(self, z: Array, theta: Array) -> Array:
        """The derivative of the log density in each z."""
        return (np.tanh(theta)[..., None] * z[:, ::-1] - z) * np.cosh(theta)[..., None] ** 2

    def log_prior(self, theta: Array, kappa: Array) -> Array:
        """The log density of θ."""
        return log_rising(1 / kappa, 0.5) - np.log(np.pi) / 2 - 2 / kappa * np.log(np.cosh(theta))

    def effects(self, theta: Array) -> dict[str, Array]:
        """The latent correlation, and the Spearman correlation of such a population."""
        return {"rho": np.tanh(theta), "spearman": 6 / np.pi * np.arcsin(np.tanh(theta) / 2)}


Latent: TypeAlias = Shift | Correlated
