"""What the engine says unasked about a fit."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.chains import Chains
from bayescourse.models.glm.overdispersion import overdispersion
from bayescourse.models.glm.posterior import GlmPosterior
from bayescourse.models.glm.start import Peak, is_apart
from bayescourse.results.diagnostics import ConvergenceWarning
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


def cautions(fit: GlmPosterior, peaks: list[Peak], chains: Chains, values: Array, coefficients: Array) -> list[str]:
    """Warn of what is serious, and return all the notes to show."""
    model, notes, paths = chains.model, [SEPARATION] * fit.separated, chains.sweeps * chains.count
    for (name, prior), logs in zip(model.scales.priors.items(), values.T, strict=False):
        notes += [] if name == "zero_probability" else prior.pressure(np.exp(logs), name)
    if "df - 1" in model.scales.priors and any(is_apart(peaks[0], other) for other in peaks[1:]):
        fit.converged = False
        notes.append(SEVERAL_MODES)
        warn(SEVERAL_MODES, ConvergenceWarning)
    if fit.divergences > HARMFUL_DIVERGENCES * paths:
        fit.converged = False
        notes.append(
            f"{fit.divergences:,} of {paths:,} Hamiltonian paths diverged, so the chains may have missed a steep part "
            "of the posterior. State a narrower prior= or sd_prior=, or leave out what the data barely inform."
        )
        warn(notes[-1], ConvergenceWarning)
    elif fit.divergences:
        notes.append(f"{fit.divergences:,} of {paths:,} Hamiltonian paths diverged and were rejected, under 1%.")
    with np.errstate(all="ignore"):
        if note := overdispersion(model, values, coefficients, chains.rng):
            notes.append(note)
            warn(note, ModelWarning)
    return notes
