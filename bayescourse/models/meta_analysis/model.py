"""Given τ, a meta-analysis is a weighted regression with known variances. That leaves one integral, over τ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.marginal import Marginal
from bayescourse.models.meta_analysis.studies import Studies
from bayescourse.priors.scale import ScalePrior
from bayescourse.results.blocks import blocks
from bayescourse.special import log_normal

LOG_TAU_RANGE = 100.0  # either side of the standard errors; τ² would overflow not far beyond


@dataclass(frozen=True, eq=False)
class Model:
    """Studies and priors. The coefficients are μ and then the moderators' slopes, whose priors are flat."""

    studies: Studies
    mu_prior: tuple[float, float] | None
    """A mean and sd, or None for a flat prior."""
    tau_prior: ScalePrior | None
    """None fixes τ at 0."""

    def given_tau(self, tau: Array) -> tuple[Array, Array]:
        """For each τ, the coefficients' mean, and a triangular ``root`` with ``root @ root.T`` their covariance."""
        y, X, (prior_mean, prior_sd) = self.studies.y, self.studies.X, self.mu_prior or (0.0, np.inf)
        weights, p = 1 / (tau[:, None] ** 2 + self.studies.s**2), X.shape[1]
        if p == 1:  # a weighted mean, in which a flat prior has no weight
            precision = weights.sum(axis=1) + prior_sd**-2
            mean = (weights @ y + prior_mean * prior_sd**-2) / precision
            return mean[:, None], precision[:, None, None] ** -0.5
        # Weighted least squares, in which the prior on μ is one more study, with average moderators.
        rows = np.vstack([np.column_stack([X, y]), np.r_[1, np.zeros(p - 1), prior_mean]])
        weights = np.column_stack([weights, np.full(len(tau), prior_sd**-2)])
        R = np.asarray(np.linalg.qr(np.sqrt(weights)[..., None] * rows, mode="r"))
        root = np.linalg.inv(R[:, :p, :p])
        return (root @ R[:, :p, p:])[..., 0], root

    def log_likelihood(self, tau: Array) -> Array:
        """p(y | τ) = p(y | b, τ) p(b) / p(b | y, τ), for any coefficients b; their conditional mean is convenient."""
        mean, root = self.given_tau(tau)
        fitted = mean @ self.studies.X.T if self.studies.slopes else mean
        likelihood = self.studies.log_real(fitted, tau[:, None]).sum(axis=1)
        prior = log_normal(mean[:, 0], *self.mu_prior) if self.mu_prior else 0
        return likelihood + prior - log_normal(0, 0, np.abs(root.diagonal(axis1=1, axis2=2))).sum(axis=1)

    def over_tau(self, log_likelihood: Callable[[Array], Array]) -> Marginal:
        """The posterior of log τ, for a likelihood that takes a vector of τ."""
        prior, near = self.tau_prior, float(np.log(np.median(self.studies.s)))
        assert prior is not None

        def log_density(log_tau: Array) -> Array:
            inside = np.clip(log_tau, near - LOG_TAU_RANGE, near + LOG_TAU_RANGE)
            likelihood = self._in_blocks(log_likelihood, np.exp(inside))[..., 0]
            return likelihood + prior.log_density(inside) - np.abs(log_tau - inside)

        return Marginal(log_density, near + np.arange(-LOG_TAU_RANGE, LOG_TAU_RANGE, 0.5), np.log(prior.high))

    def draw(self, tau: Array, shape: tuple[int, int], rng: np.random.Generator) -> dict[str, Array]:
        """Draws of the coefficients by name, for one τ or for draws of it."""

        def given(tau: Array, count: int) -> Array:
            mean, root = self.given_tau(tau)
            return mean + np.einsum("...ij,...j->...i", root, rng.standard_normal((count, mean.shape[1])))

        if tau.size == 1:
            found = given(tau.ravel(), shape[0] * shape[1]).reshape(*shape, -1)
        else:
            found = self._in_blocks(lambda tau: given(tau, len(tau)), tau)
        draws = {"mu": found[..., 0]}
        if design := self.studies.design:
            draws["Intercept"] = found[..., 0] - found[..., 1:] @ design.X.mean(axis=0)
            draws |= {name: found[..., j] for j, name in enumerate(design.names, 1)}
        return draws

    def _in_blocks(self, compute: Callable[[Array], Array], tau: Array) -> Array:
        """Apply a function of a vector of τ to an array of any shape. Its values go along a further axis."""
        parts = [compute(tau.ravel()[at]) for at in blocks(tau.size, self.studies.X.size)]
        return np.concatenate(parts).reshape(*tau.shape, -1)
