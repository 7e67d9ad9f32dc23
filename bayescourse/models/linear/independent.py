"""The normal linear model with independent priors on the coefficients and on sigma.

Write the coefficients as prior mean + L V z, with L L' the prior covariance and U D V' the singular value
decomposition of the design times L. The elements of z are then independent under both prior and
likelihood, so they integrate out one by one and leave a density for sigma alone. Coefficients with a flat
prior are integrated out first, by projecting their columns out of the design.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from bayescourse.aliases import Array
from bayescourse.design.factorisation import Factorisation
from bayescourse.integrate.marginal import Marginal
from bayescourse.models.linear.posterior import LinearPosterior
from bayescourse.models.stated_prior import require_proper_posterior
from bayescourse.priors import Independent, InverseGamma
from bayescourse.results.blocks import fill, pooled
from bayescourse.results.posterior import IMPROPER_PRIOR
from bayescourse.samplers.evidence import MarginalLikelihood
from bayescourse.special import log_normal


def _singular_values(matrix: Array) -> tuple[Array, Array, Array]:
    """U, D and V. Jacobi's method keeps small values accurate when columns differ hugely in scale, but is slow."""
    if not matrix.size:
        return matrix, np.empty(0), matrix
    lengths = np.hypot.reduce(matrix)
    if len(matrix) > 100 and lengths.max() < 1000 * lengths.min():
        U, values, transposed = np.linalg.svd(matrix)
        return U, values, transposed.T
    values, U, V, work, *_ = linalg.lapack.dgejsv(matrix, joba=0, jobu=1, jobv=0, jobr=0, jobp=0)
    return U, values * work[0] / work[1], V


@dataclass(frozen=True)
class Diagonalised:
    """The model in which each ``gaps[j]`` ~ Normal(``gains[j]`` z[j], sigma²) and z[j] ~ Normal(0, 1)."""

    factor: Factorisation
    prior: Independent
    mean: Array
    directions: Array
    gains: Array
    gaps: Array
    flat_root: Array
    """Given z, the coefficients with a flat prior still vary, with sigma times this root of their covariance."""
    turn: Array
    """Noise is turned by this V, so that a seeded draw is the same whichever V a machine picks among equal gains."""

    @classmethod
    def of(cls, factor: Factorisation, prior: Independent) -> "Diagonalised":
        stated, (A, c) = prior.coefficients.place(factor.design), factor.reduced_system()
        identity = np.eye(len(c))
        mean, root = identity[:, stated.columns] @ stated.mean, identity[:, stated.columns] @ stated.root
        flat = np.delete(identity, stated.columns, axis=1)
        Q, R = np.linalg.qr(A @ flat, mode="complete")
        seen, rest = np.hsplit(Q, [flat.shape[1]])
        flat_root = flat @ np.linalg.inv(R[: flat.shape[1]])
        U, gains, V = _singular_values(rest.T @ A @ root)
        gaps = U.T @ rest.T @ (c - A @ mean)
        # The flat coefficients fit, by least squares, whatever the others leave.
        mean, root = mean + flat_root @ seen.T @ (c - A @ mean), root - flat_root @ seen.T @ A @ root
        return cls(factor, prior, mean, root @ V, gains, gaps, flat_root, V)

    def log_joint(self, log_sigma: Array) -> Array:
        """log p(y, log sigma), with the coefficients integrated out."""
        variance = np.exp(2 * log_sigma)
        along = log_normal(self.gaps, 0, np.sqrt(variance[..., None] + self.gains**2)).sum(axis=-1)
        # The residuals that no coefficient can change enter only through their mean square.
        residuals = self.factor.n - self.flat_root.shape[1] - len(self.gains)
        across = residuals * log_normal(0, 0, np.exp(log_sigma)) - self.factor.rss / variance / 2
        return self.prior.sigma.log_density(log_sigma) + along + across

    def log_sigma(self) -> Marginal:
        """The posterior of log sigma. A prior that conflicts with the data can give it a second mode."""
        rss, prior = self.factor.rss, self.prior.sigma
        least = min(np.sqrt(rss / self.factor.n) or prior.typical, prior.typical)
        most = max(np.sqrt(rss + self.gaps @ self.gaps), prior.typical)
        return Marginal(self.log_joint, np.linspace(np.log(least) - 3, np.log(most) + 3, 300), np.log(prior.high))

    def draw_coefficients(self, sigma: Array, rng: np.random.Generator) -> Array:
        """One draw of the coefficients for each row of the column ``sigma``."""
        spread = sigma**2 + self.gains**2
        noise, flat = np.hsplit(sigma * rng.standard_normal((len(sigma), len(self.mean))), [len(self.gains)])
        z = self.gains * self.gaps / spread + noise @ self.turn / np.sqrt(spread)
        return self.mean + z @ self.directions.T + flat @ self.flat_root.T


