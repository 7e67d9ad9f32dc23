import numpy as np
import pytest
from scipy import special, stats

from bayescourse.integrate.quadrature import draw, log_integral


def normal(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def two_humps(x, mean, sd, log_weight):
    return np.logaddexp(normal(x, 0, 1), log_weight + normal(x, mean, sd))


def test_finds_a_peak_anywhere_and_of_any_width():
    mean, sd = np.array([0, 0.3, -40, 1e5])[:, None], np.logspace(-5, 8, 14)
    found = log_integral(lambda x, mean, sd: 5000 + normal(x, mean, sd), mean, sd)
    assert found.shape == (4, 14)
    np.testing.assert_allclose(found, 5000, atol=1e-6, rtol=0)


def test_skewed_integrands_across_several_chunks():
    shape = np.logspace(-3, 6, 700)
    found = log_integral(lambda x, a: a * x - np.exp(x), shape, centre=np.log(shape), width=shape**-0.5)
    np.testing.assert_allclose(found, special.gammaln(shape), atol=1e-7, rtol=0)


def test_two_humps():
    rng = np.random.default_rng(1)
    mean, sd, log_weight = rng.uniform(-30, 30, 500), rng.uniform(0.2, 3, 500), rng.uniform(-12, 12, 500)
    found = log_integral(two_humps, mean, sd, log_weight)
    np.testing.assert_allclose(found, np.logaddexp(0, log_weight), atol=1e-7, rtol=0)


def test_power_tails_a_kink_and_an_edge():
    assert log_integral(lambda x: -np.log1p(x**2)) == pytest.approx(np.log(np.pi), abs=1e-7)
    assert log_integral(lambda x: -np.abs(x - 0.3)) == pytest.approx(np.log(2), abs=1e-6)
    assert log_integral(lambda x: np.where(x > 0.3, -x, -np.inf)) == pytest.approx(-0.3, abs=1e-6)


@pytest.mark.parametrize("side", [1, -1])
def test_half_lines_far_into_the_tail(side):
    mean = np.array([-3000, -40, -3, 0, 1, 8, 3000])
    found = log_integral(normal, mean, 1, centre=mean, side=side)
    np.testing.assert_allclose(found, special.log_ndtr(side * mean), atol=1e-7, rtol=0)


def test_no_problems_give_no_answers():
    assert log_integral(normal, np.empty(0), 1).shape == (0,)


@pytest.mark.parametrize("log_f", [np.zeros_like, np.abs, lambda x: x * np.nan])
def test_refuses_an_integral_that_does_not_exist(log_f):
    with pytest.raises(ValueError, match="did not settle"):
        log_integral(log_f)


def test_draws_follow_both_humps():
    x = draw(two_humps, 12, 0.3, 0, size=(2, 20_000), rng=np.random.default_rng(1))
    assert x.shape == (2, 20_000)
    test = stats.kstest(x.ravel(), lambda x: (stats.norm.cdf(x) + stats.norm.cdf(x, 12, 0.3)) / 2)
    assert test.pvalue > 0.001


@pytest.mark.parametrize("side", [0, 1])
def test_each_draw_comes_from_its_own_problem(side):
    rng = np.random.default_rng(1)
    mean, sd, which = rng.uniform(0, 5, 300), rng.uniform(0.01, 3, 300), rng.integers(300, size=(4, 10_000))
    x = draw(normal, mean, sd, centre=mean, width=sd, side=side, which=which, size=which.shape, rng=rng)
    lowest = -mean[which] / sd[which] if side else -np.inf
    assert (
        stats.kstest(stats.truncnorm.cdf(x, lowest, np.inf, mean[which], sd[which]).ravel(), "uniform").pvalue > 0.001
    )


def test_draws_from_a_half_line():
    x = draw(normal, 30, 1, centre=30, side=-1, size=40_000, rng=np.random.default_rng(1))
    assert stats.kstest(x, stats.truncnorm(-np.inf, -30, loc=30).cdf).pvalue > 0.001
