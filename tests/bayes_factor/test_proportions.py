import numpy as np
import pytest
from reference import ENTRIES, assert_matches
from scipy import special, stats

import bayescourse as bc
from bayescourse import bayes_factor as bf
from bayescourse.special import log_beta_ratio

TABLES = ENTRIES["tables.bf"]["data"]
Y, N = (np.array([TABLES[name][part] for name in "ABC"]) for part in "yn")


def test_binomial_reference_values():
    both, upper = bf.binomial(17, 24), bf.binomial(17, 24, alternative="greater")
    assert_matches("stopping.bf10", [both.bf10, upper.bf10])
    assert_matches("stopping.p_fixed_n", upper.p_value)
    assert both.p_value == pytest.approx(ENTRIES["stopping.p_two_sided_doubled"]["value"][0])
    assert stats.kstest(both.posterior(rng=1)["p"].ravel(), stats.beta(18, 8).cdf).pvalue > 0.001


def test_one_sided_posterior_is_the_truncated_beta():
    p = bf.binomial(17, 24, 0.6, 2, 3, "less").posterior(rng=1)["p"].ravel()
    assert stats.kstest(p, lambda x: stats.beta.cdf(x, 19, 10) / stats.beta.cdf(0.6, 19, 10)).pvalue > 0.001


@pytest.mark.parametrize("test", [bf.binomial, bf.proportion])
def test_no_data_give_no_evidence(test):
    result = test(0, 0, 0.3, alternative="less")
    assert (result.bf10, result.p_value) == pytest.approx((1, 1))


def test_proportion_reference_values():
    found = [bf.proportion(17, 24, alternative=side).bf10 for side in ("two-sided", "greater", "less")]
    assert_matches("proportion.bf10", found)
    # R: proportionBF(7, 40, 0.3) and binom.test(7, 40, 0.3)
    result = bf.proportion(7, 40, 0.3)
    assert (result.log_bf10, result.p_value) == pytest.approx((0.495699017099, 0.118595762632), abs=1e-5)


def test_logistic_prior_of_scale_one_is_uniform():
    p = bf.proportion(17, 24, scale=1).posterior(rng=1)["p"].ravel()
    assert stats.kstest(p, stats.beta(18, 8).cdf).pvalue > 0.001


def test_equal_proportions_reference_values():
    result = bf.equal_proportions(Y, N, K=1)
    assert_matches("tables.log_bf", result.log_bf10)
    assert_matches("tables.bf", result.bf10)
    assert_matches("tables.chisq_pearson", result.statistics["chi2"])
    assert_matches("tables.p_pearson", result.p_value)
    for name, y, n in zip("ABC", Y, N, strict=True):
        assert_matches(f"tables.log_bf_by_K.{name}", bf.equal_proportions(y, n, K=[2, 10, 100, 1000]).log_bf10)


def laplace_fit(y, n):
    y, n = np.array(y), np.array(n)

    def log_density(x):
        eta = special.expit(x)
        return log_beta_ratio(eta, 1 - eta, y, n - y).sum() + np.log(eta * (1 - eta))

    fit = bc.laplace(log_density, start=-3.0)
    return fit.mode[0], fit.log_marginal_likelihood - special.betaln(y.sum() + 1, (n - y).sum() + 1)


def test_laplace_approximations_of_the_tables():
    assert_matches("tables.log_bf_laplace", [laplace_fit(**TABLES[name])[1] for name in "ABC"])
    exact = bf.equal_proportions(TABLES["D"]["y"], TABLES["D"]["n"], K=1).log_bf10
    assert_matches("tables.asymmetric", [*laplace_fit(**TABLES["D"]), exact])


def test_many_groups_in_any_order_and_either_coding():
    rng = np.random.default_rng(1)
    y = rng.binomial(30, rng.beta(5, 9, 150))
    expected = bf.equal_proportions(y, 30, K=8).log_bf10
    assert bf.equal_proportions(rng.permutation(30 - y), 30, K=8).log_bf10 == pytest.approx(expected)


def test_posterior_difference():
    # Given eta the mean difference is (32 - 18)/(50 + K), whatever eta is.
    posterior = bf.equal_proportions([32, 18], 50, K=20).posterior(rng=1)
    for name, mean in [("difference", 14 / 70), ("eta", 0.5)]:
        assert posterior[name].mean() == pytest.approx(mean, abs=4 * posterior[name].std() / 100)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.binomial(25, 24), "k must be at most"),
        (lambda: bf.binomial(0.7, 24), "k must hold counts"),
        (lambda: bf.binomial(1, 24, p0=1), "p0"),
        (lambda: bf.binomial(1, 24, a=0), "a must be above 0"),
        (lambda: bf.equal_proportions([3], [10]), "two or more groups"),
        (lambda: bf.equal_proportions([3, 11], 10), "at most trials"),
        (lambda: bf.equal_proportions([3, 4], [10, 10, 10]), "shapes do not match"),
        (lambda: bf.equal_proportions([3, 4], 10, K=0), "K must"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
