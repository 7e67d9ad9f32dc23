"""Bayes factors for the classical tests. Each function returns a :class:`BayesFactor`."""

from bayescourse.bayes_factor.analysis_of_variance.comparisons import anova
from bayescourse.bayes_factor.correlations import correlation, correlation_from_stats
from bayescourse.bayes_factor.normal_mean import point_null, point_null_bound
from bayescourse.bayes_factor.one_proportion import binomial, proportion
from bayescourse.bayes_factor.planning.fixed_size import design_analysis, required_n
from bayescourse.bayes_factor.planning.sequential import sequential_design
from bayescourse.bayes_factor.ranks.rank_tests import rank_correlation, rank_sum, signed_rank
from bayescourse.bayes_factor.regressions import regression, regression_from_r2
from bayescourse.bayes_factor.several_proportions import equal_proportions
from bayescourse.bayes_factor.t_tests.means import ttest, ttest_from_stats
from bayescourse.bayes_factor.tables.independence import contingency
from bayescourse.results.bayes_factor import BayesFactor

__all__ = [
    "BayesFactor",
    "anova",
    "binomial",
    "contingency",
    "correlation",
    "correlation_from_stats",
    "design_analysis",
    "equal_proportions",
    "point_null",
    "point_null_bound",
    "proportion",
    "rank_correlation",
    "rank_sum",
    "regression",
    "regression_from_r2",
    "required_n",
    "sequential_design",
    "signed_rank",
    "ttest",
    "ttest_from_stats",
]
