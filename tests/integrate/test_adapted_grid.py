import numpy as np
import pytest
from scipy import stats

from bayescourse.integrate.adapted_grid import adapt_2d


def adapt_1d(log_density):
    return adapt_2d(lambda outer, inner: np.maximum(log_density(outer), -1e12) + stats.norm.logpdf(inner))


def assert_follows(draws, cdf):
    assert stats.kstest(draws, cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    "truth",
    [
        stats.norm(35, 1e-4),
        stats.norm(-3, 20),
        stats.loggamma(0.1),
        stats.logistic(4, 10),
        stats.gumbel_r(-20, 0.3),
    ],
)
def test_integral_mean_and_a_million_draws(truth):
    with np.errstate(over="ignore"):
        grid = adapt_1d(truth.logpdf)
    assert grid.log_integral == pytest.approx(0, abs=1e-8)
    assert (grid.weights * grid.outer).sum() == pytest.approx(truth.mean(), abs=1e-7 * truth.std())
    assert_follows(grid.draw(1_000_000, np.random.default_rng(1))[0], truth.cdf)


def test_two_distant_modes():
    left, right = stats.norm(-6, 0.1), stats.norm(9, 0.5)
    grid = adapt_1d(lambda x: np.logaddexp(left.logpdf(x), np.log(3) + right.logpdf(x)))
    assert grid.log_integral == pytest.approx(np.log(4), abs=1e-8)
    draws, _ = grid.draw(200_000, np.random.default_rng(2))
    assert_follows(draws, lambda x: (left.cdf(x) + 3 * right.cdf(x)) / 4)


def test_a_bent_funnel():
    def log_density(v, u):
        v = np.clip(v, -30, 30)
        return stats.norm.logpdf(v, 0, 1.5) + stats.norm.logpdf(u, np.tanh(v), np.exp(v / 2) / 10)

    grid = adapt_2d(log_density)
    assert grid.log_integral == pytest.approx(0, abs=1e-8)
    v, u = grid.draw(1_000_000, np.random.default_rng(3))
    assert_follows(v, stats.norm(0, 1.5).cdf)
    assert_follows((u - np.tanh(v)) * 10 / np.exp(v / 2), stats.norm.cdf)
    assert abs(np.corrcoef(v[1:], v[:-1])[0, 1]) < 4 / np.sqrt(len(v))


def test_a_level_tail_is_refused():
    with pytest.raises(ValueError, match="improper"):
        adapt_1d(lambda x: np.logaddexp(-(x**2), -10))
