"""The three models of a meta-analysis, and the call that chooses among them."""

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
from bayescourse.models.group_labels import group_labels
from bayescourse.models.meta_analysis.model import Model
from bayescourse.models.meta_analysis.posterior import MetaAnalysisPosterior
from bayescourse.models.meta_analysis.studies import Studies, code_moderators, moderator_table
from bayescourse.priors.meta_analysis import STANDARD_ERRORS, MetaAnalysisPrior
from bayescourse.priors.scale import HalfNormal, HalfT
from bayescourse.results.posterior import DEFAULT_DRAWS, IMPROPER_PRIOR, independent_shape
from bayescourse.samplers.chains import count_chains
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import sample, tune
from bayescourse.samplers.walk_and_jump import Chains
from bayescourse.special import log_normal

# The default prior on τ. Its tail is heavier than the Cauchy's, so that two studies that disagree can overrule it.
TAU_DF = 0.5


@explains_arguments
def meta_analysis(
    effects: ArrayLike,
    standard_errors: ArrayLike,
    *,
    moderators: Any = None,
    model: str = "random",
    prior: MetaAnalysisPrior | None = None,
    labels: Any = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> MetaAnalysisPosterior:
    """Combine estimates yⱼ ~ N(θⱼ, sⱼ²) from several studies.

    Lessons: ``meta-analysis``, and ``publication-bias`` for the mixture model.

    Gives draws of ``"mu"``, ``"tau"``, ``"theta"`` and, for random effects, ``"I2"``. The result also has
    ``bayes_factor()``, ``predict()``, ``plot_forest()`` and ``report()``.

    Parameters
    ----------
    effects, standard_errors
        Each study's yⱼ and sⱼ. Take the square root of a column of variances.
    moderators
        A table with a row for each study, whose columns of numbers or categories predict θⱼ. Their coefficients
        have flat priors and are named as in a regression. μ is then the mean effect at the studies' average
        moderators, and τ and I² describe the variation that is left.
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

    From 2 × 2 tables, statsmodels gives log risk ratios (or log odds ratios, with ``"odds-ratio"``) and variances.

    >>> import bayescourse as bc
    >>> from statsmodels.stats.meta_analysis import effectsize_2proportions
    >>> bcg = bc.datasets.load("bcg")
    >>> y, v = effectsize_2proportions(bcg.tpos, bcg.tpos + bcg.tneg, bcg.cpos, bcg.cpos + bcg.cneg, "risk-ratio")
    >>> fit = bc.meta_analysis(y, v**0.5, moderators=bcg[["ablat"]], rng=1)
    >>> round(float(fit["ablat"].mean()), 2)
    -0.03
    >>> paragraph = fit.report(ratio="risk ratio")

    From each arm's mean, sd and size, it gives Hedges' g.

    >>> import bayescourse as bc
    >>> import numpy as np
    >>> from statsmodels.stats.meta_analysis import effectsize_smd
    >>> treated = np.array([[55, 27, 64], [47, 7, 17], [155, 31, 75]])
    >>> control = np.array([[75, 29, 119], [64, 4, 29], [156, 32, 71]])
    >>> g, v = effectsize_smd(*treated, *control)
    >>> fit = bc.meta_analysis(g, v**0.5, rng=1)
    """
    fitters = {"random": _random_effects, "fixed": _fixed_effect, "mixture": _mixture}
    fit = fitters[one_of(model, fitters, "model")]
    prior = MetaAnalysisPrior() if prior is None else prior
    if not isinstance(prior, MetaAnalysisPrior):
        raise ValueError(f"prior must be a bc.priors.MetaAnalysisPrior or None, found {prior!r}.")
    if moderators is not None and model == "mixture":
        raise ValueError("A mixture takes no moderators. Use model='random', or fit each kind of study apart.")
    table = None if moderators is None else moderator_table(moderators)
    # A dictionary of lists has no row labels, though its table does.
    columns = {f"moderators[{k!r}]": v for k, v in moderators.items()} if isinstance(moderators, dict) else {}
    require_same_labels(
        effects=effects, standard_errors=standard_errors, labels=labels, moderators=moderators, **columns
    )
    y = as_vector(effects, "effects")
    s = as_positive(as_vector(standard_errors, "standard_errors"), "standard_errors")
    if len(s) != len(y):
        raise ValueError(f"There are {len(y)} effects and {len(s)} standard_errors. Give one of each for a study.")
    design = None if table is None else code_moderators(table, y)
    studies = Studies(y, s, group_labels(labels, effects, len(y)), design)
    generator = as_generator(rng, "meta-analysis", y, s, model, prior, *([design] if design else []))
    return fit(studies, prior, independent_shape(draws, 3 + len(studies.slopes)), generator)


def _fixed_effect(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    model, tau = Model(studies, prior.on_mu, None), np.zeros(1)
    evidence = model.log_likelihood(tau)[0] if model.mu_prior and not studies.slopes else IMPROPER_PRIOR
    found = {**model.draw(tau, shape, rng), "tau": partial(np.zeros, shape)}
    return MetaAnalysisPosterior(model, found, rng, "Fixed-effect", independent=True, log_marginal_likelihood=evidence)


def _default_tau(studies: Studies) -> HalfT:
    if studies.spare == 0:
        why = "One study for each coefficient" if studies.slopes else "One study"
        raise ValueError(
            f"{why} says nothing about tau. Pass prior=bc.priors.MetaAnalysisPrior(tau=...) with a plausible "
            "spread of effects, or model='fixed'."
        )
    return HalfT(STANDARD_ERRORS * float(np.median(studies.s)), TAU_DF)


def _random_effects(
    studies: Studies, prior: MetaAnalysisPrior, shape: tuple[int, int], rng: np.random.Generator
) -> MetaAnalysisPosterior:
    mu_prior, tau_prior, notes = prior.on_mu, prior.on_tau or _default_tau(studies), []
    legend = []
    if prior.tau is None:
        legend.append(
            f"The prior on tau is half-t with {TAU_DF} degrees of freedom and scale {tau_prior.typical:.3g}, which "
            f"is {STANDARD_ERRORS} times the median standard error."
        )
    # The posterior density of τ falls off as this power of 1 / τ.
    power = len(studies.y) - len(studies.slopes) - (mu_prior is None) + tau_prior.tail_df + 1
    if power <= 1:
        raise ValueError(
            f"With only {len(studies.y)} in effects{' for these moderators' * bool(studies.slopes)}, a flat prior on "
            "tau gives an improper posterior. Pass "
            "prior=bc.priors.MetaAnalysisPrior(tau=...) with a plausible spread of effects, or model='fixed'."
        )
    model = Model(studies, mu_prior, tau_prior)
    marginal = model.over_tau(model.log_likelihood)
    tau = np.exp(marginal.draw(shape, rng))
    found = {**model.draw(tau, shape, rng), "tau": tau}
    if not tau_prior.is_proper and studies.spare < 4:
        notes.append("So few studies say little about tau. Under a flat prior on it, every interval is very wide.")
    heavy = [name for name in found if name != "mu" or prior.mu is None]
    is_proper = mu_prior and tau_prior.is_proper and not studies.slopes
    return MetaAnalysisPosterior(
        model,
        found,
        rng,
        "Random-effects",
        legend=legend,
        independent=True,
        log_marginal_likelihood=marginal.log_integral() if is_proper else IMPROPER_PRIOR,
        without_mean=heavy if power <= 2 else [],
        without_sd=heavy if power <= 3 else [],
        notes=notes + tau_prior.pressure(tau, "tau"),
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
        Model(studies, (mu_mean, mu_sd), tau_prior),
        found,
        rng,
        "Mixture",
        share_prior=prior.share,
        notes=[note, *tau_prior.pressure(found["tau"], "tau")],
        without_mean=["tau"] if tau_prior.tail_df <= 1 else [],
        without_sd=["tau"] if tau_prior.tail_df <= 2 else [],
    )