class IndependentPriorPosterior(LinearPosterior):
    """Draws sigma from its marginal posterior, and then the coefficients given sigma."""

    def __init__(self, model: Diagonalised, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self._model, prior = model, model.prior.sigma
        design, marginal = model.factor.design, model.log_sigma()
        try:
            sigma = np.exp(marginal.draw(shape, rng))
        except ValueError as error:
            raise ValueError(
                "The posterior of sigma cannot be computed, as happens when a prior is far out of scale with the data. "
                f"Check that {prior} and the coefficients' prior suit the units of {design.response!r}."
            ) from error
        coefficients = np.empty((*shape, len(model.mean)))
        super().__init__(
            design,
            fill(coefficients, lambda at: model.draw_coefficients(pooled(sigma)[at], rng), "Drawing"),
            {"sigma": sigma},
            model="Normal linear model, independent priors",
            rng=rng,
            independent=True,
            log_marginal_likelihood=marginal.log_integral if model.prior.is_proper(design) else IMPROPER_PRIOR,
            without_mean=model.prior.lacking_moment(design, 1),
            without_sd=model.prior.lacking_moment(design, 2),
            notes=prior.pressure(sigma, "sigma"),
        )

    def chib(self) -> MarginalLikelihood:
        """Chib's (1995) estimate of the log marginal likelihood, with its Monte Carlo error.

        At any one sigma, p(y) = p(y, sigma) / p(sigma | y). The denominator is estimated by averaging
        sigma's full conditional over the draws of the coefficients.
        """
        factor, prior = self._model.factor, self._model.prior.sigma
        if not (isinstance(prior, InverseGamma) and self._model.prior.is_proper(factor.design)):
            return super().chib()
        A, c = factor.reduced_system()
        shape = prior.shape + factor.n / 2
        scales = prior.scale + (factor.rss + np.sum((c - self.coefficients @ A.T) ** 2, axis=-1)).ravel() / 2
        log_sigma = np.log(np.quantile(self["sigma"], 0.5, method="lower"))
        ordinates = InverseGamma.log_densities(log_sigma, shape, scales)
        weights = special.softmax(ordinates) * ordinates.size
        value = self._model.log_joint(log_sigma) - special.logsumexp(ordinates) + np.log(ordinates.size)
        return MarginalLikelihood(float(value), float(weights.std() / np.sqrt(weights.size)), "Chib's method")


def fit_independent(
    factor: Factorisation, prior: Independent, shape: tuple[int, int], rng: np.random.Generator
) -> LinearPosterior:
    """Draw from the posterior. A proper prior copes with collinear columns and with more columns than rows."""
    design = factor.design
    require_proper_posterior(factor, prior)
    model = Diagonalised.of(factor, prior)
    rounding = factor.noise.max(where=factor.noise < 1, initial=0)
    if factor.residual_df > 0 and np.sqrt(factor.unexplained) <= rounding and not prior.sigma.avoids_zero:
        raise ValueError(
            f"The model fits {design.response!r} perfectly, so under this prior the posterior of sigma is "
            "improper at zero. Check whether the response was computed from the predictors."
        )
    return IndependentPriorPosterior(model, shape, rng)
