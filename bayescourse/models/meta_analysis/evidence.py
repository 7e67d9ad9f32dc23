"""The Bayes factor for one coefficient of a meta-analysis, against its being zero."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.validation import one_of, positive
from bayescourse.models.meta_analysis.model import Model
from bayescourse.priors.meta_analysis import STANDARD_ERRORS
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe
from bayescourse.special import log_normal


def bayes_factor(model: Model, name: str, scale: float | None) -> BayesFactor:
    """Test μ or a slope. Every other parameter has the fit's prior under both hypotheses."""
    studies, names = model.studies, ["mu", *model.studies.slopes]
    j = names.index(one_of(name, names, "name"))
    subject = f"the coefficient of {name}" if j else "the mean effect" + " at average moderators" * bool(studies.slopes)
    centre, reason = None, ""
    if scale is not None:
        scale = positive(scale, "scale")
    elif j == 0 and model.mu_prior:
        centre, scale = model.mu_prior
    else:
        scale = STANDARD_ERRORS * float(np.median(studies.s) / (np.ptp(studies.X[:, j]) if j else 1))
        reason = (
            f" ({STANDARD_ERRORS} times the median standard error{', divided by the range of the moderator' * (j > 0)})"
        )
    kind = "Cauchy prior of centre 0 and scale" if centre is None else f"normal prior of mean {describe(centre)} and sd"
    notes = ["Both hypotheses allow no unexplained variation in the true effects, which may overstate evidence."]
    if model.tau_prior:
        notes = [f"Under both hypotheses the true effects vary, and tau has {model.tau_prior.describe()}."]
    if len(names) > 1:
        notes.append("Both keep the model's other coefficients.")
    curve = partial(_log_bf10, model if j else replace(model, mu_prior=None), j, centre)
    return BayesFactor(
        curve(np.array([scale]))[0],
        test=f"{'fixed-effect' if model.tau_prior is None else 'random-effects'} meta-analysis",
        null=f"{subject} is 0",
        alternative=f"{subject} is not 0",
        prior=f"a {kind} {describe(scale)}{reason}",
        statistics={"studies": len(studies.y)},
        sensitivity=Sensitivity("scale", scale, curve),
        notes=notes,
    )


def _log_bf10(model: Model, j: int, centre: float | None, scales: Array) -> Array:
    """Under a normal prior about ``centre`` or, if that is None, a Cauchy prior about 0."""

    def alternative(estimate: Array, sd: Array, scale: float) -> Array:
        if centre is not None:
            return log_normal(estimate, centre, np.hypot(sd, scale))
        # The Voigt profile is the density of a normal variable plus a Cauchy one.
        return np.log(special.voigt_profile(estimate / sd, 1, scale / sd) / sd)

    null = _log_evidence(model, j, lambda estimate, sd: log_normal(estimate, 0, sd))
    return np.array([_log_evidence(model, j, partial(alternative, scale=scale)) for scale in scales]) - null


def _log_evidence(model: Model, j: int, log_predictive: Callable[[Array, Array], Array]) -> float:
    """The log marginal likelihood of a hypothesis about coefficient ``j``, whose prior in ``model`` is flat.

    Given τ, the data speak of it only through a normal estimate with a known sd. So the hypothesis multiplies the
    flat prior's likelihood by the density with which it predicts that estimate.
    """

    def log_likelihood(tau: Array) -> Array:
        mean, root = model.given_tau(tau)
        return model.log_likelihood(tau) + log_predictive(mean[:, j], np.linalg.norm(root[:, j], axis=1))

    if model.tau_prior is None:
        return float(log_likelihood(np.zeros(1))[0])
    return model.over_tau(log_likelihood).log_integral()
