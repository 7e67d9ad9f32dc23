"""The normal linear model with independent priors on the coefficients and on sigma.

Write the coefficients as prior mean + L V z, with L L' the prior covariance and U D V' the singular value
decomposition of the design times L. The elements of z are then independent under both prior and
likelihood, so they integrate out one by one and leave a density for sigma alone. Coefficients with a flat
prior are integrated out first, by projecting their columns out of the design.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg, special

from bayescourse.aliases import Array
from bayescourse.design.factorisation import Factorisation
from bayescourse.integrate import quadrature
from bayescourse.models.linear.posterior import LinearPosterior
from bayescourse.models.stated_prior import require_proper_posterior
from bayescourse.priors import Independent, InverseGamma, Uniform
from bayescourse.priors.scale import report_pressure
from bayescourse.results.posterior import IMPROPER_PRIOR
from bayescourse.samplers.evidence import MarginalLikelihood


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
        return cls(factor, prior, mean, root @ V, gains, gaps, flat_root)

    def log_joint(self, log_sigma: Array, origin: float = 0.0) -> Array:
        """log p(y, log sigma), with the coefficients integrated out and log sigma measured from ``origin``."""
        log_sigma = origin + log_sigma
        n, variance = self.factor.n - self.flat_root.shape[1], np.exp(2 * log_sigma)
        spread = variance[..., None] + self.gains**2
        along = np.sum(np.log(spread) + self.gaps**2 / spread, axis=-1)
        across = 2 * (n - len(self.gains)) * log_sigma + self.factor.rss / variance
        return self.prior.sigma.log_density(log_sigma) - 0.5 * (n * np.log(2 * np.pi) + along + across)

    def locate_sigma(self) -> tuple[float, float]:
        """The best log sigma, and a width that reaches the second mode that a conflicting prior can make."""
        n, typical = self.factor.n, self.prior.sigma.typical
        least, most = np.sqrt(self.factor.rss / n), np.sqrt(self.factor.rss + self.gaps @ self.gaps)
        scan = np.linspace(np.log(min(least or typical, typical)) - 3, np.log(max(most, typical)) + 3, 300)
        with np.errstate(over="ignore"):
            heights = np.r_[-np.inf, self.log_joint(scan), -np.inf]
        peaks = scan[(heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])]
        return scan[heights.argmax() - 1], max(np.ptp(peaks) / 10, scan[1] - scan[0], (2 * n) ** -0.5)

    def draw_coefficients(self, sigma: Array, rng: np.random.Generator) -> Array:
        """One draw of the coefficients for each sigma, shaped like ``sigma`` with one more axis."""
        flat, z = sigma.ravel(), rng.standard_normal((len(self.gains), sigma.size))
        for row, gain, gap in zip(z, self.gains, self.gaps, strict=True):
            spread = flat**2 + gain**2
            row[:] = (gain * gap + flat * np.sqrt(spread) * row) / spread
        coefficients = self.directions @ z
        coefficients += self.mean[:, None]
        if self.flat_root.size:
            coefficients += self.flat_root @ (flat * rng.standard_normal((self.flat_root.shape[1], sigma.size)))
        return coefficients.T.reshape(*sigma.shape, -1)


class IndependentPriorPosterior(LinearPosterior):
    """Draws sigma from its marginal posterior, and then the coefficients given sigma."""

    def __init__(self, model: Diagonalised, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self._model, prior = model, model.prior.sigma
        centre, width = model.locate_sigma()
        # A bounded prior makes the integral one over a half-line that ends at the bound.
        origin, side = (np.log(prior.high), -1) if isinstance(prior, Uniform) else (0.0, 0)
        log_joint = partial(model.log_joint, origin=origin)
        try:
            x = quadrature.draw(log_joint, size=shape, rng=rng, centre=centre - origin, width=width, side=side)
        except ValueError as error:
            raise ValueError(
                "The posterior of sigma cannot be computed, as happens when a prior is far out of scale with the data. "
                f"Check that {prior} and the coefficients' prior suit the units of {model.factor.design.response!r}."
            ) from error
        sigma = np.exp(origin + x)
        notes = report_pressure(prior, sigma, "sigma")
        design = model.factor.design
        evidence = partial(quadrature.log_integral, log_joint, centre=centre - origin, width=width, side=side)
        super().__init__(
            design,
            model.draw_coefficients(sigma, rng),
            {"sigma": sigma},
            model="Normal linear model, independent priors",
            rng=rng,
            independent=True,
            log_marginal_likelihood=evidence if model.prior.is_proper(design) else IMPROPER_PRIOR,
            without_mean=model.prior.lacking_moment(design, 1),
            without_sd=model.prior.lacking_moment(design, 2),
            notes=notes,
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
    if factor.residual_df > 0 and np.sqrt(factor.unexplained) <= rounding and not isinstance(prior.sigma, InverseGamma):
        raise ValueError(
            f"The model fits {design.response!r} perfectly, so under this prior the posterior of sigma is "
            "improper at zero. Check whether the response was computed from the predictors."
        )
    return IndependentPriorPosterior(model, shape, rng)
