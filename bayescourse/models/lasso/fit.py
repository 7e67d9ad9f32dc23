"""The call that fits the Bayesian lasso."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescourse.aliases import Missing, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.design.matrix import Design, build_design
from bayescourse.models.lasso.sampler import RIDGE_RATIO, sample_scaled, sample_unscaled
from bayescourse.models.linear.posterior import in_data_units
from bayescourse.models.penalised import PenalisedPosterior, Spectrum, heavy_tailed
from bayescourse.priors.intercept import REFIT_DRAWS, report_intercept
from bayescourse.priors.penalty import PenaltyPrior, UnscaledLaplace
from bayescourse.priors.regression import Normal
from bayescourse.results.posterior import DEFAULT_DRAWS, NO_MARGINAL_LIKELIHOOD
from bayescourse.results.report import flat_rest


@explains_arguments
def lasso(
    formula: str,
    data: Any,
    penalty: float | PenaltyPrior | None = None,
    *,
    prior: UnscaledLaplace | None = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> PenalisedPosterior:
    """Fit Park and Casella's (2008) Bayesian lasso. Lesson: ``lasso``.

    Each predictor is centred and scaled to a sum of squares of 1. Its slope has a Laplace prior with rate
    lambda / sigma, and the intercept and sigma² have density 1/sigma². Unlike the classical lasso's
    estimates, no posterior mean is exactly zero. There may be more predictors than rows.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``.
    penalty
        A number fixes lambda, and ``priors.Gamma(shape, rate)`` is a prior for lambda². The default for
        lambda² is ``priors.LogLogistic(max(1, 2 * p / n))``, for p predictors and n rows. On the diabetes
        data it agrees with Park and Casella's ``Gamma(1, 1.78)``. Their prior all but rules out a lambda
        above 2, and so mistakes noise for signal when predictors are many or useless.
    prior
        ``priors.UnscaledLaplace()`` replaces the whole prior by one on the raw slopes, which depends on units.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    PenalisedPosterior
        Each coefficient by name and in the data's units, ``"sigma"``, ``"lambda"`` and ``"standardised"``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.lasso("Y ~ .", bc.datasets.load("diabetes"), rng=1)
    >>> fit.interval("lambda").round(1).tolist()
    [0.1, 0.5]
    """
    if not (prior is None or isinstance(prior, UnscaledLaplace)):
        raise ValueError(
            f"prior must be None or priors.UnscaledLaplace(), found {type(prior).__name__}. A prior for lambda "
            "alone goes in penalty."
        )
    if prior is not None and penalty is not None:
        raise ValueError("Give penalty or prior, and not both: UnscaledLaplace has its own prior for lambda.")
    design = build_design(formula, data, missing=missing)
    generator = as_generator(rng, "lasso", design, penalty, prior)
    if prior is not None:
        fit = _fit_unscaled(design, prior, draws, generator)
        fit.notes += _check_intercept(fit, prior)
        return fit
    spectrum = Spectrum.of(design)
    factor, penalty = spectrum.factor, spectrum.resolve(penalty, RIDGE_RATIO)
    states, has_converged = sample_scaled(spectrum, penalty, draws, generator)
    names = [*design.coefficient_names, "sigma"]
    heavy = heavy_tailed(penalty)
    return PenalisedPosterior(
        design,
        *in_data_units(factor, states[..., : factor.p], states[..., factor.p], generator),
        penalty if isinstance(penalty, float) else states[..., -1].copy(),
        factor.lengths[:-1],
        model=f"Bayesian lasso, lambda = {penalty:g}" if isinstance(penalty, float) else "Bayesian lasso",
        own_prior=f"Laplace for the standardised slopes, with the penalty {penalty}; {flat_rest(design)}",
        rng=generator,
        checked=[*design.names, "sigma", "lambda"] * has_converged,
        without_mean=names if spectrum.df <= 1 else [],
        without_sd=heavy + names if spectrum.df <= 2 else heavy,
    )


def _check_intercept(fit: PenalisedPosterior, prior: UnscaledLaplace) -> list[str]:
    if not fit.design.has_intercept:
        return []
    mean, (sd,) = prior.intercept.resolve(["Intercept"])
    y, X = fit.design.y, fit.design.X
    # Wide enough for any line through the data, however far the predictors are from 0.
    reach = 100 * y.std() * (1 + np.abs(X.mean(axis=0) / X.std(axis=0)).sum())
    wide = replace(prior, intercept=Normal(y.mean(), sd=reach))
    return report_intercept(
        fit,
        mean,
        sd,
        lambda: _fit_unscaled(fit.design, wide, REFIT_DRAWS, as_generator(0)),
        way_out="Give UnscaledLaplace a wider intercept=, or use the default prior.",
        is_named=True,
    )


def _fit_unscaled(design: Design, prior: UnscaledLaplace, draws: int, rng: np.random.Generator) -> PenalisedPosterior:
    spectrum = Spectrum.of(design)
    if spectrum.rss == 0 and spectrum.df > len(spectrum.gains) and not prior.sigma.avoids_zero:
        raise ValueError(
            f"The predictors give a perfect fit to {design.response!r}, so the posterior is improper at "
            "sigma = 0. Check whether the response was computed from them."
        )
    states = sample_unscaled(spectrum.factor, prior, draws, rng)
    sigma, penalty = states[..., -2], states[..., -1]
    notes = prior.penalty.pressure(penalty, "lambda") + prior.sigma.pressure(sigma, "sigma")
    return PenalisedPosterior(
        design,
        states[..., :-2],
        sigma,
        penalty,
        spectrum.factor.lengths[:-1],
        model="Lasso on unscaled predictors",
        own_prior=f"Laplace for the slopes in the data's units, as in {prior}",
        rng=rng,
        notes=notes,
        log_marginal_likelihood=NO_MARGINAL_LIKELIHOOD,
    )
