"""Bayes factors for linear regression, from data or from a published R²."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescourse.aliases import Array, Missing
from bayescourse.bayes_factor import arguments
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.columns import as_frame
from bayescourse.data.validation import as_numbers, as_positive, require, require_same_labels
from bayescourse.design.factorisation import Factorisation, factorise
from bayescourse.design.formula import parse_formula
from bayescourse.design.matrix import build_design
from bayescourse.models import jzs
from bayescourse.models.least_squares import FTest, LeastSquares
from bayescourse.models.linear.jzs import fit_jzs
from bayescourse.priors import JZS
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe
from bayescourse.results.captions import report_two_values
from bayescourse.results.posterior import Posterior, independent_shape

WIDTH = "scale of the JZS prior on the slopes"


@explains_arguments
def regression(
    formula: str, data: Any, against: str | None = None, scale: ArrayLike = JZS.scale, *, missing: Missing = "raise"
) -> BayesFactor:
    """Compare two linear models under the JZS prior of ``priors.JZS``. Lesson: ``model-selection``.

    Parameters
    ----------
    formula, data
        The model under H1, as for ``least_squares``.
    against
        The formula of the model under H0, by default the intercept alone. The p-value is that of the
        F test if one model is nested in the other, and NaN otherwise.
    scale
        The scale of the Cauchy prior on the standardised slopes.
    missing
        ``"drop"`` leaves out, from both models, the rows that are incomplete for either.

    Returns
    -------
    BayesFactor
        Its ``posterior()`` is that of ``linear_regression(formula, data, priors.JZS(scale))``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> bc.bayes_factor.regression("y ~ Po1 + Ineq", bc.datasets.load("us_crime"), against="y ~ Po1").bf10 > 10
    True
    """
    width = as_positive(scale, "scale")
    model, rival = _fit_on_same_rows(formula, against, data, missing)
    odds, n = jzs.odds_of(model), model.n
    if model.p == 0 and (rival is None or rival.p == 0):
        raise ValueError(f"{formula!r} has no predictor to test. Add one, as in 'y ~ x'.")
    result = replace(
        _against_intercept(odds, n, model.p or 1, width),
        alternative=f"the model is {formula}",
        sampler=partial(_posterior, model, width),
        notes=report_two_values(model.design),
        data=model.design,
    )
    if rival is None:
        return replace(result, null=f"the model is {model.design.response} ~ 1")
    rival_odds = jzs.odds_of(rival)
    log_bf10 = partial(_log_bf10_between, odds, rival_odds, n, model.p, rival.p)
    test = _nested_f_test(model, rival)
    return replace(
        result,
        log_bf10=log_bf10(width),
        null=f"the model is {against}",
        statistics={"R²": odds / (1 + odds), "R² under H0": rival_odds / (1 + rival_odds), "n": n}
        | ({"F": test.statistic, "df1": test.df_extra, "df2": test.df_residual} if test else {}),
        classical_p=test.p_value if test else np.nan,
        sensitivity=Sensitivity(WIDTH, width, log_bf10),
    )


@explains_arguments
def regression_from_r2(r2: ArrayLike, n: ArrayLike, p: ArrayLike, scale: ArrayLike = JZS.scale) -> BayesFactor:
    """The test of :func:`regression` against the intercept alone, from R². Arrays give one test each.

    ``r2`` is the ordinary R², not the adjusted one, and ``p`` counts the slopes, without the intercept.
    The ``posterior()`` holds ``"g"`` and ``"r2"``, the share of variance that the true slopes explain.
    Lesson: ``model-selection``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> (bc.bayes_factor.regression_from_r2(0.1, [20, 200], 2).bf10 > 1).tolist()
    [False, True]
    """
    require_same_labels(r2=r2, n=n, p=p)
    fit, width = as_numbers(r2, "r2"), as_positive(scale, "scale")
    require((fit >= 0) & (fit < 1), fit, "r2", "be at least 0 and below 1 (a perfect fit has no finite Bayes factor)")
    rows, slopes = arguments.sample_size(n, "n", 3), arguments.sample_size(p, "p", 1)
    arguments.common_shape(r2=fit, n=rows, p=slopes, scale=width)
    require(rows >= slopes + 2, rows, "n", "be at least p + 2, to leave a residual")
    return _against_intercept(fit / (1 - fit), rows, slopes, width)


def _against_intercept(odds: Any, n: Any, p: Any, width: Array) -> BayesFactor:
    r2, df = odds / (1 + odds), n - p - 1
    prior = f"a JZS prior of scale {describe(width)} on the standardised slopes"
    log_bf10 = partial(jzs.log_bf10, odds, n, p)
    return BayesFactor(
        log_bf10(width),
        test="regression test",
        null="every slope is 0",
        alternative="the slopes are not 0",
        prior=prior,
        statistics={"R²": r2, "n": n, "F": odds * df / p, "df1": p, "df2": df},
        classical_p=special.fdtrc(p, df, odds * df / p),
        sensitivity=Sensitivity(WIDTH, width, log_bf10),
        sampler=partial(_posterior_of_r2, odds, n, p, width, prior),
    )


def _log_bf10_between(odds: float, rival_odds: float, n: int, p: int, rival_p: int, scale: Array) -> Array:
    return jzs.log_bf10(odds, n, p, scale) - jzs.log_bf10(rival_odds, n, rival_p, scale)


def _posterior(model: Factorisation, scale: Array, draws: int, rng: np.random.Generator) -> Posterior:
    return fit_jzs(model, scale.item(), independent_shape(draws, model.p + 3), rng)


def _posterior_of_r2(
    odds: Array, n: Array, p: Array, scale: Array, prior: str, draws: int, rng: np.random.Generator
) -> Posterior:
    only = np.zeros(independent_shape(draws, 2), int)
    g, variance = jzs.draw_g_and_variance(np.ravel(odds), float(n), np.ravel(p), scale.item(), only, rng)
    shrinkage = n * g / (1 + n * g)
    signal = shrinkage * rng.noncentral_chisquare(p, shrinkage * odds / (1 + odds) / variance) / n
    return Posterior(
        {"r2": signal / (1 + signal), "g": g},
        model=f"Variance explained, with {prior}",
        independent=True,
        without_mean=["g"] if p <= 1 else [],
        without_sd=["g"] if p <= 3 else [],
    )


def _fit_on_same_rows(
    formula: str, against: str | None, data: Any, missing: Missing
) -> tuple[Factorisation, Factorisation | None]:
    if against is None:
        return factorise(build_design(formula, data, missing=missing)), None
    if not (isinstance(formula, str) and isinstance(against, str)):
        raise ValueError(f"formula and against must be text such as 'y ~ x', found {formula!r} and {against!r}.")
    table = as_frame(data)
    available = tuple(map(str, table.columns))
    used = [name for each in (formula, against) for name in parse_formula(each, available).columns]
    first, second = (
        build_design(each, table, missing=missing, also=used, also_in_dot=True) for each in (formula, against)
    )
    if not np.array_equal(first.y, second.y):
        raise ValueError(
            f"formula models {first.response!r} and against models {second.response!r}. Give both the same response."
        )
    return factorise(first), factorise(second)


def _nested_f_test(first: Factorisation, second: Factorisation) -> FTest | None:
    smaller, larger = sorted((first, second), key=lambda factor: factor.p)
    try:
        return LeastSquares(larger).f_test(LeastSquares(smaller))
    except ValueError:  # neither model contains the other
        return None
