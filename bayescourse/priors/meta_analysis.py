"""Priors for a meta-analysis."""

import numbers
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayescourse.data.validation import as_pair, as_positive, positive
from bayescourse.priors.regression import Normal
from bayescourse.priors.scale import Flat, HalfNormal, HalfT, ScalePrior, require_sd_prior

# The scale of the default priors, in median standard errors: about the smallest effect that a typical study detects.
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class MetaAnalysisPrior:
    """Independent priors on the mean effect μ and the spread τ of the effects. Lesson: ``meta-analysis``.

    Parameters
    ----------
    mu
        ``Normal(mean, sd=...)``, or the pair (mean, sd). None leaves the model's default. With moderators,
        μ is the mean effect at their average over the studies.
    tau
        Any prior for an sd, such as ``HalfNormal``; an ``InverseGamma`` is for τ². Or the scale of a
        half-t prior, or ``"flat"`` for an improper flat prior. None leaves the model's default.
    tau_df
        The half-t's degrees of freedom: 1 for the half-Cauchy, ``np.inf`` for the half-normal.
    share
        In the mixture model, the shapes of the beta prior on the share of effects that are real.

    Examples
    --------
    >>> import bayescourse as bc
    >>> sceptical = bc.priors.MetaAnalysisPrior(mu=bc.priors.Normal(0, sd=1), tau=bc.priors.HalfNormal(0.5))
    >>> bc.priors.MetaAnalysisPrior(mu=(0, 5), tau=5).tau_df
    1.0
    """

    mu: Normal | tuple[float, float] | None = None
    tau: ScalePrior | float | Literal["flat"] | None = None
    tau_df: float = 1.0
    share: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        if self.mu is not None:
            object.__setattr__(self, "mu", _mean_and_sd(self.mu))
        object.__setattr__(self, "share", as_pair(self.share, "share", example="(1, 5)"))
        as_positive(self.share, "The shapes in share")
        if isinstance(self.tau, numbers.Real | np.ndarray):
            object.__setattr__(self, "tau", positive(self.tau, "tau"))
        elif self.tau_df != 1:
            raise ValueError("tau_df was given without tau as a number. Give the prior's scale too.")
        elif self.tau not in (None, "flat"):
            require_sd_prior(self.tau, "tau", ", a positive number, 'flat' or None")
        if self.tau_df != np.inf:
            object.__setattr__(self, "tau_df", positive(self.tau_df, "tau_df"))

    @property
    def on_mu(self) -> tuple[float, float] | None:
        """The mean and sd of the prior on μ, if one was given."""
        return None if self.mu is None else _mean_and_sd(self.mu)

    @property
    def on_tau(self) -> ScalePrior | None:
        """The prior on τ, however it was spelt, if one was given."""
        if self.tau is None or isinstance(self.tau, ScalePrior):
            return self.tau
        if self.tau == "flat":
            return Flat(1.0)
        return HalfNormal(self.tau) if self.tau_df == np.inf else HalfT(self.tau, self.tau_df)


def _mean_and_sd(prior: Normal | tuple[float, float]) -> tuple[float, float]:
    if isinstance(prior, Normal):
        if prior.on is not None:
            raise ValueError(f"The prior on mu is for one number, so leave out on={prior.on!r}.")
        mean, root = prior.resolve(["mu"])
        return mean.item(), root.item()
    centre, sd = as_pair(prior, "mu", example="(1, 5)")
    return centre, positive(sd, "The standard deviation in mu")
