"""Regression for any family of responses, with any group effects and splines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bayescourse.aliases import Missing, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.columns import as_frame
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import positive, whole_number
from bayescourse.design.factorisation import Factorisation, factorise
from bayescourse.design.matrix import Design
from bayescourse.families import Family
from bayescourse.models.glm import refusals
from bayescourse.models.glm.assemble import assemble, design_and_family
from bayescourse.models.glm.cautions import add_cautions
from bayescourse.models.glm.posterior import GlmPosterior
from bayescourse.models.glm.start import find_peaks
from bayescourse.models.glm.warm_up import run
from bayescourse.models.stated_prior import fit_and_check
from bayescourse.priors import Independent, Normal
from bayescourse.priors.scale import ScalePrior
from bayescourse.results.captions import modelled_outcome
from bayescourse.results.posterior import DEFAULT_DRAWS


@explains_arguments
def glm(
    formula: str,
    data: Any,
    family: str = "binomial",
    *,
    trials: str | int | None = None,
    exposure: str | float | None = None,
    censored: str | None = None,
    prior: Normal | Independent | None = None,
    sd_prior: ScalePrior | Mapping[str, ScalePrior] | None = None,
    lkj: float = 1.0,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> GlmPosterior:
    """Fit a regression for a yes-or-no outcome, a count, a rating, a time or a measurement.

    Lessons: ``glm``, ``counts``, ``ordinal``, ``survival``, ``splines``.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``. The formula may also have the group terms of ``multilevel``, such as
        ``(1 + x | subject)``, and ``s(x)`` for a spline whose smoothness is learned.
    family
        How the response depends on the linear predictor η = X beta.

        - ``"binomial"``: Binomial(trials, p) with logit p = η. Without ``trials`` the response is 0 or 1, boolean,
          or two labels, of which the later counts as a success.
        - ``"poisson"``: a count with mean m = exposure × exp(η). ``"negative_binomial"``: the same mean, and
          variance m + ``dispersion`` × m². R's ``theta`` is 1 / dispersion.
        - ``"zero_inflated_poisson"``, ``"zero_inflated_negative_binomial"``: 0 with ``zero_probability``, and
          otherwise such a count.
        - ``"ordinal"``: numbers or ordered labels, with P(y ≤ k) = expit(``cut_k|k+1`` - η). Labels are predicted
          as 1, 2, ...
        - ``"normal"``, ``"student"``: η plus ``sigma`` times a standard normal, or a t whose ``df`` is learned.
        - ``"lognormal"``: log y is normal with mean η and sd ``sigma``. ``"gamma"``: mean exp(η), with a ``shape``.
          ``"weibull"``: scale exp(η), with a ``shape``; as in R's ``survreg``, a positive coefficient means longer.

        Binomial or Poisson counts that are clearly overdispersed give a ``ModelWarning``.
    trials, exposure
        The name of a column, which rows to predict must also have, or one number for all rows.
    censored
        A column that is true where the event is still to come, so that the response is only a lower limit.
        That is the opposite of R's event column, so a name such as ``"event"`` or ``"status"`` is refused.
    prior
        By default each term has its own Student t prior with 3 degrees of freedom, centred on no effect, with a
        scale of 5 for the change in η over a typical difference in its predictor. The intercept, taken at the
        middle of the predictors, has such a prior with a scale of 10, centred on even odds, on one event for
        the median exposure, or on the median response.

        A typical difference is that between two categories or, for a number, twice the median distance of its
        distinct values from their median, less the part that the other predictors determine. No unit, origin or
        reference level matters. With more than four terms, the 5 becomes 10 / sqrt(terms). In the families with a
        ``sigma``, these scales are in sds of the response (or of its log), and a normal or lognormal response with
        no censoring has the flat prior of ``linear_regression``. In an ordinal model the intercept is minus the mean
        of the cuts.

        A half-Cauchy prior with scale 1, in the same units, goes on sigma, the square root of the dispersion,
        1 / sqrt(shape) of a gamma, 1 / shape of a Weibull, and each gap between cuts. ``zero_probability`` is
        uniform, and df - 1 is Gamma(2, rate 0.1).

        ``priors.Normal(0, sd=0.5, on="slopes")`` replaces the default, in the data's units, for the coefficients
        that it names. ``priors.Independent(Normal(...), scale_prior)`` also replaces the half-Cauchy. Marginal
        likelihoods depend on the prior's width, so state a considered prior before comparing them.
    sd_prior, lkj
        For group terms and splines, as in ``multilevel``.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    GlmPosterior
        Each coefficient by name, the family's further parameters, and what ``multilevel`` gives for groups.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.glm("breaks ~ wool", bc.datasets.load("warpbreaks"), "negative_binomial", rng=1)
    >>> fit.interval("wool[T.B]").round(1).tolist()
    [-0.4, 0.0]
    """
    model = design_and_family(formula, data, family, {"trials": trials, "exposure": exposure}, censored, missing)
    return _fit(*model, data, prior, sd_prior, lkj, draws, rng)


@explains_arguments
def multilevel(
    formula: str,
    data: Any,
    group: str | None = None,
    varying: str | Sequence[str] | None = (),
    *,
    family: str = "normal",
    trials: str | int | None = None,
    exposure: str | float | None = None,
    censored: str | None = None,
    prior: Normal | Independent | None = None,
    sd_prior: ScalePrior | Mapping[str, ScalePrior] | None = None,
    lkj: float = 1.0,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> GlmPosterior:
    """Fit a regression whose coefficients vary between groups: ``glm`` with a normal default.

    The linear predictor is X beta + Z b[group] for each grouping, and each group's b ~ Normal(0, S). S is reported
    as sds and correlations. Lessons: ``multilevel``, ``crossed``, ``clustered``, ``splines``.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``, with lme4's group terms. ``(1 | subject)`` lets the intercept vary, and
        ``(1 + x | subject)`` the slope of x too; ``||`` keeps them all uncorrelated, a category's
        columns too. ``(1 | subject) + (1 | item)``
        crosses two groupings, and ``(1 | school/room)`` nests one in another.
    group, varying
        Another way to write one such term: the grouping's column, and the terms of the formula whose slopes vary
        along with the intercept.
    family, trials, exposure, censored, prior
        As for ``glm``. For a normal response the default prior is flat in beta and in log sigma.
    sd_prior
        By default the varying predictors are standardised, and each sd is half-Cauchy with scale 1 or, in the
        families with a ``sigma``, the sd of the response (or of its log). Otherwise one scale prior from
        ``bayescourse.priors``, or a dictionary with one for each sd, named without ``"sd_"``, on the predictors as
        they stand. Either way, results are in the data's own units and origin. A spline's sd is the typical
        distance between its curve and a straight line.
    lkj
        Each correlation matrix, on the same predictors as ``sd_prior``, has a density proportional to its
        determinant to the power ``lkj - 1``. The default is uniform; larger values favour small correlations.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    GlmPosterior
        In the example: ``"Intercept"``, ``"Days"``, ``"sd_Intercept"``, ``"sd_Days"``,
        ``"corr_Intercept_Days"``, ``"sigma"`` and, for each group, ``"group_Intercept"`` and ``"group_Days"``.
        With several groupings, each name ends in its own, as in ``"sd_Intercept|item"``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.multilevel("Reaction ~ Days + (1 + Days | Subject)", bc.datasets.load("sleepstudy"), rng=1)
    >>> fit.interval("Days").round().tolist()
    [7.0, 14.0]
    """
    if not isinstance(group, str | None):
        raise ValueError(
            f"group must be the name of one column, found {type(group).__name__}. For more, add terms such as "
            "(1 | subject) + (1 | item) to the formula."
        )
    sizes = {"trials": trials, "exposure": exposure}
    design, distribution = design_and_family(formula, data, family, sizes, censored, missing, group, varying)
    if group is None and (not (design.groupings or design.splines) or (varying is not None and len(varying))):
        raise ValueError(
            "Say what varies in the formula, as in y ~ x + (1 + x | subject), or pass group= with varying=."
        )
    return _fit(design, distribution, data, prior, sd_prior, lkj, draws, rng)


def _fit(
    design: Design, family: Family, data: Any, prior: Any, sd_prior: Any, lkj: float, draws: int, rng: Seed
) -> GlmPosterior:
    draws, lkj = whole_number(draws, "draws"), positive(lkj, "lkj")
    refusals.require_identified_groups(design, family, has_sd_prior=sd_prior is not None)
    factor = factorise(design if family.discrete else replace(design, y=family.link(design.y, {})))
    if not family.discrete:
        factor.require_varying_response()
    fit = fit_and_check(partial(_sample, design, family, factor, sd_prior, lkj), prior, draws, rng)
    if fit.trials is not None and (fit.trials == 1).all():
        fit.outcome = modelled_outcome(design, as_frame(data))
    return fit


def _sample(
    design: Design, family: Family, factor: Factorisation, sd_prior: Any, lkj: float, prior: Any, draws: int, rng: Seed
) -> GlmPosterior:
    model = assemble(design, family, prior, sd_prior, lkj)
    refusals.require_workable_size(model, draws)
    refusals.require_proper_posterior(model, factor, [] if prior is None else prior.coefficients.place(design).columns)
    generator = as_generator(rng, family.title, design, prior, sd_prior, lkj)
    peaks = find_peaks(model)
    chains, values, coefficients = run(peaks, draws, generator)
    fit = GlmPosterior(model, values, coefficients, generator, peaks[0], chains.has_converged)
    fit.method, fit.divergences = chains.method, chains.divergences
    add_cautions(fit, peaks, chains, values, coefficients)
    return fit
