"""One observation y ~ N(theta, 1), under priors of many shapes. Exact answers come from a fine sum."""

import numpy as np
import pytest
from scipy import signal, special, stats

import bayescourse as bc

THETA = 1e-6 * np.sinh(np.linspace(-17, 17, 40_000))
RUNS = 25


def horseshoe(x):
    """Carvalho, Polson and Scott's lower bound, scaled to be a density."""
    return np.log1p(4 / x**2) / (4 * np.pi)


def spike_and_slab(share, sd):
    return lambda x: share * stats.norm.pdf(x, 0, sd) + (1 - share) * stats.norm.pdf(x, 0, 2)


def posterior(prior, y):
    """The log Bayes factor, and a function that makes chains with a given autocorrelation."""
    masses = prior(THETA) * stats.norm.pdf(y, THETA) * np.gradient(THETA)
    cdf = (masses.cumsum() - masses / 2) / masses.sum()

    def chains(rng, rho=0.0):
        normal = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(4, 2600)))[:, 100:]
        return np.interp(special.ndtr(normal), cdf[masses > 0], THETA[masses > 0])

    return np.log(masses.sum() / stats.norm.pdf(y)), chains


SHAPES = {
    "smooth": (stats.norm(0, 5).pdf, 1, -np.inf),
    "tail": (stats.norm(0, 5).pdf, 2, -np.inf),
    "narrow": (stats.cauchy(0, 0.1).pdf, 3, -np.inf),
    "very narrow": (stats.cauchy(0, 0.01).pdf, 4, -np.inf),
    "corner": (stats.laplace(0, 0.2).pdf, 5, -np.inf),
    "small spike": (spike_and_slab(0.1, 0.02), 2, -np.inf),
    "bump": (spike_and_slab(0.1, 0.2), 1, -np.inf),
    "at a bound": (stats.halfcauchy(0, 0.1).pdf, 1, 0),
    "near a bound": (stats.expon(-0.01).pdf, 0, -0.01),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("as_function", "rho"), [(False, 0), (False, 0.8), (True, 0.5)])
def test_the_error_covers_the_truth(shape, as_function, rho):
    prior, y, low = SHAPES[shape]
    (exact, chains), rng = posterior(prior, y), np.random.default_rng(1)
    given = prior if as_function else prior(0.0)
    runs = [bc.savage_dickey(chains(rng, rho), given, bounds=(low, np.inf)) for _ in range(RUNS)]
    scores = np.array([(run.log_bf10 - exact) / run.standard_error for run in runs])
    assert (scores**2).sum() < stats.chi2.ppf(0.999, RUNS)
    assert np.median([run.standard_error for run in runs]) < (0.06 if as_function else 0.25)


def test_an_infinite_spike_needs_the_function():
    exact, chains = posterior(horseshoe, 2)
    draws = chains(np.random.default_rng(2)) + 40
    found = bc.savage_dickey(draws, lambda x: horseshoe(x - 40), null=40)
    assert found.log_bf10 == pytest.approx(exact, abs=4 * found.standard_error)
    with pytest.raises(ValueError, match="as a function"):
        bc.savage_dickey(draws, np.inf, null=40)


def test_a_spike_that_no_draw_has_found_is_refused():
    prior = stats.cauchy(0, 1e-5).pdf
    with pytest.raises(ValueError, match="narrow spike"):
        bc.savage_dickey(posterior(prior, 7)[1](np.random.default_rng(3)), prior(0))


def test_bad_input():
    draws = np.random.default_rng(4).normal(size=(4, 2500))
    with pytest.raises(ValueError, match="not its logarithm"):
        bc.savage_dickey(draws, stats.norm.logpdf)
    with pytest.raises(ValueError, match="spike"):
        bc.savage_dickey(np.where(draws > 1, 0, draws[::-1]), 0.4)
