"""One prior for a positive number is spelt the same way, and means the same, in every model."""

import numpy as np
import pytest
from scipy import stats

import bayescourse as bc
from bayescourse import priors
from bayescourse.priors.scale import HalfT

# Each prior, with SciPy's distribution function of sigma.
PRIORS = {
    priors.HalfNormal(2): stats.halfnorm(scale=2).cdf,
    priors.HalfCauchy(2): stats.halfcauchy(scale=2).cdf,
    HalfT(2, 3): lambda x: 2 * stats.t(3, scale=2).cdf(x) - 1,
    priors.Uniform(0, 20): stats.uniform(0, 20).cdf,
    priors.InverseGamma(1.5, 2): lambda x: stats.invgamma(1.5, scale=2).cdf(x**2),
    priors.Gamma(2, 3): stats.gamma(2, scale=1 / 3).cdf,
    priors.LogLogistic(2): stats.fisk(1, scale=2).cdf,
}
Y = np.array([-1.2, 0.4, 2.1, -0.3, 1.0])


@pytest.mark.parametrize(("prior", "cdf"), PRIORS.items(), ids=list(map(str, PRIORS)))
def test_density_draws_and_tail_describe_one_distribution(prior, cdf):
    x = np.linspace(-5, 2.9, 30)
    slope = (cdf(np.exp(x + 1e-5)) - cdf(np.exp(x - 1e-5))) / 2e-5
    assert np.exp(prior.log_density(x)) == pytest.approx(slope, abs=1e-8)
    assert stats.kstest(prior.draw(5000, np.random.default_rng(1)), cdf).pvalue > 1e-3
    near, far = 1 - cdf(np.array([1e3, 1e4]))
    assert prior.tail_df == (pytest.approx(np.log10(near / far), rel=0.01) if far else np.inf)


@pytest.mark.parametrize(("prior", "cdf"), PRIORS.items(), ids=list(map(str, PRIORS)))
def test_every_model_takes_every_prior_for_an_sd(prior, cdf):
    """With a known mean and no other noise, each model's scale has the same posterior."""
    edges = np.geomspace(0.01, 200, 5000)
    sigma = np.sqrt(edges[1:] * edges[:-1])
    mass = np.diff(cdf(edges)) * stats.norm.pdf(Y[:, None], 0, sigma).prod(axis=0)
    median = np.interp(0.5, mass.cumsum() / mass.sum(), edges[1:])
    known = priors.Normal([0], sd=[1e-3])
    stated, data = priors.Independent(known, prior), {"y": Y}
    pairs = {"y": np.r_[Y - 0.01, Y + 0.01], "g": [*range(5)] * 2}
    small_noise = priors.Independent(known, priors.HalfNormal(0.1))
    fits = [
        ("sigma", bc.linear_regression("y ~ 1", data, stated, rng=1)),
        ("sigma", bc.robust_regression("y ~ 1", data, 1e4, stated, rng=1)),
        ("sigma", bc.glm("y ~ 1", data, "normal", prior=stated, rng=1)),
        ("sd_Intercept", bc.multilevel("y ~ (1 | g)", pairs, prior=small_noise, sd_prior=prior, rng=1)),
        ("tau", bc.meta_analysis(Y, [1e-3] * 5, prior=priors.MetaAnalysisPrior(known, prior), rng=1)),
    ]
    for name, fit in fits:
        assert np.mean(fit[name] < median) == pytest.approx(0.5, abs=0.04)
        assert prior.describe() in fit.report()


def test_a_gamma_meant_for_a_precision_is_refused_with_the_spelling_that_works():
    with pytest.raises(ValueError, match=r"InverseGamma\(0.001, 0.001\)"):
        priors.Independent(priors.Normal(0, sd=1), priors.Gamma(0.001, 0.001))
