"""Bayesian t tests, from data or from a published t."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from bayescourse.aliases import Array, Missing
from bayescourse.bayes_factor import arguments
from bayescourse.bayes_factor.arguments import RELATIONS, TRUNCATIONS, Alternative
from bayescourse.bayes_factor.t_tests import evidence
from bayescourse.bayes_factor.t_tests.spreads import unequal_spread_notes
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.validation import as_numbers, as_positive, number, require, require_same_labels
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe
from bayescourse.results.posterior import Posterior, independent_shape

MEDIUM_SCALE = 2**-0.5


@explains_arguments
def ttest(
    x: ArrayLike,
    y: ArrayLike | None = None,
    paired: bool = False,
    scale: ArrayLike = MEDIUM_SCALE,
    alternative: Alternative = "two-sided",
    *,
    mu: float = 0.0,
    missing: Missing = "raise",
    axis: int = 0,
) -> BayesFactor:
    """Test a normal mean, a mean difference within pairs, or the difference of two means.

    The effect size δ is (mean − ``mu``)/σ for one sample, the same for the differences x − y of pairs,
    and (mean of x − mean of y − ``mu``)/σ for two samples with a common σ. H0 says δ = 0 and H1 says
    δ ~ Cauchy(0, ``scale``). Both have p(σ²) ∝ 1/σ². Lesson: ``classical-tests``.

    Parameters
    ----------
    x, y
        Lists, arrays, or pandas or Polars columns. Tables give one test for each column.
    paired
        Whether x and y are matched, position by position.
    scale
        The prior gives even odds that the size of δ exceeds this.
    alternative
        ``"greater"`` keeps only δ > 0 under H1, and ``"less"`` only δ < 0.
    mu
        The mean, or difference of means, under H0.
    missing
        ``"drop"`` leaves out missing values, and both members of an incomplete pair.
    axis
        The axis along which the observations run, as in SciPy.

    Returns
    -------
    BayesFactor
        Its ``posterior()`` holds ``"delta"``.

    Examples
    --------
    >>> round(ttest([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]).bf10, 2)
    17.26
    """
    mu, side = number(mu, "mu"), arguments.side_of(alternative)
    if paired not in (True, False) or (paired and y is None):
        raise ValueError(f"paired must be False, or True with a second sample y, found {paired!r}.")
    if y is not None and np.ndim(y) == 0:
        raise ValueError(f"y must be a second sample, found {y!r}. To test against a value, pass it as mu=.")
    given = {"x": x} if y is None else {"x": x, "y": y}
    groups = arguments.samples(given, paired=paired, missing=missing, axis=axis)
    size = np.fmax(arguments.magnitude(groups[0]), arguments.magnitude(groups[-1]))
    first, second = arguments.name_of(x, "x"), arguments.name_of(y, "y")
    if first == second:
        first, second = f"{first} in the first sample", f"{second} in the second"
    notes: list[str] = []
    if y is None or paired:
        sample, name = (groups[0] - groups[1], "x − y") if paired else (groups[0], "x")
        n1, n2 = arguments.count(sample, name, 2), None
        mean, _, length = arguments.centred(sample)
        subject = f"the mean of {first} minus {second}" if paired else f"the mean of {first}"
    else:
        n1, n2 = arguments.count(groups[0], "x", 1), arguments.count(groups[1], "y", 1)
        (mean_x, _, length_x), (mean_y, _, length_y) = map(arguments.centred, groups)
        mean, length, name = mean_x - mean_y, np.hypot(length_x, length_y), "both x and y"
        subject = f"the mean of {first} minus the mean of {second}"
        notes = unequal_spread_notes((length_x, length_y), (n1, n2))
    df, n = _df_and_effective_n(n1, n2)
    sd = length / np.sqrt(df)
    arguments.require_variation(sd, size, name)
    result = ttest_from_stats((mean - mu) / sd * np.sqrt(n), n1, n2, scale, alternative)
    return replace(
        result,
        test="paired t test" if paired else result.test,
        null=f"{subject} is {mu:.10g}",
        alternative=f"{subject} {RELATIONS[side]} {mu:.10g}",
        notes=notes,
    )


@explains_arguments
def ttest_from_stats(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    scale: ArrayLike = MEDIUM_SCALE,
    alternative: Alternative = "two-sided",
) -> BayesFactor:
    """The test of :func:`ttest`, from a t statistic. Arrays give one test for each element.

    Give ``n1`` alone for one sample or for ``n1`` pairs. With ``n2``, ``t`` must be Student's
    equal-variance statistic, not Welch's. Lesson: ``classical-tests``.

    Examples
    --------
    >>> ttest_from_stats(2.0, [20, 200, 2000]).bf10.round(2).tolist()
    [1.21, 0.56, 0.19]
    """
    side = arguments.side_of(alternative)
    require_same_labels(t=t, n1=n1, n2=n2)
    statistic, width = as_numbers(t, "t"), as_positive(scale, "scale")
    require(np.abs(statistic) < 1e30, statistic, "t", "be below 1e30 in size")
    sizes = {"n1": arguments.sample_size(n1, "n1", 2 if n2 is None else 1)}
    if n2 is not None:
        sizes["n2"] = arguments.sample_size(n2, "n2", 1)
    arguments.common_shape(t=statistic, scale=width, **sizes)
    df, n = _df_and_effective_n(sizes["n1"], sizes.get("n2"))
    prior = f"a Cauchy prior of scale {describe(width)} on the effect size{TRUNCATIONS[side]}"
    log_bf10 = partial(evidence.log_bf10, statistic, df, n, side)
    return BayesFactor(
        log_bf10(width),
        test="one-sample t test" if n2 is None else "two-sample t test",
        null="the effect size is 0",
        alternative=f"the effect size {RELATIONS[side]} 0",
        prior=prior,
        statistics={"t": statistic, "df": df},
        classical_p=partial(t_p_value, statistic, df, side),
        sensitivity=Sensitivity("scale of the Cauchy prior on δ", width, log_bf10),
        sampler=partial(_posterior, statistic, df, n, side, width, prior),
    )


def t_p_value(t: Array, df: Array, side: int) -> Array:
    """Return the tail area of Student's t on the given side, or on both."""
    return stdtr(df, -side * t) if side else 2 * stdtr(df, -np.abs(t))


def _posterior(
    t: Array, df: Array, n: Array, side: int, scale: Array, prior: str, draws: int, rng: np.random.Generator
) -> Posterior:
    shift = evidence.draw_noncentrality(t, df, scale * np.sqrt(n), side, independent_shape(draws), rng)
    return Posterior({"delta": shift / np.sqrt(n)}, model=f"Effect size, with {prior}", independent=True)


def _df_and_effective_n(n1: Array, n2: Array | None) -> tuple[Array, Array]:
    if n2 is None:
        return n1 - 1, n1
    total = n1 + n2
    require(total >= 3, total, "The two samples together", "have at least 3 observations")
    return total - 2, n1 * n2 / total
