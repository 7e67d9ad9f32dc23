"""The integral over g that every use of the Jeffreys-Zellner-Siow regression prior needs.

With n rows and p predictors, the Bayes factor against the intercept alone is the prior mean of

    (1 + ng)^((n - 1 - p)/2) (1 + ng(1 - R²))^(-(n - 1)/2),    g ~ InverseGamma(1/2, scale²/2).

A fit is described here by its ``odds``, R² / (1 - R²), which keeps its digits at both ends of the range.
"""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from bayescourse.aliases import Array
from bayescourse.design.factorisation import Factorisation
from bayescourse.integrate import quadrature

INTERPOLATION_ERROR = 1e-7


def log_prior(log_g: Array, scale: Any) -> Array:
    """The log density of log g. It makes a coefficient that is Normal(0, g) a Cauchy with this scale."""
    return np.log(scale / np.sqrt(2 * np.pi)) - 0.5 * (log_g + scale**2 * np.exp(-log_g))


def log_integrand(log_g: Array, odds: Any, n: Any, p: Any, scale: Any) -> Array:
    """The integrand without its factor (1 - R²)^(-(n - 1)/2), which is free of g and can be huge."""
    spread = 1 + n * np.exp(log_g)
    return log_prior(log_g, scale) - p / 2 * np.log(spread) - (n - 1) / 2 * np.log1p(odds / spread)


def log_bf10(odds: Any, n: Any, p: Any, scale: Any) -> Array:
    """The log Bayes factor against the intercept alone. The arguments broadcast."""
    return np.where(p == 0, 0.0, (n - 1) / 2 * np.log1p(odds) + _log_integral(odds, n, p, scale))


def many_log_bf10(odds: Array, n: int, p: Array, scale: float) -> Array:
    """``log_bf10`` for many models of the same data."""
    return np.where(p == 0, 0.0, (n - 1) / 2 * np.log1p(odds) + _interpolated(odds, n, p, scale))


def many_shrinkages(odds: Array, n: int, p: Array, scale: float, log_bf10: Array) -> Array:
    """The posterior mean of ng / (1 + ng), by which each model multiplies its least-squares slopes."""
    # Dividing the integrand by 1 + ng is the same as adding 2 to p.
    return -np.expm1(many_log_bf10(odds, n, p + 2, scale) - log_bf10)


def odds_of(factor: Factorisation) -> float:
    """R² / (1 - R²) of a fit, refusing those to which the prior does not apply."""
    if not factor.design.has_intercept:
        raise ValueError(
            f"The JZS prior needs an intercept, and {factor.design.formula!r} has none. Remove the '0 +' or '- 1'."
        )
    factor.require_full_rank()
    factor.require_residual_noise()
    return float(factor.R[:-1, -1] @ factor.R[:-1, -1]) / factor.unexplained


def draw_g_and_variance(
    odds: Array, n: float, p: Array, scale: float, model: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw g, and sigma² over the total sum of squares, for each index in ``model`` into ``odds`` and ``p``."""
    guess = _guess(odds, n, p, scale)
    g = np.exp(quadrature.draw(log_integrand, odds, n, p, scale, size=model.shape, rng=rng, which=model, **guess))
    left_over = (1 + odds[model] / (1 + n * g)) / (1 + odds[model])
    return g, left_over / rng.chisquare(n - 1, model.shape)


def _guess(odds: Any, n: Any, p: Any, scale: Any) -> dict[str, Any]:
    """When ng is large, the posterior of g is close to an inverse gamma with this peak and width."""
    peak = np.log((scale**2 + odds * np.maximum(n - p - 1, 1) / n) / (p + 1))
    return {"centre": peak, "width": np.sqrt(2 / (p + 1))}


def _log_integral(odds: Any, n: Any, p: Any, scale: Any) -> Array:
    return quadrature.log_integral(log_integrand, odds, n, p, scale, **_guess(odds, n, p, scale))


def _interpolated(odds: Array, n: int, p: Array, scale: float) -> Array:
    """For each p the integral is a smooth function of the odds, so a few values of it give the rest."""
    sizes, offset = np.flatnonzero(np.bincount(p)), min(scale**2, 1.0)
    position = np.log1p(odds / offset)
    half = max(position.max() / 2, 1e-3)
    count = 20
    while count * len(sizes) < len(odds) and count <= 640:
        nodes = chebyshev.chebpts1(count)
        values = _log_integral(offset * np.expm1(half * (nodes[:, None] + 1)), n, sizes, scale)
        series = chebyshev.chebvander(nodes, count - 1).T @ values * (2 / count)
        series[0] /= 2
        if np.abs(series[-3:]).max() < INTERPOLATION_ERROR:
            result = np.empty(len(odds))
            for size, coefficients in zip(sizes, series.T, strict=True):
                members = np.flatnonzero(p == size)
                result[members] = chebyshev.chebval(position[members] / half - 1, coefficients)
            return result
        count *= 2
    return _log_integral(odds, n, p, scale)
