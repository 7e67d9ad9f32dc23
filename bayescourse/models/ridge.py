"""Bayesian ridge regression. Only the penalty needs numerical integration, so the draws are independent."""

from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.design.matrix import build_design
from bayescourse.integrate.marginal import Marginal
from bayescourse.models.linear.posterior import in_data_units
from bayescourse.models.penalised import PenalisedPosterior, Spectrum, heavy_tailed
from bayescourse.priors.penalty import PenaltyPrior
from bayescourse.results.posterior import DEFAULT_DRAWS, independent_shape
from bayescourse.results.report import flat_rest


@explains_arguments
def ridge(
    formula: str,
    data: Any,
    penalty: float | PenaltyPrior | None = None,
    *,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> "RidgePosterior":
    """Fit a linear model whose standardised slopes are Normal(0, sigma² / lambda). Lesson: regularization.

    Each predictor is centred and scaled to a sum of squares of 1, and the intercept and sigma² have density
    1/sigma². Given lambda, the posterior mean minimises RSS + lambda (sum of squared standardised slopes).
    There may be more predictors than rows.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``.
    penalty
        A number fixes lambda, and ``priors.Gamma(shape, rate)`` is a prior for it. The default is
        ``priors.LogLogistic(max(1, p / n))``, for p predictors and n rows. With uncorrelated predictors and
        p below n, it makes the shrinkage lambda / (1 + lambda) uniform.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    RidgePosterior
        Each coefficient by name and in the data's units, ``"sigma"``, ``"lambda"`` and ``"standardised"``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.ridge("Y ~ .", bc.datasets.load("diabetes"), penalty=1, rng=1)
    >>> round(fit.posterior_mean(standardised=True)["BMI"])
    306
    """
    spectrum = Spectrum.of(build_design(formula, data, missing=missing))
    shape = independent_shape(draws, 2 * spectrum.factor.p + 3)
    generator = as_generator(rng, "ridge", spectrum.factor.design, penalty)
    return RidgePosterior(spectrum, spectrum.resolve(penalty), shape, generator)


def _draw_penalty(spectrum: Spectrum, prior: PenaltyPrior, size: int, rng: np.random.Generator) -> Array:
    def log_posterior(log_penalty: Array) -> Array:
        heights = spectrum.log_evidence(log_penalty) + prior.log_density(log_penalty)
        return np.where(np.abs(log_penalty) < 600, heights, -np.inf)

    return np.exp(Marginal(log_posterior, spectrum.log_penalties(prior.typical)).draw(size, rng))


class RidgePosterior(PenalisedPosterior):
    """Draws lambda, then sigma given lambda, then the slopes given both. Lesson: ``regularization``."""

    def __init__(
        self, spectrum: Spectrum, prior: PenaltyPrior | float, shape: tuple[int, int], rng: np.random.Generator
    ) -> None:
        size, factor, directions = shape[0] * shape[1], spectrum.factor, spectrum.directions
        penalty = np.array([prior]) if isinstance(prior, float) else _draw_penalty(spectrum, prior, size, rng)
        sigma = np.sqrt(spectrum.squares(penalty) / rng.chisquare(spectrum.df, size))[:, None]
        precision = spectrum.gains**2 + penalty[:, None]
        means = spectrum.gains * spectrum.gaps / precision
        # Drawn for the predictors and then turned, the noise is the same whichever directions a machine picks.
        noise = sigma * rng.standard_normal((size, factor.p))
        seen = noise @ directions.T
        slopes = (means + seen / np.sqrt(precision)) @ directions
        if len(directions) < factor.p:
            # In directions that the data never see, the posterior is the prior.
            slopes += (noise - seen @ directions) / np.sqrt(penalty[:, None])
        self._factor, self._mean_slopes = factor, means.mean(axis=0) @ directions
        names = [*factor.design.coefficient_names, "sigma"]
        heavy = heavy_tailed(prior)
        super().__init__(
            factor.design,
            *in_data_units(factor, slopes.reshape(*shape, -1), sigma.reshape(shape), rng),
            prior if isinstance(prior, float) else penalty.reshape(shape),
            factor.lengths[:-1],
            model=f"Ridge regression, lambda = {prior:g}" if isinstance(prior, float) else "Ridge regression",
            own_prior=f"normal for the standardised slopes, with the penalty {prior}; {flat_rest(factor.design)}",
            rng=rng,
            independent=True,
            without_mean=heavy + names if spectrum.df <= 1 else heavy,
            without_sd=names if spectrum.df <= 2 else [],
        )

    def posterior_mean(self, standardised: bool = False) -> pd.Series:
        """The coefficients' means: exact for a fixed penalty, and otherwise averaged over the draws of lambda."""
        if standardised:
            return pd.Series(self._mean_slopes * self._factor.lengths[-1], self.design.names)
        return pd.Series(self._factor.to_data_units(self._mean_slopes), self.design.coefficient_names)
