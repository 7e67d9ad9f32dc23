"""The expected values that belong to no one module."""

import numpy as np
import pytest
from reference import ENTRIES, assert_matches
from scipy import stats
from user_densities import log_normal, t_model

import bayescourse as bc
from bayescourse import bayes_factor as bf


@pytest.mark.parametrize("entry", ["tmodel", "tmodel_outlier"])
def test_t_errors_against_normal_ones(entry):
    y = np.array(ENTRIES[f"{entry}.log_marginal"]["data"]["y"])

    def normal_model(theta):
        mu, log_sigma = theta.T
        likelihood = log_normal(y[:, None], mu, np.exp(log_sigma)).sum(axis=0)
        return likelihood + log_normal(mu, 100, 10) + log_normal(log_sigma, 0, 2)

    normal, four, thirty = (
        bc.grid(density, [(60, 140), (-1, 5)], batch=True, draws=4).log_marginal_likelihood
        for density in (normal_model, t_model(entry, 4), t_model(entry, 30))
    )
    assert_matches(f"{entry}.log_marginal_normal", normal)
    assert_matches(f"{entry}.log_bf_4_vs_30", four - thirty)


def test_laplace_with_an_outlier():
    found = bc.laplace(t_model("tmodel_outlier", 30), [100, 2]).log_marginal_likelihood
    assert_matches("tmodel_outlier.laplace_df30", found)


def test_the_three_tables():
    y, n = (np.array([ENTRIES["tables.bf"]["data"][table][part] for table in "ABC"]) for part in "yn")
    # The library reports Pearson's statistic. Yates takes a half from every cell's distance to its expectation.
    distance = np.abs(y[:, 0] - y[:, 1]) / 2
    corrected = bf.equal_proportions(y, n).statistics["chi2"] * (1 - 0.5 / distance) ** 2
    assert_matches("tables.chisq_yates", corrected)
    assert_matches("tables.p_yates", stats.chi2.sf(corrected, 1))


def test_stopping_rules():
    # Each rule's tail is a binomial one: the 7th wrong answer comes at 24 or later if 17 of the first 23 are right.
    assert_matches("stopping.p_until_17_right", bf.binomial(17, 24, alternative="greater").p_value)
    assert_matches("stopping.p_until_7_wrong", bf.binomial(17, 23, alternative="greater").p_value)
    posterior = bc.grid(lambda p: stats.binom.logpmf(17, 24, p), (0, 1), batch=True, draws=100_000, rng=1)["theta"]
    mean, low, high, above_half = ENTRIES["stopping.posterior"]["value"]
    shares = [np.mean(posterior < low), np.mean(posterior < high), np.mean(posterior > 0.5)]
    error = 4 * np.sqrt(0.025 * 0.975 / posterior.size)
    assert [posterior.mean(), *shares] == pytest.approx([mean, 0.025, 0.975, above_half], abs=error)
    # The chance of a fourth head is a ratio of marginal likelihoods, and the null halves with each toss.
    _, under_a_uniform_prior = ENTRIES["stopping.three_heads"]["value"]
    assert bf.binomial(4, 4).bf10 / bf.binomial(3, 3).bf10 / 2 == pytest.approx(under_a_uniform_prior, abs=1e-12)


def test_home_runs_regress_to_the_mean():
    players = bc.datasets.load("home_runs_2007").query("AB_2008 > 0")
    found = bf.correlation(players["HR_2007"], players["HR_2008"] - players["HR_2007"]).statistics["r"]
    assert_matches("homeruns.change_correlation", found)


def test_the_mean_on_base_percentage_under_normal_errors():
    fit = bc.least_squares("OBP ~ 1", bc.datasets.load("obp_2004"))
    posterior = stats.t(fit.residual_df, fit.coefficients["Intercept"], fit.standard_errors["Intercept"])
    assert_matches("obp.mu_normal", posterior.ppf([0.05, 0.5, 0.95]))
