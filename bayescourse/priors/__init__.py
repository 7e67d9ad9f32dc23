"""Priors to pass to the models. Every name says whether a spread is an sd, a covariance or a scale."""

from bayescourse.priors.beta_binomial import BetaBinomialPrior
from bayescourse.priors.meta_analysis import MetaAnalysisPrior
from bayescourse.priors.penalty import UnscaledLaplace
from bayescourse.priors.regression import JZS, Independent, Normal, from_fit
from bayescourse.priors.scale import Gamma, HalfCauchy, HalfNormal, InverseGamma, LogLogistic, Uniform

__all__ = [
    "JZS",
    "BetaBinomialPrior",
    "Gamma",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "InverseGamma",
    "LogLogistic",
    "MetaAnalysisPrior",
    "Normal",
    "Uniform",
    "UnscaledLaplace",
    "from_fit",
]
