"""Priors for the penalty of ridge and the lasso. Lessons: ``regularization``, ``lasso``."""

from dataclasses import dataclass

from bayescourse.priors.regression import Normal
from bayescourse.priors.scale import Gamma, LogLogistic, ScalePrior, Uniform, require_sd_prior

PenaltyPrior = Gamma | LogLogistic


@dataclass(frozen=True)
class UnscaledLaplace:
    """The lasso as often written for JAGS: each raw slope has density (lambda/2) exp(-lambda abs(slope)).

    Nothing is standardised, so the result depends on the units of every column. The defaults are customary
    ones, and suit only data of everyday size.

    >>> import bayescourse as bc
    >>> wider = bc.priors.UnscaledLaplace(penalty=bc.priors.Uniform(0, 1000))
    """

    penalty: Uniform = Uniform(0, 10)  # noqa: RUF009
    sigma: ScalePrior = Uniform(0, 100)  # noqa: RUF009
    intercept: Normal = Normal(0, sd=1000**0.5)  # noqa: RUF009

    def __post_init__(self) -> None:
        require_sd_prior(self.sigma, "sigma")
        for name, kind in [("penalty", Uniform), ("intercept", Normal)]:
            if not isinstance(found := getattr(self, name), kind):
                raise ValueError(f"{name} must be a {kind.__name__} from bayescourse.priors, found {found!r}.")
