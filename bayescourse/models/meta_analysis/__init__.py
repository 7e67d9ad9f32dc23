"""Meta-analysis: fixed effect, random effects, and a mixture of null and real effects."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescourse.aliases import Array, Seed
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_positive, as_vector, one_of, require_same_labels
from bayescourse.integrate.adapted_grid import adapt_1d
from bayescourse.integrate.density import Density
from bayescourse.models.group_labels import group_labels
from bayescourse.models.meta_analysis.posterior import MetaAnalysisPosterior, Studies, log_normal
from bayescourse.priors.meta_analysis import MetaAnalysisPrior
from bayescourse.results.blocks import blocks
from bayescourse.results.posterior import DEFAULT_DRAWS, IMPROPER_PRIOR, independent_shape
from bayescourse.samplers.chains import count_chains
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import sample, tune
from bayescourse.samplers.walk_and_jump import Chains

LOG_TAU_RANGE = 100.0  # either side of the standard errors; τ² would overflow not far beyond
# The default prior on τ. Its tail is heavier than the Cauchy's, so that two studies that disagree can overrule it.
TAU_IN_STANDARD_ERRORS = 2
TAU_DF = 0.5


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


def _given_tau(studies: Studies, prior: MetaAnalysisPrior, tau: Array) -> tuple[Array, Array]:
    """The mean and precision of μ for each value of τ."""
    prior_mean, prior_precision = (0.0, 0.0) if prior.mu is None else (prior.mu[0], prior.mu[1] ** -2)
    columns = np.column_stack([np.ones_like(studies.y), studies.y])
    parts = (tau.ravel()[at, None] for at in blocks(tau.size, len(columns)))
    precision, total = np.vstack([1 / (part**2 + studies.s**2) @ columns for part in parts]).T
    precision = precision + prior_precision
    return ((total + prior_precision * prior_mean) / precision).reshape(tau.shape), precision.reshape(tau.shape)


def _log_likelihood_of_tau(studies: Studies, prior: MetaAnalysisPrior, tau: Array) -> Array:
    """p(y | τ) = p(y | μ, τ) p(μ) / p(μ | y, τ), for any μ; its conditional mean is convenient."""
    mean, precision = _given_tau(studies, prior, tau)
    total = log_normal(studies.y, mean[:, None], tau[:, None] ** 2 + studies.s**2).sum(axis=1)
    if prior.mu is not None:
        total += log_normal(mean, prior.mu[0], prior.mu[1] ** 2)
    return total - log_normal(0, 0, 1 / precision)


def _draw_mu(studies: Studies, prior: MetaAnalysisPrior, tau: Array, rng: np.random.Generator) -> Array:
    mean, precision = _given_tau(studies, prior, tau)
    return mean + rng.standard_normal(tau.shape) / np.sqrt(precision)


def _fixed_effect(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    evidence = IMPROPER_PRIOR if prior.mu is None else _log_likelihood_of_tau(studies, prior, np.zeros(1))[0]
    found = {"mu": _draw_mu(studies, prior, np.zeros(shape), rng), "tau": partial(np.zeros, shape)}
    return MetaAnalysisPosterior(
        studies, found, rng, "Fixed-effect", independent=True, log_marginal_likelihood=evidence
    )


def _with_default_tau(studies: Studies, prior: MetaAnalysisPrior) -> MetaAnalysisPrior:
    if len(studies.y) == 1:
        raise ValueError(
            "One study says nothing about tau. Pass prior=bc.priors.MetaAnalysisPrior(tau=...) with a plausible "
            "spread of effects, or model='fixed'."
        )
    return replace(prior, tau=TAU_IN_STANDARD_ERRORS * float(np.median(studies.s)), tau_df=TAU_DF)


def _random_effects(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    notes = []
    if prior.tau is None:
        prior = _with_default_tau(studies, prior)
        notes.append(
            f"The prior on tau is half-t with {TAU_DF} degrees of freedom and scale {prior.tau:.3g}, which is "
            f"{TAU_IN_STANDARD_ERRORS} times the median standard error."
        )
    is_flat = prior.tau == "flat"
    # The posterior density of τ falls off as this power of 1 / τ.
    power = len(studies.y) - (prior.mu is None) + (0 if is_flat else prior.tau_df + 1)
    if power <= 1:
        raise ValueError(
            f"With only {len(studies.y)} in effects, a flat prior on tau gives an improper posterior. Pass "
            "prior=bc.priors.MetaAnalysisPrior(tau=...) with a plausible spread of effects, or model='fixed'."
        )
    near = float(np.log(np.median(studies.s)))

    def log_density(log_tau: Array) -> Array:
        inside = np.clip(log_tau, near - LOG_TAU_RANGE, near + LOG_TAU_RANGE)
        beyond = np.abs(log_tau - inside)
        return _log_likelihood_of_tau(studies, prior, np.exp(inside)) + prior.log_tau_density(inside) - beyond

    grid = adapt_1d(log_density, near)
    tau = np.exp(grid.draw(shape[0] * shape[1], rng)[0]).reshape(shape)
    if is_flat and len(studies.y) < 5:
        notes.append("So few studies say little about tau. Under a flat prior on it, every interval is very wide.")
    heavy = ["tau", "mu"] if prior.mu is None else ["tau"]
    return MetaAnalysisPosterior(
        studies,
        {"mu": _draw_mu(studies, prior, tau, rng), "tau": tau},
        rng,
        "Random-effects",
        independent=True,
        log_marginal_likelihood=IMPROPER_PRIOR if prior.mu is None or is_flat else grid.log_integral,
        without_mean=heavy if power <= 2 else [],
        without_sd=heavy if power <= 3 else [],
        notes=notes,
    )


def _mixture(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    # If no effect is real the data say nothing about μ and τ, so flat priors would stay improper.
    if prior.tau == "flat":
        raise ValueError("In a mixture, a flat prior on tau gives an improper posterior. Give tau a scale, or None.")
    size = 2 * float(np.sqrt(np.mean(studies.y**2 + studies.s**2)))
    mu_mean, mu_sd = prior.mu or (0.0, size)
    tau_scale = prior.tau or size
    filled = replace(prior, tau=tau_scale, tau_df=prior.tau_df if prior.tau else np.inf)

    def log_density(points: Array) -> Array:
        mu, log_tau, logit = points.T
        log_share, log_rest = special.log_expit(logit), special.log_expit(-logit)
        real = log_share[:, None] + log_normal(studies.y, mu[:, None], np.exp(2 * log_tau)[:, None] + studies.s**2)
        likelihood = np.logaddexp(real, log_rest[:, None] + studies.log_null).sum(axis=1)
        share_prior = prior.share[0] * log_share + prior.share[1] * log_rest
        return likelihood + share_prior + log_normal(mu, mu_mean, mu_sd**2) + filled.log_tau_density(log_tau)

    # There may be several modes, so the chains start all over the plausible region, and not at one peak.
    region = TProposal(
        np.array([studies.y.mean(), np.log(min(tau_scale, size) / 2), 0]), np.diag([size / 2, 1, 1]), df=4
    )
    draws = shape[0] * shape[1]
    chains = Chains(Density(log_density, batch=True), region, count_chains(draws), rng)
    tune(chains)
    mu, log_tau, logit = np.moveaxis(sample(chains, draws, warmup=100), -1, 0)
    note = (
        f"mu and tau describe the real effects. Their priors' scales are {mu_sd:.3g} and {tau_scale:.3g}; "
        "wider ones would make small effects look more like nulls."
    )
    found = {"mu": mu, "tau": np.exp(log_tau), "share": special.expit(logit)}
    # With no real effects τ keeps the tail of its prior.
    return MetaAnalysisPosterior(
        studies,
        found,
        rng,
        "Mixture",
        notes=[note],
        without_mean=["tau"] if filled.tau_df <= 1 else [],
        without_sd=["tau"] if filled.tau_df <= 2 else [],
    )
