"""Bayesian counterparts of the rank sum test, the signed rank test and Spearman's correlation."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.bayes_factor import arguments, formulas
from bayescourse.bayes_factor.arguments import RELATIONS, TRUNCATIONS, Alternative
from bayescourse.bayes_factor.ranks.latent import Correlated, Latent, Shift
from bayescourse.bayes_factor.ranks.likelihood import FEWEST_DRAWS, RankLikelihood
from bayescourse.bayes_factor.t_tests.means import MEDIUM_SCALE
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import number, positive, whole_number
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe, error_notes
from bayescourse.results.posterior import DEFAULT_DRAWS, Posterior, independent_shape

MOST_VALUES = 2000


@explains_arguments
def rank_sum(
    x: ArrayLike | str,
    y: Any = None,
    scale: float = MEDIUM_SCALE,
    alternative: Alternative = "two-sided",
    *,
    data: Any = None,
    missing: Missing = "raise",
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> BayesFactor:
    """Compare two independent samples by their ranks alone, as the Wilcoxon-Mann-Whitney test does.

    The values are taken to be in the order of latent normal ones with sd 1, whose mean is δ higher for x than for y.
    H0 says δ = 0 and H1 says δ ~ Cauchy(0, ``scale``) (van Doorn et al., 2020). Lesson: ``classical-tests``.

    Parameters
    ----------
    x, y
        Two samples, with up to 2,000 values in all and any ties. Or a formula and a table: ``"len ~ supp"`` takes
        the later level of ``supp`` minus the earlier, and the response may be an ordered category.
    scale, alternative, data, missing
        As for :func:`ttest`.
    draws, rng
        The number of simulated sets of latent values, and the seed. Four times as many halve the result's ``error``.

    Returns
    -------
    BayesFactor
        Its ``posterior()`` holds ``"delta"``. The statistic W counts the pairs in which x exceeds y.

    Examples
    --------
    >>> import bayescourse as bc
    >>> bc.bayes_factor.rank_sum([1.1, 2.5, 3.0, 4.2, 90], [0.3, 0.9, 1.0, 2.0], rng=1).statistics["W"]
    19.0
    """
    from scipy import stats

    if from_table := formulas.is_formula(x, data):
        x, y = formulas.groups(str(x), y, data, missing, paired=False, ranked=True)
    if y is None:
        raise ValueError("rank_sum compares two samples. For one sample, use signed_rank.")
    if formulas.is_ordered(x) and formulas.is_ordered(y):
        if getattr(x, "dtype", None) != y.dtype:
            raise ValueError("x and y are ordered categories with different levels. Give both the same ones.")
        x, y, from_table = formulas.as_steps(x), formulas.as_steps(y), True
    formulas.refuse_labels(y, "rank_sum")
    first, second = _samples({"x": x, "y": y}, False, missing)
    notes = [] if from_table else formulas.check_for_codes(first, second, (x, y), "rank_sum")
    is_first = np.repeat([1.0, 0.0], [len(first), len(second)])
    model = Shift(_ranks(np.r_[first, second], "x and y")[None], is_first - is_first.mean(), folded=False, limit=3)
    details = _weigh(model, positive(scale, "scale"), alternative, draws, rng)
    details["notes"] += notes
    classical = stats.mannwhitneyu(first, second, alternative=alternative)
    tested = "the latent mean of {} minus that of {}".format(*arguments.names_of(x, y))
    return BayesFactor(
        test="rank sum test",
        null=f"{tested} is 0",
        alternative=f"{tested} {RELATIONS[arguments.side_of(alternative)]} 0",
        statistics={"W": classical.statistic, "n1": len(first), "n2": len(second)},
        classical_p=classical.pvalue,
        **details,
    )


@explains_arguments
def signed_rank(
    x: ArrayLike | str,
    y: Any = None,
    scale: float = MEDIUM_SCALE,
    alternative: Alternative = "two-sided",
    *,
    mu: float = 0.0,
    data: Any = None,
    subject: str | None = None,
    missing: Missing = "raise",
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> BayesFactor:
    """Test the centre of one sample, or of the differences x − y of pairs, as Wilcoxon's signed rank test does.

    The differences from ``mu`` have the signs, and the order of size, of latent Normal(δ, 1) values. H0 says δ = 0
    and H1 says δ ~ Cauchy(0, ``scale``). A zero counts as a smallest difference whose sign is unknown; the p-value
    leaves zeros out, as R's does. The arguments are those of :func:`rank_sum`, with ``mu`` and ``subject`` as for
    :func:`ttest`. The statistic V sums the ranks of the positive differences. Lesson: ``classical-tests``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> bc.bayes_factor.signed_rank([1.2, 2.4, -0.3, 1.3, 0.8, 46], rng=1).statistics["V"]
    20.0
    """
    from scipy import stats

    if formulas.is_formula(x, data, subject):
        x, y = formulas.groups(str(x), y, data, missing, subject, paired=True)
    mu, names = number(mu, "mu"), arguments.names_of(x, y)
    samples = _samples({"x": x} if y is None else {"x": x, "y": y}, y is not None, missing)
    differences = samples[0] - (0 if y is None else samples[1]) - mu
    sizes = _without_rounding(np.abs(differences), np.abs(samples).max(axis=0) + abs(mu))
    if not sizes.any():
        raise ValueError(f"Every difference from {mu:g} is zero, so there is nothing to rank. Check the data.")
    signs = np.sign(differences) * (sizes > 0)
    model = Shift(stats.rankdata(sizes, "dense")[None], signs, folded=True, limit=2.5)
    details = _weigh(model, positive(scale, "scale"), alternative, draws, rng)
    signed = (signs * sizes)[sizes > 0]
    tested = f"the centre of {names[0]}" + ("" if y is None else f" minus {names[1]}")
    return BayesFactor(
        test="signed rank test",
        null=f"{tested} is {mu:.10g}",
        alternative=f"{tested} {RELATIONS[arguments.side_of(alternative)]} {mu:.10g}",
        statistics={"V": stats.rankdata(np.abs(signed))[signed > 0].sum(), "n": len(sizes)},
        classical_p=partial(_wilcoxon_p, signed, alternative),
        **details,
    )


@explains_arguments
def rank_correlation(
    x: ArrayLike | str,
    y: Any = None,
    kappa: float = 1 / 3,
    alternative: Alternative = "two-sided",
    *,
    data: Any = None,
    missing: Missing = "raise",
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> BayesFactor:
    """Test whether x and y rise together, by their ranks alone, as Spearman's test does.

    Each is in the order of one member of latent normal pairs with correlation ρ. The hypotheses and ``kappa`` are
    those of :func:`correlation`, and the other arguments those of :func:`rank_sum`. The ``posterior()`` holds
    ``"rho"``, and ``"spearman"``, the rank correlation of such a population. Lesson: ``classical-tests``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> round(bc.bayes_factor.rank_correlation([1, 2, 3, 4, 5, 60], [2, 1, 4, 3, 7, 5], rng=1).statistics["r_s"], 2)
    0.83
    """
    from scipy import stats

    if formulas.is_formula(x, data):
        x, y = formulas.pairs(str(x), y, data, missing, ranked=True)
    first, second = _samples({"x": formulas.as_steps(x), "y": formulas.as_steps(y)}, True, missing)
    arguments.count(first, "both x and y", 3)
    model = Correlated(np.array([_ranks(first, "x"), _ranks(second, "y")]))
    details = _weigh(model, positive(kappa, "kappa"), alternative, draws, rng)
    classical = stats.spearmanr(first, second, alternative=alternative)
    tested = "the rank correlation of {} and {}".format(*arguments.names_of(x, y))
    return BayesFactor(
        test="test of rank correlation",
        null=f"{tested} is 0",
        alternative=f"{tested} {RELATIONS[arguments.side_of(alternative)]} 0",
        statistics={"r_s": classical.statistic, "n": len(first)},
        classical_p=classical.pvalue,
        **details,
    )


def _samples(given: dict[str, Any], paired: bool, missing: Missing) -> list[Array]:
    found = arguments.samples(given, paired=paired, missing=missing, axis=0)
    if any(sample.ndim > 1 for sample in found):
        raise ValueError("A rank test takes one column for each sample. Test a table's columns one at a time.")
    counts = [arguments.count(sample, name, 1) for name, sample in zip(given, found, strict=True)]
    if (size := counts[0] if paired else sum(counts)) > MOST_VALUES:
        raise ValueError(
            f"A rank test takes up to {MOST_VALUES:,} values or pairs, found {size:,.0f}. With so many, use ttest or "
            "correlation on the normal quantiles of the ranks or, for ratings, glm with family='ordinal'."
        )
    return [sample[~np.isnan(sample)] for sample in found]


def _ranks(values: Array, name: str) -> Array:
    """1 for the smallest values, 2 for the next, and so on."""
    ranks = np.unique(values, return_inverse=True)[1] + 1
    if ranks.max() == 1:
        raise ValueError(f"All the values of {name} are equal, so there is nothing to rank. Check the data.")
    return ranks


def _without_rounding(sizes: Array, magnitudes: Array) -> Array:
    """Make ties, and zeros, of sizes that differ only by the rounding of a subtraction, as 0.3 − 0.2 and 0.1 do."""
    order, tidy = sizes.argsort(), np.empty(len(sizes))
    is_new = np.diff(sizes[order], prepend=0) > 8 * np.finfo(float).eps * magnitudes[order]
    tidy[order] = np.maximum.accumulate(sizes[order] * is_new)
    return tidy


def _wilcoxon_p(differences: Array, alternative: str) -> float:
    from scipy import stats

    exact = len(differences) < 50 and len(np.unique(np.abs(differences))) == len(differences)
    method = "exact" if exact else "approx"
    return float(stats.wilcoxon(differences, correction=True, alternative=alternative, method=method).pvalue)


def _weigh(model: Latent, width: float, alternative: str, draws: int, rng: Seed) -> dict[str, Any]:
    """The parts of a BayesFactor that come from the likelihood of the ranks."""
    side, draws, value = arguments.side_of(alternative), whole_number(draws, "draws", FEWEST_DRAWS), np.array(width)
    if isinstance(model, Shift):
        seen = [*model.ranks, model.weights]
        prior, name = f"a Cauchy prior of scale {describe(width)} on the latent effect size", "scale of the prior on δ"
        caution = "These ranks set no limit on the size of the effect, so the posterior's far tail is the prior's."
    else:
        seen = [*model.ranks]
        prior, name = f"a stretched beta prior of width {describe(width)} on the latent correlation", "width κ"
        caution = "These ranks allow a correlation beyond ±0.998, where it is not computed, so BF10 may be too small."
    likelihood, prior = RankLikelihood(model, draws, as_generator(rng, "ranks", *seen)), prior + TRUNCATIONS[side]
    error = likelihood.error(side, value)
    return {
        "log_bf10": likelihood.log_bf10(side, value),
        "prior": prior,
        "sensitivity": Sensitivity(name, width, partial(likelihood.log_bf10, side)),
        "sampler": partial(_posterior, likelihood, side, value, prior),
        "notes": error_notes(error) + [caution] * likelihood.is_unbounded(side),
        "error": error,
        "data": seen,
    }


def _posterior(
    likelihood: RankLikelihood, side: int, width: Array, prior: str, draws: int, rng: np.random.Generator
) -> Posterior:
    effects = likelihood.model.effects(likelihood.draw(side, width, independent_shape(draws), rng))
    heavy = ["delta"] * likelihood.is_unbounded(side)
    return Posterior(effects, model=f"Ranks, with {prior}", independent=True, without_mean=heavy)
