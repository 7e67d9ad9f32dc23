"""The three models of a meta-analysis, and the call that chooses among them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescourse.aliases import Array, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_positive, as_vector, one_of, require_same_labels
from bayescourse.integrate.density import Density
from bayescourse.integrate.marginal import Marginal
from bayescourse.models.group_labels import group_labels
from bayescourse.models.meta_analysis.posterior import MetaAnalysisPosterior, Studies
from bayescourse.priors.meta_analysis import HalfT, MetaAnalysisPrior, tail_df
from bayescourse.priors.scale import HalfNormal, ScalePrior
from bayescourse.results.blocks import blocks
from bayescourse.results.posterior import DEFAULT_DRAWS, IMPROPER_PRIOR, independent_shape
from bayescourse.samplers.chains import count_chains
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import sample, tune
from bayescourse.samplers.walk_and_jump import Chains
from bayescourse.special import log_normal

LOG_TAU_RANGE = 100.0  # either side of the standard errors; τ² would overflow not far beyond
# The default prior on τ. Its tail is heavier than the Cauchy's, so that two studies that disagree can overrule it.
TAU_IN_STANDARD_ERRORS = 2
TAU_DF = 0.5


@explains_arguments
def meta_analysis(
    effects: ArrayLike,
    standard_errors: ArrayLike,
    *,
    model: str = "random",
    prior: MetaAnalysisPrior | None = None,
    labels: Any = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> MetaAnalysisPosterior:
    """Combine estimates yⱼ ~ N(θⱼ, sⱼ²) from several studies. Lesson: ``meta-analysis``.

    Gives draws of ``"mu"``, ``"tau"`` and ``"theta"``.

    Parameters
    ----------
    effects, standard_errors
        Each study's yⱼ and sⱼ. Take the square root of a column of variances.
    model
        ``"random"``: θⱼ ~ N(μ, τ²). ``"fixed"``: every θⱼ is μ. ``"mixture"``: with probability ``"share"``
        θⱼ ~ N(μ, τ²), and otherwise θⱼ = 0. The first two give independent draws.
    prior
        A ``bc.priors.MetaAnalysisPrior``. By default μ has a flat prior, and τ a half-t prior with 0.5 degrees of
        freedom whose scale is twice the median standard error. ``MetaAnalysisPrior(tau="flat")`` makes both flat.
        A mixture needs proper priors, and takes μ ~ N(0, (2c)²) and τ ~ half-normal(2c), where c² is the mean of
        yⱼ² + sⱼ².
    labels
        The studies' names.

    Examples
    --------
    >>> import bayescourse as bc
    >>> schools = bc.datasets.load("eight_schools")
    >>> fit = bc.meta_analysis(schools["effect"], schools["stderr"], labels=schools["school"], rng=1)
    >>> round(float(fit["mu"].mean()))
    8
    """
    fitters = {"random": _random_effects, "fixed": _fixed_effect, "mixture": _mixture}
    fit = fitters[one_of(model, fitters, "model")]
    prior = MetaAnalysisPrior() if prior is None else prior
    if not isinstance(prior, MetaAnalysisPrior):
        raise ValueError(f"prior must be a bc.priors.MetaAnalysisPrior or None, found {prior!r}.")
    require_same_labels(effects=effects, standard_errors=standard_errors, labels=labels)
    y = as_vector(effects, "effects")
    s = as_positive(as_vector(standard_errors, "standard_errors"), "standard_errors")
    if len(s) != len(y):
        raise ValueError(f"There are {len(y)} effects and {len(s)} standard_errors. Give one of each for a study.")
    studies = Studies(y, s, group_labels(labels, effects, len(y)))
    generator = as_generator(rng, "meta-analysis", y, s, model, prior)
    return fit(studies, prior, independent_shape(draws, 3), generator)


def _given_tau(studies: Studies, mu_prior: tuple[float, float] | None, tau: Array) -> tuple[Array, Array]:
    """The mean and sd of μ for each value of τ: a weighted mean, in which a flat prior has no weight."""
    prior_mean, prior_sd = mu_prior or (0.0, np.inf)
    weights = 1 / (tau[:, None] ** 2 + studies.s**2)
    precision = weights.sum(axis=1) + prior_sd**-2
    return (weights @ studies.y + prior_mean * prior_sd**-2) / precision, precision**-0.5


def _log_likelihood_of_tau(studies: Studies, mu_prior: tuple[float, float] | None, tau: Array) -> Array:
    """p(y | τ) = p(y | μ, τ) p(μ) / p(μ | y, τ), for any μ; its conditional mean is convenient."""
    mean, sd = _given_tau(studies, mu_prior, tau)
    likelihood = studies.log_real(mean[:, None], tau[:, None]).sum(axis=1)
    return likelihood + (log_normal(mean, *mu_prior) if mu_prior else 0) - log_normal(mean, mean, sd)


def _for_each(tau: Array, studies: Studies, compute: Callable[[Array], Array]) -> Array:
    """Apply a function of a vector of τ to an array of any shape, a block at a time."""
    return np.concatenate([compute(tau.ravel()[at]) for at in blocks(tau.size, len(studies.y))]).reshape(tau.shape)


def _fixed_effect(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    mu_prior, tau = prior.on_mu, np.zeros(1)
    evidence = _log_likelihood_of_tau(studies, mu_prior, tau)[0] if mu_prior else IMPROPER_PRIOR
    found = {"mu": rng.normal(*_given_tau(studies, mu_prior, tau), shape), "tau": partial(np.zeros, shape)}
    return MetaAnalysisPosterior(
        studies, found, rng, "Fixed-effect", independent=True, log_marginal_likelihood=evidence
    )


def _default_tau(studies: Studies) -> HalfT:
    if len(studies.y) == 1:
        raise ValueError(
            "One study says nothing about tau. Pass prior=bc.priors.MetaAnalysisPrior(tau=...) with a plausible "
            "spread of effects, or model='fixed'."
        )
    return HalfT(TAU_IN_STANDARD_ERRORS * float(np.median(studies.s)), TAU_DF)


def _pressure(prior: MetaAnalysisPrior, tau: Array) -> list[str]:
    return prior.tau.pressure(tau, "tau") if isinstance(prior.tau, ScalePrior) else []


def _random_effects(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    mu_prior, tau_prior, notes = prior.on_mu, prior.on_tau or _default_tau(studies), []
    if prior.tau is None:
        notes.append(
            f"The prior on tau is half-t with {TAU_DF} degrees of freedom and scale {tau_prior.typical:.3g}, which "
            f"is {TAU_IN_STANDARD_ERRORS} times the median standard error."
        )
    # The posterior density of τ falls off as this power of 1 / τ.
    power = len(studies.y) - (mu_prior is None) + tail_df(tau_prior) + 1
    if power <= 1:
        raise ValueError(
            f"With only {len(studies.y)} in effects, a flat prior on tau gives an improper posterior. Pass "
            "prior=bc.priors.MetaAnalysisPrior(tau=...) with a plausible spread of effects, or model='fixed'."
        )
    near = float(np.log(np.median(studies.s)))

    def log_density(log_tau: Array) -> Array:
        inside = np.clip(log_tau, near - LOG_TAU_RANGE, near + LOG_TAU_RANGE)
        likelihood = _for_each(np.exp(inside), studies, partial(_log_likelihood_of_tau, studies, mu_prior))
        return likelihood + tau_prior.log_density(inside) - np.abs(log_tau - inside)

    marginal = Marginal(log_density, near + np.arange(-LOG_TAU_RANGE, LOG_TAU_RANGE, 0.5), np.log(tau_prior.high))
    tau = np.exp(marginal.draw(shape, rng))
    mu = _for_each(tau, studies, lambda tau: rng.normal(*_given_tau(studies, mu_prior, tau)))
    if not tau_prior.is_proper and len(studies.y) < 5:
        notes.append("So few studies say little about tau. Under a flat prior on it, every interval is very wide.")
    heavy = ["tau", "mu"] if prior.mu is None else ["tau"]
    return MetaAnalysisPosterior(
        studies,
        {"mu": mu, "tau": tau},
        rng,
        "Random-effects",
        independent=True,
        log_marginal_likelihood=marginal.log_integral() if mu_prior and tau_prior.is_proper else IMPROPER_PRIOR,
        without_mean=heavy if power <= 2 else [],
        without_sd=heavy if power <= 3 else [],
        notes=notes + _pressure(prior, tau),
    )


def _mixture(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    # If no effect is real the data say nothing about μ and τ, so flat priors would stay improper.
    if prior.tau == "flat":
        raise ValueError("In a mixture, a flat prior on tau gives an improper posterior. Give tau a scale, or None.")
    size = 2 * float(np.sqrt(np.mean(studies.y**2 + studies.s**2)))
    (mu_mean, mu_sd), tau_prior = prior.on_mu or (0.0, size), prior.on_tau or HalfNormal(size)

    def log_density(points: Array) -> Array:
        mu, log_tau, logit = points.T
        log_share, log_rest = special.log_expit(logit), special.log_expit(-logit)
        real = log_share[:, None] + studies.log_real(mu[:, None], np.exp(log_tau)[:, None])
        likelihood = np.logaddexp(real, log_rest[:, None] + studies.log_null).sum(axis=1)
        share_prior = prior.share[0] * log_share + prior.share[1] * log_rest
        return likelihood + share_prior + log_normal(mu, mu_mean, mu_sd) + tau_prior.log_density(log_tau)

    # There may be several modes, so the chains start all over the plausible region, and not at one peak.
    region = TProposal(
        np.array([studies.y.mean(), np.log(min(tau_prior.typical, size) / 2), 0]), np.diag([size / 2, 1, 1]), df=4
    )
    draws = shape[0] * shape[1]
    chains = Chains(Density(log_density, batch=True), region, count_chains(draws), rng)
    tune(chains)
    mu, log_tau, logit = np.moveaxis(sample(chains, draws, warmup=100), -1, 0)
    note = (
        f"mu and tau describe the real effects. Their priors' scales are {mu_sd:.3g} and {tau_prior.typical:.3g}; "
        "wider ones would make small effects look more like nulls."
    )
    found = {"mu": mu, "tau": np.exp(log_tau), "share": special.expit(logit)}
    # With no real effects τ keeps the tail of its prior.
    return MetaAnalysisPosterior(
        studies,
        found,
        rng,
        "Mixture",
        notes=[note, *_pressure(prior, found["tau"])],
        without_mean=["tau"] if tail_df(tau_prior) <= 1 else [],
        without_sd=["tau"] if tail_df(tau_prior) <= 2 else [],
    )
