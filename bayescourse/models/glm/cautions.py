"""What the engine says unasked about a fit."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.chains import Chains
from bayescourse.models.glm.overdispersion import overdispersion
from bayescourse.models.glm.posterior import GlmPosterior
from bayescourse.models.glm.separation import is_separated, is_separated_by_spline
from bayescourse.models.glm.start import Peak, is_apart
from bayescourse.results.blocks import pooled
from bayescourse.results.diagnostics import ConvergenceWarning, convergence_problem
from bayescourse.warning import ModelWarning, warn

HARMFUL_DIVERGENCES = 0.01  # a share of the paths
SEVERAL_MODES = (
    "The posterior has more than one peak, because different rows could be the outliers, and these draws may show "
    "only the highest. Look at the rows with extreme predictors, or use robust_regression, which crosses between peaks."
)
SEPARATION = (
    "The data show separation: some rows' outcomes are predicted perfectly (as when a group has no events), so "
    "no maximum likelihood estimate exists. The posterior is valid, but the data bound some coefficients on one "
    "side only, so their size depends on the prior. State one that you can defend, as in "
    "prior=priors.Normal(0, sd=2, on='slopes')."
)
SPLINE_SEPARATION = (
    "The data show separation: a spline can bend so that every row's outcome is predicted perfectly. The data then set "
    "no upper limit on its sd, so the curve's height and steepness depend on the prior. State one that you can "
    "defend, as in sd_prior=priors.HalfNormal(3)."
)


def add_cautions(fit: GlmPosterior, peaks: list[Peak], chains: Chains, values: Array, coefficients: Array) -> None:
    """Warn of what is serious, and give the fit all its notes. The draws are shaped (chain, draw, parameter)."""
    model, paths = chains.model, chains.sweeps * chains.count
    effects = {} if chains.has_converged else model.least_mixed(coefficients)
    values, coefficients = pooled(values), pooled(coefficients)

    def distrust(note: str) -> None:
        fit.converged = False
        fit.notes.append(note)
        warn(note, ConvergenceWarning)

    if fit.converged and effects and (problem := convergence_problem(effects)):
        distrust(problem)
    with np.errstate(all="ignore"):
        by_line, by_spline = is_separated(model, peaks[0]), is_separated_by_spline(model, values, coefficients)
    fit.separated = by_line or by_spline
    fit.notes += [SEPARATION] * by_line
    if by_spline and model.has_loose_spline:
        distrust(f"{SPLINE_SEPARATION} The chains cannot cover this prior's tail, so intervals may be too short.")
    elif by_spline:
        fit.notes.append(SPLINE_SEPARATION)
    for (name, prior), logs in zip(model.scales.priors.items(), values.T, strict=False):
        fit.notes += [] if name == "zero_probability" else prior.pressure(np.exp(logs), name)
    if "df - 1" in model.scales.priors and any(is_apart(peaks[0], other) for other in peaks[1:]):
        distrust(SEVERAL_MODES)
    if fit.divergences > HARMFUL_DIVERGENCES * paths:
        distrust(
            f"{fit.divergences:,} of {paths:,} Hamiltonian paths diverged, so the chains may have missed a steep part "
            "of the posterior. State a narrower prior= or sd_prior=, or leave out what the data barely inform."
        )
    elif fit.divergences:
        fit.notes.append(f"{fit.divergences:,} of {paths:,} Hamiltonian paths diverged and were rejected, under 1%.")
    with np.errstate(all="ignore"):
        if note := overdispersion(model, values, coefficients, chains.rng):
            fit.notes.append(note)
            warn(note, ModelWarning)
