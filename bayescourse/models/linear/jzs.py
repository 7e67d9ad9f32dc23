"""Independent draws from the normal linear model under the JZS prior."""

import numpy as np
from scipy import linalg

from bayescourse.aliases import Array
from bayescourse.design.factorisation import Factorisation
from bayescourse.models import jzs
from bayescourse.models.linear.posterior import LinearPosterior, in_data_units
from bayescourse.results.posterior import IMPROPER_PRIOR
from bayescourse.results.report import flat_rest


def fit_jzs(factor: Factorisation, scale: float, shape: tuple[int, int], rng: np.random.Generator) -> LinearPosterior:
    """Draw g from its marginal posterior, then sigma given g, then the coefficients given both."""
    odds, p = jzs.odds_of(factor), factor.p
    g, variance = jzs.draw_g_and_variance(np.array([odds]), factor.n, np.array([p]), scale, np.zeros(shape, int), rng)
    slopes = draw_slopes(factor.R, factor.n * g.ravel(), variance.ravel(), rng)
    coefficients, sigma = in_data_units(factor, slopes.reshape(*shape, p), np.sqrt(variance), rng)
    # The density of g falls off as g^(-(p + 3)/2), and the rest have tails like t with n - 1 degrees of freedom.
    others = [*factor.design.coefficient_names, "sigma"]
    return LinearPosterior(
        factor.design,
        coefficients,
        {"sigma": sigma, "g": g},
        model=f"Normal linear model, JZS prior of scale {scale:.3g}",
        own_prior=f"Jeffreys-Zellner-Siow for the slopes, with scale {scale:.3g}; {flat_rest(factor.design)}",
        rng=rng,
        independent=True,
        log_marginal_likelihood=IMPROPER_PRIOR,
        without_mean=(["g"] if p <= 1 else []) + (others if factor.n <= 2 else []),
        without_sd=(["g"] if p <= 3 else []) + (others if factor.n <= 3 else []),
    )


def draw_slopes(R: Array, ng: Array, variance: Array, rng: np.random.Generator) -> Array:
    """Scaled slopes, a row for each ``ng``: least squares, with mean and covariance shrunk by ng / (1 + ng)."""
    shrinkage = ng / (1 + ng)
    fitted = shrinkage * R[:-1, -1:] + np.sqrt(shrinkage * variance) * rng.standard_normal((len(R) - 1, len(ng)))
    return linalg.solve_triangular(R[:-1, :-1], fitted, check_finite=False).T
