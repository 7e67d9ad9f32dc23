"""A meta-analysis as a paragraph for a paper."""

from typing import TYPE_CHECKING

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.meta_analysis.model import Model
from bayescourse.results.bayes_factor import describe
from bayescourse.results.display import percent
from bayescourse.results.posterior import interval

if TYPE_CHECKING:
    from bayescourse.models.meta_analysis.posterior import MetaAnalysisPosterior

FEW_STUDIES = 5
STUDIES_PER_SLOPE = 10  # a common rule of thumb


def methods(fit: "MetaAnalysisPosterior", model: Model, share: tuple[float, float] | None) -> list[str]:
    """The model, its priors and its draws."""
    design, mu = model.studies.design, model.mu_prior
    on_mu = f"a normal prior of mean {describe(mu[0])} and sd {describe(mu[1])}" if mu else "a flat prior"
    priors = [f"The mean {'of the real effects' if share else 'effect'} had {on_mu}"]
    if design:
        priors.append("the moderators' coefficients had flat priors")
    if model.tau_prior:
        priors.append(f"the between-study standard deviation, tau, had {model.tau_prior.describe()}")
    if share:
        priors.append(f"the share of effects that are not 0 had a beta({share[0]:g}, {share[1]:g}) prior")
    draws = "independent draws"
    if not fit.independent:
        draws = f"Metropolis draws, which {'passed' if fit.converged else 'failed'} the R-hat and sample size checks"
    return [
        f"We fitted a Bayesian {fit.model[0].lower()}{fit.model[1:]}.",
        "; ".join(priors) + ".",
        f"Estimates are posterior medians from {fit['mu'].size:,} {draws}.",
    ]


def results(
    fit: "MetaAnalysisPosterior", model: Model, new_study: Array, probability: float, ratio: str | None
) -> list[str]:
    """Each estimate with its interval. ``ratio`` names the ratio whose logs the effects are."""
    design, where = model.studies.design, " at the studies' average moderators" * bool(model.studies.slopes)

    def estimate(draws: Array, unit: str = "", *, is_log: bool = False) -> str:
        median, low, high = (text + unit for text in _median_and_ends(draws, probability, is_log))
        return f"{median} ({percent(probability)} credible interval {low} to {high})"

    def effect(name: str) -> str:
        return estimate(fit[name], is_log=bool(ratio))

    mean = "mean of the real effects" if fit.is_mixture else "mean effect"
    found = [f"The {mean}{where}{f', as the {ratio},' if ratio else ''} was {effect('mu')}."]
    if design:
        change = f"the {ratio} was multiplied by" if ratio else "the effect changed by"
        others = ", with the other moderators held fixed" * (len(design.terms) > 1)
        for factor, term in zip(design.coding.factors.values(), design.terms.values(), strict=True):
            for k, j in enumerate(term.columns, 1):
                label, levels = factor.factor.label, factor.levels
                step = f"For each unit of {label}"
                if factor.is_truth:
                    step = f"Where {label} was true rather than false"
                elif levels is not None:
                    step = f"Where {label} was {levels[k]} rather than {levels[0]}"
                found.append(f"{step}{others}, {change} {effect(design.names[j])}.")
    if model.tau_prior:
        left = "residual " * bool(design)
        spread = f"The {left}between-study standard deviation was {estimate(fit['tau'])}"
        spread += " on the log scale" * bool(ratio)
        found.append(spread + (f", and {left}I² was {estimate(100 * fit['I2'], '%')}." if "I2" in fit else "."))
        _, low, high = _median_and_ends(new_study, probability, bool(ratio))
        found.append(
            f"The {percent(probability)} prediction interval for the true {ratio or 'effect'} in a new study{where} "
            f"was {low} to {high}."
        )
    if fit.is_mixture:
        found.append(f"The share of real effects was {estimate(fit['share'])}.")
    return found


def _median_and_ends(draws: Array, probability: float, is_log: bool) -> list[str]:
    """With the decimals that show two digits of a third of the interval, and of a ratio's lower end."""
    values = np.r_[np.median(draws), interval(draws, probability)]
    values = np.exp(values) if is_log else values
    smallest = min(np.ptp(values) / 3, values[1] if is_log else np.inf)
    if smallest < 1e-6 or np.abs(values).max() > 1e9:
        return [f"{value:.3g}" for value in values]
    return [f"{value:z.{max(0, 1 - int(np.floor(np.log10(smallest))))}f}" for value in values]


def cautions(model: Model) -> list[str]:
    """What a reader should know of this design, whatever the estimates."""
    studies, found = model.studies, []
    if model.tau_prior is None:
        found.append(
            "The model allows no unexplained variation in the true effects; any makes its intervals too short."
        )
    elif studies.spare + 1 < FEW_STUDIES:
        found.append("With so few studies, tau and the widths of the intervals depend much on the prior for tau.")
    if studies.slopes:
        found.append("A moderator's coefficient is an association across studies, and need not be a cause.")
        if len(studies.y) < STUDIES_PER_SLOPE * len(studies.slopes):
            found.append(f"There are fewer than {STUDIES_PER_SLOPE} studies for each such coefficient.")
    return [*found, "The studies were treated as independent, with no correction for publication bias."]
