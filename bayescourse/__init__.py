"""The library of a course in Bayesian statistics. Import it as ``bc``."""

from bayescourse import bayes_factor, checks, plots, priors
from bayescourse.checks.cross_validation import CrossValidationWarning, compare, loo, waic
from bayescourse.checks.predictive import predictive_check
from bayescourse.checks.sensitivity import prior_sensitivity
from bayescourse.checks.simulation import simulate
from bayescourse.data import datasets
from bayescourse.data.tables import read_table
from bayescourse.integrate.grid import grid
from bayescourse.integrate.laplace import laplace
from bayescourse.models.beta_binomial import beta_binomial
from bayescourse.models.bootstrap import bayesian_bootstrap
from bayescourse.models.glm import glm, multilevel
from bayescourse.models.lasso import lasso
from bayescourse.models.least_squares import least_squares
from bayescourse.models.linear import linear_regression
from bayescourse.models.meta_analysis import meta_analysis
from bayescourse.models.ridge import ridge
from bayescourse.models.robust import robust_regression
from bayescourse.models.subsets import all_subsets
from bayescourse.results import diagnostics
from bayescourse.results.bayes_factor import BayesFactor
from bayescourse.results.diagnostics import ConvergenceWarning
from bayescourse.results.posterior import Posterior, interval
from bayescourse.samplers.any_density import metropolis
from bayescourse.samplers.evidence import bridge_sampling, importance_sampling
from bayescourse.samplers.savage_dickey import savage_dickey
from bayescourse.warning import ModelWarning, PriorWarning

__all__ = [
    "BayesFactor",
    "ConvergenceWarning",
    "CrossValidationWarning",
    "ModelWarning",
    "Posterior",
    "PriorWarning",
    "all_subsets",
    "bayes_factor",
    "bayesian_bootstrap",
    "beta_binomial",
    "bridge_sampling",
    "checks",
    "compare",
    "datasets",
    "diagnostics",
    "glm",
    "grid",
    "importance_sampling",
    "interval",
    "laplace",
    "lasso",
    "least_squares",
    "linear_regression",
    "loo",
    "meta_analysis",
    "metropolis",
    "multilevel",
    "plots",
    "predictive_check",
    "prior_sensitivity",
    "priors",
    "read_table",
    "ridge",
    "robust_regression",
    "savage_dickey",
    "simulate",
    "waic",
]
