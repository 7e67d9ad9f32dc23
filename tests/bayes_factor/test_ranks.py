"""The rank tests, against computations that use no Markov chain."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bayescourse as bc
from bayescourse import bayes_factor as bf

TEETH, SLEEP = bc.datasets.load("tooth_growth"), bc.datasets.load("sleep")
CAUCHY = stats.cauchy(0, 2**-0.5)


def in_order(z, values):
    """Which rows of z are in the order of the values, whatever their order within ties."""
    lower, upper = np.nonzero(np.less.outer(values, values))
    return (z[:, lower] < z[:, upper]).all(axis=1)


def chance_order(values):
    return special.factorial(np.unique(values, return_counts=True)[1]).prod() / special.factorial(len(values))


@pytest.mark.parametrize("name", ["rank_sum", "signed_rank", "rank_correlation"])
def test_ties_and_sides_agree_with_counting_data_simulated_from_the_prior(name):
    rng, count = np.random.default_rng(1), 500_000
    effect, z = CAUCHY.rvs((count, 1), rng), rng.normal(size=(count, 6))
    if name == "rank_sum":
        samples = [2, 3, 3], [1, 2, 3]
        same, null = in_order(z + effect * [1, 1, 1, 0, 0, 0], np.ravel(samples)), chance_order(np.ravel(samples))
    elif name == "signed_rank":
        samples = (x := np.array([0, 1, -1, 1, 2, 2]),)
        same = in_order(np.abs(z + effect), np.abs(x)) & ((z + effect) * x >= 0).all(axis=1)
        null = chance_order(np.abs(x)) / 2**5
    else:
        samples, effect = ([1, 1, 1, 2, 2, 2], [1, 1, 2, 2, 2, 2]), 2 * rng.beta(3, 3, (count, 1)) - 1
        other = rng.normal(effect * z, np.sqrt(1 - effect**2))
        same, null = in_order(z, samples[0]) & in_order(other, samples[1]), np.prod([*map(chance_order, samples)])
    for side, hits in {
        "two-sided": same,
        "greater": same & (effect[:, 0] > 0),
        "less": same & (effect[:, 0] < 0),
    }.items():
        result = getattr(bf, name)(*samples, alternative=side, rng=1)
        expected = np.log(hits.mean() / null * (1 if side == "two-sided" else 2))
        assert result.log_bf10 == pytest.approx(expected, abs=4 * np.hypot(result.error, hits.sum() ** -0.5))
        draws = result.posterior(rng=1).to_frame().iloc[:, 0]
        assert stats.ks_2samp(draws, effect[hits, 0]).pvalue > 0.001


def test_rank_sum_agrees_with_integrating_one_value_after_another():
    x, y = np.sin(np.arange(25.0)) + 0.9, np.cos(np.arange(35.0))
    delta, z = np.linspace(-1, 3.5, 91), np.linspace(-6, 9, 3001)
    below = np.ones((len(delta), len(z)))
    for k, is_x in enumerate(np.argsort(np.r_[x, y]) < len(x), 1):
        below = k * integrate.cumulative_simpson(below * stats.norm.pdf(z - is_x * delta[:, None]), x=z, initial=0)
    result = bf.rank_sum(x, y, rng=1)
    expected = np.log(np.trapezoid(below[:, -1] * CAUCHY.pdf(delta), delta))
    assert result.error < 0.03 and result.log_bf10 == pytest.approx(expected, abs=4 * result.error)


def test_signed_rank_agrees_with_the_closed_form_when_all_are_positive():
    expected = integrate.quad(lambda delta: (2 * special.ndtr(delta)) ** 20 * CAUCHY.pdf(delta), 0, np.inf)[0]
    result = bf.signed_rank(np.arange(1, 21), alternative="greater", rng=1)
    assert result.log_bf10 == pytest.approx(np.log(2 * expected), abs=4 * result.error)
    assert "no limit" in result.report() and np.isnan(result.posterior(rng=1).summary()["mean"]["delta"])


def test_one_sign_is_no_evidence():
    for seed in range(5):
        result = bf.signed_rank([1], rng=seed)
        assert abs(result.log_bf10) < 0.04 and "no limit" in result.report()


def test_rank_correlation_agrees_with_averaging_over_normal_order_statistics():
    x, rng, rho = np.arange(30), np.random.default_rng(1), np.arange(-0.99, 1, 0.02)[:, None]
    y = stats.rankdata(x + 25 * np.sin(x**2)).astype(int) - 1
    a, b = np.sort(rng.normal(size=(2, 50_000, 30)))
    squares, products = np.sum(a**2 + b**2, axis=1), np.sum(a * b[:, y], axis=1)
    ratios = np.exp((2 * rho * products - rho**2 * squares) / 2 / (1 - rho**2)) / (1 - rho**2) ** 15
    each = 0.02 * stats.beta.pdf(rho[:, 0], 3, 3, -1, 2) @ ratios
    result = bf.rank_correlation(x, y, rng=1)
    error = np.hypot(result.error, stats.sem(each) / each.mean())
    assert error < 0.03 and result.log_bf10 == pytest.approx(np.log(each.mean()), abs=4 * error)


def test_formulas_and_the_classical_tests():
    # wilcox.test(len ~ supp, ToothGrowth) has W = 575.5 of 900 pairs, for OJ over VC.
    result = bf.rank_sum("len ~ supp", TEETH, draws=2000, rng=1)
    assert (result.statistics["W"], result.p_value) == pytest.approx((900 - 575.5, 0.06449), abs=1e-5)
    assert "supp = VC minus that of len for supp = OJ" in result.report() and "numerical error" in result.report()
    # with(sleep, wilcox.test(round(extra[group == 2] - extra[group == 1], 1)))
    result = bf.signed_rank("extra ~ group", SLEEP, subject="ID", draws=2000, rng=1)
    assert (result.statistics["V"], result.p_value) == pytest.approx((45, 0.009091), abs=1e-6)
    # cor.test(~ len + dose, ToothGrowth, method = "spearman", exact = FALSE)
    graded = TEETH.assign(dose=pd.cut(TEETH.dose, [0, 0.7, 1.5, 3], labels=["low", "medium", "high"]))
    result = pickle.loads(pickle.dumps(bf.rank_correlation("len ~ dose", graded, draws=2000, rng=1)))
    assert result.statistics["r_s"] == pytest.approx(0.8283415) and result.p_value < 1e-15
    assert result.log_bf10 == bf.rank_correlation(np.exp(TEETH["len"]), TEETH.dose, draws=2000, rng=1).log_bf10
    result.plot()


def test_rounding_does_not_break_ties():
    rounded = bf.signed_rank([0.3, 0.1, 0.8, 0.1 + 0.2], [0.2, 0.2, 0.5, 0.3], draws=2000, rng=1)
    assert rounded.log_bf10 == bf.signed_rank([1, -1, 3, 0], draws=2000, rng=1).log_bf10


def test_false_alarms_are_rare_with_heavy_tails_and_ties():
    rng, tests = np.random.default_rng(1), [bf.rank_sum, bf.signed_rank, bf.rank_correlation] * 10
    alarms = sum(test(*rng.standard_cauchy((2, 15)).round(), draws=1280, rng=rng).bf10 > 3 for test in tests)
    assert alarms <= stats.binom.ppf(0.999, len(tests), 0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.rank_sum(np.arange(1500), np.arange(501)), "up to 2,000"),
        (lambda: bf.rank_sum([1, 2, 3]), "signed_rank"),
        (lambda: bf.rank_sum([1.5, 2, 3], [0, 1, 1]), "rank_sum.'outcome ~ group'"),
        (lambda: bf.rank_sum([2, 2], [2]), "nothing to rank"),
        (lambda: bf.rank_sum([1, None], [2]), "missing='drop'"),
        (lambda: bf.signed_rank([1, 2], [1, 2]), "nothing to rank"),
        (lambda: bf.signed_rank("extra ~ group", SLEEP), "subject="),
        (lambda: bf.signed_rank(np.eye(3)), "one column"),
        (lambda: bf.signed_rank([1, 2], draws=10), "draws"),
        (lambda: bf.rank_correlation([1, 2], [2, 1]), "at least 3"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
